"""Exact nearest-neighbour search by cosine similarity, over vectors kept as one byte per feature."""

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats
from wetread.system.parallel import ordered_map, usual_workers

_LEVELS_PER_SPREAD = 48
_SAMPLE_SIZE = 2000
_ROWS_PER_BLOCK = 128  # As floats, a block stays in the CPU's cache.
_MIN_ROWS_PER_THREAD = 10_000


class VectorSpace:
    """An archive's vectors, standardised so that similarity lies in what sets its studies apart."""

    def __init__(self, vectors: Floats) -> None:
        sample = vectors[:: len(vectors) // _SAMPLE_SIZE + 1].astype(np.float32)
        # The terms in 1 / len(sample) keep an archive of one or two studies from collapsing to zero.
        self.mean = sample.mean(axis=0) * (1 - 1 / len(sample))
        spread = sample.std(axis=0)
        self.scale = _LEVELS_PER_SPREAD / (spread + spread.mean() + np.abs(sample).mean() / len(sample) + 1e-6)
        self._levels = np.empty(vectors.shape, np.int8)
        self._norms = np.empty(len(vectors), np.float32)
        for block in _blocks(len(vectors)):
            self._levels[block] = levels = self._quantised(vectors[block])
            self._norms[block] = np.linalg.norm(levels, axis=1)

    def similarities(self, vector: Floats) -> Floats:
        """Return the cosine between `vector` and each of the archive's."""
        query = self._quantised(vector)
        threads = min(usual_workers(), len(self._levels) // _MIN_ROWS_PER_THREAD + 1)
        parts = ordered_map(lambda rows: _dot(rows, query), np.array_split(self._levels, threads), threads)
        cosines: Floats = np.concatenate(list(parts)) / np.maximum(self._norms * np.linalg.norm(query), 1)
        return cosines

    def _quantised(self, vectors: Floats) -> Floats:
        levels: Floats = np.rint((vectors.astype(np.float32) - self.mean) * self.scale).clip(-127, 127)
        return levels


def _dot(rows: NDArray[np.int8], query: Floats) -> Floats:
    return np.concatenate([rows[block].astype(np.float32) @ query for block in _blocks(len(rows))])


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_PER_BLOCK) for start in range(0, count, _ROWS_PER_BLOCK)]
