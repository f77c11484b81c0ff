"""Findings as the CheXpert labeller's fourteen columns. As there, no column is raised by another."""

import re

from wetread.domain.labels import Labels
from wetread.language.sections import REPORTING_SECTIONS

_COLUMNS = {
    "Enlarged Cardiomediastinum": ("enlarged_cardiomediastinum",),
    "Cardiomegaly": ("cardiomegaly",),
    "Lung Lesion": ("lung_lesion", "nodule_or_mass", "nodule", "mass"),
    "Lung Opacity": ("lung_opacity", "infiltration"),
    "Edema": ("edema",),
    "Consolidation": ("consolidation",),
    "Pneumonia": ("pneumonia",),
    "Atelectasis": ("atelectasis",),
    "Pneumothorax": ("pneumothorax",),
    "Pleural Effusion": ("pleural_effusion",),
    "Pleural Other": ("pleural_other", "pleural_thickening"),
    "Fracture": ("fracture",),
    "Support Devices": ("support_devices",),
}
_OPACITY_WORD = re.compile(r"opaci|air.?space|densit|infiltr", re.IGNORECASE)
_VALUES = {"present": "1.0", "uncertain": "-1.0", "absent": "0.0"}

CHEXPERT_COLUMNS = ("No Finding", *_COLUMNS)
COMPETITION_COLUMNS = ("Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Pleural Effusion")


def chexpert_row(labels: Labels) -> list[str]:
    """Return 1.0 for present, -1.0 for uncertain, 0.0 for absent, and an empty cell for not mentioned."""
    is_abnormal = any(found.state != "absent" for found in labels.findings if found.name != "support_devices")
    has_report = any(section.name in REPORTING_SECTIONS for section in labels.sections)
    mentions = {found.name: found for found in labels.findings}
    # That labeller has no opacity where we infer one from a consolidation or pneumonia, or deny one for "clear lungs".
    narrower = {mentions[name].span for name in ("consolidation", "pneumonia") if name in mentions}
    if (opacity := mentions.get("lung_opacity")) and (
        opacity.span in narrower or (opacity.state == "absent" and not _OPACITY_WORD.search(opacity.text))
    ):
        del mentions["lung_opacity"]
    row = ["" if is_abnormal or not has_report else "1.0"]
    for names in _COLUMNS.values():
        states = {mentions[name].state for name in names if name in mentions}
        row.append(next((value for state, value in _VALUES.items() if state in states), ""))
    return row
