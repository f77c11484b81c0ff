"""What the chest collections share: films with a view, and CheXpert's labels."""

from pathlib import Path

from wetread.datasets.collection import CaseImage
from wetread.domain import Acquisition, TableError
from wetread.domain.concepts import AP, CHEST, PA, SAGITTAL, XRAY
from wetread.storage.tables import Row
from wetread.vocabulary import chest

CHEXPERT_LABELS = (
    *("enlarged_cardiomediastinum", "cardiomegaly", "lung_opacity", "lung_lesion", "edema", "consolidation"),
    *("pneumonia", "atelectasis", "pneumothorax", "pleural_effusion", "pleural_other", "fracture", "support_devices"),
)
VIEWS = {"ap": AP, "ap_horizontal": AP, "pa": PA, **dict.fromkeys(("lateral", "lat", "l", "ll", "rl"), SAGITTAL)}
_CHEXPERT_TREE = {
    "enlarged_cardiomediastinum": ("cardiomegaly",),
    "consolidation": ("pneumonia",),
    "lung_opacity": ("lung_lesion", "edema", "atelectasis"),
}
_STATES = {"": False, "0": False, "1": True, "-1": None}


def chest_film(path: Path, view: str) -> CaseImage:
    return CaseImage(path, Acquisition(modality=XRAY, region=CHEST, view=VIEWS.get(view.lower())))


def chexpert_findings(row: Row) -> dict[str, bool]:
    """What the report did not mention is negative, and what it left uncertain is unknown."""
    states = {}
    for name in CHEXPERT_LABELS:
        cell = row[name].replace(",", ".").removesuffix(".0")
        if cell not in _STATES:
            raise TableError(f"{row.place}: '{row[name][:40]}' under {name} is not 1, 0, -1 or empty")
        states[name] = _STATES[cell]
    for parent, children in (*chest().children.items(), *_CHEXPERT_TREE.items()):
        # CheXpert's labeller leaves a parent empty whatever it says of the children.
        is_unmentioned = states.get(parent) is False and (not row[parent] or parent in chest().children)
        if is_unmentioned and any(states.get(name, False) is not False for name in children):
            states[parent] = None
    return chest().with_parents({name: state for name, state in states.items() if state is not None})


def demographics(age: str, sex: str, view: str) -> dict[str, str]:
    """Return the attributes that published tables give, without the empty ones."""
    return {name: value for name, value in (("age", age), ("sex", sex), ("view", view)) if value}
