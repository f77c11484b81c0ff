"""Finding cases in an index. Every vector is compared, so no near case is missed."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats, UsageError
from wetread.imaging.listing import Input, find_studies
from wetread.search.index import IndexFolder
from wetread.search.words import BELIEVED, DENIED, parse_query, words_in
from wetread.storage.database import Database

_LEVELS_PER_SPREAD = 24
_SAMPLED, _AT_A_TIME = 2000, 1024
_MOST_WORDS = 20
_UNKNOWN = 0.01


@dataclass(frozen=True, kw_only=True)
class Hit:
    id: str
    score: float
    files: list[str]
    report: str | None
    """The archive's own, if it has one."""
    caption: str
    draft: str | None
    key: str


class Index:
    """A search index, which follows what `index` adds and removes meanwhile. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = IndexFolder(folder)
        self._database = self.folder.database
        self._loaded = _Loaded(self._database)

    def like(self, image: Input, count: int = 10) -> list[Hit]:
        studies = find_studies([image])
        if len(studies) > 1:
            raise UsageError(f"that is {len(studies)} studies; search for one at a time")
        examined = self.folder.model.examine(studies[0])
        if examined.vector is None:
            raise UsageError(f"cannot search for that image: {examined.reading.reason}")
        return self.near(examined.vector, count)

    def near(self, vector: Floats, count: int = 10) -> list[Hit]:
        """The score is the cosine between standardised features."""
        from usearch.index import MetricKind, search

        numbers, vectors, mean, scale = self._current().space
        if not len(numbers):
            return []
        query = _levels(vector, mean, scale)
        found: Any = search(vectors, query, min(_checked(count), len(numbers)), MetricKind.Cos, exact=True, threads=1)
        return self._hits(numbers[found.keys.astype(np.intp)], 1 - found.distances)

    def text(self, words: str, count: int = 10) -> list[Hit]:
        """Cases with the most of the query's rarer words. Its findings must be in the state that it names."""
        query = parse_query(words)
        if not query.words and not query.findings:
            raise UsageError("there is no word to search for")
        numbers, beliefs = self._current().beliefs
        scores, worth, is_wanted = np.zeros(len(numbers)), 0.0, np.ones(len(numbers), bool)
        for word in query.words[:_MOST_WORDS]:
            has = self._having(word, numbers)
            rarity = float(np.log(2 + len(numbers) / (1 + has.sum())))
            scores, worth = scores + rarity * has, worth + rarity
        for name, is_present in query.findings.items():
            belief = beliefs.get(name, np.full(len(numbers), _UNKNOWN))
            if is_present:
                # Findings are those of chest films. Of any other image, only the words can tell.
                named = self._having(words_in(name)[-1], numbers)
                belief = np.where(named & (belief == _UNKNOWN), BELIEVED, belief)
            is_wanted &= belief >= BELIEVED if is_present else belief == DENIED
            scores, worth = scores + (belief if is_present else 1), worth + 1
        rows = np.flatnonzero(is_wanted & (scores > 0))
        best = rows[np.argsort(-scores[rows], kind="stable")[: _checked(count)]]
        return self._hits(numbers[best], scores[best] / worth)

    def thumbnail(self, key: str) -> bytes | None:
        row = self._database.row("SELECT thumbnail FROM studies WHERE key = ?", key)
        return row[0] if row else None

    def _current(self) -> "_Loaded":
        if self._loaded.edition != self._database.edition():
            self._loaded = _Loaded(self._database)
        return self._loaded

    def _having(self, word: str, numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
        ((found,),) = self._database.rows("SELECT group_concat(rowid) FROM words WHERE words MATCH ?", f'"{word}"')
        return np.isin(numbers, np.fromstring(found or "", np.int64, sep=","), kind="table")

    def _hits(self, numbers: NDArray[Any], scores: Floats) -> list[Hit]:
        rows = (self._database.row("SELECT key, record FROM studies WHERE number = ?", n) for n in numbers.tolist())
        return [
            Hit(key=row["key"], score=round(score, 4), **json.loads(row["record"]))
            for row, score in zip(rows, scores.tolist(), strict=True)
            if row and row["record"]
        ]


class _Loaded:
    """What searches need in memory, each part read when it is first wanted."""

    def __init__(self, database: Database) -> None:
        self._database, self.edition = database, database.edition()

    @cached_property
    def space(self) -> tuple[NDArray[np.int64], NDArray[np.int8], Floats, Floats]:
        """Features are standardised over the archive, so that likeness is in what sets its cases apart."""
        numbers, content = [], bytearray()
        for number, vector in self._database.each("SELECT number, vector FROM vectors"):
            numbers.append(number)
            content += vector
        stored = np.frombuffer(content, np.float16).reshape(len(numbers), -1) if numbers else np.zeros((1, 1))
        sample = stored[:: len(stored) // _SAMPLED + 1].astype(np.float32)
        mean, spread = sample.mean(axis=0) * (1 - 1 / len(sample)), sample.std(axis=0)
        scale = _LEVELS_PER_SPREAD / (spread + spread.mean() + np.abs(sample).mean() / len(sample) + 1e-6) * 2
        parts = [
            _levels(stored[start : start + _AT_A_TIME], mean, scale) for start in range(0, len(stored), _AT_A_TIME)
        ]
        return np.array(numbers, np.int64), np.concatenate(parts), mean, scale

    @cached_property
    def beliefs(self) -> tuple[NDArray[np.int64], dict[str, Floats]]:
        rows = self._database.rows("SELECT number, beliefs FROM vectors")
        decoded = msgspec.json.decode(f"[{','.join(row[1] for row in rows)}]")
        names = set().union(*decoded)
        columns = {name: np.array([beliefs.get(name, _UNKNOWN) for beliefs in decoded]) for name in names}
        return np.array([row[0] for row in rows], np.int64), columns


def _levels(vectors: Floats, mean: Floats, scale: Floats) -> NDArray[np.int8]:
    return np.rint((vectors.astype(np.float32) - mean) * scale).clip(-127, 127).astype(np.int8)


def _checked(count: int) -> int:
    if count < 1:
        raise UsageError("ask for at least one case")
    return count
