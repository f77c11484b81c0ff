"""A folder of DICOM files and a spreadsheet, as hospitals really export them."""

import shutil

import openpyxl
import pytest
from makers import dicom, noise, picture, write_csv
from pydicom import examples
from pydicom.uid import ComputedRadiographyImageStorage

from wetread.datasets import LoadOptions
from wetread.datasets.loading import load_collection
from wetread.domain import CollectionError, TableError, concepts


def film(path, accession, patient="P1", uid=None, **elements):
    header = {"SOPClassUID": ComputedRadiographyImageStorage, "Modality": "CR", "PatientID": patient}
    header |= {"AccessionNumber": accession} | ({"StudyInstanceUID": uid} if uid else {})
    return dicom(noise(shape=(8, 8)), path, **header | elements)


def load(path, **columns):
    collection = load_collection(path, LoadOptions(columns=columns))
    return collection, {case.id: case for case in collection.cases}


def reasons(collection):
    return {row.id: row.reason for row in collection.dropped}


def test_an_untidy_export_joins_and_lists_what_is_left_on_either_side(tmp_path):
    details = {"PatientAge": "062Y", "PatientSex": "F", "InstitutionName": "North", "Manufacturer": "Acme"}
    film(tmp_path / "DICOM/PA0/ST0/IM0", "00123", "007", "1.2.3", ViewPosition="LL", **details)
    film(tmp_path / "DICOM/PA0/ST0/IM1", "00123", "007", "1.2.3", ViewPosition="PA", **details)
    shutil.copy(tmp_path / "DICOM/PA0/ST0/IM1", tmp_path / "DICOM/PA0/ST0/copy.dcm")
    film(tmp_path / "DICOM/PA0/ST1/1.2.840.5", "ab-9", "007")
    film(tmp_path / "DICOM/PA1/ST0/IM0", "555", "8")
    plan = examples.rt_plan.copy()
    plan.update({"StudyInstanceUID": "1.2.3", "PatientID": "007", "AccessionNumber": "00123"})
    plan.save_as(tmp_path / "DICOM/PA0/ST0/IM2")
    (tmp_path / "DICOMDIR").write_bytes(b"\0" * 128 + b"DICM")
    (tmp_path / "DICOM/cut.dcm").write_bytes(b"")
    (tmp_path / "~$reports.xlsx").write_bytes(b"lock")
    (tmp_path / "other.csv").write_bytes(b"\x81\x8d\x90")
    workbook = openpyxl.Workbook()
    for row in [
        ["Report"],
        ["Accession #", "MRN", "Inpatient", "Teaching", "Ward", "Report Text"],
        [123, 7, 1, 0, "3B", "Small left pleural effusion."],
        ["AB-9", "007", 0, 1, "ED", "No pneumothorax."],
        ["404", "9", 0, 0, "ED", "Normal."],
        [None, None, None, None, None, "End of list"],
    ]:
        workbook.active.append(row)
    workbook.save(tmp_path / "reports.xlsx")

    collection, cases = load(tmp_path)
    assert list(cases) == ["00123", "ab-9"]
    first = cases["00123"]
    assert {image.acquisition.view for image in first.images} == {concepts.PA, concepts.SAGITTAL}
    assert (len(first.images), first.group, first.age, first.labelled_from_text) == (2, "007", 62, True)
    assert {name for name, found in first.findings.items() if found} == {"pleural_effusion"}
    assert first.qualifiers["pleural_effusion"].side == "left"
    asked = ("sex", "ViewPosition", "InstitutionName", "manufacturer", "Ward", "Inpatient")
    assert list(map(first.attribute, asked)) == ["F", "PA", "North", "Acme", "3B", "1"]
    assert {(row.id, row.unmatched) for row in collection.dropped} == {
        *(("404", "row"), ("line 6", "row"), ("555", "study"), ("DICOM/cut.dcm", None), ("other.csv", None))
    }
    assert load(tmp_path / "reports.xlsx")[1] == cases


@pytest.mark.parametrize("cell", ["0042", "42", "42.0", "'0042", '="0042"'])
def test_an_accession_number_matches_however_a_spreadsheet_wrote_it(tmp_path, cell):
    film(tmp_path / "a.dcm", "0042")
    write_csv(tmp_path / "t.csv", [("Acc No", "Report"), (cell, "Cardiomegaly.")])
    assert list(load(tmp_path)[1]) == ["0042"]


