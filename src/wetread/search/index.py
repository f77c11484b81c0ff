"""An index on disk: a SQLite file of vectors, thumbnails and text, and a copy of the model that made the vectors."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np

from wetread.domain import Reading, UsageError
from wetread.imaging.prepare import thumbnail
from wetread.model import bundle as bundles
from wetread.model.bundle import STARTER, load_bundle, read_manifest, save_bundle
from wetread.model.manifest import Manifest
from wetread.model.reader import Model
from wetread.search.archive import Archived
from wetread.search.words import searchable
from wetread.storage.database import Database

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE studies (
  number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, signature TEXT, record TEXT, thumbnail BLOB
);
CREATE TABLE vectors (number INTEGER PRIMARY KEY, vector BLOB, beliefs TEXT);
CREATE VIRTUAL TABLE words USING fts5(text, tokenize = porter, detail = none)
"""
_SECONDS_PER_COMMIT = 1


class Entry(NamedTuple):
    key: str
    signature: str
    reading: Reading
    record: str = ""
    thumbnail: bytes = b""
    vector: bytes = b""
    beliefs: str = ""
    words: str = ""


def entry_of(item: Archived, model: Model) -> Entry:
    reading, image, vector = model.examine(item.study)
    if image is None or vector is None:
        return Entry(item.key, item.signature, reading)
    words, beliefs = searchable(reading, item.report, item.findings)
    record = {
        "id": reading.id,
        "files": [file if "://" in file else str(Path(file).absolute()) for file in reading.files],
        "report": item.report or None,
        "caption": reading.caption,
        "draft": reading.report.findings if reading.report else None,
    }
    rounded = {name: round(belief, 3) for name, belief in beliefs.items()}
    parts = json.dumps(record), thumbnail(image.pixels), vector.astype(np.float16).tobytes(), json.dumps(rounded), words
    return Entry(item.key, item.signature, reading, *parts)


class IndexFolder:
    def __init__(self, folder: Path, *, create: bool = False, model: Path | None = None) -> None:
        wanted = load_bundle(model or STARTER) if create else None
        self.database = Database(folder / "index.sqlite", _SCHEMA, FORMAT_VERSION, "a search index", create=create)
        self.bundle = folder / "model"
        if wanted and not self.bundle.exists():
            save_bundle(wanted, self.bundle)
        if model and wanted and not self.shares_encoder(wanted.manifest):
            raise UsageError(f"{folder} was made with another model; leave out --model, or choose a new folder")

    @cached_property
    def model(self) -> Model:
        return Model(load_bundle(self.bundle))

    def shares_encoder(self, other: Manifest) -> bool:
        own = read_manifest(self.bundle)
        return (own.encoder, own.checksums[bundles.ENCODER]) == (other.encoder, other.checksums[bundles.ENCODER])

    def stale(self, items: Iterable[Archived], tally: Counter[str]) -> Iterator[Archived]:
        """Those that are new or have changed."""
        for item in items:
            known = self.database.row("SELECT signature FROM studies WHERE key = ?", item.key)
            if known and known[0] == item.signature:
                tally["unchanged"] += 1
            else:
                yield item

    def add(self, entries: Iterable[Entry], tally: Counter[str]) -> None:
        """What is in the index when a run is killed stays in it."""
        waiting, saved = [], monotonic()
        for entry in entries:
            tally["failed" if entry.reading.has_failure else "added" if entry.vector else "declined"] += 1
            waiting.append(entry)
            if monotonic() - saved > _SECONDS_PER_COMMIT:
                self._save(waiting)
                waiting, saved = [], monotonic()
        self._save(waiting)

    def keep_only(self, keys: set[str]) -> int:
        gone = [key for (key,) in self.database.rows("SELECT key FROM studies") if key not in keys]
        with self.database.transaction():
            for key in gone:
                self._remove(key)
        return len(gone)

    def _save(self, entries: Iterable[Entry]) -> None:
        database = self.database
        with database.transaction():
            # A study that cannot be read just now keeps its old entry, and is tried again.
            for entry in (entry for entry in entries if entry.reading.status != "failed"):
                self._remove(entry.key)
                signature = "" if entry.reading.has_failure else entry.signature
                insert = "INSERT INTO studies VALUES (NULL, ?, ?, ?, ?) RETURNING number"
                ((number,),) = database.rows(insert, entry.key, signature, entry.record, entry.thumbnail)
                if entry.vector:
                    database.rows("INSERT INTO vectors VALUES (?, ?, ?)", number, entry.vector, entry.beliefs)
                    database.rows("INSERT INTO words (rowid, text) VALUES (?, ?)", number, entry.words)

    def _remove(self, key: str) -> None:
        for (number,) in self.database.rows("DELETE FROM studies WHERE key = ? RETURNING number", key):
            self.database.rows("DELETE FROM vectors WHERE number = ?", number)
            self.database.rows("DELETE FROM words WHERE rowid = ?", number)
