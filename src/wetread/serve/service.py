"""Reading for many callers at once. Their studies share one queue, and one worker per core takes from it."""

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from wetread.domain import Reading, UnreadableError
from wetread.imaging.listing import StudySources
from wetread.imaging.studies import slice_order
from wetread.model.options import Options
from wetread.model.reader import Examined, Model
from wetread.search.finder import Hit, Index
from wetread.serve.store import Store
from wetread.vocabulary import chest

_CHRONIC_WEIGHT = 0.5

AfterReading = Callable[[str, Reading], Callable[[], None] | None]
"""Given a study's key and its reading. What it returns is run as the reading is saved, or not at all."""


class Service:
    def __init__(self, model: Model, options: Options, store: Store, index: Index | None = None) -> None:
        model.check(options)
        self.model, self.options, self.store, self.index = model, options, store, index
        self.pool = ThreadPoolExecutor(model.workers)
        self.after_reading: AfterReading | None = None
        self._shares_encoder = bool(index and index.folder.shares_encoder(model.manifest))

    def read_stored(self, key: str) -> None:
        """Reads a study of the worklist, unless its reading is up to date."""
        study = self.store.study(key)
        if study["read_revision"] == (revision := study["revision"]):
            return
        sources = self.store.sources(key)
        examined = self.model.examine(sources, replace(self.options, explain=True))
        reading, database = examined.reading, self.store.database
        finish = self.after_reading(key, reading) if self.after_reading and study["origin"] == "dicom" else None
        vector = None if examined.vector is None else examined.vector.astype(np.float32).tobytes()
        pictures, summary = json.dumps(_pictures(sources)), json.dumps(_summary(reading, sources))
        with database.transaction():
            update = "UPDATE studies SET read_revision = ?1, priority = ?2, summary = ?3 WHERE key = ?4"
            if database.rows(f"{update} AND read_revision < ?1 RETURNING 1", revision, priority(reading), summary, key):
                row = key, reading.to_json(), pictures, vector, self.model.fingerprint
                database.rows("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", *row)
                if finish:
                    finish()

    def similar(self, sources: StudySources, examined: Examined, count: int) -> list[Hit]:
        if self.index is None or examined.vector is None:
            return []
        vector = examined.vector if self._shares_encoder else self.index.folder.model.examine(sources).vector
        return [] if vector is None else self.index.near(vector, count)

    def similar_to_stored(self, key: str, count: int) -> list[Hit]:
        study = self.store.study(key)
        if self.index is None or not study["vector"]:
            return []
        if self._shares_encoder and study["model"] == self.model.fingerprint:
            return self.index.near(np.frombuffer(study["vector"], np.float32), count)
        vector = self.index.folder.model.examine(self.store.sources(key)).vector if study["has_images"] else None
        return [] if vector is None else self.index.near(vector, count)


def priority(reading: Reading) -> float:
    """How likely the study is to be abnormal, with chronic findings at half weight, plus 1 for a pneumothorax."""
    own = (finding for finding in reading.findings if finding.name not in chest().stand_ins)
    chances = [
        f.probability * (_CHRONIC_WEIGHT if f.name in chest().chronic else 1)
        for f in own
        if f.name not in chest().parents
    ]
    is_urgent = any(finding.state == "present" for finding in reading.findings if finding.name == "pneumothorax")
    return round(float(1 - np.prod(1 - np.array(chances))), 4) + is_urgent


def _summary(reading: Reading, study: StudySources) -> dict[str, Any]:
    present = sorted((f for f in reading.findings if f.state == "present"), key=lambda finding: -finding.probability)
    header = next((source.header for source in study.sources if source.header), None)
    # A reader knows a study by its patient and day, not by its UID.
    known_as = (
        [header.patient.id, re.sub(r"^(\d{4})(\d\d)", r"\1-\2-", header.date)] if header and header.patient.id else []
    )
    return {
        "title": ", ".join(filter(None, known_as)) or reading.id,
        "status": reading.status,
        "text": reading.caption_sentences[0].text if reading.caption_sentences else reading.reason,
        "present": [finding.name for finding in present if finding.name not in chest().stand_ins],
        "is_limited": bool(reading.technique),
    }


def _pictures(study: StudySources) -> list[dict[str, Any]]:
    """Every frame that a viewer can show, series by series."""
    usable = [source for source in study.sources if not source.problem]
    usable.sort(key=lambda source: (source.header.series, *slice_order(source)) if source.header else ("", 0, 0))
    pictures = []
    for source in usable:
        try:
            frames = [0] if source.header and source.header.frames == 1 else list(source.open().frames)
        except UnreadableError:
            continue
        pictures += [{"file": source.name, "frame": frame} for frame in frames]
    return pictures
