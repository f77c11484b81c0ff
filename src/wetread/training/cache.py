"""Features and checkpoints kept between runs. They derive from patients' images, so only their owner may read them."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np

from wetread.domain import Floats, UsageError
from wetread.model.predictors.base import Prediction
from wetread.storage.folders import cache_folder

# Part of the file's name: raise it when decoding or the choice of frames changes what an encoder is shown.
_FEATURES_VERSION = 3


def _training_cache() -> Path:
    folder = cache_folder() / "training"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot use the cache {folder}: {error.strerror}; set WETREAD_CACHE") from error
    return folder


def checkpoint_path(*settings: object) -> Path:
    """The same settings and data give the same path, which is how a run finds where it stopped."""
    return _training_cache() / f"checkpoint-{hashlib.sha256(repr(settings).encode()).hexdigest()[:16]}.pt"


class Frame(msgspec.Struct):
    """What was computed for one picture or frame."""

    vectors: dict[str, bytes]
    view: str | None
    prediction: Prediction

    @classmethod
    def of(
        cls, vectors: Mapping[str, Floats], view: str | None = None, prediction: Prediction | None = None
    ) -> "Frame":
        packed = {name: vector.astype(np.float32).tobytes() for name, vector in vectors.items()}
        return cls(packed, view, prediction or Prediction())

    def vector(self, name: str) -> Floats:
        return np.frombuffer(self.vectors[name], np.float32)


class FileResult(msgspec.Struct):
    frames: list[Frame]
    is_volume: bool


class FeatureCache:
    """One model's results, by the digest of each file."""

    def __init__(self, connection: sqlite3.Connection, model: str) -> None:
        self._connection, self._model = connection, model

    def get(self, digest: str) -> FileResult | None:
        query = "SELECT result FROM results WHERE model = ? AND file = ?"
        row = self._connection.execute(query, (self._model, digest)).fetchone()
        return msgspec.msgpack.decode(row[0], type=FileResult) if row else None

    def put(self, digest: str, result: FileResult) -> None:
        row = (self._model, digest, msgspec.msgpack.encode(result))
        self._connection.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)


@contextmanager
def feature_cache(model: str) -> Iterator[FeatureCache]:
    path = _training_cache() / f"features-{_FEATURES_VERSION}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (model, file, result, PRIMARY KEY (model, file))"
            )
            yield FeatureCache(connection, model)
    except sqlite3.Error as error:
        raise UsageError(f"cannot use the cache {path}: {error}; it is safe to delete") from error
