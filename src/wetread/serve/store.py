"""The worklist on disk: each study's files and its latest reading."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from sqlite3 import Row

from wetread.domain import NotFoundError
from wetread.imaging.listing import StudySources
from wetread.imaging.sources import Source, identify
from wetread.storage.atomic import move_durably
from wetread.storage.database import Database
from wetread.storage.folders import IMAGE_SUFFIX

FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE studies (
  key TEXT PRIMARY KEY, id TEXT, patient TEXT, origin TEXT, reference TEXT, arrived REAL, revision INTEGER,
  read_revision INTEGER DEFAULT 0, has_images INTEGER DEFAULT 1, priority REAL DEFAULT -1, summary TEXT
);
CREATE INDEX unread ON studies (arrived) WHERE read_revision < revision;
CREATE TABLE readings (study TEXT PRIMARY KEY, reading TEXT, pictures TEXT, vector BLOB, model TEXT);
CREATE TABLE files (study TEXT, digest TEXT, name TEXT, stored TEXT, PRIMARY KEY (study, digest));
CREATE TABLE reviews (
  study TEXT, version INTEGER, revision INTEGER, reviewer TEXT, saved REAL, verdicts TEXT, findings TEXT,
  impression TEXT, PRIMARY KEY (study, version)
);
CREATE TABLE pairs (
  key TEXT PRIMARY KEY, comparison TEXT, study TEXT, reader TEXT, own TEXT, other TEXT, own_first INTEGER,
  preferred TEXT, UNIQUE (comparison, study, reader)
);
CREATE TABLE results (
  uid TEXT PRIMARY KEY, study TEXT, digest TEXT, series TEXT, class TEXT, is_sent INTEGER DEFAULT 0,
  attempts INTEGER DEFAULT 0, due REAL DEFAULT 0
);
CREATE INDEX results_of ON results (study);
CREATE INDEX unsent ON results (due) WHERE NOT is_sent
"""
# An uploaded study that then comes to the node is owed its results, so it is read again though nothing is new.
_ARRIVAL = """
INSERT INTO studies (key, id, patient, origin, reference, arrived, revision) VALUES (?1, ?2, ?3, ?4, ?5, ?6, 1)
ON CONFLICT DO UPDATE SET
  revision = revision + (?7 OR (?4 = 'dicom' AND origin != 'dicom')), arrived = ?6, has_images = 1,
  origin = iif(?4 = 'dicom', ?4, origin), reference = iif(?5 = '', reference, ?5)
"""


def image_suffix(name: str) -> str:
    """All of a file's given name that goes into its name on disk."""
    return "".join(PurePath(f"_{match[0].lower()}").suffixes[-2:]) if (match := IMAGE_SUFFIX.search(name[-99:])) else ""


