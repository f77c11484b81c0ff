"""A user's own tables, text files and class folders."""

import json

import pytest
from makers import dicom, noise, picture, write_csv

from wetread.datasets import Box, LoadOptions
from wetread.datasets.loading import load_collection, recognised
from wetread.domain import CollectionError, TableError
from wetread.vocabulary import Vocabulary


def table(tmp_path, headings, *rows, **options):
    listed = [(picture(tmp_path / f"{number}.png", number).name, *row) for number, row in enumerate(rows)]
    return load_collection(write_csv(tmp_path / "t.csv", [("path", *headings), *listed]), LoadOptions(**options))


def positives(collection):
    return [{name for name, found in case.findings.items() if found} for case in collection.cases]


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("No effusion, pneumothorax, or edema", set()),
        ("Lungs clear without consolidation, effusion", set()),
        ("Small left effusion", {"pleural_effusion"}),
        ("Effusion;Baker cyst", {"pleural_effusion", "baker_cyst"}),
    ],
)
def test_a_findings_column_is_prose_or_names_by_its_content(tmp_path, cell, found):
    assert positives(table(tmp_path, ["Findings"], [cell], ["No Finding"])) == [found, set()]


def test_a_denial_in_a_list_of_names_is_refused(tmp_path):
    with pytest.raises(TableError, match="holds a sentence"):
        table(tmp_path, ["Labels"], ["no effusion, pneumothorax"])


def test_an_unrelated_yes_no_column_is_no_finding(tmp_path):
    reported = table(tmp_path, ["Ward Round", "Report"], [1, "Edema."], [0, "No edema."])
    assert (positives(reported), reported.unused_columns) == ([{"edema"}, set()], ["ward_round"])
    assert positives(table(tmp_path, ["Inpatient", "is_AP", "line"], [1, 1, 1])) == [{"line"}]


def test_findings_are_read_from_the_impression_too(tmp_path):
    assert positives(table(tmp_path, ["Findings", "Impression"], ["The heart is normal.", "Edema."])) == [{"edema"}]


def test_studies_are_grouped_by_mrn_or_by_the_headers_patient(tmp_path):
    patients = {"a": "007", "b": "007", "c": "9", "d": "9", "e": "ANONYMOUS", "f": "ANONYMOUS"}
    for name, patient in patients.items():
        dicom(noise(), tmp_path / name, PatientID=patient)
    write_csv(tmp_path / "t.csv", [("path", "MRN", "edema"), *((name, "7" * (name == "a"), 1) for name in patients)])
    assert [case.group for case in load_collection(tmp_path).cases] == ["7", "7", "9", "9", "e", "f"]


@pytest.mark.parametrize("by_table", [True, False])
def test_files_of_two_patients_are_never_one_case(tmp_path, by_table):
    for name, patient in {"s1/a.dcm": "1", "s1/b.dcm": "2", "s2/IM1": "3"}.items():
        dicom(noise(), tmp_path / name, PatientID=patient)
    if by_table:
        write_csv(tmp_path / "t.csv", [("path", "edema"), ("s1", 1), ("s2", 0)])
    else:
        (tmp_path / "s1/report.txt").write_text("Edema."), (tmp_path / "s2/report.txt").write_text("No edema.")
    collection = load_collection(tmp_path)
    assert [case.group for case in collection.cases] == ["3"]
    assert "not of one patient" in collection.dropped[0].reason


