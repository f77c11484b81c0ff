"""The files of a collection, listed once for every layout to look through."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wetread.datasets.collection import Split
from wetread.datasets.headers import Headers
from wetread.domain import CollectionError
from wetread.imaging.sources import Source
from wetread.storage.folders import IMAGE_SUFFIX, walk_files

_SPLIT_WORDS: dict[Split, re.Pattern[str]] = {
    "valid": re.compile(r"valid|(?<![a-z])(val|dev)(?![a-z])"),
    "test": re.compile(r"(?<!la)test"),
    "train": re.compile(r"train"),
}
_NOT_AN_IMAGE = re.compile(
    r"dicomdir|.*\.(csv|tsv|xlsx?|jsonl?|txt|md|xml|html?|pdf|zip|gz|tgz|exe|dll|ini|inf|log|toml)", re.IGNORECASE
)


def image_key(name: str) -> str:
    """An image's name without its extension, since copies of a collection differ in format."""
    return IMAGE_SUFFIX.sub("", name).lower()


def split_named_in(text: str) -> Split | None:
    """The split that a file name, id or cell names, if it names exactly one."""
    named = [split for split, word in _SPLIT_WORDS.items() if word.search(text.lower())]
    return named[0] if len(named) == 1 else None


class Inventory:
    def __init__(self, root: Path, headers: Headers, labels: Path | None = None) -> None:
        """With `labels`, that is the only label file; images are still looked for under `root`."""
        self.root, self._headers = root, headers
        self.images: dict[str, list[Path]] = defaultdict(list)
        self._others: list[Path] = []
        for path in walk_files(root):
            if IMAGE_SUFFIX.search(path.name):
                self.images[image_key(path.name)].append(path)
            else:
                self._others.append(path)
        self.label_files = [labels] if labels else self._others

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def image_files(self) -> list[Path]:
        """Return every image: those named as one, and DICOM files under any other name."""
        unknown = [path for path in self._others if not _NOT_AN_IMAGE.fullmatch(path.name)]
        self._headers.read_ahead(unknown)
        unnamed = [path for path in unknown if _is_image(self._headers.source(path))]
        return sorted([*(path for paths in self.images.values() for path in paths), *unnamed], key=str)

    def image_sources(self) -> list[Source]:
        """Return every image with its header. DICOM objects without pixels are left out; damaged files are not."""
        self._headers.read_ahead(files := self.image_files())
        return list(filter(_is_image, map(self._headers.source, files)))

    def has_dicom(self) -> bool:
        return any(source.header for source in self.image_sources())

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


def _is_image(source: Source) -> bool:
    return source.problem is None or source.problem.failed


def _same_bytes(paths: Iterable[Path]) -> bool:
    return len({path.read_bytes() for path in paths}) == 1