def test_a_row_is_never_joined_to_another_patients_images(tmp_path):
    numbers = [("A", "1"), ("B", "2"), ("B", "3"), ("C", "4"), ("C", "5"), ("01", "6"), ("001", "7"), ("D", "8")]
    for index, (accession, patient) in enumerate(numbers):
        film(tmp_path / f"{index}.dcm", accession, patient)
    rows = [("A", "9"), ("B", ""), ("C", "5"), ("1", ""), ("1.23E+11", ""), ("D", "8")]
    write_csv(tmp_path / "t.csv", [("Accession", "MRN", "Report"), *((*row, "Edema.") for row in rows)])
    collection, cases = load(tmp_path)
    assert {name: [image.path.name for image in case.images] for name, case in cases.items()} == {
        "C": ["4.dcm"],
        "D": ["7.dcm"],
    }
    rows = {row.id: row.reason for row in collection.dropped if row.unmatched == "row"}
    for name, cause in {"A": "not the one", "B": "several patients", "1": "leading zeros", "line 6": "rounded"}.items():
        assert cause in rows[name]


@pytest.mark.parametrize("heading", ["Study Instance UID", "ID"])
def test_a_join_by_study_uid_with_the_table_in_a_subfolder_or_in_parts(tmp_path, heading):
    folder = tmp_path / "reports" if heading != "ID" else tmp_path
    for month in (1, 2):
        film(tmp_path / f"images/{month}.dcm", "", uid=f"1.2.{month}")
        write_csv(folder / f"{month}.csv", [(heading, "Impression"), (f"1.2.{month}", "Edema.")])
    assert list(load(tmp_path)[1]) == ["1.2.1", "1.2.2"]


def test_headers_read_in_other_processes_give_the_same_cases(tmp_path, monkeypatch):
    for accession in "AB":
        film(tmp_path / accession, accession, PatientSex="F")
    write_csv(tmp_path / "t.csv", [("Accession", "Edema"), ("A", 1), ("B", 0)])
    alone = load(tmp_path)[1]
    monkeypatch.setattr("wetread.datasets.headers._MIN_FILES_FOR_PROCESSES", 1)
    assert load(tmp_path)[1] == alone and len(alone) == 2


def test_pictures_are_joined_by_their_file_or_folder_name(tmp_path):
    picture(tmp_path / "A1.png"), picture(tmp_path / "A2/front.jpg"), picture(tmp_path / "A2/side.jpg")
    (tmp_path / "t.txt").write_text("Accession\tReport\nA1\tEdema.\nA2\tNormal.\n", "utf-16")
    assert {name: len(case.images) for name, case in load(tmp_path)[1].items()} == {"A1": 1, "A2": 2}


@pytest.mark.parametrize(
    ("headings", "rows", "report"),
    [
        (("Line", "Text"), [(2, "effusion."), (10, "Done."), (1, "No")], "No\neffusion.\nDone."),
        (("Section", "Text"), [("History", "Edema?"), ("Findings", "Clear.")], "History: Edema?\nFindings: Clear."),
        (("Text",), [("Edema:",), ("None.",), ("Mass:",), ("None.",)], "Edema:\nNone.\nMass:\nNone."),
        (("Report",), [("Clear.",), ("ADDENDUM: Mass.",), ("Clear.",)], "Clear.\n\nADDENDUM: Mass."),
        (("Report",), [("** Addendum ** Mass.",), ("Clear.",)], "Clear.\n\nADDENDUM: Mass."),
        (("Report",), [("Clear.",), ("ADDENDUM",), ("Mass.",)], "Clear.\n\nADDENDUM: Mass."),
        (("Report", "Addendum"), [("Clear.", "Mass.")], "Clear.\n\nADDENDUM: Mass."),
        (("Report", "Addendum"), [("Clear.", "NULL")], "Clear."),
        (("Report",), [(r"A\nNo mass<br>B\.br\C",)], "A \nNo mass   \nB    \nC"),
        (
            ("Report Status", "Report"),
            [("Addendum", "Mass."), ("Preliminary", "Edema."), ("Final", "Clear."), ("Cancelled", "Wrong film.")],
            "Clear.\n\nADDENDUM: Mass.",
        ),
        (
            ("report", "section_findings", "section_impression"),
            [("A: Big.\nB: Ill.", "Big.", "Ill.")],
            "A: Big.\nB: Ill.",
        ),
    ],
)
def test_the_rows_of_a_study_make_one_report(tmp_path, headings, rows, report):
    film(tmp_path / "a.dcm", "A")
    write_csv(tmp_path / "t.csv", [("Accession", *headings), *(("A", *row) for row in rows)])
    assert load(tmp_path)[1]["A"].report == report


