"""Finding the studies among a user's inputs: files, folders, tables of `id,path`, and objects in memory."""

import io
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set, ValuesView
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wetread.domain import Skipped, TableError, UsageError
from wetread.imaging.identity import may_be_one_patient, split_by_patient
from wetread.imaging.limitations import PART_MAY_BE_MISSING
from wetread.imaging.sources import Content, Source, identify
from wetread.storage.folders import IMAGE_SUFFIX, walk_files
from wetread.storage.in_memory import is_data_frame, is_missing, is_series
from wetread.storage.tables import TABLE_SUFFIXES, find_table, local_path, name_columns, read_table


class Named(NamedTuple):
    """A file that readings know by another name than its path, such as an upload."""

    name: str
    path: Path


Input: TypeAlias = "str | os.PathLike[str] | Named | StudySources | Content"

ID_COLUMN = {"id": ("study_id", "study", "image_id")}
PATH_COLUMN = {"path": ("image_path", "file_path", "filepath", "file", "filename", "file_name", "image", "images")}


@dataclass(frozen=True)
class StudySources:
    """The files of one study, before any is decoded."""

    id: str
    sources: tuple[Source, ...]
    is_named_by_file: bool = False
    limitations: tuple[str, ...] = field(default=(), kw_only=True)
    """Why these files may not be the whole study, each as a clause of the technique note."""
    index: Hashable = field(default=None, kw_only=True)
    """The index of the study's first row, if a Series or DataFrame listed it."""

    def identity(self) -> str:
        """Return a key that is the same each time that this study is found."""
        header = self.sources[0].header if self.sources else None
        if header and header.study == self.id:
            patient = header.patient
            return f"{header.study} {patient.id or patient.name + patient.birth_date + patient.sex}"
        return min((os.path.realpath(source.name) for source in self.sources), default=self.id)

    def contents(self) -> list[Any]:
        """Return a change token: each file's name, size and modification time."""
        return [(source.name, source.stamp) for source in self.sources]

    def opened(self) -> "AbstractContextManager[StudySources]":
        """Give the study with its files on this disk. A remote study fetches them, and deletes them on exit."""
        return nullcontext(self)


class _Listing(NamedTuple):
    """The id under which a table or a Series lists a file."""

    id: str
    scope: str
    """Where the id is unique. The same id in two tables names two studies."""
    row_label: Hashable = None


def each_input(inputs: Iterable[Any]) -> list[Any]:
    """Flatten a call's arguments: lists, tuples, sets, generators and arrays of paths are opened."""
    return [one for given in inputs for one in (given if _holds_inputs(given) else [given])]


def _holds_inputs(given: object) -> bool:
    if isinstance(given, np.ndarray):
        return given.ndim == 1 and given.dtype.kind in "OU"
    if hasattr(given, "to_numpy") and not (is_series(given) or is_data_frame(given)):
        return True  # As `Series.values` or `Series.unique()` of text.
    # A Named is a tuple, and an open file an iterator.
    return isinstance(given, list | tuple | Set | ValuesView | Iterator) and not isinstance(given, Named | io.IOBase)


def find_studies(inputs: Sequence[Input], *, per_image: bool = False) -> list[StudySources]:
    """Group inputs into studies, in the order in which they are found. Only headers are read.

    Args:
        inputs: Files, folders, tables of `id,path`, images in memory, and Series or DataFrames of them.
        per_image: Make each file a study of its own.

    Returns:
        One study for each DICOM study UID and patient, for each id of a table, and for each other file.
    """
    ready = [item for item in inputs if isinstance(item, StudySources)]
    given = [_as_content(item) for item in inputs if not isinstance(item, StudySources)]
    paths = [item for item in given if isinstance(item, Path)]
    if paths and len(paths) == len(inputs) and not any(os.path.lexists(path) for path in paths):
        raise UsageError(f"{paths[0]}: no such file or folder")
    groups: dict[tuple[str, ...], dict[str, Source]] = defaultdict(dict)
    indexes: dict[tuple[str, ...], Hashable] = {}
    for listing, source in _sources(given):
        identity = os.path.realpath(source.content) if isinstance(source.content, Path) else source.name
        key: tuple[str, ...]
        if per_image:
            key = ("file", identity)
        elif listing:
            key = ("table", listing.id, listing.scope)
        elif source.header and source.header.study:
            key = ("dicom", source.header.study)
        else:
            key = ("file", os.path.abspath(source.name))  # noqa: PTH100
        groups[key].setdefault(identity, source)
        indexes.setdefault(key, listing.row_label if listing else None)
    if not groups and not ready:
        raise UsageError("found no files to read")
    studies = []
    for key, group in groups.items():
        (kind, name, *_), sources = key, tuple(group.values())
        if kind == "dicom":  # Careless anonymisers give many patients one study UID.
            studies += split_study(StudySources(name, sources))
        elif kind == "table":  # If its files disagree on the patient, `load_study` refuses it under the user's id.
            studies.append(StudySources(name, sources, index=indexes[key]))
        else:
            studies.append(StudySources(_stem(sources[0].name), sources, is_named_by_file=True, index=indexes[key]))
    return [*_with_distinct_ids(studies, paths), *ready]


def split_study(study: StudySources) -> list[StudySources]:
    """Split a study into one per patient, all under its id. A study whose headers agree comes back whole.

    Where two parts may be one patient's after all, as with one ID and a misspelt name, both get a limitation.
    """
    parts = split_by_patient(study.sources)
    if len(parts) <= 1:
        return [study]
    return [
        replace(study, sources=part, limitations=study.limitations + ((PART_MAY_BE_MISSING,) if is_doubtful else ()))
        for part, is_doubtful in zip(parts, may_be_one_patient(parts), strict=True)
    ]


