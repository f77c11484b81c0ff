"""Open-i's MeSH terms, such as `Lung/hypoinflation/mild`, as findings."""

import re
from collections.abc import Iterable

from wetread.datasets.collection import Qualifiers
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
_ZONES = {
    "upper": {"apex", "upper lobe"},
    "middle": {"hilum", "lingula", "middle lobe"},
    "lower": {"base", "lower lobe", "costophrenic angle", "retrocardiac", "sulcus"},
}
_SEVERITIES = {"mild": {"mild", "small", "borderline"}, "moderate": {"moderate"}, "severe": {"severe", "large"}}
_KINDS = {
    "catheters, indwelling": "catheter",
    "tube, inserted": "tube",
    "medical device": "implant",
    "implanted medical device": "implant",
    "stents": "stent",
    "surgical instruments": "clips",
}


def mesh_findings(terms: Iterable[str]) -> dict[str, bool]:
    """Every finding that the terms can express. A study that Open-i left unindexed has none."""
    text = "\n".join(term.strip().lower() for term in terms)
    if text in ("", "no indexing"):
        return {}
    return chest().with_parents({name: bool(pattern.search(text)) for name, pattern in _PATTERNS.items()})


def mesh_qualifiers(terms: Iterable[str]) -> dict[str, Qualifiers]:
    """The side, zone, severity and kinds that the terms give each finding that they name.

    >>> mesh_qualifiers(["Pleural Effusion/base/left/small"])
    {'pleural_effusion': Qualifiers(side='left', zone='lower', severity='mild', kinds=frozenset())}
    """
    terms_of: dict[str, list[frozenset[str]]] = {}
    for term in terms:
        for name, found in mesh_findings([term]).items():
            if found:
                terms_of.setdefault(name, []).append(mesh_keywords([term]))
    described = {name: _qualifiers(own) for name, own in terms_of.items()}
    return {name: qualifiers for name, qualifiers in described.items() if qualifiers != Qualifiers()}


def _qualifiers(terms: list[frozenset[str]]) -> Qualifiers:
    """Several terms for one finding make it bilateral, leave its zone open, and give it their worst severity."""
    words = frozenset().union(*terms)
    sides = words & {"left", "right", "bilateral"}
    zones = [zone for zone, places in _ZONES.items() if words & places]
    severities = [severity for severity, grades in _SEVERITIES.items() if words & grades]
    return Qualifiers(
        side="bilateral" if len(sides) > 1 else next(iter(sides), None),
        zone=zones[0] if len(zones) == 1 else None,
        severity=severities[-1] if severities else None,
        kinds=frozenset(_KINDS[word] for word in words & _KINDS.keys()),
    )


def mesh_keywords(terms: Iterable[str]) -> frozenset[str]:
    return frozenset(part.strip().lower() for term in terms for part in term.split("/") if part.strip())