def test_a_text_report_pairs_only_with_its_own_image(tmp_path):
    for name in ("p1/a.jpg", "images/b.jpg", "p3/images/c.jpg", "d.jpg"):
        picture(tmp_path / name)
    for name in ("p2/a.txt", "reports/b.txt", "p3/reports/c.txt", "p1/export-log.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes("The patient\u2019s heart is large.".encode("cp1252"))
    (tmp_path / "d.txt").write_bytes(b"\x81\x8d")
    collection = load_collection(tmp_path)
    assert {case.id for case in collection.cases} == {"reports/b", "p3/reports/c"}
    assert {row.id for row in collection.dropped} == {"p2/a", "p1/a.jpg", "d"}


@pytest.mark.parametrize("name", ["labels.csv", "notes.tsv", "old.xlsx", "train.csv", "list.jsonl"])
def test_an_undecodable_table_stops_nothing_else(tmp_path, name):
    picture(tmp_path / "a.png")
    (tmp_path / name).write_bytes(b"\x81\x8d\x90")
    assert recognised(tmp_path) is None
    with pytest.raises(TableError, match=name):
        load_collection(tmp_path)


def test_another_body_parts_labels_keep_their_own_names(tmp_path):
    own = table(tmp_path, ["Effusion", "Oedema"], [1, 1], vocabulary=Vocabulary())
    assert own.vocabulary.cuis == {"effusion": None, "oedema": None}
    dicom(noise(), tmp_path / "knee.dcm", BodyPartExamined="KNEE", Modality="DX")
    knee = load_collection(write_csv(tmp_path / "k.csv", [("path", "Effusion"), ("knee.dcm", 1)]))
    assert (positives(knee), knee.vocabulary.cuis) == ([{"effusion"}], {"effusion": None})


def test_a_vocabulary_names_the_labels_and_reads_the_reports(tmp_path):
    (file := tmp_path / "knee.toml").write_text('[findings.joint_effusion]\naliases = ["effusion"]\n[findings.tear]\n')
    assert positives(table(tmp_path, ["Effusion"], [1], vocabulary=file)) == [{"joint_effusion"}]
    (case,) = table(tmp_path, ["Report"], ["A tear. No effusion. Cardiomegaly."], vocabulary=file).cases
    assert case.findings == {"joint_effusion": False, "tear": True}


@pytest.mark.parametrize("splits", [("", ""), ("set/Training/", "set/test/")])
def test_a_folder_per_class(tmp_path, splits):
    for name in (f"{splits[0]}Benign/1.png", f"{splits[0]}Benign/1_mask.png", f"{splits[1]}normal/1.png"):
        picture(tmp_path / name)
    collection = load_collection(tmp_path)
    assert [case.findings for case in collection.cases] == [
        {"benign": True, "normal": False},
        {"benign": False, "normal": True},
    ]
    assert collection.vocabulary.exclusive == (("benign", "normal"),)
    assert not splits[1] or collection.cases[1].split == "test"
    assert recognised(tmp_path) is None


@pytest.mark.parametrize("names", [("p1/a.png", "p2/a.png"), ("train/a.png", "test/a.png"), ("doe/a.dcm", "roe/a.dcm")])
def test_folders_of_patients_or_splits_are_no_classes(tmp_path, names):
    for name in names:
        picture(tmp_path / name) if name.endswith("png") else dicom(noise(), tmp_path / name, PatientID=name)
    with pytest.raises(CollectionError, match="not a known layout"):
        load_collection(tmp_path)


def test_a_column_of_classes(tmp_path):
    collection = table(tmp_path, ["label"], ["benign"], ["normal"], [""])
    assert (positives(collection), collection.cases[2].findings) == ([{"benign"}, {"normal"}, set()], {})
    assert collection.vocabulary.exclusive == (("benign", "normal"),)
    assert not table(tmp_path, ["label"], ["edema"], ["No Finding"]).vocabulary.exclusive


def test_a_reviewed_studys_sides_and_boxes(tmp_path):
    picture(tmp_path / "a.png"), picture(tmp_path / "b.png")
    record = {"path": ["a.png", "b.png"], "findings": {"Effusion": True, "age": True}, "sides": {"Effusion": "left"}}
    record |= {"report": "Fluid.", "boxes": [{"finding": "Effusion", "path": "b.png", "box": [0, 0.5, 0.25, 0.5]}]}
    (tmp_path / "t.jsonl").write_text(json.dumps(record))
    (case,) = load_collection(tmp_path).cases
    assert (case.findings, case.qualifiers["pleural_effusion"].side) == (
        {"pleural_effusion": True, "age": True},
        "left",
    )
    assert [image.boxes for image in case.images] == [(), (Box("pleural_effusion", 0, 0.5, 0.25, 0.5),)]
