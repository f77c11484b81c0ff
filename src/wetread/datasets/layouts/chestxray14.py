"""ChestX-ray14: `Data_Entry_2017*.csv`, the two lists that split it, and images in any folders."""

from wetread.datasets.collection import Box, Case, CaseImage, Collection, Split
from wetread.datasets.inventory import Inventory, image_key
from wetread.domain import Acquisition, TableError
from wetread.domain.concepts import AP, CHEST, PA, XRAY
from wetread.storage.tables import Row, read_table, read_text
from wetread.vocabulary import NO_FINDING, chest

_LABELS = (
    *("atelectasis", "cardiomegaly", "consolidation", "edema", "emphysema", "fibrosis", "hernia", "infiltration"),
    *("mass", "nodule", "pleural_effusion", "pleural_thickening", "pneumonia", "pneumothorax"),
)
# Emphysema is only part of hyperinflation, so that one stays unknown.
_BROADER = ("lung_opacity", "nodule_or_mass")
_LISTS: dict[str, Split] = {r"train_val_list.*\.txt": "train", r"test_list.*\.txt": "test"}
_BOXED_SIDE = 1024
_AGE_STEPS = (30, 45, 55, 65)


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
    collection, boxes = Collection(layout="ChestX-ray14"), _boxes(inventory)
    for row in read_table(tables[-1], {"image_index": (), "finding_labels": (), "patient_id": ()}):
        name = row["image_index"]
        case_id = name.rsplit(".", 1)[0]
        labels = {chest().name_of(label) for label in row["finding_labels"].split("|")}
        if not labels <= {*_LABELS, *NO_FINDING}:
            collection.drop(case_id, "a label is empty or not one of ChestX-ray14's")
            continue
        findings = {label: label in labels for label in _LABELS}
        findings |= {broader: not labels.isdisjoint(chest().children[broader]) for broader in _BROADER}
        path = inventory.image(name)
        view = {"AP": AP, "PA": PA}.get(row["view_position"].upper())
        collection.add(
            Case(
                id=case_id,
                group=f"nih:{row['patient_id'].lstrip('0')}",
                images=(
                    CaseImage(
                        path, Acquisition(modality=XRAY, region=CHEST, view=view), boxes.get(image_key(name), ())
                    ),
                )
                if path
                else (),
                split=splits.get(image_key(name)),
                findings=findings,
                keywords=_demographics(row),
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


def _demographics(row: Row) -> frozenset[str]:
    age = row["patient_age"].rstrip("Yy")
    older = {f"over {step}" for step in _AGE_STEPS if age.isdecimal() and int(age) > step}
    return frozenset({*older, f"sex {(row['patient_gender'] or row['patient_sex']).lower()}"})
