"""The DICOM objects that were made for each study, and which of them are still to be delivered."""

from pathlib import Path
from sqlite3 import Row

from wetread.serve.store.studies import Studies
from wetread.storage.database import Database


class Results:
    def __init__(self, database: Database, studies: Studies) -> None:
        self._database, self._studies = database, studies

    def path(self, key: str, uid: str) -> Path:
        return self._studies.folder_of(key) / "results" / f"{uid}.dcm"

    def of_study(self, key: str) -> list[Row]:
        """Return a study's results, the oldest first."""
        return self._database.rows("SELECT * FROM results WHERE study = ? ORDER BY rowid", key)

    def add(self, key: str, digest: str, uid: str, series: str, sop_class: str) -> None:
        """Queue an object that already lies at its `path`."""
        query = "INSERT OR IGNORE INTO results (uid, study, digest, series, class) VALUES (?, ?, ?, ?, ?)"
        self._database.rows(query, uid, key, digest, series, sop_class)

    def due(self, now: float, limit: int) -> list[Row]:
        query = "SELECT * FROM results WHERE NOT is_sent AND due <= ? ORDER BY due, rowid LIMIT ?"
        return self._database.rows(query, now, limit)

    def make_all_due(self) -> None:
        self._database.rows("UPDATE results SET due = 0 WHERE NOT is_sent")

    def record_attempt(self, uid: str, *, is_sent: bool, next_due: float) -> None:
        query = "UPDATE results SET is_sent = ?, attempts = attempts + 1, due = ? WHERE uid = ?"
        self._database.rows(query, is_sent, next_due, uid)

    def undelivered_count(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM results WHERE NOT is_sent")[0][0])