def study_at(study_id: str, paths: Iterable[Path]) -> StudySources:
    """Take these files and folders as one study. `load_study` refuses it if they disagree on the patient."""
    return StudySources(study_id, tuple(source for path in paths for source in _sources_at(path)))


def _sources_at(path: Path) -> Iterator[Source]:
    for file in walk_files(path) if path.is_dir() else [path]:
        yield identify(file, str(file))


def _as_content(item: Any) -> Any:
    return Path(item) if isinstance(item, str | os.PathLike) else item


def _sources(inputs: Sequence[Any]) -> Iterator[tuple[_Listing | None, Source]]:
    """Yield each file or image in memory, with the id under which it is listed, if any."""
    for position, item in enumerate(inputs):
        name = f"image-{position}"
        if isinstance(item, Named):
            yield None, identify(item.path, item.name)
        elif isinstance(item, Path) and item.suffix.lower() in TABLE_SUFFIXES and item.is_file():
            yield from _table_sources(item, is_only_input=len(inputs) == 1)
        elif isinstance(item, Path):
            yield from ((None, source) for source in _sources_at(item))
        elif is_series(item) or is_data_frame(item):
            for row, (listing, cell) in enumerate(_pandas_rows(item, scope=name)):
                yield from ((listing, source) for source in _listed_sources(cell, f"{name}-{row}"))
        elif item is not None and is_missing(item):
            yield None, _without_image(name)
        else:
            yield None, identify(item, name)


def _table_sources(table: Path, *, is_only_input: bool) -> Iterator[tuple[_Listing | None, Source]]:
    """Among many inputs, as from `folder/*`, a table that is unrelated or malformed must not stop the others."""
    columns = {**ID_COLUMN, **PATH_COLUMN}
    try:
        rows = read_table(table, columns) if is_only_input else find_table(table, columns)
        for row in rows or ():
            if not row["id"] or not row["path"]:
                raise TableError(f"{row.place}: a row needs both an id and a path")
    except TableError as error:
        if is_only_input:
            raise
        yield None, Source(str(table), table, problem=Skipped(file=str(table), reason=str(error), failed=True))
        return
    if rows is None:
        yield None, identify(table, str(table))
        return
    scope = os.path.realpath(table)
    for row in rows:
        path = local_path(row["path"], table)
        yield from ((_Listing(row["id"], scope), source) for source in _listed_sources(path, str(path)))


def _pandas_rows(table: Any, scope: str) -> Iterator[tuple[_Listing, Any]]:
    """Yield each row's id and image. Rows are grouped by an id column, and never by the index, which may repeat."""
    images = table
    ids: Iterable[Any] = [None] * len(table)
    if is_data_frame(table):
        names = name_columns(list(map(str, table.columns)), {**ID_COLUMN, **PATH_COLUMN})
        if "path" not in names:
            raise UsageError(f"the DataFrame needs a path column; it has {', '.join(map(str, table.columns))}")
        images = table.iloc[:, names.index("path")]
        if "id" in names:
            ids = table.iloc[:, names.index("id")]
    for row, (label, study_id, image) in enumerate(zip(table.index, ids, images, strict=True)):
        if is_missing(study_id) or study_id == "":
            yield _Listing(str(label), f"{scope}-{row}", label), image
        else:
            # pandas turns a column of whole numbers into floats if one is missing.
            is_whole_float = isinstance(study_id, float) and study_id.is_integer()
            yield _Listing(str(int(study_id) if is_whole_float else study_id), scope, label), image


def _listed_sources(cell: Any, name: str) -> list[Source]:
    """Return at least one source for a row, so that no row goes without a reading."""
    if is_missing(cell) or (isinstance(cell, str) and not cell.strip()):
        return [_without_image(name)]
    content = _as_content(cell)
    if not isinstance(content, Path):
        return [identify(content, name)]
    return list(_sources_at(content)) or [identify(content, str(content))]


def _without_image(name: str) -> Source:
    return Source(name, np.empty(0), problem=Skipped(file=name, reason="no image was given", failed=True))


def _stem(file: str) -> str:
    path = Path(file)
    if IMAGE_SUFFIX.search(path.name):
        return IMAGE_SUFFIX.sub("", path.name, count=1) if path.suffix.lower() == ".gz" else path.stem
    # A DICOM file is often named by its UID, whose last number is no extension.
    return path.name if path.suffix[1:].isdecimal() else path.stem


def _with_distinct_ids(studies: list[StudySources], paths: Sequence[Path]) -> list[StudySources]:
    """Where ids collide, name a file by its relative path, and number any that still collide."""
    counts = Counter(study.id for study in studies)
    if len(counts) == len(studies):
        return studies
    folders = [path.absolute() if path.is_dir() else path.absolute().parent for path in paths]
    root = os.path.commonpath(folders) if folders else os.curdir
    taken: Counter[str] = Counter()
    renamed = []
    for study in studies:
        name = study.id
        if counts[name] > 1 and study.is_named_by_file:
            name = Path(os.path.relpath(study.sources[0].name, root)).as_posix() if paths else study.sources[0].name
        taken[name] += 1
        renamed.append(replace(study, id=name if taken[name] == 1 else f"{name}#{taken[name]}"))
    return renamed
