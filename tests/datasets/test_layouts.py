import csv
import json
import shutil
from collections import Counter

import pytest
from makers import picture, write_csv

from wetread.datasets.loading import load_collection
from wetread.domain import CollectionError, TableError, concepts


def build(root, files):
    for seed, (name, text) in enumerate(files.items()):
        if text is None:
            picture(root / name, seed)
        else:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    return load_collection(root)


def by_id(collection):
    return {case.id: case for case in collection.cases}


FIGURE_LAYOUTS = {
    "2019": {"Validation-Concepts.txt": "F1\tC01;C02\n", "Validation-Set/F1.jpg": None},
    "2020": {"Validation/DRCT.csv": "F1,C01,C02\n", "Validation/DRCT/F1.jpg": None},
    "2021": {"Validation_Set_Concepts.csv": "F1\tC01;C02\n", "Validation_Images/F1.jpg": None},
    "2022": {"x_concept_detection_valid.csv": "ID\tcuis\nF1\tC01;C02\n", "valid/F1.jpg": None},
    "2024": {
        "valid_concepts.csv": "ID,CUIs\nF1,C01;C02\n",
        "valid_concepts_manual.csv": "ID,CUIs\nF1,C01\n",
        "valid/F1.jpg": None,
    },
    "2026": {"concepts.csv": "ID,CUIs\nF1,c01;C02\n", "images/valid/F1.jpg": None},
    "ROCO": {"data/validation/radiology/cuis.txt": "F1\t\tC01\tC02\n", "data/validation/radiology/images/F1.jpg": None},
}


@pytest.mark.parametrize("layout", FIGURE_LAYOUTS)
def test_figure_layouts(tmp_path, layout):
    (case,) = build(tmp_path, FIGURE_LAYOUTS[layout]).cases
    assert (case.id, case.split, case.concepts) == ("F1", "valid", {"C01", "C02"})
    assert case.images[0].acquisition.modality == (concepts.CT if layout == "2020" else None)


def test_roco_as_its_download_script_leaves_it(tmp_path):
    collection = build(
        tmp_path,
        {
            "test/radiology/captions.txt": 'R1\t "Double" sign, axial.\n',
            "test/radiology/dlinks.txt": "R1\twget -r ftp://example.invalid/PMC12.tar.gz -P /path\tfig-1.jpg\n",
            "test/radiology/images/PMC12_fig-1.jpg": None,
            "test/non-radiology/captions.txt": "R2\t A chart.\n",
        },
    )
    assert [(case.id, case.group, case.text) for case in collection.cases] == [("R1", "PMC12", '"Double" sign, axial.')]
    assert [(row.id, row.reason) for row in collection.dropped] == [("R2", "filed as non-radiology")]


def test_real_imageclef_files_lose_no_row(data, tmp_path):
    for path in (data / "imageclef-layouts").iterdir():
        ids = [line.replace("\t", ",").split(",")[0] for line in path.read_text().splitlines()]
        folder = tmp_path / path.stem
        picture(folder / "images" / f"{ids[1]}.jpg")
        shutil.copy(path, folder)
        collection = load_collection(folder)
        (case,) = collection.cases
        assert case.concepts or case.text
        assert len(collection.dropped) == len(ids) - 1 - (ids[0] == "ID")


@pytest.mark.parametrize(
    ("name", "splits", "images"),
    [("roco", (3451, 452, 741), 4644), ("iu-xray", (2069, 296, 590), 6087), ("nih", (2431, 305, 691), 3427)],
)
def test_real_collections_have_their_published_counts(data, name, splits, images):
    collection = load_collection(data / name)
    assert tuple(len(collection.split(split)) for split in ("train", "valid", "test")) == splits
    assert sum(len(case.images) for case in collection.cases) == images


def test_mesh_terms_agree_with_the_published_grouping(data):
    cases = by_id(load_collection(data / "iu-xray"))
    with (data / "iu-xray" / "findings.csv").open() as file:
        agreement = Counter(
            cases[row["id"]].findings[name] == (value == "1")
            for row in csv.DictReader(file)
            for name, value in row.items()
            if name in cases[row["id"]].findings
        )
    assert agreement[True] > 30_000
    assert agreement[False] < 20


