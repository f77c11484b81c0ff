"""PDF pages, read back with PDFium."""

import subprocess
from pathlib import Path

import pypdfium2
from makers import CT, chest_dicom

import wetread
from wetread.export.dicom import result_objects, save_object
from wetread.export.origin import origin_of
from wetread.vocabulary import chest

MARKUP = '#read("data.json") *bold* $x$'


def pages_of(source):
    """Each page's text without spaces, and its number of images."""
    return [
        ("".join(page.get_textpage().get_text_range().split()), len(list(page.get_objects([3]))))
        for page in pypdfium2.PdfDocument(source)
    ]


def test_each_study_gets_a_page_with_its_patient_image_and_draft(films, cli, tmp_path, monkeypatch):
    patient = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "Щ^Łü", "ReasonForStudy": MARKUP}
    chest_dicom(films[0], film := tmp_path / "film.dcm", **patient)
    (cut := tmp_path / "cut.png").write_bytes(films[1].read_bytes()[:3000])
    output = tmp_path / "out.pdf"
    assert cli("read", film, CT, cut, "--explain", "--format", "pdf", "-o", output).code == 1
    (text, images), (_, ct_images), (failure, no_images) = pages_of(output)
    report = wetread.read(film)[0].report
    for expected in ("Щ, Łü", "secret-id", MARKUP, report.findings, report.limitations, "For research"):
        assert "".join(expected.split()) in text
    assert (images, ct_images, no_images) == (1, 1, 0) and "cutshort" in failure

    monkeypatch.setenv("WETREAD_KEY", "a key that is long enough for a test")
    assert cli("read", film, "--deidentify", "--format", "pdf", "-o", output).code == 0
    ((text, images),) = pages_of(output)
    assert images == 0 and not any(private in text for private in ("Щ", "secret", "film.dcm", "bold"))


def test_the_encapsulated_pdf_is_valid_and_in_its_sources_study(films, program, tmp_path):
    source = chest_dicom(films[0], film := tmp_path / "film.dcm", AccessionNumber="A7")
    (reading,) = wetread.read(film)
    *_, result = result_objects(reading, origin_of(reading, Path), Path, chest(), overlay=False, pdf=True)
    save_object(result, tmp_path / "pdf.dcm")
    verdict = subprocess.run([program("dciodvfy"), tmp_path / "pdf.dcm"], capture_output=True, text=True)
    assert "EncapsulatedPDF" in verdict.stderr and "Error" not in verdict.stderr
    assert all(result[name] == source[name] for name in ("StudyInstanceUID", "PatientID", "AccessionNumber"))
    assert "A7" in pages_of(result.EncapsulatedDocument)[0][0]
