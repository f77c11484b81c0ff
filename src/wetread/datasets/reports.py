"""Report text from a table's rows, a text file or a folder of text files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wetread.datasets.collection import whole_report
from wetread.datasets.columns import (
    JOIN_ROLES,
    JSON_SUFFIXES,
    TEXT_ROLES,
    TableSource,
    describe_headings,
    find_user_table,
)
from wetread.datasets.label_files import headerless_rows
from wetread.datasets.table_labels import findings_are_prose
from wetread.domain import TableError
from wetread.storage.folders import walk_files
from wetread.storage.in_memory import Records
from wetread.storage.tables import TABLE_SUFFIXES, Row, Table, single_column
from wetread.storage.text import read_text

_ID_ROLES = ("id", "accession", "study_uid", "path")
_ADDENDUM_HEADING = re.compile(r"[\W_]*(?:final |begin |report )?addend(?:um|a)\b[ *]*:?\s*", re.IGNORECASE)
_ADDENDUM_STATUS = re.compile(r"addend|amend|correct|^(?:a|c|ar)$", re.IGNORECASE)
_DRAFT_STATUS = re.compile(r"prelim|draft|provisional|unverified|unsigned|wet|^p$", re.IGNORECASE)
_WITHDRAWN_STATUS = re.compile(r"cancel|error|delet|retract|void|^x$", re.IGNORECASE)
# Line breaks as HTML, HL7 and database dumps write them, and the rest of simple HTML.
_MARKUP = re.compile(
    r"(?P<line_break><br ?/?>|</(?:p|div|li)>|\\\.br\\|(?:\\X0D\\)?\\X0A\\|(?:\\r)?(?-i:\\n))"
    r"|</?(?:p|div|span|b|i|u|strong|em|ul|ol|li|html|body|font)(?: [^<>]{0,200})?>|&nbsp;",
    re.IGNORECASE,
)
_EMPTY_CELLS = ("", "NULL", "null", "NaN", "nan", "#N/A", "N/A", "NA", "\\N")


class ReportText(NamedTuple):
    text: str = ""
    impression: str = ""
    addendum: str = ""


def report_of(rows: Sequence[Row], *, findings_are_text: bool) -> ReportText:
    """Put together one study's report from its rows, which may be its images, its lines, its versions or addenda."""
    rows = [row for row in rows if not _WITHDRAWN_STATUS.search(row["status"])]
    written = [row for row in rows if any(_text(row, role) for role in TEXT_ROLES)]
    signed = [row for row in written if not _DRAFT_STATUS.search(row["status"])]
    texts, impressions, addenda = [], [], []
    in_addendum = False
    for row in _in_line_order(signed or written):
        text, impression = _body(row, findings_are_text), _text(row, "impression")
        is_marked = _ADDENDUM_STATUS.search(row["status"]) or _ADDENDUM_HEADING.match(text or impression)
        if is_marked or in_addendum:
            addenda += [text, impression]
            # The rows below continue the addendum, unless the table lists it above the report that it corrects.
            in_addendum = not row["status"] and bool(any(texts) or any(impressions))
        else:
            texts.append(text)
            impressions.append(impression)
        addenda.append(_text(row, "addendum"))
    # Rows that repeat a report for each image say nothing new.
    addendum = _joined(part for part in addenda if part not in texts and part not in impressions)
    if heading := _ADDENDUM_HEADING.match(addendum):
        addendum = addendum[heading.end() :]
    report = ReportText(_joined(texts), _joined(impressions), addendum)
    return report if report.text or report.impression else ReportText(addendum)


def _text(row: Row, role: str) -> str:
    return "" if row[role] in _EMPTY_CELLS else _MARKUP.sub(_blanked, row[role])


def _blanked(markup: re.Match[str]) -> str:
    """Return white space of the same length, so that spans still count from the start of the cell."""
    return ("\n" if markup["line_break"] else " ").rjust(len(markup[0]))


def _body(row: Row, findings_are_text: bool) -> str:
    report, findings = _text(row, "report"), _text(row, "findings") if findings_are_text else ""
    text = whole_report(report, findings) or ("" if _text(row, "impression") else _text(row, "last_paragraph"))
    return f"{row['section'].rstrip(':')}: {text}" if text and row["section"] else text


def _in_line_order(rows: Sequence[Row]) -> Sequence[Row]:
    numbers = [(row["status"], row["section"], row["line"]) for row in rows]
    if len(set(numbers)) < len(rows) or not all(line.isdecimal() for _, _, line in numbers):
        return rows
    parts = list(dict.fromkeys((status, section) for status, section, _ in numbers))
    return sorted(rows, key=lambda row: (parts.index((row["status"], row["section"])), int(row["line"])))


def _joined(parts: Iterable[str]) -> str:
    kept: list[str] = []
    for part in filter(None, parts):
        # A short answer such as "None." may follow several headings.
        if part not in kept or (kept[-1].endswith(":") and part != kept[-1]):
            kept.append(part)
    return "\n".join(kept)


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
    roles = [role for role in _ID_ROLES if role in table.headings]
    # A report's own id, such as Report ID, would keep its addendum apart from it.
    joins = [role for role in roles if role in JOIN_ROLES and all(row[role] for row in table.rows)]
    if joins and table.headings.get("id", "").lower() != "id":
        return joins[0]
    if roles:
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


def agreed_value(rows: Sequence[Row], column: str) -> str:
    """Return the one value that a study's rows give for a column, or "". Raise TableError if they give several."""
    filled = [row for row in rows if row[column]]
    for row in filled:
        if row[column].lstrip("0") != filled[0][column].lstrip("0"):
            raise TableError(
                f"{row.place}: this row and line {filled[0].line} are one study's, but differ in their {column}"
            )
    return filled[0][column] if filled else ""
