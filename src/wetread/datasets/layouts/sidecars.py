"""Images with their reports in text files: `x.txt` for `x.png`, or one text file in each study's folder."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from wetread.datasets.collection import Case, CaseImage, Collection
from wetread.datasets.inventory import Inventory, image_key
from wetread.storage.text import UnreadableTextError, read_text

LAYOUT = "images with text reports"

_NOT_A_REPORT = r"readme|licen[sc]e|(.*[^a-z])?(log|manifest|checksums?|sha\d+sums)\.txt"
_KIND_OF_FILE = re.compile(
    r"(?<![a-z])(images?|imgs?|scans?|films?|x-?rays?|cxrs?|figures?|dicoms?|dcm|pngs?|jpe?gs?"
    r"|reports?|texts?|txts?|captions?|notes?|labels?|annotations?)(?![a-z])|[\W_]"
)


def load(inventory: Inventory) -> Collection | None:
    reports = inventory.named(rf"(?!{_NOT_A_REPORT}).*\.txt")
    if not reports:
        return None
    reports_in = Counter(report.parent for report in reports)
    images_in: dict[Path, list[Path]] = defaultdict(list)
    namesakes: dict[str, list[Path]] = defaultdict(list)
    for path in inventory.image_files():
        images_in[path.parent].append(path)
        namesakes[image_key(path.name)].append(path)

    def images_of(report: Path) -> list[Path]:
        same_name = namesakes[image_key(report.stem)]
        if beside := [path for path in same_name if path.parent == report.parent]:
            return beside
        if reports_in[report.parent] == 1 and report.parent != inventory.root and images_in[report.parent]:
            return images_in[report.parent]
        # `reports/a.txt` belongs to `images/a.jpg`, but `p2/a.txt` does not belong to `p1/a.jpg`.
        parallel = [path for path in same_name if _owner(path, inventory) == _owner(report, inventory)]
        is_unclaimed = len(parallel) == 1 and not reports_in[parallel[0].parent]
        return images_in[report.with_suffix("")] or (parallel if is_unclaimed else [])

    collection, used = Collection(layout=LAYOUT), set()
    for report in reports:
        name, paths = inventory.relative(report.with_suffix("")), images_of(report)
        used.update(paths)
        try:
            text = read_text(report).strip() if paths else ""
        except UnreadableTextError as error:
            collection.drop(name, error.reason)
            continue
        images = tuple(CaseImage(path) for path in sorted(paths))
        collection.add(Case(id=name, group=name, images=images, split=inventory.split_of(report.parent), text=text))
    for path in sorted({path for paths in images_in.values() for path in paths} - used):
        collection.drop(inventory.relative(path), "no report")
    return collection if collection.cases else None


def _owner(file: Path, inventory: Inventory) -> str:
    """Return a file's folder without the words that only say what kind of files it holds."""
    return _KIND_OF_FILE.sub("", inventory.relative(file.parent).lower())
