"""The worklist on disk. All of the server's SQL is in this package, and runs on SQLite 3.34."""

import errno
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from wetread.serve.store.listing import Listing
from wetread.serve.store.pairs import Pairs
from wetread.serve.store.results import Results
from wetread.serve.store.reviews import Reviews
from wetread.serve.store.schema import open_database
from wetread.serve.store.studies import Studies


def is_disk_full(error: Exception) -> bool:
    has_no_space = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)
    return has_no_space or getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL


class Store:
    """A folder with `worklist.sqlite` and a copy of each study's files. Safe to share between threads."""

    def __init__(self, folder: Path, *, create: bool = True) -> None:
        self._database = open_database(folder, create=create)
        self.folder, self._incoming = folder, folder / "incoming"
        self.studies = Studies(self._database, folder / "studies")
        self.listing = Listing(self._database)
        self.reviews = Reviews(self._database)
        self.results = Results(self._database, self.studies)
        self.pairs = Pairs(self._database)

    def recover(self) -> None:
        """Remove what a kill left behind: files that were never acknowledged, and traces of removed studies."""
        shutil.rmtree(self._incoming, ignore_errors=True)
        self._incoming.mkdir(0o700)
        self.studies.remove_orphans()
        self.studies.erase_traces()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Give a private, temporary folder on the store's disk."""
        with tempfile.TemporaryDirectory(dir=self._incoming) as folder:
            yield Path(folder)

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def change_count(self) -> int:
        """Return a number that grows with every change."""
        return int(self._database.rows("SELECT total_changes()")[0][0])
