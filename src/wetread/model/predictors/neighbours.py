"""A bundle's training images as vectors, with their concepts and text. Only the `knn` recipes keep them."""

from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from wetread.domain import BundleError, Floats

NEIGHBOURS_FILE = "neighbours.safetensors"
_SHARPNESS = 10


class Records(msgspec.Struct):
    concepts: list[list[int]]
    """For each image, the indices of its concepts."""
    texts: list[str]
    are_reports: list[bool]


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def pack(features: Floats, mean: Floats, scale: Floats, records: Records) -> bytes:
    tensors: dict[str, NDArray[Any]] = {
        "vectors": unit((features - mean) / scale).astype(np.float16),
        "mean": mean.astype(np.float32),
        "scale": scale.astype(np.float32),
        "records": np.frombuffer(msgspec.json.encode(records), np.uint8),
    }
    return safetensors.numpy.save(tensors)


class Neighbours:
    def __init__(self, content: bytes) -> None:
        try:
            tensors = safetensors.numpy.load(content)
            self._vectors, self._mean, self._scale = (
                tensors["vectors"].astype(np.float32),
                tensors["mean"],
                tensors["scale"],
            )
            self._records = msgspec.json.decode(tensors["records"].tobytes(), type=Records)
        except (KeyError, safetensors.SafetensorError, msgspec.DecodeError) as error:
            raise BundleError("the bundle is damaged: its neighbours cannot be parsed") from error
        self._has_concepts = np.array([bool(concepts) for concepts in self._records.concepts])
        has_text, are_reports = (
            np.array([bool(text) for text in self._records.texts]),
            np.array(self._records.are_reports),
        )
        self._written = {"reports": has_text & are_reports, "captions": has_text & ~are_reports}

    def votes(self, features: Floats, count: int, concepts: int) -> Floats:
        """The share of each image's nearest neighbours that have each concept. Nearer ones count for more."""
        shares = np.zeros((len(features), concepts))
        for share, similarity in zip(shares, self._similarity(features, self._has_concepts), strict=True):
            nearest = np.argsort(-similarity)[:count]
            weights = np.exp(_SHARPNESS * similarity[nearest])
            for row, weight in zip(nearest, weights / weights.sum(), strict=True):
                share[self._records.concepts[row]] += weight
        return shares

    def text(self, features: Floats, kind: str) -> str | None:
        among = self._written[kind]
        return self._records.texts[self._similarity(features[None], among).argmax()] if among.any() else None

    def _similarity(self, features: Floats, among: NDArray[np.bool_]) -> Floats:
        return np.where(among, unit((features - self._mean) / self._scale) @ self._vectors.T, -2)
