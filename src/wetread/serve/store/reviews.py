"""Every saved version of every review."""

import json
import time
from collections.abc import Mapping
from sqlite3 import Row
from typing import Any

from wetread.serve.store.rows import label_list, reader_key, update
from wetread.storage.database import Database

_MARKS: dict[str, Any] = {"sides": {}, "boxes": [], "measurements": []}


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def versions(self, key: str) -> list[dict[str, Any]]:
        """Return a study's reviews, the latest first."""
        rows = self._database.rows("SELECT * FROM reviews WHERE study = ? ORDER BY version DESC", key)
        return [_review(row) for row in rows]

    def latest(self, key: str) -> dict[str, Any] | None:
        row = self._database.row("SELECT * FROM reviews WHERE study = ? ORDER BY version DESC LIMIT 1", key)
        return _review(row) if row else None

    def reviewed_keys(self) -> list[str]:
        return [key for (key,) in self._database.rows("SELECT DISTINCT study FROM reviews ORDER BY study")]

    def add(self, key: str, version: int, review: Mapping[str, Any], labels: Mapping[str, bool]) -> None:
        """Keep a review as this version. `labels` are its verdicts with all that they imply."""
        columns = {
            "study": key,
            "version": version,
            "saved": time.time(),
            **{name: review[name] for name in ("revision", "reviewer", "findings", "impression")},
            "reader": reader_key(review["reviewer"]),
            "verdicts": json.dumps(review["verdicts"]),
            "labels": json.dumps(labels),
            "marks": json.dumps({name: review[name] for name in _MARKS}),
        }
        accepted = label_list(name for name, is_there in labels.items() if is_there)
        with self._database.transaction():
            places = ", ".join(f":{name}" for name in columns)
            self._database.rows(f"INSERT INTO reviews ({', '.join(columns)}) VALUES ({places})", **columns)
            update(self._database, key, {"reviewed_revision": review["revision"], "reader_findings": accepted})


def _review(row: Row) -> dict[str, Any]:
    plain = {
        name: row[name] for name in ("study", "version", "revision", "reviewer", "saved", "findings", "impression")
    }
    decoded = {name: json.loads(row[name]) for name in ("verdicts", "labels")}
    return plain | decoded | _MARKS | dict(json.loads(row["marks"]))
