"""Reports without images, by id: from a table, a text file or a folder of text files."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from wetread.datasets.collection import whole_report
from wetread.datasets.columns import (
    JSON_SUFFIXES,
    TEXT_ROLES,
    TableSource,
    describe_headings,
    find_user_table,
    id_roles,
)
from wetread.datasets.label_files import headerless_rows
from wetread.datasets.study_rows import agreed_value, report_of
from wetread.datasets.table_labels import findings_are_prose
from wetread.domain import TableError
from wetread.storage.folders import walk_files
from wetread.storage.in_memory import Records
from wetread.storage.tables import TABLE_SUFFIXES, Row, Table, single_column
from wetread.storage.text import read_text


def report_files(path: Path) -> list[Path]:
    """Return the files that `load_reports` reads: the file itself, or a folder's text files or else its tables."""
    if not path.is_dir():
        return [path]
    files = list(walk_files(path))
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES and file.parent == path]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    return texts or tables


def load_reports(source: TableSource, columns: Mapping[str, str] | None = None) -> dict[str, str]:
    """Read reports by their ids. The rows of one id form one report, and rows without ids are numbered from 1.

    Args:
        source: A table, a JSON or JSONL file, one report's `.txt` file, or a folder of those.
        columns: The user's heading for a role, as `LoadOptions.columns`.
    """
    columns = columns or {}
    if isinstance(source, Records):
        return _by_id(_report_table(source, columns))
    if not source.exists():
        raise TableError(f"{source}: no such file or folder")
    files = report_files(source)
    if source.is_dir() and files and files[0].suffix.lower() == ".txt":
        return {file.relative_to(source).with_suffix("").as_posix(): read_text(file) for file in files}
    if len(files) != 1:
        raise TableError(f"{source}: found no .txt reports and {len(files)} tables; name the file of reports")
    (file,) = files
    if file.suffix.lower() == ".txt":
        # Excel's "Unicode Text" is a table. A report's own heading, such as "FINDINGS:", fills only one role.
        table = find_user_table(file, columns, lambda roles: bool(roles & TEXT_ROLES) and len(roles) > 1)
        is_table = table and table.rows and "\t" in read_text(file)
        return _by_id(table) if table and is_table else {file.stem: read_text(file)}
    return _by_id(_report_table(file, columns))


def reports_by_row(records: Records, columns: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the id, or "" if it has none, and the report of each row of a table in memory. No rows are joined."""
    table = _report_table(records, columns)
    is_prose, role = findings_are_prose(table), _id_role(table)
    rows = {row.line: row for row in table.rows}.values()
    return [(row[role] if role else "", whole_report(*report_of([row], findings_are_text=is_prose))) for row in rows]


def _report_table(source: TableSource, columns: Mapping[str, str]) -> Table:
    table = find_user_table(source, columns, lambda roles: bool(roles & TEXT_ROLES))
    if table is None and not columns and isinstance(source, Path) and source.suffix.lower() not in JSON_SUFFIXES:
        table = _headerless(source)
    if table is None:
        raise TableError(
            f'{source}: found no column of reports. Name it with --column report="HEADING". {describe_headings(source)}'
        )
    if not table.rows:
        raise TableError(f"{source}: there are no rows")
    return table


def _headerless(path: Path) -> Table | None:
    """Read a lone column of reports, as the CheXpert labeller takes, or ImageCLEF's older ids and captions."""
    if path.suffix.lower() != ".xlsx":
        lines = [line for line in read_text(path).splitlines() if line.strip()]
        if lines and any(all(re.match(rf"\S*\d\S*{mark}\S", line) for line in lines) for mark in ("\t", r"\|")):
            rows = [Row(path, row.line, {"id": row["id"], "report": row["value"]}) for row in headerless_rows(path)]
            return Table({"id": "", "report": ""}, rows)
    cells = single_column(path)
    # A short first cell may be a heading that we do not know.
    if not cells or not (cells[0].endswith(".") or len(cells[0].split()) > 2) or re.search(r"[\t;|]\w", cells[0]):
        return None
    return Table({"report": ""}, [Row(path, number, {"report": cell}) for number, cell in enumerate(cells, start=1)])


def _id_role(table: Table) -> str | None:
    """Choose the column whose values are the reports' ids."""
    if roles := id_roles(table):
        return roles[0]
    patients = Counter(row["patient"] for row in table.rows)
    return "patient" if "" not in patients and len(patients) == len(table.rows) else None


def _by_id(table: Table) -> dict[str, str]:
    role = _id_role(table)
    studies: dict[str, list[Row]] = defaultdict(list)
    for number, row in enumerate(table.rows, start=1):
        studies[(row[role] or f"line {row.line}") if role else str(number)].append(row)
    for rows in studies.values():
        agreed_value(rows, "patient")
    # A lone Findings column is all the text there is, however terse.
    is_prose = findings_are_prose(table) or not table.headings.keys() & {"report", "impression"}
    return {name: whole_report(*report_of(rows, findings_are_text=is_prose)) for name, rows in studies.items()}
