"""A caption composed from a reading's concepts and findings.

There are many true ways to say what an image is. A model that learnt from captions takes the one that is expected to
share the most words with the captions of similar images; any other takes the plainest.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from wetread.domain import Concept, Sentence, concepts
from wetread.domain.concepts import Facet, is_facet
from wetread.language.anatomy import is_anatomy
from wetread.model.writing import wording
from wetread.model.writing.grounds import POSSIBLE_BELOW, Grounds
from wetread.model.writing.wording import as_sentence, listed

_MODALITIES = {
    concepts.XRAY: ("radiograph", "X-ray", "plain radiograph", "X-ray image", "radiograph (X-ray)"),
    concepts.CT: ("CT image", "CT scan", "computed tomography scan", "computed tomography (CT) scan"),
    concepts.MRI: ("MR image", "MRI", "MRI scan", "magnetic resonance image", "magnetic resonance image (MRI)"),
    concepts.ULTRASOUND: ("ultrasound image", "ultrasound scan", "sonogram"),
    concepts.ANGIOGRAM: ("angiogram", "angiographic image"),
    concepts.PET: ("PET image", "PET scan", "positron emission tomography (PET) scan"),
    concepts.NUCLEAR: ("radionuclide scan", "scintigram"),
}
_VIEWS = {concepts.AP: "anteroposterior", concepts.PA: "posteroanterior"}
_REGIONS = {concepts.SPINE: "spine"}
# What any whole section or projection of a region holds.
_CONTENTS = {
    concepts.CHEST: "the lungs and the mediastinum",
    concepts.ABDOMEN: "the organs of the abdomen",
    concepts.SPINE: "the vertebrae and the discs of the spine",
    concepts.BREAST: "the tissue of the breast",
}
_MIN_VIEW_PROBABILITY = 0.6
_USUAL_LENGTH = 20  # words, for weighing a longer caption's expected matches against its length
_FUNCTION_WORDS = frozenset({"a", "an", "the", "of", "in", "and", "with", "showing", "shows", "view", "image", "scan"})
_CONNECTING_WORDS = "atrium bones contrast lateral part patient plane possible possibly soft tissues ventricle vessels"
_MIN_KEPT_WORDS = 4
# UMLS names that are adjectives, or that mean something else in a caption.
_WORDING = {
    "fluid behavior": "fluid",
    "cystic": "cystic lesion",
    "neoplasms": "neoplasm",
    "enlarged": "enlargement",
    "irregular": "irregularity",
    "atrophic": "atrophy",
    "occluded": "occlusion",
    "nodular": "nodularity",
    "compressed": "compression",
    "pathological dilatation": "dilatation",
    "pathologic fistula": "fistula",
    "calcinosis": "calcification",
    "vessel positions": "vessels",
    "congenital scoliosis": "scoliosis",
    "intestines, small": "small intestine",
    "hepatic": "liver",
    "tooth": "teeth",
    "ocular orbit": "orbit",
    "respiratory diaphragm": "diaphragm",
}
_CLUTTER = re.compile(r"\s*\(.*?\)|^(bone )?structure of |^entire |,? (structure|device|disorder)$")
_COUNTABLE = re.compile(r"(lesion|neoplasm|tumou?r|fistula|mass|cyst|fracture|nodule|abscess|aneurysm|stent|catheter)$")


@dataclass(frozen=True)
class Subject:
    """What a caption is about."""

    facets: Mapping[Facet, Concept]
    concepts: Sequence[Concept]
    grounds: Grounds
    names: Mapping[str, str] = field(default_factory=dict)
    """The collection's own words for concepts."""


@lru_cache(maxsize=2**12)
def caption_units(text: str) -> tuple[str, ...]:
    """Return a caption's words, each numbered by how often it has occurred so far: `the 1`, `the 2`."""
    seen: Counter[str] = Counter()
    units = []
    for word in _words(text):
        seen[word] += 1
        units.append(f"{word} {seen[word]}")
    return tuple(units)


