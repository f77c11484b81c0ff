"""Keeping two runs from writing one output at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from wetread.domain import ConflictError
from wetread.storage.atomic import write_errors


@contextmanager
def only_writer(output: Path, lock_file: Path) -> Iterator[None]:
    """Hold `lock_file` during the block, or fail at once if another run holds it. A kill releases it."""
    lock = filelock.FileLock(lock_file, timeout=0)
    with write_errors(output):
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise ConflictError(f"another run is writing {output}; wait for it, or choose another output") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file; there, `release` does.
            lock_file.unlink()
        lock.release()
