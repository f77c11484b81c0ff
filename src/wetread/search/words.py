"""What a study can be found by, and what a query asks for. "No effusion" must not be found by "effusion"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from wetread.domain import Reading, concepts
from wetread.language.labeller import default_labeller
from wetread.language.sections import REPORTING_SECTIONS

_SYNONYMS = {
    concepts.XRAY: "xray radiograph radiography film plain",
    concepts.CT: "ct computed tomography scan",
    concepts.MRI: "mri mr magnetic resonance scan",
    concepts.ULTRASOUND: "ultrasound sonogram sonography",
    concepts.ANGIOGRAM: "angiogram angiography",
    concepts.PET: "pet positron tomography scan",
    concepts.NUCLEAR: "nuclear radionuclide scintigraphy scan",
    concepts.CHEST: "chest thorax",
    concepts.SPINE: "spine",
    concepts.HEAD: "head",
}
_IDLE_WORDS = frozenset({"a", "an", "and", "of", "in", "on", "or", "the", "with", "showing", "image", "images"})
DENIED, BELIEVED = 0.0, 0.5
"""A study's belief in a finding runs from `DENIED`, through doubt, to `BELIEVED` and up to 1."""


@dataclass(frozen=True)
class Query:
    words: list[str]
    findings: dict[str, bool]
    """Whether each is wanted present."""


def parse_query(text: str) -> Query:
    """
    >>> parse_query("chest x-ray with effusion, no pneumothorax")
    Query(words=['chest', 'xray'], findings={'pleural_effusion': True, 'pneumothorax': False})
    """
    mentions = default_labeller().label(text).findings
    spoken = {mention.span: mention for mention in reversed(mentions)}  # A broader finding repeats its narrower's span.
    for mention in spoken.values():
        text = text.replace(mention.text, " ").replace(mention.cue or mention.text, " ")
    findings = {mention.name: mention.state != "absent" for mention in reversed(spoken.values())}
    return Query([word for word in dict.fromkeys(words_in(text)) if word not in _IDLE_WORDS], findings)


def words_in(text: str) -> list[str]:
    text = re.sub(r"\bx[- ]?ray", "xray", text.lower().replace("cxr", "chest xray"))
    return re.findall(r"[^\W_]+", text)


def searchable(reading: Reading, report: str, labels: Mapping[str, bool]) -> tuple[str, dict[str, float]]:
    """The study's words, and its belief in each finding. Labels beat the report, and the report beats the model."""
    labeller = default_labeller()
    said = labeller.label(report)
    stated = {finding.name: finding.state != "absent" for finding in said.findings} | dict(labels)
    guessed = {finding.name: finding for finding in reading.findings}
    beliefs = {}
    for name in stated.keys() | guessed.keys():
        chance = guessed[name].probability if name in guessed else 0
        if name in stated:
            beliefs[name] = 0.8 + chance / 5 if stated[name] else DENIED
        elif guessed[name].state == "present" and not report:
            beliefs[name] = BELIEVED + chance / 4
        else:
            beliefs[name] = DENIED if guessed[name].state == "absent" else 0.01 + chance / 4
    sentences = (
        report[slice(*span)] for part in said.sections if part.name in REPORTING_SECTIONS for span in part.sentences
    )
    affirming = [sentence for sentence in sentences if not re.search(r"(?i)\b(no|not|without|negative)\b", sentence)]
    facets = [facet for facet in (reading.modality, reading.region, reading.view) if facet and facet.probability >= 0.5]
    names = [_SYNONYMS.get(facet.cui, facet.name) for facet in facets]
    names += [concept.name for concept in reading.concepts if not concepts.is_facet(concept.cui)]
    return " ".join(words_in(" ".join([reading.id, *names, *affirming]))), beliefs
