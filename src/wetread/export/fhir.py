"""Readings as a FHIR R4 bundle."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from wetread.domain import PeerError, Reading, UnreadableError
from wetread.export import codes
from wetread.export.codes import Code, Evaluation
from wetread.export.origin import VERSION, Origin, origin_of, uuid_for
from wetread.export.pictures import Locate
from wetread.imaging.dicom.files import text_of
from wetread.vocabulary import Vocabulary

Resource = dict[str, Any]

_TERMS = "http://terminology.hl7.org/CodeSystem"
_SYSTEMS = {
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "LN": "http://loinc.org",
    "NCIt": "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl",
    "RADLEX": "http://radlex.org",
    "SCT": "http://snomed.info/sct",
    "UMLS": f"{_TERMS}/umls",
    codes.PRIVATE_SCHEME: f"urn:uuid:{uuid_for('findings')}",
}
_FOR_RESEARCH = {"security": [{"system": f"{_TERMS}/v3-ActReason", "code": "HRESCH"}]}
_GENDERS = {"F": "female", "M": "male", "O": "other"}


def write_fhir(
    readings: Iterable[Reading], output: TextIO, locate: Locate = Path, vocabulary: Vocabulary = Vocabulary()
) -> list[str]:
    """Write one bundle for all readings. A study that was not read gets an OperationOutcome.

    Returns:
        The studies that could not be written, each with the reason.
    """
    output.write('{"resourceType": "Bundle", "type": "collection"')
    written: set[str] = set()
    problems = []
    for reading in readings:
        try:
            is_read = reading.status == "read"
            resources = _resources(reading, origin_of(reading, locate), vocabulary) if is_read else [_outcome(reading)]
        except (UnreadableError, PeerError) as error:
            problems.append(f"{reading.id}: {error}")
            resources = [_outcome(replace(reading, status="failed", reason=str(error)))]
        if resources[-1]["id"] in written:
            continue  # The same study was named twice.
        for resource in resources:
            if resource["id"] not in written:
                entry = {"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource}
                output.write((",\n" if written else ', "entry": [\n') + json.dumps(entry))
                written.update([resource["id"]] if resource["resourceType"] != "Observation" else [])
    output.write("\n]}\n" if written else "}\n")
    return problems


def _resource(kind: str, identity: object, **fields: Any) -> Resource:
    given = {name: value for name, value in fields.items() if value}  # FHIR has no empty elements.
    return {"resourceType": kind, "id": str(uuid_for(kind, identity)), "meta": _FOR_RESEARCH, **given}


def _reference(resource: Resource) -> dict[str, str]:
    return {"reference": f"urn:uuid:{resource['id']}"}


def _concept(code: Code) -> dict[str, Any]:
    system = _SYSTEMS.get(code.scheme) or f"urn:uuid:{uuid_for('scheme', code.scheme)}"
    return {"coding": [{"system": system, "code": code.value}], "text": code.meaning}


def _date(digits: str) -> str:
    return digits and f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"


def _outcome(reading: Reading) -> Resource:
    severity = "error" if reading.status == "failed" else "information"
    issue = {"severity": severity, "code": "not-supported", "diagnostics": f"{reading.id}: {reading.reason}"}
    return _resource("OperationOutcome", reading.id, issue=[issue])


def _resources(reading: Reading, origin: Origin, vocabulary: Vocabulary) -> list[Resource]:
    """Return a reading's resources, with the DiagnosticReport last."""
    device = _resource(
        "Device",
        (VERSION, origin.model),
        deviceName=[{"name": "wetread", "type": "model-name"}],
        version=[{"value": f"{VERSION}, model {origin.model}"}],
    )
    patient = _patient(origin)
    study = _study(origin, patient)
    common = {
        "status": "preliminary",
        "subject": _reference(patient),
        "effectiveDateTime": _date(origin.header.StudyDate),
        "basedOn": [{"type": "ServiceRequest", "identifier": number} for number in _accession_numbers(origin)],
    }
    contents = [_evaluation(evaluation) for evaluation in codes.evaluations(reading, vocabulary)]
    for measurement in reading.measurements:
        quantity = {"value": measurement.value, "system": "http://unitsofmeasure.org", "code": "1"}
        contents.append({"code": _concept(codes.measurement_code(measurement, vocabulary)), "valueQuantity": quantity})
    observations = [
        _resource(
            "Observation",
            (origin.digest, number),
            **common,
            category=[{"coding": [{"system": f"{_TERMS}/observation-category", "code": "imaging"}]}],
            **content,
            device=_reference(device),
            derivedFrom=[_reference(study)],
        )
        for number, content in enumerate(contents)
    ]
    report = _resource(
        "DiagnosticReport",
        origin.digest,
        **common,
        category=[{"coding": [{"system": f"{_TERMS}/v2-0074", "code": "RAD"}]}],
        code=_concept(codes.REPORT),
        result=list(map(_reference, observations)),
        imagingStudy=[_reference(study)],
        conclusion=_conclusion(reading),
        presentedForm=[{"contentType": "text/plain; charset=utf-8", "data": _presented_form(reading)}],
    )
    return [device, patient, study, *observations, report]