def caption_words(concept_names: Iterable[str]) -> frozenset[str]:
    """Return every word that a caption can have, given these names of concepts. A bundle may learn no others."""
    modalities = (name for names in _MODALITIES.values() for name in names)
    own = (*modalities, *_VIEWS.values(), *_REGIONS.values(), *_CONTENTS.values(), *_WORDING.values(), *_FUNCTION_WORDS)
    return frozenset(_words(" ".join((*own, _CONNECTING_WORDS, *concepts.FACET_NAMES.values(), *concept_names))))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower().replace("-", ""))


def write_caption(subject: Subject, probabilities: Mapping[str, float] | None = None) -> list[Sentence]:
    """Return a caption such as "Axial CT image of the abdomen, showing the liver. Possible fluid."

    Args:
        subject: What the reading found.
        probabilities: How likely each of `caption_units` is in this image's true caption, if a model predicts that.
    """

    def expected_agreement(text: str) -> float:
        units = caption_units(text)
        return sum((probabilities or {}).get(unit, 0) for unit in units) / (len(units) + _USUAL_LENGTH)

    options = _descriptions(subject)
    text = max(options, key=expected_agreement) if probabilities else next(options)
    supports = (
        *(facet.cui for facet in _stated_facets(subject).values()),
        *(concept.cui for concept in _anatomy(subject)),
    )
    return [Sentence(text=text, supports=supports, section="caption"), *_disease_sentences(subject)]


def checked_caption(text: str, subject: Subject) -> list[Sentence] | None:
    """Return the longest start of a caption that the reading supports, or None if that is too short."""
    sure = {facet: value for facet, value in _stated_facets(subject).items() if value.probability >= POSSIBLE_BELOW}
    if "modality" not in sure:
        return None
    anatomy = [concept for concept in _anatomy(subject) if concept.probability >= POSSIBLE_BELOW]
    phrases = {
        part: sure["modality"].cui for name in _MODALITIES[sure["modality"].cui] for part in _standalone_names(name)
    }
    phrases |= {_view(sure): sure["view"].cui} if "view" in sure else {}
    phrases |= {_region(sure["region"]): sure["region"].cui} if "region" in sure else {}
    phrases |= {_name(concept, subject): concept.cui for concept in anatomy}
    choices = "|".join(map(re.escape, sorted({*phrases, *_FUNCTION_WORDS}, key=len, reverse=True)))
    start = re.match(rf"(?:[ ,]*(?:{choices})(?![\w-]))*", text, re.IGNORECASE)
    found = re.finditer(choices, start[0] if start else "", re.IGNORECASE)
    meanings = {phrase.lower(): cui for phrase, cui in phrases.items()}
    named = [(meanings[match[0].lower()], match.end()) for match in found if match[0].lower() in meanings]
    supports, kept = tuple(dict.fromkeys(cui for cui, _ in named)), text[: named[-1][1]] if named else ""
    words = [word for word in kept.lower().split() if word not in _FUNCTION_WORDS]
    if sure["modality"].cui not in supports or len(kept.split()) < _MIN_KEPT_WORDS or len(set(words)) < len(words):
        return None
    kept = re.sub(r"\b(ct|mri?|pet)\b", lambda match: match[0].upper(), kept, flags=re.IGNORECASE)
    return [Sentence(text=as_sentence(kept), supports=supports, section="caption"), *_disease_sentences(subject)]


def _standalone_names(modality_name: str) -> list[str]:
    """The words of a modality's name that can stand alone."""
    return [re.sub(r" (scan|image)$", "", part.strip(" )")) for part in modality_name.replace(") scan", "").split("(")]


def _stated_facets(subject: Subject) -> dict[Facet, Concept]:
    return {
        facet: value
        for facet, value in subject.facets.items()
        if facet != "view" or value.probability >= _MIN_VIEW_PROBABILITY
    }


def _view(facets: Mapping[Facet, Concept]) -> str:
    view = facets["view"]
    is_lateral = (view.cui, facets["modality"].cui) == (concepts.SAGITTAL, concepts.XRAY)
    return "lateral" if is_lateral else _VIEWS.get(view.cui, view.name.lower())


def _region(region: Concept) -> str:
    return _REGIONS.get(region.cui, region.name.lower())


