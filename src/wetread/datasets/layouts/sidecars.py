"""Images with their reports in text files: `x.txt` for `x.png`, or one text file in each study's folder."""

from collections import Counter, defaultdict
from pathlib import Path

from wetread.datasets.collection import Case, CaseImage, Collection
from wetread.datasets.inventory import Inventory
from wetread.storage.tables import read_text

LAYOUT = "images with text reports"


def load(inventory: Inventory) -> Collection | None:
    reports = inventory.named(r"(?!readme|licen[sc]e).*\.txt")
    reports_in = Counter(report.parent for report in reports)
    images_in: dict[Path, list[Path]] = defaultdict(list)
    for paths in inventory.images.values():
        for path in paths:
            images_in[path.parent].append(path)

    collection, used = Collection(layout=LAYOUT), set()
    for report in reports:
        namesakes = inventory.images.get(report.stem.lower(), [])
        paths = [path for path in namesakes if path.parent == report.parent]
        if not paths and reports_in[report.parent] == 1 and report.parent != inventory.root:
            paths = images_in[report.parent]
        paths = paths or images_in[report.with_suffix("")] or (namesakes if len(namesakes) == 1 else [])
        name = report.relative_to(inventory.root).with_suffix("").as_posix()
        images = tuple(CaseImage(path) for path in sorted(paths))
        split = inventory.split_of(report.parent)
        collection.add(
            Case(id=name, group=name, images=images, split=split, text=read_text(report).strip() if images else "")
        )
        used.update(paths)
    for path in sorted({path for paths in images_in.values() for path in paths} - used):
        collection.drop(path.relative_to(inventory.root).as_posix(), "no report")
    return collection if collection.cases else None
