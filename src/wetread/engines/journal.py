"""A journal of finished readings, kept beside an output until that is complete, so that a killed run can resume."""

import glob
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from wetread.domain import Reading
from wetread.imaging.listing import StudySources
from wetread.storage.atomic import resolved, write_errors
from wetread.storage.locks import only_writer

Read = Callable[[Iterable[StudySources]], Iterator[Reading]]
_KEY_LENGTH = 32


class Journal:
    """A file with a line for each reading: a hash of the study and the settings, then the reading as JSON."""

    def __init__(self, file: BinaryIO, settings: str) -> None:
        self._file, self._settings = file, settings
        self._offsets: dict[bytes, int] = {}
        end = 0
        for line in file:
            if not line.endswith(b"}\n"):  # The kill cut it short.
                break
            self._offsets[line[:_KEY_LENGTH]] = end
            end += len(line)
        file.truncate(end)

    def readings(self, studies: Sequence[StudySources], read: Read) -> Iterator[Reading]:
        """Yield each study's reading, from the journal if it is there, or else from `read`."""
        keys = [
            hashlib.sha256(repr((self._settings, s.id, s.contents())).encode()).hexdigest()[:_KEY_LENGTH].encode()
            for s in studies
        ]
        fresh = read(study for study, key in zip(studies, keys, strict=True) if key not in self._offsets)
        for key in keys:
            if key in self._offsets:
                self._file.seek(self._offsets[key] + _KEY_LENGTH)
                yield msgspec.json.decode(self._file.readline(), type=Reading)
                continue
            reading = next(fresh)
            # A file name that is not UTF-8 would not survive JSON.
            if not reading.has_failure and all(name.isprintable() for name in (reading.id, *reading.files)):
                self._file.seek(0, os.SEEK_END)
                self._file.write(key + msgspec.json.encode(reading) + b"\n")
                self._file.flush()
            yield reading
        next(fresh, None)  # Lets the engine shut down.


@contextmanager
def journal_for(output: Path, settings: str) -> Iterator[Journal]:
    """Open the output's journal, and delete it if the block succeeds."""
    target = resolved(output)
    path = target.with_name(f".{target.name}.journal")
    with write_errors(output):
        target.parent.mkdir(parents=True, exist_ok=True)
    with only_writer(output, target.with_name(f".{target.name}.lock")), write_errors(output):
        for draft in target.parent.glob(f".{glob.escape(target.name)}.*.partial") if path.exists() else ():
            draft.unlink()  # A killed run left it.
        path.touch(0o600)
        with path.open("r+b") as file:
            yield Journal(file, settings)
        path.unlink(missing_ok=True)
