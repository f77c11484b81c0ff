"""ChestX-ray14: `Data_Entry_2017*.csv`, the two lists that split it, and images in any folders."""

import re
from collections import defaultdict
from collections.abc import Sequence

from wetread.datasets.collection import Box, Case, CaseImage, Collection, Qualifiers, Split
from wetread.datasets.inventory import Inventory, image_key
from wetread.domain import Acquisition, TableError
from wetread.domain.concepts import AP, CHEST, PA, XRAY
from wetread.storage.tables import Row, read_table
from wetread.storage.text import read_text
from wetread.vocabulary import NO_FINDING, chest

LABELS = (
    *("atelectasis", "cardiomegaly", "consolidation", "edema", "emphysema", "fibrosis", "hernia", "infiltration"),
    *("mass", "nodule", "pleural_effusion", "pleural_thickening", "pneumonia", "pneumothorax"),
)
# Emphysema is only part of hyperinflation, so that one stays unknown.
_BROADER = ("lung_opacity", "nodule_or_mass")
_TEST_LIST = r"test_list.*\.txt"
_LISTS: dict[str, Split] = {r"train_val_list.*\.txt": "train", _TEST_LIST: "test"}
_BOXED_SIDE = 1024
_AGE_STEPS = (30, 45, 55, 65)
_MAX_AGE = 120
# As shares of the image. In the median film the lungs run from 0.12 to 0.88 across, and from 0.12 to 0.80 down.
_MIDLINE, _BOTH_LUNGS = (0.45, 0.57), (0.33, 0.67)
_ZONE_CENTRES = {"upper": (0, 0.32), "middle": (0.39, 0.49), "lower": (0.56, 1)}
_MAX_ZONE_HEIGHT = 0.4


def load(inventory: Inventory) -> Collection | None:
    # Where both editions lie together, the corrected one sorts last.
    tables = inventory.named(r"data_entry_2017.*\.(csv|tsv|xlsx)")
    if not tables:
        return None
    splits = {
        image_key(name): split
        for pattern, split in _LISTS.items()
        for path in inventory.named(pattern)
        for name in read_text(path).split()
    }
    # An empty test list marks a supplement, whose patients may be in another folder's training list.
    has_empty_test_list = bool(inventory.named(_TEST_LIST)) and "test" not in splits.values()
    collection = Collection(layout="ChestX-ray14", wants_test_split=not has_empty_test_list)
    boxes = _boxes(inventory)
    for row in read_table(tables[-1], {"image_index": (), "finding_labels": (), "patient_id": ()}):
        name = row["image_index"]
        case_id = name.rsplit(".", 1)[0]
        labels = {chest().name_of(label) for label in row["finding_labels"].split("|")}
        if not labels <= {*LABELS, *NO_FINDING}:
            collection.drop(case_id, "a label is empty or not one of ChestX-ray14's")
            continue
        findings = {label: label in labels for label in LABELS}
        findings |= {broader: not labels.isdisjoint(chest().children[broader]) for broader in _BROADER}
        path, own_boxes = inventory.image(name), boxes.get(image_key(name), ())
        view = row["view_position"].upper()
        acquisition = Acquisition(modality=XRAY, region=CHEST, view={"AP": AP, "PA": PA}.get(view))
        age, sex = _age(row), row["patient_gender"] or row["patient_sex"]
        attributes = {"age": "" if age is None else f"{age:g}", "sex": sex, "view": view}
        collection.add(
            Case(
                id=case_id,
                group=f"nih:{row['patient_id'].lstrip('0')}",
                images=(CaseImage(path, acquisition, own_boxes),) if path else (),
                split=splits.get(image_key(name)),
                findings=findings,
                qualifiers=_qualifiers(own_boxes),
                keywords=frozenset(
                    {*(f"over {step}" for step in _AGE_STEPS if (age or 0) > step), f"sex {sex.lower()}"}
                ),
                age=age,
                attributes={key: value for key, value in attributes.items() if value},
            )
        )
    return collection


def _boxes(inventory: Inventory) -> dict[str, tuple[Box, ...]]:
    table = inventory.first_named(r"bbox_list_2017.*\.(csv|tsv|xlsx)")
    boxes: dict[str, tuple[Box, ...]] = {}
    # The published header is "Bbox [x,y,w,h]", which its commas split into four.
    columns = {"image_index": (), "finding_label": (), "x": ("bbox_x",), "y": (), "w": (), "h": ()}
    for row in read_table(table, columns) if table else []:
        try:
            place = [float(row[column].replace(",", ".")) / _BOXED_SIDE for column in "xywh"]
        except ValueError as error:
            raise TableError(f"{row.place}: a box needs four numbers") from error
        if not all(0 <= share <= 1 for share in place):
            raise TableError(f"{row.place}: the box does not lie within {_BOXED_SIDE} pixels")
        key = image_key(row["image_index"])
        boxes[key] = (*boxes.get(key, ()), Box(chest().name_of(row["finding_label"]), *place))
    return boxes


def _qualifiers(boxes: Sequence[Box]) -> dict[str, Qualifiers]:
    """The side and zone that a finding's boxes show. A box near a border between two leaves it open."""
    boxes_of: dict[str, list[Box]] = defaultdict(list)
    for box in boxes:
        for name in (box.finding, *chest().ancestors(box.finding)):
            boxes_of[name].append(box)
    qualifiers = {}
    for name, own in boxes_of.items():
        sides, zones = {_side(box) for box in own}, {_zone(box) for box in own}
        side = "bilateral" if sides >= {"left", "right"} else sides.pop() if len(sides) == 1 else None
        zone = zones.pop() if len(zones) == 1 else None
        qualifiers[name] = Qualifiers(
            side=side if chest()[name].side else None, zone=zone if chest()[name].zone else None
        )
    return {name: said for name, said in qualifiers.items() if said != Qualifiers()}


def _side(box: Box) -> str | None:
    """The patient's right is on the picture's left."""
    if box.x < _BOTH_LUNGS[0] and box.x + box.width > _BOTH_LUNGS[1]:
        return "bilateral"
    centre = box.x + box.width / 2
    return "right" if centre < _MIDLINE[0] else "left" if centre > _MIDLINE[1] else None


def _zone(box: Box) -> str | None:
    centre = box.y + box.height / 2
    zones = (zone for zone, (top, bottom) in _ZONE_CENTRES.items() if top <= centre <= bottom)
    return next(zones, None) if box.height <= _MAX_ZONE_HEIGHT else None


def _age(row: Row) -> float | None:
    """In years. The first edition gave units, as in `058Y` and `003M`, and a few ages above 400."""
    match = re.fullmatch(r"(\d{1,3})([YMD]?)", row["patient_age"].upper())
    years = int(match[1]) / {"M": 12, "D": 365}.get(match[2], 1) if match else None
    return years if years is not None and years <= _MAX_AGE else None
