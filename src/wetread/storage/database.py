"""A versioned SQLite file, in a folder that only its owner may read."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wetread.domain import UsageError
from wetread.storage.atomic import resolved

_BUSY_TIMEOUT_SECONDS = 60


class Database:
    """One connection, safe to share between threads. A committed transaction survives a kill or a power cut.

    Args:
        path: The SQLite file. Its folder must be new, empty, or hold that file already.
        schema: The SQL that creates the tables.
        version: The newest format that the caller understands. An older file is opened as it is.
        what: What the folder is, for messages, such as `a search index`.
        create: Whether to create the file if it is missing. If not, a file on a read-only disk opens read-only.
    """

    def __init__(self, path: Path, schema: str, version: int, what: str, *, create: bool = True) -> None:
        folder = path.parent
        self._lock = threading.RLock()
        try:
            if not path.is_file():
                _create_file(path, what, create)
            is_read_only = not create and not (os.access(folder, os.W_OK) and os.access(path, os.W_OK))
            self._connection = _connect(path, is_read_only)
            found = self._version()
            if found > version:
                raise UsageError(
                    f"{folder} is {what} of format {found}, which is newer than {version}; upgrade wetread"
                )
            if not is_read_only:
                self._connection.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
                )
            if not found:
                self._create_tables(schema, version)
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"cannot open {what} in {folder}: {getattr(error, 'strerror', None) or error}") from error

    def rows(self, query: str, *values: Any, **named: Any) -> list[sqlite3.Row]:
        """Run one statement, with positional or named parameters, and return all its rows."""
        with self._lock:
            return self._connection.execute(query, named or values).fetchall()

    def row(self, query: str, *values: Any, **named: Any) -> sqlite3.Row | None:
        """Run one statement and return its first row, if any."""
        return next(iter(self.rows(query, *values, **named)), None)

    def each(self, query: str) -> Iterator[sqlite3.Row]:
        """Yield a query's rows one at a time. Other threads wait until the last is taken."""
        with self._lock:
            yield from self._connection.execute(query)

    def insert(self, query: str, *values: Any) -> int:
        """Run an INSERT and return the new row's id. `RETURNING` would need SQLite 3.35, which RHEL 9 lacks."""
        with self._lock:
            return self._connection.execute(query, values).lastrowid or 0

    def data_version(self) -> int:
        """Return a change token, which differs after another connection has committed."""
        return int(self.rows("PRAGMA data_version")[0][0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block's statements together, or none of them. A nested block joins the outer one."""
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

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    def _create_tables(self, schema: str, version: int) -> None:
        try:
            self._connection.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
        except sqlite3.OperationalError:
            self._connection.rollback()
            if not self._version():  # Otherwise another process has just created them.
                raise


def _create_file(path: Path, what: str, create: bool) -> None:
    folder = path.parent
    if not create:
        raise UsageError(f"{folder} is not {what}" if folder.exists() else f"{folder}: no such folder")
    if resolved(folder).exists() and (not folder.is_dir() or any(folder.iterdir())) and not path.is_file():
        raise UsageError(f"{folder} exists and is not {what}; choose a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    path.touch(0o600)


def _connect(path: Path, is_read_only: bool) -> sqlite3.Connection:
    url = path.absolute().as_uri()
    if is_read_only:
        # SQLite cannot create its write-ahead log here. With none, no writer is at work and the file is complete.
        url += "?mode=ro" if path.with_name(f"{path.name}-wal").exists() else "?immutable=1"
    connection = sqlite3.connect(
        url, uri=True, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.row_factory = sqlite3.Row
    return connection