class Store:
    def __init__(self, folder: Path, *, create: bool = True) -> None:
        self.database = Database(folder / "worklist.sqlite", _SCHEMA, FORMAT_VERSION, "a worklist", create=create)
        self.folder, self._incoming = folder, folder / "incoming"

    def clear_incoming(self) -> None:
        """Removes the files that a kill left behind, which were never acknowledged."""
        shutil.rmtree(self._incoming, ignore_errors=True)
        self._incoming.mkdir(0o700)
        listed = {key for (key,) in self.database.rows("SELECT key FROM studies WHERE has_images")}
        for folder in self.folder.glob("studies/*"):
            if folder.name not in listed:
                shutil.rmtree(folder)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder on the store's disk."""
        with tempfile.TemporaryDirectory(dir=self._incoming) as folder:
            yield Path(folder)

    def add(self, study: StudySources, origin: str, reference: str = "") -> str:
        """Takes the study's files from a scratch folder, and gives its key. They are on disk on return."""
        sources = [(source, _digest(source)) for source in study.sources]
        header = next((source.header for source in study.sources if source.header), None)
        # More files may join a DICOM study later. Any other study is just these files.
        mark = (
            (header.study, header.patient.id) if header and header.study else (study.id, sorted(d for _, d in sources))
        )
        key = hashlib.sha256(repr(mark).encode()).hexdigest()[:24]
        with self.database.transaction():
            rows = self.database.rows("SELECT digest, name FROM files WHERE study = ?", key)
            digests, names = {row["digest"] for row in rows}, {row["name"] for row in rows}
            # By content, as careless anonymisers give different images one instance UID.
            new = {digest: source for source, digest in reversed(sources) if digest not in digests}
            for digest, source in reversed(new.items()):
                assert isinstance(source.content, Path)
                move_durably(source.content, self.files_of(key) / (stored := digest[:32] + image_suffix(source.name)))
                row = key, digest, _unused(source.name, names), stored
                self.database.rows("INSERT INTO files VALUES (?, ?, ?, ?)", *row)
            patient = _text(header.patient.id) if header else ""
            self.database.rows(_ARRIVAL, key, _text(study.id), patient, origin, reference, time.time(), bool(new))
        return key

    def files_of(self, key: str) -> Path:
        return self.folder / "studies" / key

    def study(self, key: str) -> Row:
        row = self.database.row("SELECT * FROM studies LEFT JOIN readings ON study = key WHERE key = ?", key)
        if row is None:
            raise NotFoundError("there is no such study")
        return row

    def paths(self, key: str) -> dict[str, Path]:
        """By the names that the study's reading uses."""
        rows = self.database.rows("SELECT name, stored FROM files WHERE study = ? ORDER BY name", key)
        return {row["name"]: self.files_of(key) / row["stored"] for row in rows}

    def sources(self, key: str) -> StudySources:
        sources = tuple(identify(path, name) for name, path in self.paths(key).items())
        return StudySources(self.study(key)["id"], sources)

    def worklist(self) -> list[dict[str, object]]:
        """Unreviewed studies first, and of those the likeliest to be abnormal."""
        rows = self.database.rows(
            "SELECT key, id, priority, summary, arrived, "
            "EXISTS (SELECT 1 FROM reviews WHERE study = key AND reviews.revision = read_revision) AS is_reviewed "
            "FROM studies WHERE read_revision ORDER BY is_reviewed, priority DESC, arrived"
        )
        return [{**row, "is_reviewed": bool(row["is_reviewed"]), "summary": json.loads(row["summary"])} for row in rows]

    def backlog(self) -> dict[str, int]:
        """How many studies wait to be read, and how many results to be delivered."""
        ((unread, undelivered),) = self.database.rows(
            "SELECT (SELECT count(*) FROM studies WHERE read_revision < revision), "
            "(SELECT count(*) FROM results WHERE NOT is_sent)"
        )
        return {"unread": unread, "undelivered": undelivered}

    def discard(self, key: str) -> None:
        """Its images and results go. Reviews and preferences stay, with the reading that they were of."""
        with self.database.transaction():
            self.database.rows("DELETE FROM files WHERE study = ?", key)
            self.database.rows("DELETE FROM results WHERE study = ?", key)
            self.database.rows("UPDATE studies SET has_images = 0 WHERE key = ?", key)
            if not self.database.row("SELECT 1 FROM reviews WHERE study = ?", key):
                self.database.rows("DELETE FROM studies WHERE key = ?", key)
                self.database.rows("DELETE FROM readings WHERE study = ?", key)
            shutil.rmtree(self.files_of(key), ignore_errors=True)


def _digest(source: Source) -> str:
    assert isinstance(source.content, Path)
    with source.content.open("rb") as file:
        os.fsync(file.fileno())  # Here, and not under the database's lock.
        return hashlib.file_digest(file, "sha256").hexdigest()


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()


def _unused(name: str, names: set[str]) -> str:
    name = _text(name)
    free = next(
        option for n in range(1, len(names) + 2) if (option := name if n == 1 else f"{name} ({n})") not in names
    )
    names.add(free)
    return free
