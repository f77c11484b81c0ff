"""Open-i's MeSH terms, such as `Lung/hypoinflation/mild`, as findings."""

import re
from collections.abc import Iterable

from wetread.vocabulary import chest

_TERMS = {
    "cardiomegaly": r"^cardiomegaly|^cardiac shadow/.*(enlarged|borderline)",
    "enlarged_cardiomediastinum": r"^mediastinum/.*(prominent|large|widen)",
    "aortic_change": r"^aorta.*tortuous|^atherosclerosis",
    "hernia": r"^hernia",
    "lung_opacity": r"^opacity|^airspace disease",
    "infiltration": r"^infiltrate",
    "consolidation": r"^consolidation",
    "pneumonia": r"^pneumonia",
    "atelectasis": r"^pulmonary atelectasis",
    "edema": r"^pulmonary (edema|congestion)",
    "fibrosis": r"^(pulmonary )?fibrosis",
    "hyperinflation": r"hyperdistention|^pulmonary disease, chronic obstructive",
    "emphysema": r"^(pulmonary |bullous )?emphysema",
    "low_lung_volumes": r"hypoinflation",
    "nodule_or_mass": r"^(nodule|mass)\b",
    "nodule": r"^nodule",
    "mass": r"^mass\b",
    "granuloma": r"granuloma|^calcinosis",
    "pleural_effusion": r"^pleural effusion",
    "pneumothorax": r"^(hydro|hemo)?pneumothorax",
    "pleural_thickening": r"^thickening/.*pleura",
    "fracture": r"^fractures",
    "degenerative_change": r"degenerative|^spondylosis|^osteophyte",
    "support_devices": r"^(catheters|tube, inserted|(implanted )?medical device|stents|surgical instruments)",
}
_PATTERNS = {name: re.compile(pattern, re.MULTILINE) for name, pattern in _TERMS.items()}


def mesh_findings(terms: Iterable[str]) -> dict[str, bool]:
    """Every finding that the terms can express. A study that Open-i left unindexed has none."""
    text = "\n".join(term.strip().lower() for term in terms)
    if text in ("", "no indexing"):
        return {}
    return chest().with_parents({name: bool(pattern.search(text)) for name, pattern in _PATTERNS.items()})


def mesh_keywords(terms: Iterable[str]) -> frozenset[str]:
    return frozenset(part.strip().lower() for term in terms for part in term.split("/") if part.strip())
