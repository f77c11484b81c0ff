import csv
import hashlib
import io
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pypdfium2
import pytest
from makers import dicom, shape_picture
from PIL import Image

import wetread
from wetread.storage import pseudonyms
from wetread.storage.pseudonyms import Pseudonyms

BUNDLE = Path(__file__).parents[1] / "released" / "bundles" / "grounded"
HEADER = {
    "Modality": "OT",
    "PatientID": "secret-id",
    "PatientName": "Secret^Name",
    "PatientAge": "097Y",
    "PatientSex": "F",
    "AccessionNumber": "secret-order",
    "StudyDate": "20190304",
    "StudyInstanceUID": "1.2.777777.1",
    "SeriesInstanceUID": "1.2.777777.2",
    "ReasonForTheRequestedProcedure": "Fell at Secret Street, ?secretoma",
    "ImageComments": "secret",
}
KEEP = "accession number,StudyDate,PatientAge,PatientSex,PatientID,ImageComments"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("WETREAD_KEY", "a key for tests")


@pytest.fixture
def read(cli, tmp_path):
    pixels = np.asarray(Image.open(shape_picture(tmp_path / "shape.png", 1000, disc=True, stripes=True)))
    dicom(pixels, tmp_path / "secret-folder" / "secret.dcm", **HEADER)
    (tmp_path / "secret-folder" / "secret-broken.png").write_text("x")
    return lambda *options: cli("read", tmp_path / "secret-folder", "--model", BUNDLE, "--explain", *options)


def test_keep_adds_header_fields_to_each_format(read, tmp_path):
    rows = list(csv.DictReader(io.StringIO(read("--keep", KEEP, "--format", "csv").out)))
    assert [(row["AccessionNumber"], row["StudyDate"]) for row in rows] == [("", ""), ("secret-order", "20190304")]
    assert all("secret-order" in read("--keep", KEEP, "--format", name).out for name in ("text", "jsonl", "html"))
    read("--keep", KEEP, "--format", "parquet", "-o", tmp_path / "out")
    assert pyarrow.parquet.read_table(tmp_path / "out")["header"][1].as_py()["PatientID"] == "secret-id"
    assert "did you mean AccessionNumber" in read("--keep", "AcessionNumber").err


@pytest.mark.parametrize("name", ["text", "jsonl", "csv", "html", "imageclef-captions"])
def test_nothing_that_identifies_is_written(read, name):
    result = read("--deidentify", "--keep", KEEP, "--format", name)
    written = (result.out + result.err).lower()
    assert wetread.pseudonym("1.2.777777.1") in written
    assert [
        text for text in ("secret", "777777", "20190304", "097y", "97 years", "image/jpeg") if text in written
    ] == []


def test_the_findings_stay_and_identifiers_can_still_be_joined(read):
    plain, hidden = (
        json.loads(read("--keep", KEEP, "--format", "jsonl", *flag).out.splitlines()[1])
        for flag in ([], ["--deidentify"])
    )
    assert plain["report"]["clinical"]["indication"] and hidden["report"]["findings"] == plain["report"]["findings"]
    assert [f["probability"] for f in hidden["findings"]] == [f["probability"] for f in plain["findings"]] != []
    assert hidden["header"] == {
        "AccessionNumber": wetread.pseudonym("secret-order"),
        "PatientID": wetread.pseudonym("secret-id"),
        "PatientAge": "090Y",
        "PatientSex": "F",
        "StudyDate": "",
        "ImageComments": "",
    }


@pytest.mark.parametrize("name", ["dicom-sr", "fhir"])
def test_a_format_that_names_the_patient_is_refused(read, tmp_path, name):
    result = read("--deidentify", "--format", name, "-o", tmp_path / "out")
    assert (result.code, "cannot be de-identified" in result.err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_deidentified_pdf_has_no_name_or_image(read, tmp_path):
    read("--deidentify", "--format", "pdf", "-o", tmp_path / "out.pdf")
    with pypdfium2.PdfDocument(tmp_path / "out.pdf") as pages:
        text = " ".join(page.get_textpage().get_text_range() for page in pages).lower()
    assert wetread.pseudonym("1.2.777777.1") in text and "secret" not in text
    assert b"/DCTDecode" not in (tmp_path / "out.pdf").read_bytes()


def test_unchecked_text_is_refused(read):
    assert "cannot be de-identified" in read("--deidentify", "--raw").err


def test_without_a_given_key_a_private_random_one_is_kept(monkeypatch, tmp_path):
    given = Pseudonyms()("1")
    monkeypatch.delenv("WETREAD_KEY")
    monkeypatch.setattr(pseudonyms, "key_file", lambda: tmp_path / "data" / "key")
    own = Pseudonyms()("1")
    assert Pseudonyms()("1") == own != given and own[1:] not in hashlib.sha256(b"1").hexdigest()
    assert [(file.name, file.stat().st_mode & 0o077) for file in (tmp_path / "data").iterdir()] == [("key", 0)]
