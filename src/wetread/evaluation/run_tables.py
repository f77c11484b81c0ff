"""Items from tables: of concepts, of text, or of a column per finding."""

from collections.abc import Sequence, Set
from pathlib import Path

from wetread.datasets.label_files import (
    CAPTION_COLUMN,
    CONCEPTS_COLUMN,
    CUI,
    headerless_rows,
    holds_only_cuis,
    parse_cuis,
)
from wetread.domain import TableError
from wetread.evaluation.items import Claim, Item
from wetread.storage.in_memory import Records
from wetread.storage.tables import Row, find_table, name_columns
from wetread.storage.text import read_text
from wetread.vocabulary import NO_FINDING, Vocabulary

ID_COLUMN = {"id": ("image_id", "dicom_id", "study_id", "uid", "figure_id", "image")}
_TEXT = {"caption": (*CAPTION_COLUMN["caption"], "reports", "prediction", "reference")}
_OPTIONAL = {**CONCEPTS_COLUMN, **_TEXT, "patient": ("patient_id", "subject_id", "mrn")}
_STATES = ("present", "absent", "uncertain", "indeterminate")
_WORDS = {"true": "present", "yes": "present", "false": "absent", "no": "absent"} | {state: state for state in _STATES}
_UNKNOWN = ("", "na", "n/a", "nan", "null")
_NOT_FINDINGS = frozenset({"id", "patient", "path", "split", "age", "priority", "priority_probability"})
_ROWS_SAMPLED = 20


def table_items(path: Path, vocabulary: Vocabulary) -> list[Item]:
    rows = find_table(path, ID_COLUMN, _OPTIONAL)
    return _items_without_ids(path) if rows is None else _items(rows, vocabulary)


def record_items(records: Records, vocabulary: Vocabulary) -> list[Item]:
    """Return the items of a DataFrame. Without an id column, its index gives the ids."""
    names = name_columns(list(records.rows[0]), {**ID_COLUMN, **_OPTIONAL}) if records.rows else []
    rows = [
        Row(Path("the table"), line, {"id": str(key), **dict(zip(names, map(_cell, record.values()), strict=True))})
        for line, (key, record) in enumerate(zip(records.index, records.rows, strict=True), start=1)
    ]
    return _items(rows, vocabulary)


def _cell(value: object) -> str:
    return ";".join(map(str, value)) if isinstance(value, list | tuple | Set) else str(value).strip()


def _items(rows: Sequence[Row], vocabulary: Vocabulary) -> list[Item]:
    columns = list(filter(None, rows[0].cells)) if rows else []
    concept_columns = [name for name in columns if CUI.fullmatch(name)]
    finding_columns = _finding_columns(columns, rows, vocabulary)
    measured = [name for name in columns if name in vocabulary.measurements]
    has_text = any(name in columns for name in ("caption", "findings", "impression"))
    if rows and not (has_text or "cuis" in columns or concept_columns or finding_columns or measured):
        raise TableError(f"{rows[0].file}: found no column of CUIs, of captions or of findings beside the ids")
    items = []
    for row in rows:
        cells = row.cells
        if not cells["id"]:
            raise TableError(f"{row.place}: the id is empty")
        item = Item(
            cells["id"], caption=cells.get("caption"), report=cells.get("findings"), patient=cells.get("patient")
        )
        if "impression" in cells:
            item.impression, item.report = cells["impression"], item.report or ""
        if "cuis" in cells:
            item.concepts = parse_cuis(cells["cuis"], row)
        elif concept_columns:
            item.concept_probabilities = {name.upper(): _claim(row, name).probability or 0 for name in concept_columns}
            item.concepts = frozenset(cui for cui, value in item.concept_probabilities.items() if value >= 0.5)
        if "keywords" in cells:
            item.keywords = tuple(_split(cells["keywords"]))
        if {"present", "indeterminate", "absent"} <= cells.keys():
            _add_states_of_reading(item, row)
        elif finding_columns:
            item.findings = {name: _claim(row, name) for name in finding_columns}
        if measured:
            item.measurements = {name: _number(row, name) for name in measured if cells[name].lower() not in _UNKNOWN}
        items.append(item)
    return items


def _split(cell: str) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(";"))))


def _add_states_of_reading(item: Item, row: Row) -> None:
    """Take the states from the lists that `wetread read --format csv` gives, not from the probabilities."""
    flagged = _split(row["flagged"])
    sides, zones, severities = (
        dict(pair.partition("=")[::2] for pair in _split(row[column])) for column in ("sides", "zones", "severities")
    )

    def claim(name: str, state: str) -> Claim:
        # A finding that has the name of another column has its probability under a longer one.
        column = f"{name}_probability" if f"{name}_probability" in row.cells else name
        probability = _number(row, column) if row[column] else None
        return Claim(state, probability, name in flagged, sides.get(name), zones.get(name), severities.get(name))

    item.findings = {name: claim(name, state) for state in _STATES for name in _split(row[state])}
    item.file = next(iter(_split(row["files"])), None)
    if row["priority"]:
        probability = _number(row, "priority_probability") if row["priority_probability"] else None
        item.priority = Claim(row["priority"], probability)


def _finding_columns(columns: Sequence[str], rows: Sequence[Row], vocabulary: Vocabulary) -> list[str]:
    """Return the vocabulary's findings; or, in a table of nothing but numbers, every column."""
    others = [
        name
        for name in columns
        if name not in _NOT_FINDINGS and name not in vocabulary.measurements and not CUI.fullmatch(name)
    ]
    is_numeric = {"cuis", "caption", "findings", "impression"}.isdisjoint(columns) and all(
        row[name].lower() in (*_WORDS, *_UNKNOWN) or not row[name].strip("-.,0123456789eE")
        for row in rows[:_ROWS_SAMPLED]
        for name in others
    )
    return [
        name for name in others if vocabulary.name_of(name) in vocabulary or (is_numeric and name not in NO_FINDING)
    ]


def _number(row: Row, column: str) -> float:
    try:
        return float(row[column].replace(",", "."))
    except ValueError as error:
        raise TableError(f"{row.place}: '{row[column][:40]}' under {column} is not a state or a number") from error


def _claim(row: Row, column: str) -> Claim:
    cell = row[column].lower()
    if cell in _UNKNOWN or cell in _WORDS:
        return Claim(_WORDS.get(cell))
    number = _number(row, column)
    if number == -1:
        return Claim("uncertain")
    if not 0 <= number <= 1:
        raise TableError(f"{row.place}: '{cell[:40]}' under {column} is not a state or a probability")
    return Claim("present" if number >= 0.5 else "absent", number)


def _items_without_ids(path: Path) -> list[Item]:
    """Read a column of reports numbered from 1, or ImageCLEF's older files, which have ids but no header."""
    if (rows := find_table(path, _TEXT)) is not None:
        return [Item(str(number), caption=row["caption"]) for number, row in enumerate(rows, start=1)]
    rows = headerless_rows(path) if path.suffix.lower() != ".xlsx" else []
    if any(row["value"] for row in rows):
        if all(holds_only_cuis(row["value"]) for row in rows):
            return [Item(row["id"], concepts=parse_cuis(row["value"], row)) for row in rows]
        lines = [line for line in read_text(path).splitlines() if line.strip()]
        if any(
            all(line.startswith(row["id"] + mark) for line, row in zip(lines, rows, strict=False)) for mark in "\t|"
        ):
            return [Item(row["id"], caption=row["value"]) for row in rows]
    raise TableError(f"{path}: found no header such as ID,Caption or ID,CUIs")
