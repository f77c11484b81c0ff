"""What a reading says, as the codes that DICOM and FHIR results share."""

from typing import NamedTuple

from wetread import vocabulary as vocabularies
from wetread.domain import Concept, Evidence, Finding, Measurement, Priority, Reading
from wetread.vocabulary import Vocabulary

RESEARCH_NOTE = "Preliminary and unverified draft by wetread. For research, not diagnosis."
PRIVATE_SCHEME = "99WETREAD"


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str


REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
PROBABILITY = Code("122157", "DCM", "Probability")
LATERALITY = Code("272741003", "SCT", "Laterality")
TOPOGRAPHICAL_MODIFIER = Code("106233006", "SCT", "Topographical modifier")
PRIORITY = Code("260870009", "SCT", "Priority")

_STATES = {  # CID 240
    "present": Code("52101004", "SCT", "Present"),
    "absent": Code("272519000", "SCT", "Absent"),
    "indeterminate": Code("373068000", "SCT", "Undetermined"),
}
_SIDES = {  # CID 244
    "left": Code("7771000", "SCT", "Left"),
    "right": Code("24028007", "SCT", "Right"),
    "bilateral": Code("51440002", "SCT", "Bilateral"),
}
_ZONES = {
    "upper": Code("261183002", "SCT", "Upper"),
    "middle": Code("C25569", "NCIt", "Middle"),
    "lower": Code("261122009", "SCT", "Lower"),
}
_SEVERITIES = {
    "mild": Code("255604002", "SCT", "Mild"),
    "moderate": Code("6736007", "SCT", "Moderate"),
    "severe": Code("24484000", "SCT", "Severe"),
}
_LEVELS = {
    "low": Code("62482003", "SCT", "Low"),
    "routine": Code("373115008", "SCT", "Routine"),
    "high": Code("75540009", "SCT", "High"),
}
_SEVERITY = Code("246112005", "SCT", "Severity")
_KIND = Code("kind", PRIVATE_SCHEME, "Kind")
_FLAGGED = Code("flagged", PRIVATE_SCHEME, "Flagged for the reader to check")
_YES = Code("373066001", "SCT", "Yes")
_BODY_STRUCTURE = Code("123037004", "SCT", "Body structure")


class Site(NamedTuple):
    """A finding site, with its laterality and zone."""

    location: Code
    side: Code | None = None
    zone: Code | None = None


class Evaluation(NamedTuple):
    """A question and its answer. A finding is always the question, so that a denied one cannot pass for present."""

    name: Code
    value: Code
    probability: float
    site: Site | None = None
    details: tuple[tuple[Code, Code], ...] = ()
    """Further questions and answers, such as the severity."""
    evidence: Evidence | None = None
    """Where a present or flagged finding was seen."""


def evaluations(reading: Reading, vocabulary: Vocabulary) -> list[Evaluation]:
    """Code the findings, then the concepts that are not findings too, then the priority."""
    finding_cuis = {finding.cui for finding in reading.findings}
    coded = [_of_finding(finding, vocabulary) for finding in reading.findings]
    coded += [_of_concept(concept) for concept in reading.concepts if concept.cui not in finding_cuis]
    return [*coded, _of_priority(reading.priority)] if reading.priority else coded


def measurement_code(measurement: Measurement, vocabulary: Vocabulary) -> Code:
    entry = vocabulary.measurements.get(measurement.name, vocabularies.Measure())
    private = _private(measurement.name, entry.text)
    return _given(entry.code, private.meaning) if entry.code else private


def _of_finding(finding: Finding, vocabulary: Vocabulary) -> Evaluation:
    name = _private(finding.name)
    if code := vocabulary[finding.name].code:
        name = _given(code, name.meaning)
    elif finding.cui:
        name = Code(finding.cui, "UMLS", name.meaning)
    details = []
    if finding.flagged:
        details.append((_FLAGGED, _YES))
    if finding.severity:
        details.append((_SEVERITY, _SEVERITIES.get(finding.severity) or _private(finding.severity)))
    if finding.kind:
        details.append((_KIND, _private(finding.kind)))
    evidence = finding.evidence if finding.state == "present" or finding.flagged else None
    site = _site(finding, vocabulary)
    return Evaluation(name, _STATES[finding.state], finding.probability, site, tuple(details), evidence)


def _site(finding: Finding, vocabulary: Vocabulary) -> Site | None:
    organ = vocabulary.organ_of(finding.name).site
    if not (organ or finding.side or finding.zone):
        return None
    location = _given(organ, vocabulary[finding.name].organ or "") if organ else _BODY_STRUCTURE
    return Site(location, _SIDES.get(finding.side or ""), _ZONES.get(finding.zone or ""))


def _of_concept(concept: Concept) -> Evaluation:
    state = "present" if concept.probability >= 0.5 else "indeterminate"
    return Evaluation(Code(concept.cui, "UMLS", concept.name), _STATES[state], concept.probability)


def _of_priority(priority: Priority) -> Evaluation:
    return Evaluation(PRIORITY, _LEVELS[priority.level], priority.probability)


def _given(code: vocabularies.Code, default_meaning: str) -> Code:
    return Code(code.value, code.scheme, code.meaning or default_meaning)


def _private(name: str, meaning: str = "") -> Code:
    return Code(name, PRIVATE_SCHEME, (meaning or name.replace("_", " ")).capitalize())
