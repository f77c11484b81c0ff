"""Readings as a FHIR R4 bundle."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from wetread.domain import PeerError, Reading, UnreadableError
from wetread.export import codes
from wetread.export.codes import Code
from wetread.export.origin import VERSION, Origin, origin_of, uuid_for
from wetread.export.pictures import Locate

Resource = dict[str, Any]

_TERMS = "http://terminology.hl7.org/CodeSystem"
_SYSTEMS = {
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "UMLS": f"{_TERMS}/umls",
    codes.PRIVATE_SCHEME: f"urn:uuid:{uuid_for('findings')}",
}
_FOR_RESEARCH = {"security": [{"system": f"{_TERMS}/v3-ActReason", "code": "HRESCH"}]}
_GENDERS = {"F": "female", "M": "male", "O": "other"}


def write_fhir(readings: Iterable[Reading], output: TextIO, locate: Locate = Path) -> list[str]:
    """One bundle for all. A study that was not read gets an OperationOutcome. Gives what could not be written."""
    output.write('{"resourceType": "Bundle", "type": "collection"')
    shared: set[str] = set()
    problems = []
    for reading in readings:
        try:
            is_read = reading.status == "read"
            resources = list(_resources(reading, origin_of(reading, locate))) if is_read else [_outcome(reading)]
        except (UnreadableError, PeerError) as error:
            problems.append(f"{reading.id}: {error}")
            resources = [_outcome(replace(reading, status="failed", reason=str(error)))]
        # The same study, named twice.
        if resources[-1]["id"] in shared:
            continue
        for resource in resources:
            if resource["id"] not in shared:
                entry = {"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource}
                output.write((",\n" if shared else ', "entry": [\n') + json.dumps(entry))
                shared.update([resource["id"]] if resource["resourceType"] != "Observation" else [])
    output.write("\n]}\n" if shared else "}\n")
    return problems


def _resource(kind: str, identity: object, **fields: Any) -> Resource:
    given = {name: value for name, value in fields.items() if value}  # FHIR has no empty elements.
    return {"resourceType": kind, "id": str(uuid_for(kind, identity)), "meta": _FOR_RESEARCH, **given}


def _reference(resource: Resource) -> dict[str, str]:
    return {"reference": f"urn:uuid:{resource['id']}"}


def _concept(code: Code) -> dict[str, Any]:
    return {"coding": [{"system": _SYSTEMS[code.scheme], "code": code.value}], "text": code.meaning}


def _date(digits: str) -> str:
    return digits and f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"


def _outcome(reading: Reading) -> Resource:
    severity = "error" if reading.status == "failed" else "information"
    issue = {"severity": severity, "code": "not-supported", "diagnostics": f"{reading.id}: {reading.reason}"}
    return _resource("OperationOutcome", reading.id, issue=[issue])


def _resources(reading: Reading, origin: Origin) -> Iterator[Resource]:
    header = origin.header
    yield (
        device := _resource(
            "Device",
            (VERSION, origin.model),
            deviceName=[{"name": "wetread", "type": "model-name"}],
            version=[{"value": f"{VERSION}, model {origin.model}"}],
        )
    )
    # An ID is unique only at its own hospital, so each study has its own Patient.
    yield (
        patient := _resource(
            "Patient",
            (header.StudyInstanceUID, header.PatientID),
            identifier=header.PatientID and [{"value": header.PatientID}],
            gender=_GENDERS.get(header.PatientSex),
        )
    )
    yield (study := _study(origin, patient))
    common = {"status": "preliminary", "subject": _reference(patient), "effectiveDateTime": _date(header.StudyDate)}
    observations = [
        _resource(
            "Observation",
            (origin.digest, coded.label),
            **common,
            category=[{"coding": [{"system": f"{_TERMS}/observation-category", "code": "imaging"}]}],
            code=_concept(coded.label),
            valueCodeableConcept=_concept(codes.STATES[coded.state]),
            component=[{"code": _concept(codes.PROBABILITY), "valueQuantity": {"value": coded.probability}}],
            device=_reference(device),
            derivedFrom=[_reference(study)],
        )
        for coded in codes.coded_labels(reading)
    ]
    yield from observations
    text = "\n".join(
        filter(
            None, (codes.RESEARCH_NOTE, reading.caption, reading.report.text if reading.report else reading.technique)
        )
    )
    yield _resource(
        "DiagnosticReport",
        origin.digest,
        **common,
        category=[{"coding": [{"system": f"{_TERMS}/v2-0074", "code": "RAD"}]}],
        code=_concept(codes.REPORT),
        result=list(map(_reference, observations)),
        imagingStudy=[_reference(study)],
        conclusion=reading.report.impression if reading.report else reading.caption,
        presentedForm=[{"contentType": "text/plain; charset=utf-8", "data": base64.b64encode(text.encode()).decode()}],
    )


def _study(origin: Origin, patient: Resource) -> Resource:
    """With the instances that were read. Pictures that are not DICOM have none."""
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
        identifier=[{"system": "urn:dicom:uid", "value": f"urn:oid:{origin.header.StudyInstanceUID}"}],
        status="available" if series else "unknown",
        subject=_reference(patient),
        started=_date(origin.header.StudyDate),
        series=[
            {"uid": uid, "modality": {"system": _SYSTEMS["DCM"], "code": modality}, "instance": instances}
            for (uid, modality), instances in series.items()
        ],
    )
