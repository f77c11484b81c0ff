"""The pairs of texts of the blinded comparison, and the readers' votes on them."""

import secrets
import time
from collections import Counter
from sqlite3 import Row

from wetread.domain import NotFoundError
from wetread.storage.database import Database


class Pairs:
    """A `comparison` names two systems and their settings. A `reader` is a normalised name."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def unjudged_studies(self, comparison: str, reader: str) -> list[str]:
        """Return the keys of the studies without this reader's vote: those with an open pair first, then at random."""
        rows = self._database.rows(
            "SELECT studies.key FROM studies LEFT JOIN pairs ON study = studies.key AND comparison = ? AND reader = ? "
            "WHERE status = 'read' AND has_images AND preferred IS NULL "
            "ORDER BY pairs.key IS NULL, pairs.rowid, random()",
            *(comparison, reader),
        )
        return [key for (key,) in rows]

    def find(self, comparison: str, study: str, reader: str) -> Row | None:
        query = "SELECT * FROM pairs WHERE comparison = ? AND study = ? AND reader = ?"
        return self._database.row(query, comparison, study, reader)

    def get(self, comparison: str, pair: str) -> Row:
        row = self._database.row("SELECT * FROM pairs WHERE comparison = ? AND key = ?", comparison, pair)
        if row is None:
            raise NotFoundError("there is no such pair")
        return row

    def add(self, comparison: str, study: str, reader: str, own: str, other: str) -> None:
        """Keep a new pair, with its texts in a random order."""
        self._database.rows(
            "INSERT OR IGNORE INTO pairs (key, comparison, study, reader, own, other, own_first) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(secrets.token_hex(12), comparison, study, reader, own, other, secrets.randbelow(2)),
        )

    def set_vote(self, pair: str, preferred: str | None) -> None:
        self._database.rows("UPDATE pairs SET preferred = ?, voted = ? WHERE key = ?", preferred, time.time(), pair)

    def last_vote(self, comparison: str, reader: str) -> Row | None:
        query = "SELECT * FROM pairs WHERE comparison = ? AND reader = ? AND preferred NOT NULL ORDER BY voted DESC"
        return self._database.row(f"{query} LIMIT 1", comparison, reader)

    def counts(self, comparison: str, reader: str | None = None) -> Counter[str]:
        """Count the votes for `model`, `rival` and `neither`, of one reader or of all."""
        query = "SELECT preferred FROM pairs WHERE comparison = ? AND reader = ifnull(?, reader) AND preferred NOT NULL"
        return Counter(preferred for (preferred,) in self._database.rows(query, comparison, reader))

    def votes(self, comparison: str | None = None) -> list[Row]:
        """Return the votes of one comparison or of all, each with its study's `id` if the study is still there."""
        return self._database.rows(
            "SELECT pairs.*, id FROM pairs LEFT JOIN studies ON study = studies.key "
            "WHERE comparison = ifnull(?, comparison) AND preferred NOT NULL ORDER BY comparison, reader, voted",
            comparison,
        )

    def active_readers(self, comparison: str) -> list[str]:
        """Return the readers who have voted and not finished."""
        rows = self._database.rows(
            "SELECT reader FROM pairs WHERE comparison = ?1 AND preferred NOT NULL "
            "EXCEPT SELECT reader FROM finished_readers WHERE comparison = ?1",
            comparison,
        )
        return [reader for (reader,) in rows]

    def finish(self, comparison: str, reader: str) -> None:
        self._database.rows("INSERT OR IGNORE INTO finished_readers VALUES (?, ?)", comparison, reader)

    def has_finished(self, comparison: str, reader: str) -> bool:
        query = "SELECT 1 FROM finished_readers WHERE comparison = ? AND reader = ?"
        return self._database.row(query, comparison, reader) is not None
