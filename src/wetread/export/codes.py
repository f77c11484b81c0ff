"""The codes that DICOM and FHIR results share."""

from typing import NamedTuple

from wetread.domain import Concept, Finding, Reading, State

RESEARCH_NOTE = "Preliminary and unverified draft by wetread. For research, not diagnosis."
PRIVATE_SCHEME = "99WETREAD"


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str


REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
PROBABILITY = Code("122157", "DCM", "Probability")
STATES: dict[State, Code] = {
    "present": Code("52101004", "SCT", "Present"),
    "absent": Code("272519000", "SCT", "Absent"),
    "indeterminate": Code("82334004", "SCT", "Indeterminate"),
}


class Coded(NamedTuple):
    """A label never goes without its state, so that a denied one cannot be taken for a finding."""

    label: Code
    state: State
    probability: float


def coded_labels(reading: Reading) -> list[Coded]:
    """The findings, then the concepts that are not findings too."""
    named = {finding.cui for finding in reading.findings}
    return [*map(_of_finding, reading.findings), *(_of_concept(c) for c in reading.concepts if c.cui not in named)]


def _of_finding(finding: Finding) -> Coded:
    value, scheme = (finding.cui, "UMLS") if finding.cui else (finding.name, PRIVATE_SCHEME)
    return Coded(Code(value, scheme, finding.name.replace("_", " ").capitalize()), finding.state, finding.probability)


def _of_concept(concept: Concept) -> Coded:
    state: State = "present" if concept.probability >= 0.5 else "indeterminate"
    return Coded(Code(concept.cui, "UMLS", concept.name), state, concept.probability)
