"""DICOM results against dicom3tools, DCMTK and highdicom; FHIR against two sets of the specification's models."""

import io
import json
import subprocess
import warnings
from dataclasses import replace
from pathlib import Path

import highdicom
import pydicom
import pytest
from fhir.resources.R4B.bundle import Bundle as TypedBundle
from fhirclient.models.bundle import Bundle
from makers import CINE, CT, chest_dicom

import wetread
from wetread.domain import Measurement, Priority
from wetread.export import dicom as dicom_export
from wetread.export.fhir import write_fhir
from wetread.export.origin import origin_of
from wetread.vocabulary import Code, FindingType, Vocabulary, chest

STATES = {"52101004": "present", "272519000": "absent", "373068000": "indeterminate"}  # CID 240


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
        e.name.value: (STATES.get(e.value.value), g.get_measurements()[0].value)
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
        STATES.get(entry["resource"]["valueCodeableConcept"]["coding"][0]["code"])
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


def exported(reading, vocabulary, folder, program):
    """The reading's DICOM objects by class, and its FHIR resources, all validated."""
    assert dicom_export.write_dicom([reading], folder, vocabulary=vocabulary) == []
    for path in folder.iterdir():
        assert_valid(path, program)
    write_fhir([reading], text := io.StringIO(), vocabulary=vocabulary)
    bundle = json.loads(text.getvalue())
    assert Bundle(bundle, strict=True).as_json() == bundle
    TypedBundle.model_validate(bundle)
    return results(folder), [entry["resource"] for entry in bundle["entry"]]


def test_priority_side_zone_flag_box_ratio_and_limitations_are_coded(films, program, tmp_path):
    chest_dicom(films[0], film := tmp_path / "film.dcm", AccessionNumber="A7", IssuerOfPatientID="General")
    (reading,) = wetread.read(film, explain=True)
    found = {finding.name: finding for finding in reading.findings}
    effusion = replace(
        found["pleural_effusion"], state="present", flagged=False, side="left", zone="lower", severity="mild"
    )
    nodule = replace(found["nodule"], state="indeterminate", flagged=True, side="right", zone="middle")
    ratio = Measurement(name="cardiothoracic_ratio", value=0.47, file=str(film), lines=((9, 8, 56, 8), (1, 5, 101, 5)))
    reading = replace(
        reading,
        findings=(effusion, nodule, replace(found["edema"], state="absent", flagged=False)),
        priority=Priority(level="routine", probability=0.8),
        measurements=(ratio,),
        report=replace(reading.report, limitations="Not excluded: anything else."),
    )
    made, resources = exported(reading, chest(), tmp_path / "out", program)

    content = highdicom.sr.srread(made["Comprehensive 3D SR"].filename).content
    groups = {group.tracking_identifier: group for group in content.get_image_measurement_groups()}
    (site,) = groups["Present: Left pleural effusion"].finding_sites
    assert (site.value.meaning, site.laterality.value, site.topographical_modifier.meaning) == (
        "Pleura",
        "7771000",
        "Lower",
    )
    assert groups["Routine: Priority"].get_measurements()[0].value == 0.8
    assert groups["Undetermined: Right nodule"].get_qualitative_evaluations()[1].name.value == "flagged"
    (number,) = groups["Cardiothoracic ratio"].get_measurements()
    assert (number.value, [tuple(line.value.ravel()) for line in number.referenced_coordinates]) == (
        0.47,
        [*ratio.lines],
    )
    boxes = {group.tracking_identifier: group.roi.value for group in content.get_planar_roi_measurement_groups()}
    x, y, width, height = effusion.evidence.box
    assert boxes.keys() == {"Present: Left pleural effusion", "Undetermined: Right nodule"}
    assert boxes["Present: Left pleural effusion"][[0, 2]].tolist() == [[x, y], [x + width, y + height]]
    for name in ("Comprehensive 3D SR", "Basic Text SR"):
        assert "Not excluded: anything else." in " ".join(
            e.value for e in made[name].iterall() if e.keyword == "TextValue"
        )
        assert "Addendum" not in str(made[name])
    assert {result.ContributingEquipmentSequence[0].Manufacturer for result in made.values()} == {"wetread"}

    (marks,) = dicom_export.marks_report(reading, origin_of(reading, Path), (), chest())
    dicom_export.save_object(marks, tmp_path / "marks.dcm")
    assert_valid(tmp_path / "marks.dcm", program)
    drawn = pydicom.dcmread(tmp_path / "marks.dcm").ContentSequence[-2].ContentSequence
    assert ["SCOORD" in str(group) for group in drawn] == [True] * 3

    _, patient, study, *observations, report = resources
    by_name = {observation["code"]["text"]: observation for observation in observations}
    details = [component["valueCodeableConcept"]["text"] for component in by_name["Pleural effusion"]["component"][1:]]
    assert (by_name["Pleural effusion"]["bodySite"]["text"], details) == ("Pleura", ["Mild", "Left", "Lower"])
    assert by_name["Cardiothoracic ratio"]["valueQuantity"]["value"] == 0.47
    assert by_name["Priority"]["valueCodeableConcept"]["text"] == "Routine" and "Not excluded" in report["conclusion"]
    assert study["identifier"][1]["value"] == report["basedOn"][0]["identifier"]["value"] == "A7"
    assert patient["identifier"][0]["assigner"] == {"display": "General"}


