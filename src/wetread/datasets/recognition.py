"""Telling which layout a folder or a table is in."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wetread.datasets.collection import Collection
from wetread.datasets.columns import JOIN_ROLES, TEXT_ROLES, TableSource, describe_headings, find_user_table
from wetread.datasets.headers import Headers
from wetread.datasets.inventory import Inventory
from wetread.datasets.layouts import (
    anatomy,
    cbis_ddsm,
    chestxray14,
    chexpert,
    class_folders,
    figures,
    hospital,
    iu_xray,
    mimic_cxr,
    padchest,
    pairs,
    plain,
    sidecars,
)
from wetread.datasets.table_labels import TableLabels
from wetread.domain import CollectionError, TableError
from wetread.storage.in_memory import Records
from wetread.storage.tables import Table
from wetread.storage.text import UnreadableTextError
from wetread.vocabulary import Vocabulary

Layout = Callable[[Inventory], Collection | None]

# Their tables have a `path` column, and would pass for a user's own.
_LOOKALIKE_LAYOUTS: tuple[Layout, ...] = (anatomy.load, cbis_ddsm.load, chexpert.load, mimic_cxr.load, padchest.load)
_PUBLISHED_LAYOUTS: tuple[Layout, ...] = (chestxray14.load, iu_xray.load, figures.load, pairs.load, sidecars.load)

_USER_TABLES = r"(?!indiana_|data_entry|~\$).*\.(csv|tsv|xlsx|xls|ods|jsonl|txt)"
_MAX_TEXT_TABLES = 3
"""More `.txt` files than this in one folder are reports, not tables that Excel saved as text."""
_MAX_NESTED_TABLES = 100
_ID = frozenset({"id"})


class Recogniser:
    """Tries each layout in turn. A table that cannot be decoded is set aside, and stops nothing else."""

    def __init__(self, columns: Mapping[str, str], vocabulary: Vocabulary, headers: Headers) -> None:
        self._columns, self._vocabulary, self._headers = columns, vocabulary, headers
        self._unreadable: dict[Path, UnreadableTextError] = {}
        self._tried: list[TableSource] = []
        self._unjoined: CollectionError | None = None
        self._inventory: Inventory | None = None

    def collection(self, source: TableSource) -> Collection:
        """Return the collection, or raise an error that says what was expected and what was seen."""
        found = self.labelled_images(source)
        if found is None and self._unjoined:
            raise self._unjoined
        if found is None and isinstance(source, Path) and source.is_dir() and self._inventory and not self._columns:
            found = class_folders.load(self._inventory)
        if found is None:
            raise self._unrecognised(source)
        for path, error in self._unreadable.items():
            found.drop(path.name, error.reason)
        return found

    def labelled_images(self, source: TableSource) -> Collection | None:
        """Return the collection that tables or text files describe, if there is one."""
        if isinstance(source, Records):
            table = self._table(source)
            return plain.load(table, self._vocabulary) if table and "path" in table.headings else None
        return self._from_folder(source) if source.is_dir() else self._from_file(source)

    def _from_file(self, path: Path) -> Collection | None:
        table = None if path.suffix.lower() in (".json", ".tgz", ".tar", ".xml") else self._table(path)
        listed = plain.load(table, self._vocabulary) if table and "path" in table.headings else None
        if table and listed and listed.cases and not chexpert.is_own(table):
            return listed
        inventory = Inventory(path.parent, self._headers, labels=path)
        tables = {path: table} if table else {}
        return _first(_LOOKALIKE_LAYOUTS, inventory) or self._joined_or_published(tables, inventory) or listed

    def _from_folder(self, folder: Path) -> Collection | None:
        inventory = self._inventory = Inventory(folder, self._headers)
        if published := _first(_LOOKALIKE_LAYOUTS, inventory):
            return published
        files = inventory.named(_USER_TABLES)
        if sum(file.suffix.lower() == ".txt" for file in files) > _MAX_TEXT_TABLES:
            files = [file for file in files if file.suffix.lower() != ".txt"]
        tables = {file: table for file in files if file.parent == folder and (table := self._table(file))}
        listed = {
            file: plain.load(table, self._vocabulary) for file, table in tables.items() if "path" in table.headings
        }
        listed = {file: collection for file, collection in listed.items() if collection.cases}
        # An export's list of its files, which says nothing of them, gives way to the table of reports beside it.
        labelled = {file: collection for file, collection in listed.items() if self._has_labels(tables[file])}
        if labelled:
            return _one_table_per_split(inventory, labelled)
        nested = [file for file in files if file.parent != folder][:_MAX_NESTED_TABLES]
        found = self._joined_or_published(tables, inventory, nested)
        return found or (_one_table_per_split(inventory, listed) if listed and not self._unjoined else None)

    def _joined_or_published(
        self, tables: Mapping[Path, Table], inventory: Inventory, nested: Sequence[Path] = ()
    ) -> Collection | None:
        if found := self._joined(tables, inventory, JOIN_ROLES):
            return found
        deeper = {file: table for file in nested if (table := self._table(file, JOIN_ROLES))}
        if found := self._joined(deeper, inventory, JOIN_ROLES):
            return found
        published = None if self._columns else _first(_PUBLISHED_LAYOUTS, inventory)
        if published and published.cases:
            return published
        if self._unjoined:
            return None
        # A column headed ID may hold accession numbers too.
        by_id: dict[Path, Table] = {}
        for file in [file for file in self._tried if isinstance(file, Path) and file.parent == inventory.root]:
            with suppress(TableError):  # It may be any table at all.
                by_id |= {file: table} if (table := self._table(file, _ID)) else {}
        return self._joined(by_id, inventory, _ID) or (None if self._unjoined else published)

    def _joined(self, tables: Mapping[Path, Table], inventory: Inventory, keys: frozenset[str]) -> Collection | None:
        usable = {
            file: table for file, table in tables.items() if table.headings.keys() & keys and self._has_labels(table)
        }
        if not usable:
            return None
        # An export may come a month to a file. Tables with other columns are something else, such as results.
        if len({frozenset(table.headings) for table in usable.values()}) > 1:
            names = ", ".join(map(inventory.relative, usable))
            self._refuse(f"{inventory.root} holds several tables ({names}); name the one to use", inventory, keys)
            return None
        headings = next(iter(usable.values())).headings
        table = Table(headings, [row for part in usable.values() for row in part.rows])
        try:
            return hospital.load(table, inventory, self._vocabulary)
        except CollectionError as error:
            self._refuse(str(error), inventory, keys)
            return None

    def _refuse(self, message: str, inventory: Inventory, keys: frozenset[str]) -> None:
        """Keep the first reason why an export did not load, in case no other layout fits."""
        if self._unjoined is None and (keys == JOIN_ROLES or inventory.has_dicom()):
            self._unjoined = CollectionError(message)

    def _table(self, source: TableSource, keys: frozenset[str] = JOIN_ROLES | {"path"}) -> Table | None:
        is_text = isinstance(source, Path) and source.suffix.lower() == ".txt"
        if not is_text and source not in self._tried:
            self._tried.append(source)
        try:
            # A report's own heading, such as "Study:", fills only one role.
            return find_user_table(source, self._columns, lambda roles: bool(roles & keys) and len(roles) > is_text)
        except UnreadableTextError as error:
            if not is_text:
                self._unreadable[error.path] = error
            return None

    def _has_labels(self, table: Table) -> bool:
        if table.headings.keys() & {*TEXT_ROLES, "cuis", "labels", "class"}:
            return True
        return bool(TableLabels(table, self._vocabulary).columns)

    def _unrecognised(self, source: TableSource) -> CollectionError | TableError:
        if self._unreadable:
            return next(iter(self._unreadable.values()))
        if self._tried:
            return CollectionError(
                f"{self._tried[0]}: a table needs a column of paths, accession numbers or study UIDs, and one of "
                'reports or labels. Name them with --column path=, accession=, study_uid= or report="HEADING". '
                f"{describe_headings(self._tried[0])}"
            )
        return CollectionError(
            f"{source}: not a known layout. Expected DICOM files with a table of reports, a table with a 'path' "
            "column, images with captions or .txt reports, a folder per class, ROCO, ROCOv2, ImageCLEF, IU X-Ray, "
            "ChestX-ray14, CheXpert, MIMIC-CXR, PadChest or CBIS-DDSM"
        )


def _first(layouts: Sequence[Layout], inventory: Inventory) -> Collection | None:
    return next((collection for load in layouts if (collection := load(inventory))), None)


def _one_table_per_split(inventory: Inventory, tables: Mapping[Path, Collection]) -> Collection:
    if len(tables) == 1:
        return next(iter(tables.values()))
    splits = [inventory.split_of(table) for table in tables]
    if None in splits or len(set(splits)) < len(splits):
        names = ", ".join(table.name for table in tables)
        raise CollectionError(f"{inventory.root} holds several tables of images ({names}); name the one to use")
    merged = Collection(layout="plain tables")
    for split, part in zip(splits, tables.values(), strict=True):
        merged.cases += [replace(case, split=case.split or split) for case in part.cases]
        merged.dropped += part.dropped
        merged.missing_images += part.missing_images
        merged.columns |= part.columns
        merged.classes = tuple(dict.fromkeys((*merged.classes, *part.classes)))
        merged.unused_columns += [name for name in part.unused_columns if name not in merged.unused_columns]
    return merged
