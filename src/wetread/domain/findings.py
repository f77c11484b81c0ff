"""The chest findings that wetread knows by name, and how they relate."""

import re

FINDING_CUIS: dict[str, str | None] = {
    "cardiomegaly": "C0018800",
    "enlarged_cardiomediastinum": None,
    "aortic_change": None,
    "hernia": "C0019270",
    "lung_opacity": None,
    "infiltration": "C0332448",
    "consolidation": "C0521530",
    "pneumonia": "C0032285",
    "atelectasis": "C0004144",
    "edema": "C0034063",
    "fibrosis": "C0034069",
    "hyperinflation": None,
    "emphysema": "C0034067",
    "low_lung_volumes": None,
    "lung_lesion": None,
    "nodule_or_mass": None,
    "nodule": "C0028259",
    "mass": None,
    "granuloma": "C0018188",
    "pleural_effusion": "C0032227",
    "pneumothorax": "C0032326",
    "pleural_thickening": "C0264545",
    "pleural_other": None,
    "fracture": "C0016658",
    "degenerative_change": None,
    "support_devices": None,
}
"""In the order in which a report takes them: heart and mediastinum, lungs, pleura, bones, devices."""

IU_FINDINGS = (
    *("cardiomegaly", "pleural_effusion", "atelectasis", "lung_opacity", "edema", "hyperinflation", "low_lung_volumes"),
    *("granuloma", "nodule_or_mass", "degenerative_change", "aortic_change", "support_devices"),
)
"""The twelve that clinical scores are averaged over."""

NARROWER: dict[str, tuple[str, ...]] = {
    "lung_opacity": ("infiltration", "consolidation", "pneumonia"),
    "nodule_or_mass": ("nodule", "mass"),
    "hyperinflation": ("emphysema",),
}
"""A narrower finding implies its broader one."""
BROADER = {name: broader for broader, narrower in NARROWER.items() for name in narrower}

STAND_INS = {"lung_lesion": "nodule_or_mass", "pleural_other": "pleural_thickening"}
"""CheXpert's names for which a model reports its nearest finding, unless it was taught them."""

RELATED_CUIS = {
    "cardiomegaly": ("C2733397",),
    "atelectasis": ("C0439688",),
    "edema": ("C0013604", "C0155919"),
    "granuloma": ("C0006663", "C0332558"),
    "pleural_effusion": ("C0013687", "C2317432"),
    "support_devices": ("C0085590", "C1145640", "C0038257", "C0180499"),
}
"""Other concepts of ROCOv2 that, on a chest film, would contradict the finding's denial."""

CRITICAL = frozenset({"pneumothorax", "mass", "nodule_or_mass", "lung_lesion"})
"""Denying one of these denies a pneumothorax or a mass, which takes stronger evidence."""

CHRONIC = frozenset(
    {"degenerative_change", "granuloma", "fibrosis", "pleural_thickening", "pleural_other", "aortic_change", "hernia"}
    | {"hyperinflation", "emphysema", "low_lung_volumes", "support_devices"}
)
"""Findings that "no acute abnormality" leaves room for."""

_ALIASES = {"effusion": "pleural_effusion", "oedema": "edema", "infiltrate": "infiltration"}
NO_FINDING = frozenset({"no_finding", "no_findings", "normal", "none"})


def finding_name(label: str) -> str:
    """A collection's label as a finding name.

    >>> finding_name("Pleural Thickening"), finding_name("Effusion")
    ('pleural_thickening', 'pleural_effusion')
    """
    name = re.sub(r"[\W_]+", "_", label.lower()).strip("_")
    return _ALIASES.get(name, name)


def with_broader(findings: dict[str, bool]) -> dict[str, bool]:
    """These labels, with the broader finding of each true one true too."""
    return findings | {broader: True for name, broader in BROADER.items() if findings.get(name)}