def test_another_body_part_gets_its_own_codes_and_none_of_the_chest(films, program, tmp_path):
    (reading,) = wetread.read(films[0])
    findings = tuple(replace(reading.findings[0], name=name, cui=None) for name in ("effusion", "edema"))
    knee = Vocabulary(findings={"effusion": FindingType(code=Code(scheme="99KNEE", value="K1", meaning="Joint fluid"))})
    reading = replace(reading, findings=findings, concepts=(), measurements=(), priority=None)
    made, resources = exported(reading, knee, tmp_path / "out", program)
    groups = highdicom.sr.srread(made["Comprehensive 3D SR"].filename).content.get_image_measurement_groups()
    names = [group.get_qualitative_evaluations()[0].name for group in groups]
    assert [(name.scheme_designator, name.value) for name in names] == [("99KNEE", "K1"), ("99WETREAD", "edema")]
    assert not any(group.finding_sites for group in groups) and not any("bodySite" in one for one in resources)


def test_a_reference_to_a_cine_names_the_frames_that_were_read(program, tmp_path):
    (reading,) = wetread.read(CINE)
    made, _ = exported(reading, Vocabulary(), tmp_path / "out", program)
    numbers = {tuple(e.value) for e in made["Comprehensive 3D SR"].iterall() if e.keyword == "ReferencedFrameNumber"}
    assert numbers == {tuple(sorted(frame.frame + 1 for frame in reading.frames))}


@pytest.mark.parametrize("accession_number", ["ЛЖЧ2026-00012345", "A-NUMBER-THAT-IS-TOO-LONG"])
def test_an_identifier_is_never_shortened(films, cli, tmp_path, accession_number):
    header = {"AccessionNumber": accession_number, "PatientName": "Щ" * 30 + "^" + "Ж" * 30, "PatientID": "Ю" * 70}
    chest_dicom(films[0], tmp_path / "film.dcm", SpecificCharacterSet="ISO_IR 144", **header)
    assert cli("read", tmp_path / "film.dcm", "--explain", "--format", "dicom-sr", "-o", tmp_path / "out").code == 0
    assert [{name: made.get(name) for name in header} for made in results(tmp_path / "out").values()] == [header] * 3


def test_two_patients_who_share_every_uid_share_none_in_their_results(films, cli, tmp_path):
    uids = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.3", "SOPInstanceUID": "1.4", "PatientID": ""}
    for name in ("A^A", "B^B"):
        chest_dicom(films[0], tmp_path / "in" / name, PatientName=name, **uids)
    cli("read", tmp_path / "in", "--format", "dicom-sr", "-o", tmp_path / "out")
    assert len({pydicom.dcmread(path).SeriesInstanceUID for path in (tmp_path / "out").iterdir()}) == 4
