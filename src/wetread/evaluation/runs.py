"""References and predictions, from any of the files that people keep them in."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from wetread.domain import Reading, TableError
from wetread.evaluation.items import Item, listed
from wetread.evaluation.run_records import checked_item, item_of, json_items
from wetread.evaluation.run_tables import ID_COLUMN, table_items
from wetread.storage.folders import IMAGE_SUFFIX, walk_files
from wetread.storage.tables import TABLE_SUFFIXES, find_table, read_text
from wetread.storage.text import json_lines

_LARGEST_ZIPPED_BYTES = 256 * 2**20


RunSource: TypeAlias = "str | PathLike[str] | Mapping[str, str | Iterable[str]] | Iterable[Reading]"


def load_run(path: Path, split: str | None = "test") -> list[Item]:
    """`split` picks from a file that holds several, as R2Gen's annotation.json does; None takes them all."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with unzipped(path) as inner:
            return load_run(inner, split)
    if suffix == ".json":
        items = list(json_items(path, split))
    elif suffix == ".jsonl":
        items = [checked_item(record, f"{path}, line {number}") for number, record in json_lines(path)]
    else:
        items = table_items(path)
    return _distinct(items, path)


def _distinct(items: list[Item], path: object) -> list[Item]:
    if not items:
        raise TableError(f"{path}: there are no rows")
    if doubled := [name for name, count in Counter(item.id for item in items).items() if count > 1]:
        raise TableError(f"{path}: {listed('doubled', doubled)}")
    return items


def as_run(source: RunSource, split: str = "test") -> list[Item]:
    """From a file, from readings, or from a mapping of ids to texts or to collections of CUIs."""
    if isinstance(source, str | PathLike):
        return load_run(Path(source), split)
    if isinstance(source, Mapping):
        records = [
            {"id": name, "caption": value} if isinstance(value, str) else {"id": name, "cuis": list(value)}
            for name, value in source.items()
        ]
    else:
        records = [reading.to_dict() for reading in source]
    return _distinct([item_of(record, f"item {record['id']}") for record in records], "the run")


def companions(references: RunSource) -> tuple[Path | None, Path | None]:
    """The training reports and the manual concepts that are published in, or beside, a file of references."""
    if not isinstance(references, str | PathLike) or not (path := Path(references)).is_file():
        return None, None
    manual = path.with_stem(f"{path.stem}_manual")
    holds_training = path.suffix.lower() == ".json" and '"train":' in read_text(path)
    return path if holds_training else None, manual if manual.is_file() else None


def images_by_id(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in walk_files(folder) if IMAGE_SUFFIX.search(file.name)}


def official_ids(path: Path) -> list[str]:
    """From a folder of images in name order, or from any table with an id column."""
    if path.is_dir():
        return list(images_by_id(path))
    rows = find_table(path, ID_COLUMN) if path.suffix.lower() in TABLE_SUFFIXES else None
    return [row["id"] for row in rows] if rows else [item.id for item in load_run(path)]


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """The one file in a zip archive, under its own base name."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                if len(members) != 1 or members[0].filename.lower().endswith((".zip", "/")):
                    raise TableError(f"{path}: the archive must hold one file, submission.csv, and nothing else")
                if members[0].file_size > _LARGEST_ZIPPED_BYTES:
                    raise TableError(f"{path}: unpacks past the limit of {_LARGEST_ZIPPED_BYTES // 2**20} MiB")
                inner = Path(archive.extract(members[0], folder))
        except (OSError, RuntimeError, zipfile.BadZipFile) as error:
            raise TableError(f"{path}: not a readable zip archive ({error})") from error
        yield inner
