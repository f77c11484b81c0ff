"""Searching, filtering and sorting the worklist."""

from dataclasses import dataclass
from datetime import date
from sqlite3 import Row
from typing import Any, Literal

from wetread.domain import PriorityLevel
from wetread.serve.store.rows import label_list, patient_of, reader_key, search_words
from wetread.storage.database import Database

ReviewState = Literal["unreviewed", "reviewed", "unreadable"]
Shown = Literal["all", "studies", "unreviewed", "reviewed", "unreadable", "overwritten", "second_reads"]
Order = Literal["priority", "finding", "state", "newest", "oldest", "arrival", "disagreement"]

_IS_READ = "status = 'read'"
_IS_REVIEWED = "reviewed_revision = read_revision"
_FINDINGS = f"iif({_IS_REVIEWED}, reader_findings, model_findings)"
_STATE = f"CASE WHEN NOT {_IS_READ} THEN 'unreadable' WHEN {_IS_REVIEWED} THEN 'reviewed' ELSE 'unreviewed' END"
_IS_OUTDATED = f"has_images AND {_IS_READ} AND NOT {_IS_REVIEWED} AND settings != ?"
_IS_OVERWRITTEN = (
    "key IN (SELECT study FROM reviews AS own WHERE reader = :reader AND reader != '' AND :reader != "
    "(SELECT reader FROM reviews WHERE study = own.study ORDER BY version DESC LIMIT 1))"
)
# The open study keeps its place when it is saved, so that the next study stays the next.
_IS_DONE = f"({_IS_REVIEWED} AND key != :pinned)"
_SHOWN = {
    "all": "1",
    "studies": _IS_READ,
    "unreviewed": f"{_IS_READ} AND NOT {_IS_DONE}",
    "reviewed": f"{_IS_READ} AND {_IS_REVIEWED}",
    "unreadable": f"NOT {_IS_READ}",
    "overwritten": _IS_OVERWRITTEN,
    "second_reads": f"{_IS_READ} AND disagreement IS NOT NULL",
}
_ORDERS = {
    "priority": f"NOT {_IS_READ}, {_IS_DONE}, priority DESC",
    "finding": f"length({_FINDINGS}) < 2, {_FINDINGS}, priority DESC",
    "state": f"NOT {_IS_READ}, NOT ({_IS_DONE}), priority DESC",
    "newest": "date DESC",
    "oldest": "date = '', date",
    "arrival": "arrived DESC",
    "disagreement": f"{_IS_DONE}, disagreement DESC",
}


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str = ""
    show: Shown = "all"
    level: PriorityLevel | None = None
    finding: str = ""
    since: date | None = None
    until: date | None = None
    sort: Order = "priority"
    reader: str = ""
    pinned: str = ""


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keys(self, query: Query) -> list[str]:
        """Return the keys of all the studies that match, in order."""
        conditions = ["read_revision", _SHOWN[query.show]]
        values: dict[str, Any] = {"reader": reader_key(query.reader), "pinned": query.pinned}
        for number, word in enumerate(search_words(query.text)[:20]):
            conditions.append(f"(instr(search_text, :word{number}) OR uid = :word{number})")
            values[f"word{number}"] = word
        if query.level:
            conditions.append("level = :level")
            values["level"] = query.level
        if query.finding:
            conditions.append(f"instr({_FINDINGS}, :finding)")
            values["finding"] = label_list([query.finding])
        if query.since or query.until:
            conditions.append("date BETWEEN :since AND :until")
            values["since"] = (query.since or date.min).isoformat().replace("-", "")
            values["until"] = (query.until or date.max).isoformat().replace("-", "")
        statement = f"SELECT key FROM studies WHERE {' AND '.join(conditions)} ORDER BY {_ORDERS[query.sort]}, arrived"
        return [key for (key,) in self._database.rows(statement, **values)]

    def rows(self, keys: list[str]) -> list[Row]:
        """Return these studies' rows, each with its `state` and the `findings` that the worklist shows."""
        query = f"SELECT *, {_STATE} AS state, {_FINDINGS} AS findings FROM studies WHERE key = ?"
        return [row for key in keys if (row := self._database.row(query, key))]

    def same_patient(self, study: Row) -> list[str]:
        """Return the keys of the patient's other studies, the newest first. A patient without an ID has none."""
        rows = self._database.rows(
            "SELECT key, details FROM studies WHERE patient = ? AND patient != '' AND key != ? AND has_images "
            f"AND {_IS_READ} ORDER BY date DESC, arrived DESC LIMIT 200",
            *(study["patient"], study["key"]),
        )
        patient = patient_of(study)
        return [row["key"] for row in rows if not patient.differences(patient_of(row))]

    def outdated(self, settings: str) -> list[str]:
        """Return the keys of the unreviewed studies that were read with other settings."""
        query = f"SELECT key FROM studies WHERE {_IS_OUTDATED} ORDER BY priority DESC"
        return [key for (key,) in self._database.rows(query, settings)]

    def counts(self, settings: str, reader: str) -> dict[str, int]:
        """Count the studies of each kind that the page offers to show."""
        shown = {name: _SHOWN[name] for name in ("unreviewed", "reviewed", "unreadable", "overwritten", "second_reads")}
        conditions = shown | {"outdated": _IS_OUTDATED.replace("?", ":settings")}
        totals = ", ".join(f"total({condition}) AS {name}" for name, condition in conditions.items())
        query = f"SELECT {totals} FROM studies WHERE read_revision"
        (row,) = self._database.rows(query, settings=settings, reader=reader_key(reader), pinned="")
        return {name: int(row[name]) for name in conditions}
