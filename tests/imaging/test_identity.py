"""Files form a study only if their headers agree on the patient."""

import itertools

import numpy as np
import pytest
from makers import dicom, noise, picture, write_csv

from wetread.domain import Orientation, UsageError
from wetread.imaging.identity import split_by_patient
from wetread.imaging.limitations import PART_MAY_BE_MISSING
from wetread.imaging.listing import find_studies, study_at
from wetread.imaging.records import checked_keywords, read_record, study_values
from wetread.imaging.sources import identify
from wetread.imaging.studies import load_study


def film(path=None, seed=0, **elements):
    dataset = dicom(noise(seed), path, **{"Modality": "DX", "StudyInstanceUID": "1.2"} | elements)
    return path or dataset


def loaded(*inputs):
    return [load_study(study, 96) for study in find_studies(inputs)]


@pytest.mark.parametrize(
    ("keyword", "values"),
    [
        ("PatientID", ("a", "b")),
        ("IssuerOfPatientID", ("north", "south")),
        ("PatientName", ("One^A", "One^B")),
        ("PatientBirthDate", ("19500101", "19500102")),
        ("PatientSex", ("M", "F")),
    ],
)
def test_any_identifying_attribute_splits_a_study_uid(keyword, values):
    studies = loaded(*(film(seed=seed, **{keyword: value}) for seed, value in enumerate(values)))
    assert [(study.id, len(study.images), study.limitations) for study in studies] == [("1.2", 1, ()), ("1.2#2", 1, ())]


def test_spelling_and_missing_attributes_do_not_split_a_study():
    first = film(PatientID="7", PatientName="Exämple^Test^", PatientSex="F", SpecificCharacterSet="ISO_IR 192")
    second = film(seed=1, PatientID="7 ", PatientName="EXAMPLE TEST M", PatientBirthDate="19500101")
    (study,) = loaded(first, second)
    assert (len(study.images), study.patient.sex, study.patient.birth_date) == (2, "F", "19500101")
    assert "19500101" not in repr(study.patient)


@pytest.mark.parametrize("other", [{"PatientID": "7", "PatientName": "Tset"}, {"PatientName": "Test"}])
def test_parts_that_may_be_one_patient_are_limited(other):
    studies = loaded(film(PatientID="7", PatientName="Test"), film(seed=1, **other))
    assert [study.limitations for study in studies] == [(PART_MAY_BE_MISSING,)] * 2


def test_a_file_that_fits_two_patients_joins_neither_in_any_order():
    sources = [identify(film(PatientName=name), name) for name in ("One", "", "Two")]
    for order in itertools.permutations(sources):
        assert len(split_by_patient(order)) == 3


def test_files_of_two_patients_are_refused_however_they_were_grouped(tmp_path):
    for name in "ab":
        film(tmp_path / "films" / name, PatientID=f"secret-{name}")
    table = write_csv(tmp_path / "t.csv", [("id", "path"), ("1", "films/a"), ("1", "films/b")])
    for study in (*loaded(table), load_study(study_at("1", [tmp_path / "films"]), 96)):
        assert not study.images
        assert [(file.failed, file.reason) for file in study.skipped] == [
            (True, "the files are not of one patient: their headers differ in the patient's ID")
        ] * 2


def test_the_same_id_in_two_tables_is_two_studies(tmp_path):
    tables = [write_csv(tmp_path / f"{n}.csv", [("id", "path"), ("1", picture(tmp_path / f"{n}.png"))]) for n in "ab"]
    assert [(study.id, len(study.sources)) for study in find_studies(tables)] == [("1", 1), ("1#2", 1)]


def test_a_file_cut_within_its_header_stays_in_its_study(tmp_path):
    film(tmp_path / "a")
    whole = film(tmp_path / "b", 1).read_bytes()
    (tmp_path / "b").write_bytes(whole[: whole.index(b"\x28\x00\x02\x00")])
    (study,) = loaded(tmp_path)
    assert [file.failed for file in study.skipped] == [True]


def test_a_study_keeps_its_order_and_its_images_their_geometry():
    elements = {"AccessionNumber": "A1", "StudyDate": "20200102", "ImagerPixelSpacing": [0.2, 0.1]}
    (study,) = loaded(film(PatientID="7", PatientOrientation=["R", "FP"], **elements))
    assert (study.patient.id, study.accession_number, study.date) == ("7", "A1", "20200102")
    assert (study.images[0].spacing, study.images[0].orientation.is_mirrored) == ((0.1, 0.2), True)


@pytest.mark.parametrize(("turns", "is_mirrored"), list(itertools.product(range(4), (False, True))))
def test_orientation_says_how_to_hang_a_frontal_view(turns, is_mirrored):
    hung = np.array([["", "H", ""], ["R", "", "L"], ["", "F", ""]])
    stored = np.rot90(np.fliplr(hung) if is_mirrored else hung, -turns)
    orientation = Orientation(right=stored[1, 2], down=stored[2, 1])
    assert (orientation.quarter_turns, orientation.is_mirrored) == (turns, is_mirrored)


@pytest.mark.parametrize(
    ("born", "age", "years"),
    [("20200225", "5 days", 5 / 365.25), ("20190901", "6 months", 0.5), ("19600302", "59 years", 59)],
)
def test_age_comes_from_the_birth_date(born, age, years):
    (study,) = loaded(film(PatientBirthDate=born, StudyDate="20200301"))
    assert (study.clinical.age, study.clinical.age_years) == (age, years)


def test_a_record_gives_any_keyword(tmp_path):
    paths = [film(tmp_path / view, ViewPosition=view, InstitutionName="North", KVP=120) for view in ("PA", "LL")]
    keywords = checked_keywords(["kvp", "View Position", "StationName"])
    record = read_record(paths[0], keywords)
    assert (record.view, record.institution, record.values["KVP"]) == ("PA", "North", "120.0")
    assert study_values(study_at("", paths).sources, keywords) == {
        "KVP": "120.0",
        "ViewPosition": "PA|LL",
        "StationName": "",
    }
    assert read_record(picture(tmp_path / "a.png")) is None


@pytest.mark.parametrize(("name", "message"), [("AcessionNumber", "mean AccessionNumber"), ("PixelData", "binary")])
def test_a_wrong_keyword_is_explained(name, message):
    with pytest.raises(UsageError, match=message):
        checked_keywords([name])


def test_an_object_that_is_never_read_neither_splits_nor_refuses_a_study(tmp_path):
    film(tmp_path / "film", PatientID="7", PatientName="Test")
    film(tmp_path / "other spelling", PatientID="7", PatientName="Tset", Modality="DOC")
    film(tmp_path / "no patient", Modality="DOC")
    for study in (*loaded(tmp_path), load_study(study_at("1", [tmp_path]), 96)):
        assert (len(study.files), len(study.images), study.limitations) == (3, 1, ())
