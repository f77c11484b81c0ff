"""DICOM results against dicom3tools, DCMTK and highdicom; FHIR against two sets of the specification's models."""

import json
import subprocess
import warnings

import highdicom
import pydicom
import pytest
from fhir.resources.R4B.bundle import Bundle as TypedBundle
from fhirclient.models.bundle import Bundle
from makers import CT, chest_dicom

import wetread
from wetread.export import dicom as dicom_export


def assert_valid(path, program):
    verdict = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace")
    assert [line for line in verdict.stderr.splitlines() if line.startswith("Error")] == []
    is_report = pydicom.dcmread(path).Modality == "SR"
    dump = subprocess.run([program("dsrdump" if is_report else "dcmdump"), path], capture_output=True)
    assert dump.returncode == 0 and b"E: " not in dump.stderr, dump.stderr


def results(folder):
    return {
        dataset.SOPClassUID.name.removesuffix(" Storage"): dataset for dataset in map(pydicom.dcmread, folder.iterdir())
    }


def test_every_sample_gives_valid_objects_and_a_second_run_adds_none(data, cli, program, tmp_path):
    images = [path for path in (data / "dicom").iterdir() if path.name != "reference"]
    command = ["read", *images, "--per-image", "--explain", "--format", "dicom-sr", "-o", tmp_path / "out"]
    assert cli(*command).code == 0
    files = set((tmp_path / "out").iterdir())
    assert len(files) >= 3 * sum(reading.status == "read" for reading in wetread.read(images, per_image=True)) > 60
    for path in files:
        assert_valid(path, program)
    cli(*command)
    assert set((tmp_path / "out").iterdir()) == files
    assert {reading.status for reading in wetread.read(tmp_path / "out")} == {"declined"}


def test_the_reports_belong_to_the_study_and_say_what_the_reading_says(films, cli, tmp_path):
    source = chest_dicom(films[0], tmp_path / "film.dcm", AccessionNumber="A7")
    cli("read", tmp_path / "film.dcm", "--explain", "--format", "dicom-sr", "-o", tmp_path / "out")
    (reading,), made = wetread.read(source), results(tmp_path / "out")
    for result in made.values():
        assert all(
            result[name] == source[name] for name in ("StudyInstanceUID", "PatientID", "PatientName", "AccessionNumber")
        )
        assert result.SeriesInstanceUID != source.SeriesInstanceUID and "research" in result.SeriesDescription
    coded, prose = made["Comprehensive 3D SR"], made["Basic Text SR"]
    assert {(one.PreliminaryFlag, one.VerificationFlag) for one in (coded, prose)} == {("PRELIMINARY", "UNVERIFIED")}
    assert reading.report.findings in [element.value for element in prose.iterall() if element.keyword == "TextValue"]
    assert made["Secondary Capture Image"].SourceImageSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID

    groups = highdicom.sr.srread(coded.filename).content.get_image_measurement_groups()
    said = {
        e.name.value: (e.value.meaning.lower(), g.get_measurements()[0].value)
        for g in groups
        for e in g.get_qualitative_evaluations()
    }
    assert all(said[f.cui or f.name] == (f.state, pytest.approx(f.probability)) for f in reading.findings)
    assert "absent" in {state for state, _ in said.values()} and not any(group.finding_type for group in groups)


@pytest.mark.parametrize(
    "header",
    [
        {
            "SpecificCharacterSet": "",
            "PatientID": "",
            "StudyDate": "20231345",
            "StudyTime": "25:61",
            "PatientSex": "unknown",
        },
        {
            "SpecificCharacterSet": "ISO_IR 100",
            "PatientName": "Müller^Jörg",
            "StudyDate": "2023.01.02",
            "StudyID": "x" * 40,
        },
    ],
)
def test_a_sloppy_header_still_gives_valid_objects(films, cli, program, tmp_path, header):
    with warnings.catch_warnings(action="ignore"), pydicom.config.disable_value_validation():
        source = chest_dicom(films[0], tmp_path / "film.dcm", **header)
    cli(
        "read",
        tmp_path / "film.dcm",
        "--explain",
        "--format",
        "dicom-sr",
        "-o",
        tmp_path / "out",
        "--indication",
        "µ\\\x07",
    )
    made = results(tmp_path / "out")
    assert len(made) == 3
    for result in made.values():
        assert_valid(result.filename, program)
        assert result.PatientName == source.PatientName


def test_the_fhir_bundle_is_valid_r4_and_all_its_references_resolve(data, cli, chest_film):
    bundle = json.loads(cli("read", data / "dicom", "--format", "fhir").out)
    assert Bundle(bundle, strict=True).as_json() == bundle
    TypedBundle.model_validate(bundle)
    resources = {entry["fullUrl"]: entry["resource"] for entry in bundle["entry"]}
    assert len(resources) == len(bundle["entry"])
    reports = [resource for resource in resources.values() if resource["resourceType"] == "DiagnosticReport"]
    assert len(reports) > 15 and {report["status"] for report in reports} == {"preliminary"}
    for report in reports:
        assert resources[report["imagingStudy"][0]["reference"]]["subject"] == report["subject"]
        assert {
            resources[resources[one["reference"]]["device"]["reference"]]["resourceType"] for one in report["result"]
        } == {"Device"}

    entries = json.loads(cli("read", chest_film, "--format", "fhir").out)["entry"]
    states = [
        entry["resource"]["valueCodeableConcept"]["text"].lower()
        for entry in entries
        if "component" in entry["resource"]
    ]
    findings = wetread.read(chest_film)[0].findings
    assert states[: len(findings)] == [finding.state for finding in findings]


def test_a_private_class_gets_results_and_one_study_that_cannot_does_not_stop_the_rest(
    films, cli, tmp_path, monkeypatch
):
    first = chest_dicom(films[0], tmp_path / "a.dcm")
    chest_dicom(films[1], tmp_path / "b.dcm", SOPClassUID="1.2.826.0.1.99")
    build = dicom_export.coded_report
    monkeypatch.setattr(
        dicom_export, "coded_report", lambda r, *rest: 1 / (r.id != first.StudyInstanceUID) and build(r, *rest)
    )
    result = cli("read", tmp_path, "--explain", "--format", "dicom-sr", "-o", tmp_path / "out")
    assert (result.code, len(results(tmp_path / "out"))) == (
        1,
        3,
    ) and f"no result for {first.StudyInstanceUID}" in result.err


def test_dicom_results_need_a_folder(cli):
    assert cli("read", CT, "--format", "dicom-sr").code == 2
