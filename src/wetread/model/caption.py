"""A caption composed from a reading's concepts and findings."""

import re
from collections.abc import Mapping, Sequence

from wetread.domain import Concept, Finding, concepts
from wetread.domain.concepts import Facet, is_facet
from wetread.language.anatomy import is_anatomy
from wetread.model.report import POSSIBLE_BELOW, present_phrases

_MODALITIES = {
    concepts.XRAY: "radiograph",
    concepts.CT: "CT image",
    concepts.MRI: "MR image",
    concepts.ULTRASOUND: "ultrasound image",
    concepts.ANGIOGRAM: "angiogram",
    concepts.PET: "PET image",
    concepts.NUCLEAR: "radionuclide scan",
}
_VIEWS = {concepts.AP: "anteroposterior", concepts.PA: "posteroanterior"}
_REGIONS = {concepts.SPINE: "spine"}
_LEAST_VIEW = 0.6
# UMLS names that are adjectives, or that mean something else in a caption.
_WORDING = {
    "fluid behavior": "fluid",
    "cystic": "a cystic lesion",
    "neoplasms": "a neoplasm",
    "enlarged": "enlargement",
    "irregular": "irregularity",
    "atrophic": "atrophy",
    "occluded": "occlusion",
    "nodular": "nodularity",
    "compressed": "compression",
    "pathological dilatation": "dilatation",
    "pathologic fistula": "a fistula",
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


def write_caption(facets: Mapping[Facet, Concept], chosen: Sequence[Concept], findings: Sequence[Finding]) -> str:
    """For example: "Axial CT image of the abdomen, showing the liver. Possible fluid." """
    modality, region, view = facets["modality"], facets.get("region"), facets.get("view")
    opening = _MODALITIES[modality.cui]
    if view and view.probability >= _LEAST_VIEW:
        is_lateral = (view.cui, modality.cui) == (concepts.SAGITTAL, concepts.XRAY)
        opening = f"{'lateral' if is_lateral else _VIEWS.get(view.cui, view.name.lower())} {opening}"
    if modality.probability < POSSIBLE_BELOW:
        opening = f"possible {opening}"
    if region:
        place = _REGIONS.get(region.cui, region.name.lower())
        opening += f"{', possibly' if region.probability < POSSIBLE_BELOW else ''} of the {place}"

    named = [concept for concept in chosen if not is_facet(concept.cui) and concept.name != concept.cui]
    anatomy = [concept for concept in named if is_anatomy(concept.name)]
    if seen := [f"the {_wording(concept)}" for concept in anatomy if concept.probability >= POSSIBLE_BELOW]:
        opening += f", showing {_listed(seen)}"
    sentences = [opening]
    if unsure := [f"the {_wording(concept)}" for concept in anatomy if concept.probability < POSSIBLE_BELOW]:
        sentences.append(f"possibly includes {_listed(unsure)}")
    # Where there are findings, they alone speak of disease, since only they have safe thresholds.
    suggested = present_phrases(findings) if findings else [_hedged(c) for c in named if c not in anatomy]
    if suggested:
        sentences.append(_listed(suggested))
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def _wording(concept: Concept) -> str:
    name = _CLUTTER.sub("", concept.name.lower())
    return _WORDING.get(name) or re.sub(r"ventricular$", "ventricle", re.sub(r"atrial$", "atrium", name))


def _hedged(concept: Concept) -> str:
    wording = _wording(concept)
    return f"possible {wording.removeprefix('a ')}" if concept.probability < POSSIBLE_BELOW else wording


def _listed(phrases: Sequence[str]) -> str:
    *others, last = dict.fromkeys(phrases)
    return f"{', '.join(others)} and {last}" if others else last
