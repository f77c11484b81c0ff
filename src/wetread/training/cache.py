"""Features and checkpoints kept between runs. They derive from patients' images, so only their owner may read them."""

import hashlib
import io
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from wetread.domain import Floats, UsageError

# Part of the file's name: raise it when decoding or the choice of frames changes what an encoder is shown.
_FEATURES_VERSION = 2


def cache_folder() -> Path:
    folder = Path(os.environ.get("WETREAD_CACHE") or platformdirs.user_cache_dir("wetread")) / "training"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot use the cache {folder}: {error.strerror}; set WETREAD_CACHE") from error
    return folder


def checkpoint_path(*settings: object) -> Path:
    """The same settings and data give the same path, which is how a run finds where it stopped."""
    return cache_folder() / f"checkpoint-{hashlib.sha256(repr(settings).encode()).hexdigest()[:16]}.pt"


class FeatureCache:
    def __init__(self, connection: sqlite3.Connection, encoder: str) -> None:
        self._connection, self._encoder = connection, encoder

    def get(self, digest: str) -> "tuple[Floats, bool] | None":
        """The features of a file's frames, and whether it is a volume."""
        query = "SELECT features, is_volume FROM features WHERE encoder = ? AND file = ?"
        row = self._connection.execute(query, (self._encoder, digest)).fetchone()
        return (np.load(io.BytesIO(row[0])), bool(row[1])) if row else None

    def put(self, digest: str, features: Floats, is_volume: bool) -> None:
        np.save(content := io.BytesIO(), features)
        row = (self._encoder, digest, content.getvalue(), is_volume)
        self._connection.execute("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?)", row)


@contextmanager
def feature_cache(encoder: str) -> Iterator[FeatureCache]:
    path = cache_folder() / f"features-{_FEATURES_VERSION}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS features (encoder, file, features, is_volume, PRIMARY KEY (encoder, file))"
            )
            yield FeatureCache(connection, encoder)
    except sqlite3.Error as error:
        raise UsageError(f"cannot use the cache {path}: {error}; it is safe to delete") from error
