"""What the rows of one study say together: its report, and the values that they must agree on."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wetread.datasets.collection import whole_report
from wetread.datasets.columns import TEXT_ROLES
from wetread.domain import TableError
from wetread.storage.tables import Row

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
    texts: list[str] = []
    impressions: list[str] = []
    addenda: list[str] = []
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


def agreed_value(rows: Sequence[Row], column: str) -> str:
    """Return the one value that a study's rows give for a column, or "". Raise TableError if they give several."""
    filled = [row for row in rows if row[column]]
    for row in filled:
        if row[column].lstrip("0") != filled[0][column].lstrip("0"):
            raise TableError(
                f"{row.place}: this row and line {filled[0].line} are one study's, but differ in their {column}"
            )
    return filled[0][column] if filled else ""
