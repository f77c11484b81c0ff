"""CheXpert, MIMIC-CXR, PadChest and caption pairs, on small files that follow their published layouts."""

import gzip
import json

import pytest
from makers import picture, write_csv

from wetread.datasets.layouts.chest_labels import chexpert_findings
from wetread.datasets.loading import load_collection
from wetread.domain import TableError
from wetread.domain.concepts import AP, PA, SAGITTAL
from wetread.storage.tables import Row

LABELS = (
    "No Finding,Enlarged Cardiomediastinum,Cardiomegaly,Lung Opacity,Lung Lesion,Edema,Consolidation,Pneumonia,"
    "Atelectasis,Pneumothorax,Pleural Effusion,Pleural Other,Fracture,Support Devices"
)
STATES = ",,1.0,,,-1.0,1.0,,,0.0,,,,"


def assert_labelled(case):
    assert {name for name, found in case.findings.items() if found} == {"cardiomegaly", "consolidation", "lung_opacity"}
    assert "edema" not in case.findings and case.findings["fracture"] is False


def views(case):
    return [image.acquisition.view for image in case.images]


def test_chexpert(tmp_path):
    films = {
        "train": ["patient00001/study1/view1_frontal", "patient00001/study1/view2_lateral", "patient00001/study2/gone"],
        "valid": ["patient64541/study1/view1_frontal"],
    }
    for split, names in films.items():
        rows = [f"CheXpert-v1.0-small/{split}/{name}.jpg,Female,68,Frontal,AP,{STATES}" for name in names]
        (tmp_path / f"{split}.csv").write_text("\n".join([f"Path,Sex,Age,Frontal/Lateral,AP/PA,{LABELS}", *rows]))
        for seed, name in enumerate(names[:2]):
            picture(tmp_path / split / f"{name}.jpg", seed)
    collection = load_collection(tmp_path)
    first, second = collection.cases
    assert (first.id, views(first), second.split) == ("patient00001/study1", [AP, SAGITTAL], "valid")
    assert [dropped.id for dropped in collection.dropped] == ["patient00001/study2"]
    assert_labelled(first)
    assert load_collection(tmp_path / "valid.csv").layout == "CheXpert"


def test_an_uncertain_pneumonia_leaves_an_unmentioned_opacity_unknown(tmp_path):
    findings = chexpert_findings(Row(tmp_path, 2, {"pneumonia": "-1.0"}))
    assert not findings.keys() & {"pneumonia", "lung_opacity"} and findings["edema"] is False


