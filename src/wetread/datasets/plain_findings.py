"""Finding labels in a user's own table: a `findings` list, or a yes/no column per finding."""

import re
from collections.abc import Collection, Sequence

from wetread.domain import TableError
from wetread.storage.tables import Row
from wetread.vocabulary import NO_FINDING, chest

_STATES: dict[str, bool | None] = {
    **dict.fromkeys(("1", "1.0", "1,0", "1e+00", "yes", "y", "true", "present"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0e+00", "no", "n", "false", "absent"), False),
    **dict.fromkeys(("", "-1", "-1.0", "-1,0", "na", "n/a", "nan", "uncertain", "unknown"), None),
}
_NOT_FINDINGS = frozenset({"sex", "gender", "age", "fold", "index", *NO_FINDING})


class FindingColumns:
    def __init__(self, rows: Sequence[Row], other_columns: Collection[str]) -> None:
        columns = [
            name
            for name in dict.fromkeys(name for row in rows for name in row.cells)
            if name and name not in other_columns
        ]
        self._columns = [name for name in columns if _is_finding_column(name, rows)]
        self._listed = sorted({name for row in rows for name in _listed(row)})
        self.unused = [name for name in columns if name not in self._columns]

    def of(self, rows: Sequence[Row]) -> dict[str, bool]:
        """A study's known findings. One positive row makes the study positive."""
        findings: dict[str, bool] = {}
        for row in rows:
            states = {chest().name_of(column): _STATES[row[column].lower()] for column in self._columns}
            if "findings" in row.cells:
                states = {name: name in _listed(row) for name in self._listed} | states
            for name, state in states.items():
                if state is not None:
                    findings[name] = state or findings.get(name, False)
        for broader, narrower in chest().children.items():
            if broader in findings:
                findings[broader] |= any(findings.get(name) for name in narrower)
        return findings


def _listed(row: Row) -> set[str]:
    return {chest().name_of(label) for label in re.split(r"[;|,]", row["findings"])} - {"", *NO_FINDING}


def _is_finding_column(column: str, rows: Sequence[Row]) -> bool:
    if column in _NOT_FINDINGS:
        return False
    odd = [row for row in rows if row[column].lower() not in _STATES]
    if odd and (chest().name_of(column) in chest().cuis or len(odd) * 10 <= sum(bool(row[column]) for row in rows)):
        raise TableError(f"{odd[0].place}: '{odd[0][column][:40]}' under {column} is not 1, 0 or empty")
    return not odd and any(row[column] for row in rows)
