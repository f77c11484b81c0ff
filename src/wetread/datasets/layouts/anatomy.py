"""Frontal chest films with their organs marked: `films.csv`, `images/ID.*` and, where there is one, `masks/ID.png`.

The table has the columns `id`, `right_lung_box` and `left_lung_box` (x, y, width and height in pixels, or empty), and
may have `patient`, `split`, `view` and `cardiothoracic_ratio`. In a mask, 1 is the right lung, 2 the left lung and 3
the heart.
"""

from pathlib import Path

from PIL import Image as Pil

from wetread.datasets.collection import Anatomy, Box, Case, CaseImage, Collection
from wetread.datasets.inventory import Inventory, image_key, split_named_in
from wetread.domain import Acquisition, TableError
from wetread.domain.concepts import AP, CHEST, PA, XRAY
from wetread.storage.tables import Row, read_table

_LUNGS = ("right_lung", "left_lung")


def load(inventory: Inventory) -> Collection | None:
    table = inventory.first_named(r"films\.(csv|tsv|xlsx)")
    if not table or not (table.parent / "masks").is_dir():
        return None
    collection = Collection(layout="chest anatomy")
    for row in read_table(table, {"id": ()}):
        paths = inventory.images.get(image_key(row["id"]), [])
        mask = next((path for path in paths if path.parent.name == "masks"), None)
        film = next((path for path in paths if path.parent.name != "masks"), None)
        if not film:
            collection.drop(row["id"], "no image file")
            continue
        view = {"AP": AP, "PA": PA}.get(row["view"][:2].upper())
        image = CaseImage(
            film, Acquisition(modality=XRAY, region=CHEST, view=view), anatomy=Anatomy(mask, _lung_boxes(row, film))
        )
        collection.add(
            Case(
                id=row["id"],
                group=f"anatomy:{row['patient'] or row['id']}",
                images=(image,),
                split=split_named_in(row["split"]),
                attributes={name: row[name] for name in ("view", "cardiothoracic_ratio") if row[name]},
            )
        )
    return collection


def _lung_boxes(row: Row, film: Path) -> tuple[Box, ...]:
    cells = [row[f"{lung}_box"] for lung in _LUNGS]
    if not any(cells):
        return ()
    try:
        with Pil.open(film) as picture:
            width, height = picture.size
    except OSError as error:
        raise TableError(f"{row.place}: its boxes need an image in a picture format such as PNG or JPEG") from error
    try:
        numbers = [[float(number) for number in cell.replace(",", " ").split()] for cell in cells]
        return tuple(
            Box(lung, x / width, y / height, w / width, h / height)
            for lung, (x, y, w, h) in zip(_LUNGS, numbers, strict=True)
        )
    except ValueError as error:
        raise TableError(f"{row.place}: each lung's box needs four numbers: x, y, width and height") from error