def _evaluation(evaluation: Evaluation) -> dict[str, Any]:
    site, details = evaluation.site, list(evaluation.details)
    if site and site.side:
        details.append((codes.LATERALITY, site.side))
    if site and site.zone:
        details.append((codes.TOPOGRAPHICAL_MODIFIER, site.zone))
    return {
        "code": _concept(evaluation.name),
        "valueCodeableConcept": _concept(evaluation.value),
        "bodySite": _concept(site.location) if site else None,
        "component": [
            {"code": _concept(codes.PROBABILITY), "valueQuantity": {"value": evaluation.probability}},
            *({"code": _concept(name), "valueCodeableConcept": _concept(value)} for name, value in details),
        ],
    }


def _conclusion(reading: Reading) -> str | None:
    """Many clients show only the conclusion, so it says what the draft does not exclude."""
    if not reading.report:
        return reading.caption
    return "\n".join(filter(None, (reading.report.impression, reading.report.limitations)))


def _presented_form(reading: Reading) -> str:
    parts = codes.RESEARCH_NOTE, reading.caption, reading.report.text if reading.report else reading.technique
    return base64.b64encode("\n".join(filter(None, parts)).encode()).decode()


def _identifier(kind: str, value: str) -> dict[str, Any]:
    return {"type": {"coding": [{"system": f"{_TERMS}/v2-0203", "code": kind}]}, "value": value}


def _accession_numbers(origin: Origin) -> list[dict[str, Any]]:
    number = text_of(origin.header, "AccessionNumber")
    return [_identifier("ACSN", number)] if number else []


def _patient(origin: Origin) -> Resource:
    """Each study has its own Patient, because an ID is unique only at its own hospital."""
    patient_id, issuer = text_of(origin.header, "PatientID"), text_of(origin.header, "IssuerOfPatientID")
    identifier = _identifier("MR", patient_id) | ({"assigner": {"display": issuer}} if issuer else {})
    gender = _GENDERS.get(origin.header.PatientSex)
    return _resource("Patient", origin.study_key, identifier=[identifier] if patient_id else None, gender=gender)


def _study(origin: Origin, patient: Resource) -> Resource:
    """List the instances that were read. Pictures that are not DICOM have none."""
    made_up = {origin.instances[frame].SOPInstanceUID for frame in origin.made_up}
    series = defaultdict(list)
    for header in origin.distinct:
        if header.SOPInstanceUID not in made_up:
            sop_class = {"system": "urn:ietf:rfc:3986", "code": f"urn:oid:{header.SOPClassUID}"}
            series[header.SeriesInstanceUID, header.Modality or "OT"].append(
                {"uid": header.SOPInstanceUID, "sopClass": sop_class}
            )
    return _resource(
        "ImagingStudy",
        origin.digest,
        identifier=[
            {"system": "urn:dicom:uid", "value": f"urn:oid:{origin.header.StudyInstanceUID}"},
            *_accession_numbers(origin),
        ],
        status="available" if series else "unknown",
        subject=_reference(patient),
        started=_date(origin.header.StudyDate),
        series=[
            {"uid": uid, "modality": {"system": _SYSTEMS["DCM"], "code": modality}, "instance": instances}
            for (uid, modality), instances in series.items()
        ],
    )
