"""The one table reader: CSV, TSV and xlsx, as people save them. Every cell stays text."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

import msgspec
import webencodings

from wetread.domain import TableError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MOST_UNPACKED_BYTES = 2**30
_DELIMITERS = ",\t;|"
_HEADER_WITHIN_ROWS = 20
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")

Line = tuple[int, list[str]]
Columns = Mapping[str, Collection[str]]
"""For each column that a caller wants, the other headings that it goes by."""


@dataclass(slots=True)
class Row:
    file: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"


def read_text(path: Path) -> str:
    """UTF-8, or whatever a byte order mark says."""
    try:
        text: str = webencodings.decode(_content(path), "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TableError(f"{path}, line {line}: the text is not UTF-8; save the file as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"{path}: {getattr(error, 'strerror', None) or 'the archive is damaged'}") from error
    return text


def _content(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    # The size that gzip records wraps at 4 GiB and can lie, so the data is counted before it is kept.
    with gzip.open(path) as archive:
        _check_unpacked(path, archive.seek(MOST_UNPACKED_BYTES + 1))
        archive.seek(0)
        return archive.read()


def _check_unpacked(path: Path, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise TableError(f"{path}: unpacked, it is past the limit of {MOST_UNPACKED_BYTES // 2**20} MiB")


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                yield number, msgspec.json.decode(line, type=dict[str, Any])
            except msgspec.DecodeError as error:
                raise TableError(f"{path}, line {number}: not a JSON object ({error})") from error


def column_name(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def squashed(heading: str) -> str:
    """A heading without case, spaces or punctuation, so that "ImageID" and "Image ID" compare equal."""
    return column_name(heading).replace("_", "")


def local_path(cell: str, table: Path) -> Path:
    """The file that a cell names: absolute, or relative to its table, with either kind of slash."""
    return table.parent / cell.replace("\\", "/")


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows under the first line that has every required column. Other columns keep their own names."""
    rows = find_table(path, required, optional)
    if rows is None:
        raise TableError(f"{path}: found no header with the columns {', '.join(required)}")
    return rows


def find_table(path: Path, required: Columns, optional: Columns | None = None) -> list[Row] | None:
    """Like `read_table`, but None for a file without such a header."""
    wanted = {**(optional or {}), **required}
    for lines in _parsings(path):
        try:
            headers = (name_columns(cells, wanted) for _, cells in islice(lines, _HEADER_WITHIN_ROWS))
            header = next((names for names in headers if set(required) <= set(names)), None)
        except TableError:
            continue  # The quoting makes no sense under this delimiter.
        if header is not None:
            if doubled := sorted({name for name in header if name and header.count(name) > 1}):
                raise TableError(f"{path}: more than one column is headed {', '.join(doubled)}")
            return [_row(path, number, header, cells) for number, cells in lines]
    return None


def name_columns(cells: Sequence[str], wanted: Columns) -> list[str]:
    """Headings in snake case, with each alias replaced by the wanted name."""
    spelt = {column.replace("_", ""): column for column in wanted}  # "ImageID" and "Image ID" are one heading.
    names = [spelt.get(name.replace("_", ""), name) for name in map(column_name, cells)]
    for column, aliases in wanted.items():
        if column not in names and (alias := next((alias for alias in aliases if alias in names), None)):
            names[names.index(alias)] = column
    return names


def _row(path: Path, number: int, header: Sequence[str], cells: Sequence[str]) -> Row:
    if len(cells) > len(header) and any(cells[len(header) :]):
        raise TableError(
            f"{path}, line {number}: {len(cells)} cells under {len(header)} headings; "
            "put quotes around a cell that holds the separator"
        )
    return Row(path, number, dict(zip_longest(header, cells[: len(header)], fillvalue="")))


def _parsings(path: Path) -> Iterator[Iterator[Line]]:
    if path.suffix.lower() == ".xlsx":
        yield from (_filled(sheet) for sheet in _sheets(path))
    else:
        text = read_text(path)
        yield from (_filled(_delimited(path, text, delimiter)) for delimiter in _DELIMITERS)


def _filled(lines: Iterator[Line]) -> Iterator[Line]:
    stripped = ((number, [cell.strip() for cell in cells]) for number, cells in lines)
    return ((number, cells) for number, cells in stripped if any(cells))


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"{path}, line {start}: the quotes do not pair up ({error})") from error


def _sheets(path: Path) -> list[Iterator[Line]]:
    import zipfile

    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        sheets = [[["" if cell is None else str(cell) for cell in row] for row in sheet.values] for sheet in workbook]
    except TableError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise TableError(f"{path}: not a readable xlsx workbook ({error})") from error
    return [enumerate(sheet, start=1) for sheet in sheets]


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
