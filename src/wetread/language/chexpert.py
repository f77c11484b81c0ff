"""Findings as the CheXpert labeller's fourteen columns, under that labeller's own tree."""

from wetread.domain.labels import Labels
from wetread.language.sections import REPORTING_SECTIONS

_COLUMNS = {
    "Enlarged Cardiomediastinum": ("enlarged_cardiomediastinum", "cardiomegaly"),
    "Cardiomegaly": ("cardiomegaly",),
    "Lung Lesion": ("lung_lesion", "nodule_or_mass", "nodule", "mass"),
    "Lung Opacity": (
        "lung_opacity",
        "edema",
        "consolidation",
        "pneumonia",
        "atelectasis",
        "lung_lesion",
        "nodule_or_mass",
    ),
    "Edema": ("edema",),
    "Consolidation": ("consolidation", "pneumonia"),
    "Pneumonia": ("pneumonia",),
    "Atelectasis": ("atelectasis",),
    "Pneumothorax": ("pneumothorax",),
    "Pleural Effusion": ("pleural_effusion",),
    "Pleural Other": ("pleural_other", "pleural_thickening"),
    "Fracture": ("fracture",),
    "Support Devices": ("support_devices",),
}
_PARENTS = frozenset({"Enlarged Cardiomediastinum", "Lung Opacity", "Consolidation"})
_VALUES = {"present": "1.0", "uncertain": "-1.0", "absent": "0.0"}

CHEXPERT_COLUMNS = ("No Finding", *_COLUMNS)


def chexpert_row(labels: Labels) -> list[str]:
    """1.0 for present, -1.0 for uncertain, 0.0 for absent, and empty for not mentioned."""
    states = {finding.name: finding.state for finding in labels.findings}
    is_abnormal = any(state != "absent" for name, state in states.items() if name != "support_devices")
    has_report = any(section.name in REPORTING_SECTIONS for section in labels.sections)
    row = ["" if is_abnormal or not has_report else "1.0"]
    for column, names in _COLUMNS.items():
        found = {states.get(name) for name in names}
        if column in _PARENTS and states.get(names[0]) != "absent":
            found.discard("absent")  # Denying a child does not deny its parent.
        row.append(next((value for state, value in _VALUES.items() if state in found), ""))
    return row