IU_LAYOUTS = {
    "Open-i": {
        "ecgen-radiology/7.xml": '<eCitation><uId id="CXR7"/><AbstractText Label="FINDINGS">Big heart.</AbstractText>'
        "<MeSH><major>Cardiomegaly/mild</major></MeSH></eCitation>",
        "CXR7_IM-0001-1001.png": None,
        "CXR7_IM-0001-2001.png": None,
    },
    "Kaggle": {
        "indiana_reports.csv": "uid,MeSH,findings,impression\n7,Cardiomegaly/mild,Big heart.,\n",
        "indiana_projections.csv": "uid,filename,projection\n7,7_IM-0001-1001.dcm.png,Frontal\n",
        "images/7_IM-0001-1001.dcm.png": None,
        "images/7_IM-0001-2001.dcm.png": None,
    },
    "R2Gen": {
        "annotation.json": json.dumps({"val": [{"id": "CXR7_IM-0001", "report": "Big heart."}]}),
        "images/CXR7_IM-0001/0.png": None,
        "images/CXR7_IM-0001/1.png": None,
    },
}


@pytest.mark.parametrize("layout", IU_LAYOUTS)
def test_each_iu_xray_layout_alone(tmp_path, layout):
    collection = build(tmp_path, IU_LAYOUTS[layout])
    (case,) = collection.cases
    assert layout in collection.layout
    assert (case.id, case.text, len(case.images)) == ("CXR7_IM-0001", "Big heart.", 2)
    assert case.findings["cardiomegaly"] and case.labelled_from_text == (layout == "R2Gen")


def test_chestxray14_implies_broader_findings_and_leaves_the_rest_unknown(tmp_path):
    table = "Image Index,Finding Labels,Patient ID\n1_0.png,Effusion|Mass,1\n2_0.png,No Finding,2\n"
    collection = build(tmp_path, {"Data_Entry_2017.csv": table, "images_001/images/1_0.png": None})
    (case,) = collection.cases
    assert {name for name, found in case.findings.items() if found} == {"pleural_effusion", "mass", "nodule_or_mass"}
    assert "granuloma" not in case.findings
    assert [(row.id, row.reason) for row in collection.dropped] == [("2_0", "no image file")]


def test_a_users_csv_and_jsonl_agree(tmp_path):
    records = [
        {
            "id": "s1",
            "path": ["a.png", "b.png"],
            "patient": 7,
            "cuis": ["C01"],
            "findings": {"Effusion": 1, "edema": None},
        },
        {"id": "s2", "path": "c.png", "patient": 8, "cuis": [], "findings": {"Effusion": 0, "edema": 0}},
    ]
    build(tmp_path, {"a.png": None, "b.png": None, "c.png": None, "t.jsonl": "\n".join(map(json.dumps, records))})
    rows = [("s1", "a.png", 7, "C01", "yes", ""), ("s1", "b.png", 7, "", "no", ""), ("s2", "c.png", 8, "", 0, 0)]
    write_csv(tmp_path / "t.csv", [("ID", "File", "Patient ID", "CUIs", "Effusion", "edema"), *rows])
    cases = load_collection(tmp_path / "t.csv").cases
    assert cases == load_collection(tmp_path / "t.jsonl").cases
    assert [case.findings for case in cases] == [
        {"pleural_effusion": True},
        {"pleural_effusion": False, "edema": False},
    ]
    with pytest.raises(CollectionError, match="name the one to use"):
        load_collection(tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path,cuis\na.png,lung\n", "line 2: 'lung' is not a CUI"),
        ("path,split\na.png,later\n", "line 2: the split 'later'"),
        ("path,edema\na.png,maybe\n", "line 2: 'maybe' under edema"),
        ("id,path,patient\n1,a.png,x\n1,a.png,y\n", "differ in their patient"),
    ],
)
def test_a_doubtful_cell_is_named(tmp_path, table, message):
    with pytest.raises(TableError, match=message):
        build(tmp_path, {"a.png": None, "t.csv": table})


def test_an_unknown_layout_says_which_are_known(tmp_path):
    with pytest.raises(CollectionError, match="ChestX-ray14"):
        build(tmp_path, {"a.png": None})