def _named_concepts(subject: Subject) -> list[Concept]:
    return [concept for concept in subject.concepts if not is_facet(concept.cui) and concept.name != concept.cui]


def _anatomy(subject: Subject) -> list[Concept]:
    return [concept for concept in _named_concepts(subject) if is_anatomy(concept.name)]


def _descriptions(subject: Subject) -> Iterator[str]:
    """Yield every way to say the modality, view, region and anatomy, the plainest first."""
    facets = _stated_facets(subject)
    modality, region = facets["modality"], facets.get("region")
    view = _view(facets) if "view" in facets else ""
    views = [(f"{view} ", ""), ("", f" in the {view} {'view' if modality.cui == concepts.XRAY else 'plane'}")]
    for name, (before, after), (of, showing), article in product(
        _MODALITIES[modality.cui], views if view else [("", "")], _contents(subject, region), (False, True)
    ):
        opening = _hedged(f"{before}{name}", modality)
        if article:
            opening = f"{'an' if re.match('[aeiou]|MR|X', opening) else 'a'} {opening}"
        yield as_sentence(f"{opening}{after}{of}{showing}" if of.startswith(",") else f"{opening}{of}{after}{showing}")


def _contents(subject: Subject, region: Concept | None) -> list[tuple[str, str]]:
    """Return the ways to say what is shown: a phrase that follows the modality, and one that ends the sentence."""
    place = _region(region) if region else ""
    is_sure = region is not None and region.probability >= POSSIBLE_BELOW
    anatomy = {f"the {_name(concept, subject)}": concept.probability for concept in _anatomy(subject)}
    anatomy.pop(f"the {place}", None)
    seen = [name for name, probability in anatomy.items() if probability >= POSSIBLE_BELOW]
    unsure = [name for name in anatomy if name not in seen]
    showing = f", showing {listed(seen)}" if seen else ""
    showing += f"{' and possibly' if seen else ', possibly showing'} {listed(unsure)}" if unsure else ""
    where = f"{'' if is_sure else ', possibly'} of the {place}" if region else ""
    plain = (where, showing)
    modality = subject.facets["modality"].cui
    if showing or not (region or modality == concepts.ANGIOGRAM):
        return [plain]
    if modality == concepts.ANGIOGRAM:
        return [plain, ("", f" with contrast, showing the vessels{where}")]
    shown = [f"part of the {place}"]
    shows_bone = modality in (concepts.XRAY, concepts.CT) or (modality == concepts.MRI and place != "head")
    if region and is_sure and shows_bone:
        shown.append(_CONTENTS.get(region.cui, f"the bones and soft tissues of the {place}"))
    return [
        plain,
        *(
            (of, f", {'' if is_sure else 'possibly '}showing {words}")
            for words in shown
            for of in (("", " of the patient") if place in words else (f" of the {place}",))
        ),
    ]


def _disease_sentences(subject: Subject) -> list[Sentence]:
    # Where there are findings, they alone speak of disease, since only they have safe thresholds.
    if subject.grounds.findings:
        phrases, supports = wording.caption_phrases(subject.grounds), subject.grounds.names("present")
    else:
        others = [concept for concept in _named_concepts(subject) if not is_anatomy(concept.name)]
        hedged = (_hedged(_name(concept, subject), concept) for concept in others)
        phrases = [f"{'an' if p[0] in 'aeiou' else 'a'} {p}" if _COUNTABLE.search(p) else p for p in hedged]
        supports = tuple(concept.cui for concept in others)
    if not phrases:
        return []
    text = listed(phrases) if subject.grounds.findings else f"there is {listed(phrases)}"
    return [Sentence(text=as_sentence(text), supports=supports, section="caption")]


def _hedged(phrase: str, concept: Concept) -> str:
    return f"possible {phrase}" if concept.probability < POSSIBLE_BELOW else phrase


def _name(concept: Concept, subject: Subject) -> str:
    name, own = _CLUTTER.sub("", concept.name.lower()), subject.names.get(concept.cui, "")
    name = name if own in name else own  # "The cord" needs its article's context.
    return _WORDING.get(name) or re.sub(r"ventricular$", "ventricle", re.sub(r"atrial$", "atrium", name))
