"""Items from tables: of concepts, of text, or of a column per finding."""

from collections.abc import Sequence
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
from wetread.storage.tables import Row, find_table, read_text
from wetread.vocabulary import NO_FINDING, chest

ID_COLUMN = {"id": ("image_id", "dicom_id", "study_id", "uid", "figure_id", "image")}
_TEXT = {"caption": (*CAPTION_COLUMN["caption"], "reports", "prediction", "reference")}


def table_items(path: Path) -> list[Item]:
    rows = find_table(path, ID_COLUMN, {**CONCEPTS_COLUMN, **_TEXT})
    if rows is None:
        return _items_without_ids(path)
    columns = list(filter(None, rows[0].cells)) if rows else []
    concept_columns = [name for name in columns if CUI.fullmatch(name)]
    finding_columns = _finding_columns(columns, rows)
    has_text = any(name in columns for name in ("caption", "findings", "impression"))
    if rows and not (has_text or "cuis" in columns or concept_columns or finding_columns):
        raise TableError(f"{path}: found no column of CUIs, of captions or of findings beside the ids")
    items = []
    for row in rows:
        cells = row.cells
        if not cells["id"]:
            raise TableError(f"{row.place}: the id is empty")
        item = Item(cells["id"], caption=cells.get("caption"), report=cells.get("findings"))
        if "impression" in cells:
            item.impression, item.report = cells["impression"], item.report or ""
        if "cuis" in cells:
            item.concepts = parse_cuis(cells["cuis"], row)
        elif concept_columns:
            item.concept_probabilities = {name.upper(): _claim(row, name).probability or 0 for name in concept_columns}
            item.concepts = frozenset(cui for cui, chance in item.concept_probabilities.items() if chance >= 0.5)
        if "keywords" in cells:
            item.keywords = tuple(filter(None, map(str.strip, cells["keywords"].split(";"))))
        if finding_columns:
            item.findings = {chest().name_of(name): _claim(row, name) for name in finding_columns}
        items.append(item)
    return items


def _finding_columns(columns: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Known findings by name; and, in a table of nothing but numbers, any column."""
    others = [name for name in columns if name != "id" and name not in NO_FINDING and not CUI.fullmatch(name)]
    is_numeric = all(not row[name].strip("-.,0123456789e") for row in rows[:20] for name in others)
    is_numeric &= not {"cuis", "caption", "findings", "impression"}.intersection(columns)
    return [name for name in others if is_numeric or chest().name_of(name) in chest().cuis]


def _claim(row: Row, column: str) -> Claim:
    cell = row[column].lower()
    if cell in ("", "present", "absent", "uncertain", "indeterminate"):
        return Claim(cell or None)
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = float("nan")
    if number == -1:
        return Claim("uncertain")
    if not 0 <= number <= 1:
        raise TableError(f"{row.place}: '{cell[:40]}' under {column} is not a state or a probability")
    return Claim("present" if number >= 0.5 else "absent", number)


def _items_without_ids(path: Path) -> list[Item]:
    """A column of reports numbered from 1, or ImageCLEF's older files, which have ids but no header."""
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
