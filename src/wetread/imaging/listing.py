"""From what a user names (files, folders, tables of `id,path`, objects in memory) to studies."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from wetread.domain import TableError, UsageError
from wetread.imaging.identity import may_be_one_patient, split_by_patient
from wetread.imaging.limitations import PART_MAY_BE_MISSING
from wetread.imaging.sources import Content, Source, identify
from wetread.storage.folders import IMAGE_SUFFIX, walk_files
from wetread.storage.tables import TABLE_SUFFIXES, find_table, local_path, read_table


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


def each_input(inputs: Iterable[Any]) -> list[Any]:
    """A call's arguments, with lists and tuples opened. A `Named` is a tuple too, and stays whole."""
    return [one for given in inputs for one in (given if type(given) in (list, tuple) else [given])]


def find_studies(inputs: Sequence[Input], *, per_image: bool = False) -> list[StudySources]:
    """One study per DICOM study, per id of a table and per other file, in the order in which they turn up."""
    ready = [item for item in inputs if isinstance(item, StudySources)]
    given = [
        Path(item) if isinstance(item, str | os.PathLike) else item
        for item in inputs
        if not isinstance(item, StudySources)
    ]
    paths = [item for item in given if isinstance(item, Path)]
    if paths and len(paths) == len(inputs) and not any(os.path.lexists(path) for path in paths):
        raise UsageError(f"{paths[0]}: no such file or folder")
    groups: dict[tuple[str, ...], dict[str, Source]] = defaultdict(dict)
    for listed, source in _sources(given):
        identity = os.path.realpath(source.content) if isinstance(source.content, Path) else source.name
        key: tuple[str, ...] = ("file", identity if per_image else os.path.abspath(source.name))  # noqa: PTH100
        if listed and not per_image:
            key = ("table", *listed)
        elif source.header and source.header.study and not per_image:
            key = ("dicom", source.header.study)
        groups[key].setdefault(identity, source)
    if not groups and not ready:
        raise UsageError("found no files to read")
    studies = []
    for (kind, name, *_), group in groups.items():
        sources = tuple(group.values())
        if kind == "dicom":  # Careless anonymisers give many patients one study UID.
            studies += split_study(StudySources(name, sources))
        elif kind == "table":  # If its files disagree on the patient, `load_study` refuses it under the user's id.
            studies.append(StudySources(name, sources))
        else:
            studies.append(StudySources(_stem(sources[0].name), sources, is_named_by_file=True))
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


def _sources(inputs: "Sequence[Content | Named]") -> Iterator[tuple[tuple[str, str] | None, Source]]:
    """Yield each file, with its id and its table if a table lists it. The same id in two tables is two studies."""
    columns = {**ID_COLUMN, **PATH_COLUMN}
    # Among many inputs, as from `folder/*`, some other table is a foreign file and must not stop the batch.
    table_rows = read_table if len(inputs) == 1 else find_table
    for position, item in enumerate(inputs):
        if isinstance(item, Named):
            yield None, identify(item.path, item.name)
        elif not isinstance(item, Path):
            yield None, identify(item, f"image-{position}")
        elif (
            item.suffix.lower() in TABLE_SUFFIXES and item.is_file() and (rows := table_rows(item, columns)) is not None
        ):
            for row in rows:
                if not row["id"] or not row["path"]:
                    raise TableError(f"{row.place}: a row needs both an id and a path")
                path = local_path(row["path"], item)
                listed = row["id"], os.path.realpath(item)
                yield from ((listed, source) for source in list(_sources_at(path)) or [identify(path, str(path))])
        else:
            yield from ((None, source) for source in _sources_at(item))


def _stem(file: str) -> str:
    path = Path(file)
    if IMAGE_SUFFIX.search(path.name):
        return IMAGE_SUFFIX.sub("", path.name, count=1) if path.suffix.lower() == ".gz" else path.stem
    # A DICOM file is often named by its UID, whose last number is no extension.
    return path.name if path.suffix[1:].isdecimal() else path.stem


def _with_distinct_ids(studies: list[StudySources], paths: Sequence[Path]) -> list[StudySources]:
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
