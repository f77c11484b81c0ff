"""The draft report, in the project's own words. It says nothing that the findings do not."""

from collections.abc import Sequence

from wetread.domain import Finding, Report, Sentence
from wetread.domain.findings import NARROWER, STAND_INS

_PHRASES = {
    "enlarged_cardiomediastinum": "enlargement of the cardiomediastinal silhouette",
    "aortic_change": "aortic tortuosity or atherosclerosis",
    "infiltration": "pulmonary infiltrate",
    "edema": "pulmonary edema or congestion",
    "fibrosis": "pulmonary fibrosis",
    "nodule_or_mass": "nodule or mass",
    "granuloma": "granuloma or calcinosis",
    "pleural_other": "other pleural abnormality",
    "support_devices": "support device or surgical hardware",
}
_PLURALS = frozenset({"low_lung_volumes"})
_COUNTED = frozenset(
    {
        *("hernia", "infiltration", "lung_lesion", "nodule_or_mass", "nodule", "mass", "granuloma"),
        *("pleural_effusion", "pneumothorax", "fracture", "support_devices"),
    }
)
_DENIALS = {"low_lung_volumes": "The lungs are not underinflated."}
POSSIBLE_BELOW = 0.5


def write_report(findings: Sequence[Finding]) -> Report:
    spoken = _spoken(findings)
    present = [(finding, names) for finding, names in spoken if finding.state == "present"]
    open_findings = [(finding, names) for finding, names in spoken if finding.state == "indeterminate"]
    open_names = tuple(name for _, names in open_findings for name in names)

    body = [Sentence(text=_assertion(finding), supports=names) for finding, names in present]
    body += [Sentence(text=_denial(finding), supports=names) for finding, names in spoken if finding.state == "absent"]
    if open_findings:
        listed = "; ".join(_phrase(finding) for finding, _ in open_findings)
        body.append(Sentence(text=f"Indeterminate, for review: {listed}.", supports=open_names))

    impression = []
    if present:
        supports = tuple(name for _, names in present for name in names)
        lead = "Main findings" if len(present) > 1 else "Main finding"
        impression.append(Sentence(text=f"{lead}: {'; '.join(present_phrases(findings))}.", supports=supports))
    if open_findings:
        lead = "Other findings are indeterminate" if present else "Indeterminate study: the listed findings remain open"
        impression.append(Sentence(text=f"{lead} and need a radiologist's review.", supports=open_names))
    if not impression:
        names = tuple(finding.name for finding in findings)
        impression.append(Sentence(text="None of the findings that this model assesses was detected.", supports=names))
    return Report(findings=_joined(body), impression=_joined(impression), sentences=(*body, *impression))


def present_phrases(findings: Sequence[Finding]) -> list[str]:
    """The present findings, likeliest first, each hedged as its probability demands."""
    present = [finding for finding, _ in _spoken(findings) if finding.state == "present"]
    return [_hedged(finding) for finding in sorted(present, key=lambda finding: -finding.probability)]


def _spoken(findings: Sequence[Finding]) -> list[tuple[Finding, tuple[str, ...]]]:
    """The findings worth a mention, each with the names of all that its mention speaks for."""
    by_name = {finding.name: finding for finding in findings}
    speaks_for = {name: [name] for name in by_name}

    def fold(name: str, into: str) -> None:
        speaks_for[into] += speaks_for.pop(name)

    for name, nearest in STAND_INS.items():
        if name in by_name and nearest in by_name and by_name[name].state == by_name[nearest].state:
            fold(name, into=nearest)
    for broader, narrower in NARROWER.items():
        finding = by_name.get(broader)
        alike = [
            by_name[name] for name in narrower if finding and name in by_name and by_name[name].state == finding.state
        ]
        if finding and finding.state == "absent":
            for included in alike:
                fold(included.name, into=broader)
        elif finding and alike:
            likeliest = max(alike, key=lambda included: included.probability)
            # "Nodule or mass" adds nothing to "nodule", but a sure opacity does to a possible pneumonia.
            if likeliest.probability < POSSIBLE_BELOW <= finding.probability:
                continue
            if finding.state == "present" or (broader == "nodule_or_mass" and len(alike) == len(narrower)):
                fold(broader, into=likeliest.name)
    return [(by_name[name], tuple(names)) for name, names in speaks_for.items()]


def _phrase(finding: Finding) -> str:
    return _PHRASES.get(finding.name, finding.name.replace("_", " "))


def _hedged(finding: Finding) -> str:
    return f"possible {_phrase(finding)}" if finding.probability < POSSIBLE_BELOW else _phrase(finding)


def _assertion(finding: Finding) -> str:
    if finding.probability < POSSIBLE_BELOW:
        return f"Possible {_phrase(finding)}."
    article = "a " if finding.name in _COUNTED else ""
    return f"There {'are' if finding.name in _PLURALS else 'is'} {article}{_phrase(finding)}."


def _denial(finding: Finding) -> str:
    return _DENIALS.get(finding.name, f"No {_phrase(finding)}.")


def _joined(sentences: Sequence[Sentence]) -> str:
    return " ".join(sentence.text for sentence in sentences)
