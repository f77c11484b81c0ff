"""A versioned SQLite file in a folder that only its owner may read."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wetread.domain import UsageError


class Database:
    """Safe to share between threads. What a finished transaction wrote survives a kill or a power cut."""

    def __init__(self, path: Path, schema: str, version: int, what: str, *, create: bool = True) -> None:
        folder = path.parent
        if not path.is_file():
            if not create:
                raise UsageError(f"{folder} is not {what}")
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise UsageError(f"{folder} exists and is not {what}; choose a new folder")
        self._lock = threading.RLock()
        try:
            if not path.is_file():
                folder.mkdir(parents=True, exist_ok=True)
                folder.chmod(0o700)
                path.touch(0o600)
            self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            found = self._connection.execute("PRAGMA user_version").fetchone()[0]
            if found > version:
                raise UsageError(
                    f"{folder} is {what} of format {found}, which is newer than {version}; upgrade wetread"
                )
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
            )
            if not found:
                self._connection.executescript(f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"cannot open {what} in {folder}: {getattr(error, 'strerror', None) or error}") from error

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    def row(self, query: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.rows(query, *values)), None)

    def each(self, query: str) -> Iterator[sqlite3.Row]:
        with self._lock:
            yield from self._connection.execute(query)

    def edition(self) -> int:
        """Another once some other connection has changed the file."""
        return int(self.rows("PRAGMA data_version")[0][0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()
