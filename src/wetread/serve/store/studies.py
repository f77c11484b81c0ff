"""Studies, their files and their readings."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple
from itertools import count
from pathlib import Path, PurePath
from sqlite3 import Row
from typing import Any, Literal, NamedTuple

from wetread.domain import NotFoundError, Patient
from wetread.imaging.limitations import PART_MAY_BE_MISSING
from wetread.imaging.listing import StudySources
from wetread.imaging.sources import Source, identify
from wetread.serve.store.rows import identity_columns, patient_of, update, valid_text
from wetread.storage.atomic import move_durably
from wetread.storage.database import Database
from wetread.storage.folders import IMAGE_SUFFIX

Origin = Literal["upload", "dicom"]


class StoredFile(NamedTuple):
    path: Path
    revision: int
    """The study's revision that the file arrived with."""


def image_suffix(name: str) -> str:
    """Return the only part of a given file name that goes into a name on disk."""
    return "".join(PurePath(f"_{match[0].lower()}").suffixes[-2:]) if (match := IMAGE_SUFFIX.search(name[-99:])) else ""


def sync_to_disk(path: Path) -> None:
    with path.open("r+b") as file:  # Windows refuses to sync a file that is open only for reading.
        os.fsync(file.fileno())


class Studies:
    """A study's `revision` counts the changes to its files. It is unread while `read_revision` is lower."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder

    def add(self, study: StudySources, origin: Origin, reference: tuple[str, str] = ("", "")) -> str:
        """Move one patient's files in from a scratch folder, and return their study's key. They are then on disk.

        Args:
            study: The files. They join a stored study of their UID only if they agree with it on the patient.
            origin: `dicom` if the node received them, so that their results are sent on.
            reference: The findings and the impression of the study's own report.
        """
        by_digest: dict[str, Source] = {}
        for source in study.sources:  # By content, as careless anonymisers give different images one instance UID.
            by_digest.setdefault(_digest(source), source)
        headers = [source.header for source in study.sources if source.header]
        header = next((header for header in headers if header.study), headers[0] if headers else None)
        patient = Patient.merged(header.patient for header in headers)
        with self._database.transaction():
            is_dicom = header is not None and bool(header.study)
            key = self._dicom_key(header.study, patient) if header and is_dicom else _hash(study.id, sorted(by_digest))
            self._database.rows(
                "INSERT OR IGNORE INTO studies (key, id, origin, reference, revision) VALUES (?, ?, ?, '', 0)",
                *(key, valid_text(study.id), origin),
            )
            row = self.get(key)
            has_new_files = self._add_files(key, by_digest, row["revision"] + 1)
            patient = Patient.merged([patient_of(row), patient])
            identity = identity_columns(row["id"], patient, header)
            columns: dict[str, Any] = {name: value for name, value in identity.items() if value or not row[name]}
            if row["accession_number"] and not identity["accession_number"]:
                columns.pop("search_text", None)
            # An uploaded study that then comes to the node needs its results, so it is read again.
            if has_new_files or (origin == "dicom" and row["origin"] != "dicom"):
                columns["revision"] = row["revision"] + 1
            if origin == "dicom":
                columns["origin"] = origin
            if any(reference):
                columns["reference"], columns["reference_impression"] = map(valid_text, reference)
            update(self._database, key, columns | {"arrived": time.time(), "has_images": 1})
            if is_dicom and not row["revision"]:
                self._mark_partial(key, identity["uid"], patient)
        return key

    def get(self, key: str) -> Row:
        row = self._database.row("SELECT * FROM studies LEFT JOIN readings ON study = key WHERE key = ?", key)
        if row is None:
            raise NotFoundError("there is no such study")
        return row

    def folder_of(self, key: str) -> Path:
        return self._folder / key

    def files(self, key: str) -> dict[str, StoredFile]:
        """Return a study's files by the names that its reading uses."""
        rows = self._database.rows("SELECT name, stored, revision FROM files WHERE study = ? ORDER BY name", key)
        return {name: StoredFile(self.folder_of(key) / stored, revision) for name, stored, revision in rows}

    def paths(self, key: str) -> dict[str, Path]:
        return {name: file.path for name, file in self.files(key).items()}

    def sources(self, key: str) -> StudySources:
        study = self.get(key)
        sources = tuple(identify(path, name) for name, path in self.paths(key).items())
        return StudySources(study["id"], sources, limitations=(PART_MAY_BE_MISSING,) if study["may_be_partial"] else ())

    def unread(self, *, origin: Origin | None = None, arrived_by: float = float("inf"), limit: int = -1) -> list[str]:
        """Return the keys of the studies that wait to be read, the oldest first."""
        query = (
            "SELECT key FROM studies WHERE read_revision < revision AND arrived <= ? AND origin = ifnull(?, origin) "
            "ORDER BY arrived LIMIT ?"
        )
        return [key for (key,) in self._database.rows(query, arrived_by, origin, limit)]

    def unreadable(self, study_id: str) -> list[str]:
        """Return the keys of the studies with this id of which no file could be read."""
        query = "SELECT key FROM studies WHERE id = ? AND status = 'failed' AND read_revision = revision"
        return [key for (key,) in self._database.rows(query, valid_text(study_id))]

    def save_reading(self, key: str, revision: int, listed: Mapping[str, Any], stored: Sequence[Any]) -> None:
        """Keep a reading of this revision.

        Args:
            key: The study.
            revision: The revision of the files that were read.
            listed: The study's columns that the worklist shows and sorts by.
            stored: The reading and its pictures as JSON, the feature vector, and the model's fingerprint.
        """
        with self._database.transaction():
            self.get(key)  # It may have been removed while it was read.
            update(self._database, key, {**listed, "read_revision": revision})
            self._database.rows("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", key, *stored)

    def set_second_reads(self, records: Mapping[str, tuple[float, list[str]]]) -> int:
        """Replace the list of second reads: a score and the disagreements by study id. Return how many matched."""
        with self._database.transaction():
            self._database.rows("UPDATE studies SET disagreement = NULL, disagreements = '[]' WHERE disagreement >= 0")
            for study_id, (score, disagreements) in records.items():
                query = "UPDATE studies SET disagreement = ?, disagreements = ? WHERE id = ?"
                self._database.rows(query, score, json.dumps(disagreements), valid_text(study_id))
            return int(self._database.rows("SELECT count(disagreement) FROM studies")[0][0])

    def remove_files(self, key: str, names: Collection[str]) -> None:
        paths = self.paths(key)
        for name in names:
            self._database.rows("DELETE FROM files WHERE study = ? AND name = ?", key, name)
            paths[name].unlink(missing_ok=True)

    def remove(self, key: str, *, keep_reviews: bool = False) -> None:
        """Remove a study and all about it. Call `erase_traces` afterwards, outside any transaction.

        With `keep_reviews`, votes stay without their texts, and a reviewed study keeps its reading and reviews.
        """
        with self._database.transaction():
            tables = ["files", "results"] if keep_reviews else ["files", "results", "reviews", "pairs"]
            for table in tables:
                self._database.rows(f"DELETE FROM {table} WHERE study = ?", key)
            self._database.rows("DELETE FROM pairs WHERE study = ? AND preferred IS NULL", key)
            self._database.rows("UPDATE pairs SET own = '', other = '' WHERE study = ?", key)
            if self._database.row("SELECT 1 FROM reviews WHERE study = ?", key):
                self._database.rows("UPDATE studies SET has_images = 0, revision = read_revision WHERE key = ?", key)
            else:
                self._database.rows("DELETE FROM studies WHERE key = ?", key)
                self._database.rows("DELETE FROM readings WHERE study = ?", key)
            shutil.rmtree(self.folder_of(key), ignore_errors=True)

    def remove_expired(self, arrived_by: float) -> None:
        """Remove the node's old studies, except any that is unread or has an undelivered result."""
        with self._database.transaction():
            expired = self._database.rows(
                "SELECT key FROM studies WHERE origin = 'dicom' AND has_images AND arrived < ? "
                "AND read_revision = revision AND key NOT IN (SELECT study FROM results WHERE NOT is_sent) LIMIT 100",
                arrived_by,
            )
            for (key,) in expired:
                self.remove(key, keep_reviews=True)
        if expired:
            self.erase_traces()

    def erase_traces(self) -> None:
        """Empty the write-ahead log, which still holds the pages of deleted rows."""
        self._database.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def remove_orphans(self) -> None:
        listed = {key for (key,) in self._database.rows("SELECT key FROM studies WHERE has_images")}
        for folder in self._folder.glob("*"):
            if folder.name not in listed:
                shutil.rmtree(folder)

    def _dicom_key(self, uid: str, patient: Patient) -> str:
        """Return the key of the one stored study that files of this UID and patient belong to, or else a new one."""
        rows = self._database.rows(
            "SELECT key, details FROM studies WHERE uid = ? AND patient = ?", valid_text(uid), valid_text(patient.id)
        )
        agreeing = [row["key"] for row in rows if not patient.differences(patient_of(row))]
        return str(agreeing[0]) if len(agreeing) == 1 else _hash(uid, astuple(patient))

    def _mark_partial(self, key: str, uid: str, patient: Patient) -> None:
        """Mark a new study and any other of its UID that may be the same patient's: each may lack the other's files."""
        others = self._database.rows("SELECT key, details FROM studies WHERE uid = ? AND key != ?", uid, key)
        for other in others:
            if patient.may_be(patient_of(other)):
                update(self._database, key, {"may_be_partial": 1})
                self._database.rows(
                    "UPDATE studies SET may_be_partial = 1, revision = revision + has_images "
                    "WHERE key = ? AND NOT may_be_partial",
                    other["key"],
                )

    def _add_files(self, key: str, by_digest: Mapping[str, Source], revision: int) -> bool:
        """Move in the files that the study lacks, and return whether there were any."""
        rows = self._database.rows("SELECT digest, name FROM files WHERE study = ?", key)
        digests, names = {row["digest"] for row in rows}, {row["name"] for row in rows}
        new = {digest: source for digest, source in by_digest.items() if digest not in digests}
        for digest, source in new.items():
            assert isinstance(source.content, Path)
            stored = digest[:32] + image_suffix(source.name)
            move_durably(source.content, self.folder_of(key) / stored)
            names.add(name := _unused(valid_text(source.name), names))
            self._database.rows("INSERT INTO files VALUES (?, ?, ?, ?, ?)", key, digest, name, stored, revision)
        return bool(new)


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _digest(source: Source) -> str:
    assert isinstance(source.content, Path)
    sync_to_disk(source.content)  # Here, and not under the database's lock.
    with source.content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unused(name: str, taken: Collection[str]) -> str:
    return next(option for n in count(1) if (option := name if n == 1 else f"{name} ({n})") not in taken)
