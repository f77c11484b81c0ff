"""Blinded preference: two texts for a study, in an order that only the server knows."""

import json
import math
import secrets
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from wetread.datasets.reports import load_reports
from wetread.domain import ConflictError, NotFoundError
from wetread.model.bundle import MANIFEST, load_bundle
from wetread.model.reader import Model
from wetread.serve.service import Service

REFERENCE = "reference"
Choice = Literal["first", "second", "neither"]


@dataclass(frozen=True)
class Rival:
    """What the served model's drafts are set against: another model, a file of texts, or each study's own report."""

    name: str
    model: Model | None = None
    texts: dict[str, str] | None = None

    @classmethod
    def named(cls, name: str) -> "Rival":
        path = Path(name)
        if name == REFERENCE:
            return cls(name)
        if (path / MANIFEST).is_file():
            return cls(path.resolve().name, model=Model(load_bundle(path)))
        return cls(path.name, texts=load_reports(path))


class Blinded:
    def __init__(self, service: Service, rival: Rival) -> None:
        self._service, self._rival, self._database = service, rival, service.store.database
        self._comparison = f"{service.model.fingerprint} {rival.model.fingerprint if rival.model else rival.name}"

    def next_pair(self, reader: str) -> dict[str, Any] | None:
        """The pair that this reader left open, or else one for a study drawn at random."""
        unjudged = self._database.rows(
            "SELECT studies.key FROM studies LEFT JOIN pairs ON study = studies.key AND comparison = ? AND reader = ? "
            "WHERE read_revision AND has_images AND preferred IS NULL ORDER BY pairs.key IS NULL, random()",
            *(self._comparison, reader),
        )
        for (key,) in unjudged:
            if pair := self._pair(key, reader):
                texts = [pair["own"], pair["other"]][:: 1 if pair["own_first"] else -1]
                pictures = json.loads(self._service.store.study(key)["pictures"])
                return {"pair": pair["key"], "study": key, "texts": texts, "pictures": pictures}
        return None

    def choose(self, pair: str, choice: Choice) -> None:
        with self._database.transaction():
            row = self._database.row("SELECT * FROM pairs WHERE key = ?", pair)
            if row is None:
                raise NotFoundError("there is no such pair")
            if row["preferred"]:
                raise ConflictError("this pair was already judged")
            preferred = (
                "neither" if choice == "neither" else "model" if (choice == "first") == row["own_first"] else "rival"
            )
            self._database.rows("UPDATE pairs SET preferred = ? WHERE key = ?", preferred, pair)

    def tally(self) -> dict[str, Any]:
        """With the two-sided sign test, which leaves out ties and takes each judgement as independent."""
        counts = Counter(
            row[0] for row in self._database.rows("SELECT preferred FROM pairs WHERE comparison = ?", self._comparison)
        )
        decided, fewer = counts["model"] + counts["rival"], min(counts["model"], counts["rival"])
        chance = min(1.0, 2 * sum(math.comb(decided, count) for count in range(fewer + 1)) / 2**decided)
        return {
            "rival_name": self._rival.name,
            **{side: counts[side] for side in ("model", "rival", "neither")},
            "p": chance,
        }

    def _pair(self, key: str, reader: str) -> Any:
        query = "SELECT * FROM pairs WHERE comparison = ? AND study = ? AND reader = ?", self._comparison, key, reader
        if known := self._database.row(*query):
            return known
        service, rival, study = self._service, self._rival, self._service.store.study(key)
        if rival.model:
            other = self._draft(rival.model, key)
        else:
            other = study["reference"] if rival.texts is None else rival.texts.get(study["id"])
        if not other or not (own := self._draft(service.model, key)):
            return None
        row = secrets.token_hex(12), self._comparison, key, reader, own, " ".join(other.split()), secrets.randbelow(2)
        self._database.rows("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", *row)
        return self._database.row(*query)

    def _draft(self, model: Model, key: str) -> str | None:
        reading = model.examine(self._service.store.sources(key), self._service.options).reading
        return reading.report.findings if reading.report else reading.caption
