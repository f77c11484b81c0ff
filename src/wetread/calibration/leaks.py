"""The guard against scoring or calibrating a model on cases that it has seen.

A bundle records a 128-bit hash of each picture, which survives resizing and re-encoding and from which no picture
can be made, and a hash of each public collection's patient numbers. A hospital's own patient ids are not recorded,
because an id can be found from its hash by trying them all.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wetread.domain import Pixels

HASH_SIDE = 64
"""Pictures are hashed at this size, so they need not be decoded in more detail."""
_PICTURE_BYTES, _PATIENT_BYTES = 16, 8
_MAX_DIFFERING_BITS = 14
_PAIRS_AT_A_TIME = 500_000

# The hash is the signs of 128 cosine coefficients. The lowest frequencies are skipped, as all chests share them.
_FREQUENCIES = np.arange(2, 24)
_COSINES = np.cos(np.pi * _FREQUENCIES[:, None] * (np.arange(HASH_SIDE) + 0.5) / HASH_SIDE)
_COEFFICIENTS = np.argsort(np.add.outer(_FREQUENCIES**2, _FREQUENCIES**2), axis=None, kind="stable")[80:208]


def picture_hash(pixels: Pixels) -> bytes:
    """Return a perceptual hash: copies of a picture differ in a few bits, and other pictures in about half."""
    from PIL import Image as Pil  # Scoring text imports this package too, and has no use for it.

    small = np.asarray(Pil.fromarray(pixels).convert("L").resize((HASH_SIDE, HASH_SIDE), Pil.Resampling.BILINEAR))
    # Equalising undoes another window or gamma, and stops bright text and borders from deciding the hash.
    # The histogram is smoothed so that JPEG noise in a flat background is not amplified.
    histogram = np.convolve(np.bincount(small.ravel(), minlength=256), np.hanning(15), "same")
    spectrum = _COSINES @ histogram.cumsum()[small] @ _COSINES.T
    return np.packbits(spectrum.ravel()[_COEFFICIENTS] > 0).tobytes()


@dataclass(frozen=True)
class Identity:
    """What a case is recognised by."""

    patient: str
    """Or the article, for a figure."""
    pictures: tuple[bytes, ...]
    is_public: bool = False
    """Whether `patient` is a published collection's number, which a bundle may record."""


class CaseSet(Struct, frozen=True):
    """The hashes of some cases, sorted and joined end to end."""

    pictures: bytes = b""
    patients: bytes = b""

    def __post_init__(self) -> None:
        if len(self.pictures) % _PICTURE_BYTES or len(self.patients) % _PATIENT_BYTES:
            raise ValueError("the record of training cases is cut short")

    def __repr__(self) -> str:
        return f"CaseSet({len(self.pictures) // _PICTURE_BYTES} pictures)"

    @classmethod
    def of(cls, cases: Sequence[Identity]) -> "CaseSet":
        return cls(
            _joined(picture for case in cases for picture in case.pictures),
            _joined(_patient_hash(case.patient) for case in cases if case.is_public),
        )

    def __or__(self, other: "CaseSet") -> "CaseSet":
        return CaseSet(
            _joined(_split(self.pictures + other.pictures, _PICTURE_BYTES)),
            _joined(_split(self.patients + other.patients, _PATIENT_BYTES)),
        )

    def overlaps(self, cases: Sequence[Identity], patients: Collection[str] = ()) -> NDArray[np.bool_]:
        """Return whether each case is in this set, or is of the same patient as one that is.

        Args:
            cases: A whole collection, so that a patient who is recognised in one split is left out of the others.
            patients: Further patients who are known to be in the set.
        """
        public = set(_split(self.patients, _PATIENT_BYTES))
        known = {*patients, *(c.patient for c in cases if c.is_public and _patient_hash(c.patient) in public)}
        pictures = [(case.patient, picture) for case in cases if case.patient not in known for picture in case.pictures]
        copies = _has_copy(b"".join(picture for _, picture in pictures), self.pictures)
        known.update(patient for (patient, _), is_copy in zip(pictures, copies, strict=True) if is_copy)
        return np.array([case.patient in known for case in cases], bool)


class Seen(Struct, frozen=True):
    """The cases that shaped a model, including those of any model that it started from. Join two with `|`."""

    fitted: CaseSet = CaseSet()
    """Those that its weights were fitted on."""
    calibrated: CaseSet = CaseSet()
    """Those that only its probabilities and thresholds were set on."""

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(self.fitted | other.fitted, self.calibrated | other.calibrated)


def _patient_hash(patient: str) -> bytes:
    return hashlib.sha256(patient.encode(errors="replace")).digest()[:_PATIENT_BYTES]


def _joined(hashes: Iterable[bytes]) -> bytes:
    return b"".join(sorted(set(hashes)))


def _split(joined: bytes, size: int) -> list[bytes]:
    return [joined[start : start + size] for start in range(0, len(joined), size)]


def _has_copy(pictures: bytes, recorded: bytes) -> NDArray[np.bool_]:
    """Return whether each picture's hash is within a few bits of a recorded one."""
    queries = np.frombuffer(pictures, np.uint64).reshape(-1, 2)
    first, second = np.frombuffer(recorded, np.uint64).reshape(-1, 2).T.copy()
    found = np.zeros(len(queries), bool)
    step = 1 + _PAIRS_AT_A_TIME // (1 + len(first))
    for start in range(0, len(queries), step):
        block = queries[start : start + step]
        differing = np.bitwise_count(block[:, :1] ^ first) + np.bitwise_count(block[:, 1:] ^ second)
        found[start : start + step] = (differing <= _MAX_DIFFERING_BITS).any(axis=1)
    return found
