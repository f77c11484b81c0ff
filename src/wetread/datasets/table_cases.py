"""From a study's rows in a user's own table to a case, however its images were found."""

from collections.abc import Sequence

import msgspec

from wetread.datasets.collection import Box, Case, CaseImage, Collection, Qualifiers, Split
from wetread.datasets.columns import IGNORED, ROLES, STRUCTURED, TEXT_ROLES
from wetread.datasets.inventory import split_named_in
from wetread.datasets.label_files import parse_cuis
from wetread.datasets.study_rows import agreed_value, report_of
from wetread.datasets.table_labels import TableLabels
from wetread.domain import Clinical, TableError
from wetread.storage.tables import Row, Table, column_name
from wetread.vocabulary import Vocabulary, snake_case

_MAX_AGE = 130
_NOT_ATTRIBUTES = frozenset({"", "path", "cuis", "line", "section", *TEXT_ROLES, *STRUCTURED})


class _MarkedBox(msgspec.Struct):
    finding: str
    path: str
    box: tuple[float, float, float, float]


class TableCases:
    """Builds the collection of one table, a study at a time."""

    def __init__(self, table: Table, vocabulary: Vocabulary, layout: str) -> None:
        self._labels = TableLabels(table, vocabulary)
        used = {*ROLES, *STRUCTURED, *self._labels.columns, ""}
        self.collection = Collection(
            layout=layout,
            columns={
                name: table.headings[name]
                for name in ROLES
                if name in table.headings and name not in self._labels.columns
            },
            unused_columns=[name.removeprefix(IGNORED) for name in table.headings if name not in used],
            classes=tuple(self._labels.classes),
        )
        # A column answers to its own heading and to its role: "Facility" is also "site".
        self._attributes = {
            attribute: name
            for name, heading in table.headings.items()
            if name not in _NOT_ATTRIBUTES
            for attribute in (column_name(heading), *([name] if name in ROLES else []))
        }

    def case(self, case_id: str, rows: Sequence[Row], images: Sequence[CaseImage], patient: str) -> Case:
        report = report_of(rows, findings_are_text=self._labels.findings_are_text)
        concept_rows = [row for row in rows if "cuis" in row.cells]
        concepts = frozenset(cui for row in concept_rows for cui in parse_cuis(row["cuis"], row))
        first_filled = {name: cell for row in reversed(rows) for name, cell in row.cells.items() if cell}
        attributes = {key: first_filled[name] for key, name in self._attributes.items() if name in first_filled}
        return Case(
            id=case_id,
            group=patient or case_id,
            images=tuple(images),
            split=_split(rows),
            concepts=concepts if concept_rows else None,
            findings=self._labels.of(rows),
            qualifiers=_sides(rows[0]),
            text=report.text,
            impression=report.impression,
            addendum=report.addendum,
            age=_years(attributes.get("age", "")),
            attributes=attributes,
        )


def _years(age: str) -> float | None:
    try:
        years = float(age.replace(",", "."))
    except ValueError:
        return Clinical.found(age, "", "").age_years  # As DICOM writes it: 062Y or 18M.
    return years if 0 <= years <= _MAX_AGE else None


def _split(rows: Sequence[Row]) -> Split | None:
    cell = agreed_value(rows, "split")
    split = split_named_in(cell)
    if cell and split is None:
        raise TableError(f"{rows[0].place}: the split '{cell}' is not train, valid or test")
    return split


def _sides(row: Row) -> dict[str, Qualifiers]:
    try:
        sides = msgspec.json.decode(row["sides"], type=dict[str, str]) if row["sides"].startswith("{") else {}
    except msgspec.DecodeError as error:
        raise TableError(f"{row.place}: sides must give a side for each finding's name ({error})") from error
    return {snake_case(name): Qualifiers(side=side) for name, side in sides.items()}


def boxes_in(row: Row) -> tuple[Box, ...]:
    """Return the boxes that a JSON record marks on this row's image."""
    try:
        marked = msgspec.json.decode(row["boxes"], type=list[_MarkedBox]) if row["boxes"].startswith("[{") else []
    except msgspec.DecodeError as error:
        raise TableError(f"{row.place}: each box needs a finding, a path and four numbers ({error})") from error
    if not all(0 <= share <= 1 for mark in marked for share in mark.box):
        raise TableError(f"{row.place}: a box's x, y, width and height are shares of the image, from 0 to 1")
    return tuple(Box(snake_case(mark.finding), *mark.box) for mark in marked if mark.path == row["path"])
