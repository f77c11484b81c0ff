"""The one table reader and CSV writer. It reads CSV, TSV and xlsx as people save them, and every cell stays text."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from wetread.domain import TableError
from wetread.storage.text import UnreadableTextError, read_text
from wetread.storage.workbooks import read_sheets

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_DELIMITERS = ",\t;|"
_HEADER_WITHIN_ROWS = 20
_MAX_CELL_LENGTH = 2**31 - 1
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")

Line = tuple[int, list[str]]
Columns = Mapping[str, Collection[str]]
"""For each column that a caller wants, the other headings that it goes by, in order of preference."""


@dataclass(slots=True)
class Row:
    file: Path
    line: int
    cells: Mapping[str, str]
    sheet: str = ""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def place(self) -> str:
        """Where the row is, for a message."""
        return f"{self.file}, sheet {self.sheet}, row {self.line}" if self.sheet else f"{self.file}, line {self.line}"


class Table(NamedTuple):
    headings: dict[str, str]
    """Each column's heading as it is written, by the column's name."""
    rows: list[Row]


class _Header(NamedTuple):
    """A line that may be the header, under one delimiter or in one sheet."""

    part: str
    line: int
    cells: list[str]
    names: list[str]


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """Return a heading in snake case."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def squashed(heading: str) -> str:
    """Return a heading without case, spaces or punctuation, so that "ImageID" and "Image ID" compare equal."""
    return column_name(heading).replace("_", "")


def local_path(cell: str, table: Path) -> Path:
    """Return the file that a cell names: absolute, or relative to its table, with either kind of slash."""
    return table.parent / cell.replace("\\", "/")


def name_columns(cells: Sequence[str], wanted: Columns) -> list[str]:
    """Return headings in snake case, with the wanted name in place of its best alias."""
    spelt = {squashed(column): column for column in wanted}
    names = [spelt.get(squashed(cell), column_name(cell)) for cell in cells]
    free = {squashed(name): index for index, name in reversed(list(enumerate(names))) if name not in wanted}
    for column, aliases in wanted.items():
        if column not in names and (alias := next((key for key in map(squashed, aliases) if key in free), None)):
            names[free.pop(alias)] = column
    return names


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    """Return the rows under the header that has every required column. Other columns keep their own names."""
    rows = find_table(path, required, optional)
    if rows is None:
        raise TableError(f"{path}: found no header with the columns {', '.join(required)}. {headings_seen(path)}")
    return rows


def find_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row] | None:
    """Like `read_table`, but return None for a file without such a header."""
    wanted = {**required, **{name: aliases for name, aliases in (optional or {}).items() if name not in required}}
    table = table_under_header(
        path,
        partial(name_columns, wanted=wanted),
        lambda names: len(wanted.keys() & names) if required.keys() <= set(names) else 0,
    )
    return table.rows if table else None


def table_under_header(
    path: Path, name: Callable[[Sequence[str]], list[str]], score: Callable[[list[str]], int]
) -> Table | None:
    """Find the header among the first lines, under any delimiter or in any sheet, and read the rows below it.

    Args:
        path: The file.
        name: Gives the columns' names for a line's cells.
        score: Says how good a header those names make. The best one wins, and 0 is no header.
    """
    with _long_cells():
        parts = _parts(path)
        candidates = [_Header(part, number, cells, name(cells)) for part, number, cells in _first_lines(parts)]
        best = max(candidates, key=lambda header: score(header.names), default=None)
        if best is None or not score(best.names):
            return None
        if doubled := sorted({column for column in best.names if column and best.names.count(column) > 1}):
            raise TableError(f"{path}: more than one column is headed {', '.join(doubled)}")
        if not _is_workbook(path):
            rows = _rows(path, best, _all_lines(parts[best.part], best))
        else:
            # A long export continues on further sheets, each under the same header.
            sheets = {header.part: header for header in reversed(candidates) if header.names == best.names}
            rows = [row for header in reversed(sheets.values()) for row in _rows(path, header, parts[header.part]())]
    return Table(dict(zip(best.names, best.cells, strict=True)), rows)


