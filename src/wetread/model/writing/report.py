"""Assembling a draft report from the sentences that a writer proposes. It says nothing that the findings do not."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean

from wetread.domain import Clinical, Report, Sentence
from wetread.language.sections import split_sections
from wetread.language.statements import read_statement
from wetread.model.manifest import ReportStyle
from wetread.model.writing import wording
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.template import Template
from wetread.vocabulary import chest

_USUAL_PLACES = {name: place / len(chest().cuis) for place, name in enumerate(chest().cuis)}
_SYSTEMS = (
    ("cardiomegaly", "enlarged_cardiomediastinum", "aortic_change", "hernia"),
    (
        *("lungs", "lung_opacity", "infiltration", "consolidation", "pneumonia", "atelectasis", "edema", "fibrosis"),
        *("hyperinflation", "emphysema", "low_lung_volumes", "lung_lesion", "nodule_or_mass", "nodule", "mass"),
        "granuloma",
    ),
    ("pleural_effusion", "pneumothorax", "pleural_thickening", "pleural_other"),
    ("fracture", "degenerative_change"),
)
_QUALIFIER = re.compile(
    r"\b(?:bilateral(?:ly)?|large|small|mild(?:ly)?|minimal(?:ly)?|moderate(?:ly)?|severe(?:ly)?|stable|again)\b ?",
    re.IGNORECASE,
)


def sentences_of(text: str) -> list[str]:
    return [text[start:end] for section in split_sections(text) for start, end in section.sentences]


def checked(text: str, grounds: Grounds) -> Iterator[Sentence]:
    """The sentences of any text that the findings support, less their sides and degrees, and without repeats."""
    topics: set[str] = set()
    for sentence in sentences_of(text):
        plain = wording.as_sentence(_QUALIFIER.sub("", sentence).strip(" .,").lower())
        statement = read_statement(plain)
        if not statement or not grounds.allow(statement) or (statement.doubts and "possible" not in plain.lower()):
            continue
        if topics.isdisjoint(statement.topics or {plain}):
            topics |= statement.topics or {plain}
            yield Sentence(text=plain, supports=grounds.supports(statement))


def write_report(
    grounds: Grounds,
    proposed: Sequence[Sentence] = (),
    *,
    style: ReportStyle | None = None,
    template: Template = Template(),
    clinical: Clinical = Clinical(),
    technique: str | None = None,
) -> Report:
    """`proposed` sentences must be supported. A site's wording comes before them, and the project's own after."""
    body = list(template.sentences(grounds))
    worded = frozenset(name for sentence in body for name in sentence.supports)
    kept = [sentence for sentence in proposed if worded.isdisjoint(sentence.supports)]
    body += kept
    said = {name for sentence in body for name in sentence.supports}
    body += [
        Sentence(text=wording.assertion(finding), supports=names)
        for finding, names in grounds.spoken("present")
        if finding.name not in said
    ]
    # Reports leave much unsaid. But beside a list of open findings, silence would not tell what was cleared.
    denies_some = not set(grounds.names("absent")).isdisjoint(name for sentence in kept for name in sentence.supports)
    if len(kept) < len(proposed) or grounds.names("indeterminate") or not denies_some:
        body += wording.denials(grounds, frozenset(said))
    places = style.places if style and style.places else _USUAL_PLACES
    body.sort(key=lambda sentence: _place(sentence, places))
    body += wording.review_list(grounds)

    impression = [*wording.impression(grounds), *_reassurance(grounds, style, body, is_limited=bool(technique))]
    return template.fill(
        [*body, *(impression or [wording.nothing_found(grounds)])], grounds, clinical=clinical, technique=technique
    )


def raw_report(text: str, grounds: Grounds, template: Template, clinical: Clinical, technique: str | None) -> Report:
    """A neural writer's text as it came, under an impression from the findings."""
    body = [Sentence(text=sentence, supports=()) for sentence in sentences_of(text)]
    impression = wording.impression(grounds) or [wording.nothing_found(grounds)]
    return template.fill([*body, *impression], grounds, clinical=clinical, technique=technique, checked=False)


def _place(sentence: Sentence, places: dict[str, float]) -> tuple[float, float]:
    """Sentences about one system stay together."""
    statement = read_statement(sentence.text)
    topics = sorted(statement.topics & places.keys()) if statement else []
    first = min(topics or sentence.supports[:1], key=lambda topic: places.get(topic, 1.0))
    system = [places[topic] for group in _SYSTEMS if first in group for topic in group if topic in places]
    own = fmean(places.get(topic, 1.0) for topic in topics or [first])
    return fmean(system) if system else 1.0, own


def _reassurance(
    grounds: Grounds, style: ReportStyle | None, body: Sequence[Sentence], *, is_limited: bool
) -> list[Sentence]:
    """The collection's commonest normal impression that holds."""
    said = {sentence.text for sentence in body}
    for text in style.impressions if style and not is_limited and not grounds.names("indeterminate") else ():
        if text not in said and (statement := read_statement(text)) and grounds.allow(statement):
            return [Sentence(text=text, supports=grounds.supports(statement), section="impression")]
    return []
