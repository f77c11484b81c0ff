"""The files of a collection, listed once for every layout to look through."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wetread.datasets.collection import Split
from wetread.domain import CollectionError
from wetread.storage.folders import IMAGE_SUFFIX, walk_files

_SPLIT_WORDS: dict[Split, re.Pattern[str]] = {
    "valid": re.compile(r"valid|(?<![a-z])(val|dev)(?![a-z])"),
    "test": re.compile(r"(?<!la)test"),
    "train": re.compile(r"train"),
}


def image_key(name: str) -> str:
    """An image's name without its extension, since copies of a collection differ in format."""
    return IMAGE_SUFFIX.sub("", name).lower()


def split_named_in(text: str) -> Split | None:
    """The split that a file name, id or cell names, if it names exactly one."""
    named = [split for split, word in _SPLIT_WORDS.items() if word.search(text.lower())]
    return named[0] if len(named) == 1 else None


class Inventory:
    def __init__(self, root: Path, labels: Path | None = None) -> None:
        """With `labels`, that is the only label file; images are still looked for under `root`."""
        self.root = root
        self.images: dict[str, list[Path]] = defaultdict(list)
        others = []
        for path in walk_files(root):
            if IMAGE_SUFFIX.search(path.name):
                self.images[image_key(path.name)].append(path)
            else:
                others.append(path)
        self.label_files = [labels] if labels else others

    def named(self, pattern: str) -> list[Path]:
        return [path for path in self.label_files if re.fullmatch(pattern, path.name, re.IGNORECASE)]

    def first_named(self, pattern: str) -> Path | None:
        return next(iter(self.named(pattern)), None)

    def image(self, name: str, split: Split | None = None) -> Path | None:
        """The image of that name. Where splits reuse names, the folder tells them apart."""
        paths = self.images.get(image_key(name), [])
        if len(paths) > 1 and split:
            paths = [path for path in paths if self.split_of(path) == split] or paths
        if len({path.parent for path in paths}) > 1 and not _same_bytes(paths):
            raise CollectionError(f"two different images are named {name}: {paths[0]} and {paths[-1]}")
        return paths[0] if paths else None

    def split_of(self, path: Path) -> Split | None:
        """The split that a file's name, or the nearest folder above it, names."""
        named = (split_named_in(part) for part in reversed(path.relative_to(self.root).parts))
        return next((split for split in named if split), None)


def _same_bytes(paths: Iterable[Path]) -> bool:
    return len({path.read_bytes() for path in paths}) == 1