def headings_seen(path: Path) -> str:
    """Return a sentence that lists the headings of the line that looks most like a header."""
    with _long_cells():
        lines = [cells for _, _, cells in _first_lines(_parts(path))]
    # A line of prose or numbers is data, which a message must not quote.
    plausible = [cells for cells in lines if all(len(cell) <= 40 and not re.search(r"\d{3}", cell) for cell in cells)]
    headings = max(plausible, key=lambda cells: sum(map(bool, cells)), default=[])
    return f"Its headings are: {', '.join(filter(None, headings))}" if headings else "It has no line of headings"


def single_column(path: Path) -> list[str] | None:
    """Return the cells of a table that has one column and no header, or None if it has more."""
    with _long_cells():
        lines = [cells for _, cells in next(iter(_parts(path).values()))()]
    return None if any(any(cells[1:]) for cells in lines) else [cells[0] for cells in lines]


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _parts(path: Path) -> dict[str, Callable[..., Iterator[Line]]]:
    """Return a way to read the lines of each sheet, or of the text under each delimiter."""
    if path.suffix.lower() in (".xls", ".ods", ".xlsb", ".numbers"):
        raise UnreadableTextError(path, "this kind of spreadsheet is not read; save it as xlsx or CSV")
    if _is_workbook(path):
        return {title: partial(_filled, lines) for title, lines in read_sheets(path).items()}
    text = io.StringIO(read_text(path), newline="")
    return {delimiter: partial(_delimited, path, text, delimiter) for delimiter in _DELIMITERS}


def _first_lines(parts: Mapping[str, Callable[..., Iterator[Line]]]) -> Iterator[tuple[str, int, list[str]]]:
    for part, lines in parts.items():
        with suppress(TableError):  # The quoting makes no sense under this delimiter.
            yield from ((part, number, cells) for number, cells in islice(lines(), _HEADER_WITHIN_ROWS))


def _all_lines(lines: Callable[..., Iterator[Line]], header: _Header) -> list[Line]:
    try:
        return list(lines())
    except TableError:
        # Databases write tabs and bars with no quoting at all, so a quote there can be part of the text.
        if header.part in "\t|":
            unquoted = [line for line in lines(quoted=False) if line[0] > header.line]
            if all(len(cells) == len(header.cells) for _, cells in unquoted):
                return unquoted
        raise


def _rows(path: Path, header: _Header, lines: Iterable[Line]) -> list[Row]:
    width, sheet, rows = len(header.names), header.part if _is_workbook(path) else "", []
    for number, cells in lines:
        if number <= header.line or cells == header.cells:  # Exports repeat the header on each page.
            continue
        row = Row(path, number, dict(zip_longest(header.names, cells[:width], fillvalue="")), sheet)
        # In a workbook, a cell beyond the headings is a note in the margin and shifts nothing.
        if not sheet and any(cells[width:]):
            raise TableError(
                f"{row.place}: {len(cells)} cells under {width} headings; "
                "put quotes around a cell that holds the separator"
            )
        rows.append(row)
    return rows


def _filled(lines: Iterable[Line]) -> Iterator[Line]:
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in lines)
    return ((number, cells) for number, cells in stripped if any(cells))


def _delimited(path: Path, text: io.StringIO, delimiter: str, *, quoted: bool = True) -> Iterator[Line]:
    text.seek(0)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)
    start = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield start, stripped
            start = reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"{path}, line {start}: the quotes do not pair up; quote the whole cell and double each quote inside it"
        ) from error


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit of 131,072 characters, which is a setting of the whole process."""
    previous = csv.field_size_limit(_MAX_CELL_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def spreadsheet_safe(cell: str) -> str:
    """Text that a spreadsheet will show, not run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def write_csv(output: TextIO, rows: Iterable[Iterable[object]], *, verbatim: bool = False) -> None:
    """Write rows as they arrive, the header among them. None is an empty cell. Open a file with `newline=""`.

    Text that a spreadsheet would run gets a leading apostrophe, unless `verbatim`: for a format that others define.
    """
    line = io.StringIO()
    # Before Python 3.13, a cell is quoted only for the line breaks that `lineterminator` holds.
    writer = csv.writer(line, lineterminator="\r\n")
    for row in rows:
        writer.writerow(spreadsheet_safe(cell) if isinstance(cell, str) and not verbatim else cell for cell in row)
        output.write(line.getvalue().removesuffix("\r\n") + "\n")
        line.seek(0)
        line.truncate()
