"""Images with one file of captions, as PEIR is shared: lines of a file name, a tab and a caption, or a JSON object."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from wetread.datasets.collection import Case, CaseImage, Collection
from wetread.datasets.inventory import Inventory, image_key
from wetread.datasets.label_files import headerless_rows
from wetread.domain import TableError
from wetread.storage.folders import IMAGE_SUFFIX
from wetread.storage.text import UnreadableTextError, read_json


def load(inventory: Inventory) -> Collection | None:
    collection, seen = Collection(layout="images with captions"), set()
    # The files of each split come first, since PEIR's scripts also write one of every caption.
    files = sorted(inventory.named(r".*\.tsv|.*captions?\.json"), key=lambda path: inventory.split_of(path) is None)
    for path in files:
        split = inventory.split_of(path)
        try:
            captions = _pairs(path)
        except UnreadableTextError as error:
            collection.drop(path.name, error.reason)
            continue
        for name, caption in captions:
            if name in seen:
                if split:
                    collection.drop(name, "repeated caption")
                continue
            seen.add(name)
            image = inventory.image(Path(name).name, split)
            images = (CaseImage(image),) if image else ()
            collection.add(Case(id=image_key(name), group=image_key(name), images=images, split=split, text=caption))
    return collection if collection.cases else None


def _pairs(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix.lower() == ".json":
        try:
            pairs = msgspec.convert(read_json(path), dict[str, str])
        except msgspec.ValidationError as error:
            raise TableError(f"{path}: not an object of file names and captions ({error})") from error
    else:
        pairs = {row["id"]: row["value"] for row in headerless_rows(path)}
    return ((name, caption) for name, caption in pairs.items() if IMAGE_SUFFIX.search(name))
