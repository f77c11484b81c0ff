"""Reading for many callers at once. Their studies share one queue, and one worker per core takes from it."""

import hashlib
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from sqlite3 import Row
from typing import Any

import numpy as np

from wetread.domain import Reading, UnreadableError
from wetread.imaging.listing import StudySources
from wetread.imaging.studies import slice_order
from wetread.model.options import Options
from wetread.model.reader import Examined, Model
from wetread.search.finder import Hit, Index
from wetread.serve.store import Store
from wetread.serve.store.rows import label_list

_LEVEL_RANKS = {"low": 0, "routine": 1, "high": 2}
_LOCK_COUNT = 256

AfterReading = Callable[[str, Reading], Callable[[], None] | None]
"""Takes a study's key and its reading. The function that it returns runs in the transaction that saves the reading."""


class Service:
    def __init__(self, model: Model, options: Options, store: Store, index: Index | None = None) -> None:
        model.check(options)
        self.model, self.options, self.store, self.index = model, options, store, index
        self.vocabulary = model.vocabulary.with_findings(model.finding_names)
        self.settings = settings_of(model, options)
        self.pool = ThreadPoolExecutor(model.workers)
        self.after_reading: AfterReading | None = None
        self._shares_encoder = bool(index and index.folder.shares_encoder(model.manifest))
        self._locks = [threading.RLock() for _ in range(_LOCK_COUNT)]

    def lock(self, key: str) -> threading.RLock:
        """Return the lock that is held while this study is read or removed, or a result is made for it."""
        return self._locks[hash(key) % _LOCK_COUNT]

    def add(self, study: StudySources, reference: tuple[str, str] = ("", "")) -> Row:
        """Add one patient's uploaded files to the worklist, read their study, and return its row."""
        key = self.store.studies.add(study, "upload", reference)
        self.read_stored(key)
        row = self.store.studies.get(key)
        if row["status"] == "read":
            self._remove_cut_copies(key, study)
        return row

    def read_stored(self, key: str) -> None:
        """Read a study of the worklist if it has new files, or is unreviewed and was read with other settings."""
        with self.lock(key):
            study = self.store.studies.get(key)
            has_new_files = study["read_revision"] < study["revision"]
            is_outdated = study["settings"] != self.settings and study["reviewed_revision"] != study["revision"]
            if not study["has_images"] or not (has_new_files or is_outdated):
                return
            sources, examined = self._examine_stored(key)
            reading, on_save = examined.reading, None
            if self.after_reading and has_new_files and study["origin"] == "dicom":
                on_save = self.after_reading(key, reading)
            vector = None if examined.vector is None else examined.vector.astype(np.float32).tobytes()
            stored = reading.to_json(), json.dumps(_pictures(sources)), vector, self.model.fingerprint
            with self.store.transaction():
                self.store.studies.save_reading(key, study["revision"], self._listed(reading), stored)
                if on_save:
                    on_save()

    def read_waiting_uploads(self) -> None:
        """Read the uploaded studies that a kill interrupted, or that another study's arrival has put in doubt."""
        list(self.pool.map(self.read_stored, self.store.studies.unread(origin="upload")))

    def remove(self, key: str, *, keep_reviews: bool = False) -> None:
        with self.lock(key):
            self.store.studies.get(key)
            self.store.studies.remove(key, keep_reviews=keep_reviews)
        self.store.studies.erase_traces()

    def similar(self, sources: StudySources, examined: Examined, count: int) -> list[Hit]:
        if self.index is None or examined.vector is None:
            return []
        vector = examined.vector if self._shares_encoder else self.index.folder.model.examine(sources).vector
        return [] if vector is None else self.index.near(vector, count, others_only=True)

    def similar_to_stored(self, key: str, count: int) -> list[Hit]:
        study = self.store.studies.get(key)
        if self.index is None or not study["vector"]:
            return []
        if self._shares_encoder and study["model"] == self.model.fingerprint:
            return self.index.near(np.frombuffer(study["vector"], np.float32), count, others_only=True)
        if not study["has_images"]:
            return []
        vector = self.index.folder.model.examine(self.store.studies.sources(key)).vector
        return [] if vector is None else self.index.near(vector, count, others_only=True)

    def _examine_stored(self, key: str) -> tuple[StudySources, Examined]:
        """Read a study's files. A damaged one of which a sound copy has also arrived is dropped."""
        sources = self.store.studies.sources(key)
        examined = self.model.examine(sources, replace(self.options, explain=True))
        damaged = {file.file for file in examined.reading.skipped if file.failed}
        places = {s.name: (s.header.series, s.header.instance, s.header.number) for s in sources.sources if s.header}
        sound = {place for name, place in places.items() if name not in damaged and place[1]}
        if replaced := [name for name in damaged if places.get(name) in sound]:
            self.store.studies.remove_files(key, replaced)
            return self._examine_stored(key)
        return sources, examined

    def _remove_cut_copies(self, key: str, added: StudySources) -> None:
        """Remove each unreadable entry whose one file is the start of a file that has now arrived whole."""
        for study_id in {added.id, *(Path(source.name).stem for source in added.sources)}:
            for other in self.store.studies.unreadable(study_id):
                cut = [path.read_bytes() for path in self.store.studies.paths(other).values()]
                if len(cut) == 1 and any(_starts_with(path, cut[0]) for path in self.store.studies.paths(key).values()):
                    self.remove(other)

    def _listed(self, reading: Reading) -> dict[str, Any]:
        """Return what the worklist shows of a reading, and sorts by."""
        findings = [finding for finding in reading.findings if finding.name not in self.vocabulary.stand_ins]
        findings.sort(key=lambda finding: (self.vocabulary[finding.name].urgency != "urgent", -finding.probability))
        summary = {
            "text": reading.caption_sentences[0].text if reading.caption_sentences else reading.reason,
            "flagged": [finding.name for finding in findings if finding.flagged],
            "is_limited": bool(reading.technique),
            "file": reading.files[0],
        }
        return {
            "status": reading.status,
            "settings": self.settings,
            "level": reading.priority.level if reading.priority else "",
            "priority": rank(reading),
            "model_findings": label_list(finding.name for finding in findings if finding.state == "present"),
            "summary": json.dumps(summary),
        }


def settings_of(model: Model, options: Options) -> str:
    """Name everything that a reading depends on, other than its images."""
    template = hashlib.sha256(repr(options.template).encode()).hexdigest()[:8]
    return f"{model.fingerprint} {options.operating_point} {template}"


def rank(reading: Reading) -> float:
    """Return a study's place in the worklist: 0, 1 or 2 for its level, plus the probability of an acute finding.

    A study without a priority was not cleared, so it comes before the low ones.
    """
    if reading.priority:
        return _LEVEL_RANKS[reading.priority.level] + reading.priority.probability
    return _LEVEL_RANKS["routine"] + max((finding.probability for finding in reading.findings), default=0)


def _starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start


def _pictures(study: StudySources) -> list[dict[str, Any]]:
    """List every frame that the viewer can show, series by series."""
    usable = [source for source in study.sources if not source.problem]
    usable.sort(key=lambda source: (source.header.series, *slice_order(source)) if source.header else ("", 0, 0))
    pictures = []
    for source in usable:
        header = source.header
        try:
            frames = [0] if header and header.frames == 1 else list(source.open().frames)
        except UnreadableError:
            continue
        is_slice = header.acquisition.is_volume if header else len(frames) > 1
        view = header.view if header else ""
        pictures += [{"file": source.name, "frame": frame, "view": view, "is_slice": is_slice} for frame in frames]
    return pictures
