"""A user's own CSV, xlsx or JSONL: a row per image, with a `path` and any labels."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wetread.datasets.collection import Case, CaseImage, Collection, Split
from wetread.datasets.inventory import split_named_in
from wetread.datasets.label_files import CAPTION_COLUMN, CONCEPTS_COLUMN, parse_cuis
from wetread.datasets.layouts.chest_labels import VIEWS
from wetread.datasets.plain_findings import FindingColumns
from wetread.domain import Acquisition, TableError
from wetread.imaging.listing import ID_COLUMN, PATH_COLUMN
from wetread.storage.tables import Row, column_name, find_table, local_path, name_columns
from wetread.storage.text import json_lines

_OPTIONAL = {
    **ID_COLUMN,
    **CONCEPTS_COLUMN,
    **CAPTION_COLUMN,
    "patient": ("patient_id", "patientid", "subject_id", "subject", "group", "article", "pmcid"),
    "split": ("set", "subset", "partition"),
    "findings": ("labels", "label", "finding", "finding_labels"),
    "impression": (),
    "view": ("projection", "view_position"),
}


def load(table: Path) -> Collection | None:
    rows = _json_rows(table) if table.suffix.lower() == ".jsonl" else find_table(table, PATH_COLUMN, _OPTIONAL)
    if rows is None:
        return None
    collection = Collection(layout="plain table")
    finding_columns = FindingColumns(rows, other_columns={*_OPTIONAL, *PATH_COLUMN})
    collection.unused_columns = finding_columns.unused
    by_study: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_study[row["id"] or row["path"] or f"line {row.line}"].append(row)
    for study, study_rows in by_study.items():
        images = _images(study, study_rows, collection)
        concept_rows = [row for row in study_rows if "cuis" in row.cells]
        case = Case(
            id=study,
            group=_agreed(study_rows, "patient") or study,
            images=images,
            split=_split(study_rows),
            concepts=frozenset().union(*(parse_cuis(row["cuis"], row) for row in concept_rows))
            if concept_rows
            else None,
            findings=finding_columns.of(study_rows),
            text=next((row["caption"] for row in study_rows if row["caption"]), ""),
            impression=next((row["impression"] for row in study_rows if row["impression"]), ""),
        )
        collection.add(case)
    return collection


def _images(study: str, rows: Sequence[Row], collection: Collection) -> tuple[CaseImage, ...]:
    images: dict[Path, CaseImage] = {}
    missing = []
    for row in rows:
        path = local_path(row["path"], row.file)
        if path in images:
            collection.drop(study, "repeated row")
        elif row["path"] and path.exists():
            images[path] = CaseImage(path, Acquisition(view=VIEWS.get(row["view"].lower())))
        else:
            missing.append(row["path"])
    if images:
        collection.missing_images += missing
    return tuple(images.values())


def _agreed(rows: Sequence[Row], column: str) -> str:
    values = {row[column] for row in rows} - {""}
    if len(values) > 1:
        raise TableError(f"{rows[-1].place}: the rows of '{rows[0]['id']}' differ in their {column}")
    return next(iter(values), "")


def _split(rows: Sequence[Row]) -> Split | None:
    cell = _agreed(rows, "split")
    split = split_named_in(cell)
    if cell and split is None:
        raise TableError(f"{rows[0].place}: the split '{cell}' is not train, valid or test")
    return split


def _json_rows(path: Path) -> list[Row] | None:
    rows: list[Row] = []
    for number, record in json_lines(path):
        values = dict(zip(name_columns(list(record), {**_OPTIONAL, **PATH_COLUMN}), record.values(), strict=True))
        if isinstance(values.get("findings"), dict):
            values |= {column_name(name): state for name, state in values.pop("findings").items()}
        files = values.pop("path", None) or ""
        cells = {name: _cell(value) for name, value in values.items() if value is not None}
        if isinstance(files, list):
            cells.setdefault("id", f"line {number}")
        rows += [
            Row(path, number, {**cells, "path": str(file)}) for file in (files if isinstance(files, list) else [files])
        ]
    return rows if any(row["path"] for row in rows) else None


def _cell(value: Any) -> str:
    return ";".join(map(str, value)) if isinstance(value, list) else str(value).strip()