def test_an_addendum_overrules_its_report(tmp_path):
    film(tmp_path / "a.dcm", "A")
    rows = [("A", "Left consolidation and effusion.", "Consolidation."), ("A", "Addendum: No consolidation.", "")]
    write_csv(tmp_path / "t.csv", [("Accession", "Findings", "Impression"), *rows])
    assert {name for name, found in load(tmp_path)[1]["A"].findings.items() if found} == {"pleural_effusion"}


def test_a_report_that_describes_nothing_denies_nothing(tmp_path):
    reports = {"A": "Report to follow.", "B": "HISTORY: Cough.", "C": "Normal chest.", "D": "Edema.", "E": "No change."}
    for accession in reports:
        film(tmp_path / f"{accession}.dcm", accession)
    write_csv(tmp_path / "t.csv", [("Accession", "Report"), *reports.items()])
    assert [case.findings.get("edema") for case in load(tmp_path)[1].values()] == [None, None, False, True, None]


def test_a_knee_among_chest_films_gets_no_chest_finding(tmp_path):
    film(tmp_path / "a.dcm", "A", BodyPartExamined="CHEST"), film(tmp_path / "b.dcm", "B", BodyPartExamined="KNEE")
    write_csv(tmp_path / "t.csv", [("Accession", "Report"), ("A", "Small effusion."), ("B", "Small effusion.")])
    assert [case.findings.get("pleural_effusion") for case in load(tmp_path)[1].values()] == [True, None]


def test_reports_in_another_language_are_not_labelled(tmp_path):
    film(tmp_path / "a.dcm", "A")
    write_csv(tmp_path / "t.csv", [("Accession", "Report"), ("A", "Kein Pneumothorax.")])
    with pytest.raises(CollectionError, match="not in English"):
        load(tmp_path)


def test_other_headings_are_named_by_the_user_and_an_error_lists_them(tmp_path):
    film(tmp_path / "x/a.dcm", "A", "hashed")
    film(tmp_path / "y/b.dcm", "B", "hashed2")
    write_csv(tmp_path / "t.csv", [("Auftrag", "MRN", "Befund", "Luft"), ("A", "1", "Edema.", 1)])
    with pytest.raises(CollectionError, match="Its headings are: Auftrag, MRN, Befund, Luft"):
        load(tmp_path)
    with pytest.raises(TableError, match=r"names no column\. Its headings are: Auftrag"):
        load(tmp_path, accession="Auftrag", report="Befnud")
    with pytest.raises(CollectionError, match='--column ignore="MRN"'):
        load(tmp_path, accession="Auftrag", report="Befund")
    assert load(tmp_path, accession="Auftrag", report="Befund", ignore="MRN")[1]["A"].findings["edema"]
    assert load(tmp_path, accession="Auftrag", pneumothorax="Luft", ignore="MRN")[1]["A"].findings == {
        "pneumothorax": True
    }


def test_results_saved_beside_an_export_are_not_taken_for_its_reports(tmp_path):
    film(tmp_path / "a.dcm", "A")
    write_csv(tmp_path / "reports.csv", [("Accession", "Report"), ("A", "Clear.")])
    write_csv(tmp_path / "files.csv", [("path", "Accession"), ("a.dcm", "A")])
    assert load(tmp_path)[1]["A"].report == "Clear."
    write_csv(tmp_path / "drafts.csv", [("id", "AccessionNumber", "impression"), ("x", "A", "Edema.")])
    with pytest.raises(CollectionError, match="name the one to use"):
        load(tmp_path)
