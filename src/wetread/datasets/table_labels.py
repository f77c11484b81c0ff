"""Labels in a user's own table: a list of names, a class, or a yes/no column per finding."""

import re
from collections.abc import Sequence

from wetread.datasets.columns import FINDING, IGNORED, JOIN_ROLES, ROLES, STRUCTURED
from wetread.domain import TableError
from wetread.storage.tables import Row, Table
from wetread.vocabulary import NO_FINDING, Vocabulary, chest, snake_case

_STATES: dict[str, bool | None] = {
    **dict.fromkeys(("1", "1.0", "1,0", "1e+00", "yes", "y", "true", "present", "positive"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0e+00", "no", "n", "false", "absent", "negative"), False),
    **dict.fromkeys(("", "-1", "-1.0", "-1,0", "-1e+00", "na", "n/a", "nan", "null", "uncertain", "unknown"), None),
}
_ADMINISTRATIVE = re.compile(
    r"(?:^|_)(?:(?:in|out)_?patient|icu|itu|ed|er|emergency|urgent|stat|priority|portable|mobile|bedside|admitted"
    r"|admission|discharged|deceased|died|alive|smok\w+|pregnant|male|female|sex|gender|age|adult|pa?ediatric|insur\w+"
    r"|bill\w+|consent\w*|signed|verified|reviewed|reported|final\w*|teaching|research|critical|flag|flagged|prior"
    r"|follow_?up|weekend|night|contrast|frontal|addend\w+|include\w*|exclude\w*|fold|index|unnamed|number|count|id)"
    r"(?:_|$)|^(?:is_|has_)?(?:ap|pa|lateral|train|valid|test|view)$"
)
"""Headings of yes/no columns that describe the patient, the order or the paperwork."""
_PROSE = re.compile(
    r"[.:](?:\s|$)|\b(?:no|not|nil|without|negative|is|are|was|there|seen|clear|unremarkable|possible|likely|stable)\b"
    r"|\w normal\b|\bnormal \w|(?:[^\s;|,]+ ){5}",
    re.IGNORECASE,
)
_MODIFIERS = re.compile(r"\b(?:left|right|bilateral|small|large|mild|moderate|severe|new|trace) ", re.IGNORECASE)
_SEPARATORS = re.compile(r"[;|,]")


def findings_are_prose(table: Table) -> bool:
    """Whether the Findings column holds a report's sentences, as opposed to a list of names."""
    if "findings" not in table.headings:
        return False
    parts = {part.strip() for cell in {row["findings"] for row in table.rows} for part in _SEPARATORS.split(cell)}
    return "labels" in table.headings or any(map(_is_prose, parts))


def _is_prose(part: str) -> bool:
    if snake_case(part) in NO_FINDING:
        return False
    bare = _MODIFIERS.sub("", part)
    return bool(_PROSE.search(part)) or (bare != part and chest().name_of(bare) in chest())


class TableLabels:
    """Decides which columns of a table are labels, and reads a study's. Labels keep the table's own names."""

    def __init__(self, table: Table, vocabulary: Vocabulary) -> None:
        self._table, self._vocabulary = table, vocabulary
        self.findings_are_text = findings_are_prose(table)
        self._has_text = self.findings_are_text or bool(table.headings.keys() & {"report", "impression"})
        self._list_role = self._find_list_role()
        self._listed = sorted({name for row in table.rows for name in self._listed_in(row)})
        self.classes = self._listed if self._holds_classes() else []
        """The labels of which each study has exactly one, if the table is of that kind."""
        if not self.classes:
            self._listed = [name for name in self._listed if name not in NO_FINDING or name in vocabulary]
        self.columns = self._find_yes_no_columns()

    def of(self, rows: Sequence[Row]) -> dict[str, bool]:
        """Return a study's known findings. One positive row makes the study positive."""
        findings: dict[str, bool] = {}
        for row in rows:
            states = {column.removeprefix(FINDING): _STATES[row[column].lower()] for column in self.columns}
            listed = self._listed_in(row)
            # An empty list means that nothing was found, but an empty class is unknown.
            if self._list_role in row.cells and (listed or not self.classes):
                states = {name: name in listed for name in self._listed} | states
            for name, state in states.items():
                if state is not None:
                    findings[name] = state or findings.get(name, False)
        return findings

    def _find_list_role(self) -> str | None:
        headings = self._table.headings
        if "labels" in headings:
            if row := next((row for row in self._table.rows if self._denies(row["labels"])), None):
                raise TableError(
                    f"{row.place}: {headings['labels']} holds a sentence where names are expected. "
                    f'If it is the report, say --column report="{headings["labels"]}"'
                )
            return "labels"
        if "findings" in headings and not self.findings_are_text:
            return "findings"
        # Beside reports, a column headed Class is the patient's: inpatient or outpatient.
        is_patient_class = self._has_text and snake_case(headings.get("class", "")) == "class"
        return "class" if "class" in headings and not is_patient_class else None

    def _denies(self, cell: str) -> bool:
        """Whether a list of names denies a finding, which to split at commas would turn into its opposite."""
        parts = _SEPARATORS.split(cell)
        return len(parts) > 1 and any(
            re.search(r"\b(?:no|without) ", part, re.IGNORECASE) and snake_case(part) not in NO_FINDING
            for part in parts
        )

    def _listed_in(self, row: Row) -> set[str]:
        if self._list_role is None:
            return set()
        cell = row[self._list_role]
        return set(map(snake_case, [cell] if self._list_role == "class" else _SEPARATORS.split(cell))) - {""}

    def _holds_classes(self) -> bool:
        if self._list_role == "class":
            return len(self._listed) > 1
        is_singular = snake_case(self._table.headings.get("labels", "")) == "label"
        # Chest findings can occur together, even if no row here lists two.
        are_findings = all(self._is_known(name) or name in NO_FINDING for name in self._listed)
        has_one_each = all(len(self._listed_in(row)) <= 1 for row in self._table.rows)
        return is_singular and has_one_each and len(self._listed) > 1 and not are_findings

    def _is_known(self, name: str) -> bool:
        return any(known.name_of(name) in known for known in (self._vocabulary, chest()))

    def _find_yes_no_columns(self) -> list[str]:
        # Without reports to number, a column headed Line is about central lines.
        roles = {*ROLES, *STRUCTURED} - (set() if self._has_text else {"line"})
        others = [
            name
            for name in self._table.headings
            if name and name not in roles and not name.startswith(IGNORED)
            if name not in NO_FINDING or name in self._vocabulary
        ]
        named = [name for name in others if name.startswith(FINDING) or self._is_known(name)]
        columns = [name for name in named if self._is_yes_no(name, is_finding=True)]
        # Beside reports, other yes/no columns are a hospital's own flags, unless the table is plainly one of labels.
        if self._has_text and (not columns or self._table.headings.keys() & JOIN_ROLES):
            return columns
        unknown = [name for name in others if name not in named and not _ADMINISTRATIVE.search(name)]
        return columns + [name for name in unknown if self._is_yes_no(name, is_finding=False)]

    def _is_yes_no(self, column: str, *, is_finding: bool) -> bool:
        filled = [row for row in self._table.rows if row[column]]
        odd = [row for row in filled if row[column].lower() not in _STATES]
        # A few odd cells are typing errors in a column of labels.
        if odd and (is_finding or len(odd) * 10 <= len(filled)):
            heading = self._table.headings[column]
            hint = f'. If it is no finding, say --column ignore="{heading}"'
            if column.startswith(FINDING):
                hint = (
                    f". '{column.removeprefix(FINDING)}' is taken for a finding, as it is none of: {', '.join(ROLES)}"
                )
            raise TableError(f"{odd[0].place}: '{odd[0][column][:40]}' under {heading} is not 1, 0 or empty{hint}")
        return not odd and bool(filled)
