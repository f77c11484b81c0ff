"""References and predictions, from any of the files and objects that people keep them in."""

import tempfile
import zipfile
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from wetread.domain import Reading, TableError, UsageError
from wetread.domain.labels import Labels
from wetread.evaluation.items import Item, Position, listed
from wetread.evaluation.run_records import checked_item, item_of_labels, item_of_reading, json_items
from wetread.evaluation.run_tables import record_items, table_items
from wetread.storage.folders import IMAGE_SUFFIX, walk_files
from wetread.storage.in_memory import as_records, indexed, is_data_frame, is_series
from wetread.storage.text import json_lines, read_text
from wetread.vocabulary import Vocabulary

RunSource: TypeAlias = "str | PathLike[str] | Mapping[Any, Any] | Iterable[Any]"

_MAX_ZIPPED_BYTES = 256 * 2**20
_TAKEN = "a file, a DataFrame, or a list, Series or mapping of readings, labels, texts or sets of CUIs"


def as_run(source: RunSource, vocabulary: Vocabulary, split: str | None = "test") -> list[Item]:
    """Return the items of a file or of an object in memory, with findings under the vocabulary's names."""
    if isinstance(source, str | PathLike):
        return load_run(Path(source), vocabulary, split)
    if is_data_frame(source) and (records := as_records(source)):
        return _checked(record_items(records, vocabulary), vocabulary, "the table")
    has_keys = isinstance(source, Mapping) or is_series(source)
    items = [_item(key if has_keys else Position(key), value) for key, value in indexed(source, _TAKEN)]
    return _checked(items, vocabulary, "the run")


def _item(key: Hashable, value: Any) -> Item:
    """Return the item of one value. A reading or a record in a list keeps its own id."""
    name = key if isinstance(key, str) else str(key)
    if isinstance(value, Reading):
        item = item_of_reading(value)
    elif isinstance(value, Labels):
        item = item_of_labels(value)
    elif isinstance(value, Mapping):
        item = checked_item({"id": "", **value}, f"item {name}")
    elif value is None or isinstance(value, str):
        item = Item("", caption=value)
    elif isinstance(value, Iterable) and not isinstance(value, bytes):
        item = checked_item({"id": "", "cuis": list(value)}, f"item {name}")
    else:
        raise UsageError(f"expected {_TAKEN}, but item {name} is a {type(value).__name__}")
    if not (isinstance(key, Position) and item.id):
        item.id = name
    return item


def load_run(path: Path, vocabulary: Vocabulary, split: str | None = "test") -> list[Item]:
    """Read a file. `split` picks from one that holds several, as R2Gen's annotation.json does; None takes them all."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with unzipped(path) as inner:
            return load_run(inner, vocabulary, split)
    if suffix == ".json":
        items = list(json_items(path, split))
    elif suffix == ".jsonl":
        items = [checked_item(record, f"{path}, line {number}") for number, record in json_lines(path)]
    else:
        items = table_items(path, vocabulary)
    return _checked(items, vocabulary, path)


def _checked(items: list[Item], vocabulary: Vocabulary, source: object) -> list[Item]:
    if not items:
        raise TableError(f"{source}: there are no rows")
    if doubled := [name for name, count in Counter(item.id for item in items).items() if count > 1]:
        raise TableError(f"{source}: {listed('doubled', doubled)}")
    names = {label: vocabulary.name_of(label) for label in {label for item in items for label in item.findings or ()}}
    for item in items:
        if item.findings:
            item.findings = {names[label]: claim for label, claim in item.findings.items()}
    return items


def companions(references: RunSource) -> tuple[Path | None, Path | None]:
    """Return the training reports and the manual concepts that are published in, or beside, a file of references."""
    if not isinstance(references, str | PathLike) or not (path := Path(references)).is_file():
        return None, None
    manual = path.with_stem(f"{path.stem}_manual")
    holds_training = path.suffix.lower() == ".json" and '"train":' in read_text(path)
    return path if holds_training else None, manual if manual.is_file() else None


def images_by_id(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in walk_files(folder) if IMAGE_SUFFIX.search(file.name)}


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """Extract the one file of a zip archive into a temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
                if len(members) != 1 or members[0].filename.lower().endswith((".zip", "/")):
                    raise TableError(f"{path}: the archive must hold one file, submission.csv, and nothing else")
                if members[0].file_size > _MAX_ZIPPED_BYTES:
                    raise TableError(f"{path}: unpacks past the limit of {_MAX_ZIPPED_BYTES // 2**20} MiB")
                inner = Path(archive.extract(members[0], folder))
        except (OSError, RuntimeError, zipfile.BadZipFile) as error:
            raise TableError(f"{path}: not a readable zip archive ({error})") from error
        yield inner