@pytest.fixture
def mimic(tmp_path):
    tables = {
        "split": "dicom_id,study_id,subject_id,split\naa-1,501,101,validate\nbb-2,501,101,validate",
        "metadata": "dicom_id,subject_id,study_id,ViewPosition\naa-1,101,501,PA\nbb-2,101,501,LL",
        "chexpert": f"subject_id,study_id,{LABELS}\n101,501,{STATES}",
    }
    for name, text in tables.items():
        (tmp_path / f"mimic-cxr-2.0.0-{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    for name in ("aa-1", "bb-2"):
        picture(tmp_path / "files/p10/p101/s501" / f"{name}.jpg")
    report = (
        "   FINAL REPORT\n INDICATION:  ___ with cough\n \n FINDINGS: \n \n The heart is\n big.\n \n IMPRESSION: Ill."
    )
    (tmp_path / "files/p10/p101/s501.txt").write_text(report)
    return tmp_path


def test_mimic_cxr(mimic):
    (case,) = load_collection(mimic).cases
    assert (case.group, case.split, views(case)) == ("mimic:101", "valid", [PA, SAGITTAL])
    assert (case.text, case.impression) == ("The heart is big.", "Ill.")
    assert_labelled(case)


def test_a_cut_or_swollen_archive_is_an_error(mimic, monkeypatch):
    table = mimic / "mimic-cxr-2.0.0-split.csv.gz"
    with monkeypatch.context() as patch, pytest.raises(TableError, match="past the limit"):
        patch.setattr("wetread.storage.text.MAX_UNPACKED_BYTES", 20)
        load_collection(mimic)
    table.write_bytes(table.read_bytes()[:-12])
    with pytest.raises(TableError, match="damaged"):
        load_collection(mimic)


def test_padchest(tmp_path):
    rows = [
        ("", "ImageID", "ImageDir", "StudyID", "PatientID", "Projection", "Report", "Labels", "labelCUIS"),
        (
            0,
            "a.png",
            0,
            11,
            7,
            "PA",
            "derram pleural",
            "['pleural effusion', ' pulmonary mass']",
            "['C2073625' 'C0149726']",
        ),
        (1, "b.png", 0, 11, 7, "L", "derram pleural", "['pleural effusion']", "['C2073625']"),
        (2, "c.png", 1, 12, 8, "PA", "sin cambi", "['unchanged']", "[]"),
        (3, "d.png", 1, 13, 9, "AP_horizontal", "", "['subcutaneous emphysema', 'pseudonodule', 'tuberculosis']", "[]"),
    ]
    write_csv(tmp_path / "PADCHEST_chest_x_ray_images_labels_160K_01.02.19.csv", rows)
    for row in rows[1:]:
        picture(tmp_path / str(row[2]) / row[1], row[0])
    collection = load_collection(tmp_path)
    ill, well = collection.cases
    assert {name for name, found in ill.findings.items() if found} == {"pleural_effusion", "mass", "nodule_or_mass"}
    assert (views(ill), ill.concepts, ill.text) == ([PA, SAGITTAL], {"C2073625", "C0149726"}, "")
    assert (any(well.findings.values()), views(well), len(collection.dropped)) == (False, [AP], 1)


def test_caption_pairs_as_peir_is_shared(tmp_path):
    captions = {"1.jpg": "Liver, cut surface", "2.jpg": "Kidney", "3.jpg": "Spleen"}
    (tmp_path / "peir_gross_captions.json").write_text(json.dumps(captions))
    (tmp_path / "test_images.tsv").write_bytes(b'"1.jpg"\t"Liver, cut surface"\r2.jpg\tKidney\r')
    for name in captions:
        picture(tmp_path / "peir_gross_images" / name)
    cases = load_collection(tmp_path).cases
    assert ([case.text for case in cases], cases[0].split) == (list(captions.values()), "test")


@pytest.mark.parametrize(
    ("child", "parent"),
    [("cardiomegaly", "enlarged_cardiomediastinum"), ("edema", "lung_opacity"), ("pneumonia", "consolidation")],
)
def test_an_empty_chexpert_parent_is_no_negative_beside_a_positive_child(tmp_path, child, parent):
    assert parent not in chexpert_findings(Row(tmp_path, 2, {child: "1.0"}))
    assert chexpert_findings(Row(tmp_path, 2, {child: "0.0"}))[parent] is False


@pytest.mark.parametrize("named", [True, False])
def test_chexpert_under_another_labeller_keeps_its_patients(tmp_path, named):
    film = picture(tmp_path / "train/patient00007/study1/view1_frontal.jpg").relative_to(tmp_path)
    for name in ("train_cheXbert.csv", "train_visualCheXbert.csv"):
        (tmp_path / name).write_text(f"Path,Age,{LABELS}\n{film},68,{STATES}")
    collection = load_collection(tmp_path / "train_cheXbert.csv" if named else tmp_path)
    assert [(case.group, case.age) for case in collection.cases] == [("chexpert:patient00007", 68)]
    assert not collection.dropped


def test_mimic_cxr_in_both_editions_and_without_headings(mimic):
    (dicom_copy := mimic / "dicom/files/aa-1.dcm").parent.mkdir(parents=True)
    dicom_copy.write_bytes(b"another edition")
    report = (
        " FINAL ADDENDUM\n Also a nodule.\n ____________\n WET READ: ___ 9:14 PM\n Maybe pneumonia.\n ____________\n"
        "   FINAL REPORT\n PORTABLE CHEST\n \n Lungs are\n clear."
    )
    (mimic / "files/p10/p101/s501.txt").write_text(report)
    (case,) = load_collection(mimic).cases
    assert (case.text, case.addendum, case.images[0].path.suffix) == ("Lungs are clear.", "Also a nodule.", ".jpg")


@pytest.mark.parametrize(
    ("label", "finding", "state"),
    [
        ("interstitial pattern", "lung_opacity", True),
        ("ground glass pattern", "infiltration", True),
        ("empyema", "pleural_effusion", True),
        ("loculated fissural effusion", "pleural_effusion", True),
        ("pericardial effusion", "pleural_effusion", False),
        ("costophrenic angle blunting", "pleural_effusion", None),
        ("aortic button enlargement", "aortic_change", True),
    ],
)
def test_padchests_narrower_and_related_labels_are_no_negatives(tmp_path, label, finding, state):
    rows = [("ImageID", "StudyID", "PatientID", "Labels"), (picture(tmp_path / "a.png").name, 1, 1, f"['{label}']")]
    write_csv(tmp_path / "PADCHEST_chest_x_ray_images_labels.csv", rows)
    assert load_collection(tmp_path).cases[0].findings.get(finding) is state


def test_imageclefs_development_set_is_split_by_id(tmp_path):
    names = ["Caption_2026_train_1", "Caption_2026_valid_1"]
    write_csv(tmp_path / "dev_caption/captions.csv", [("ID", "Caption"), *((name, "A CT.") for name in names)])
    for name in names:
        picture(tmp_path / f"dev_caption/images/{name}.jpg")
    collection = load_collection(tmp_path)
    assert [case.split == "valid" for case in collection.cases] == [False, True]
