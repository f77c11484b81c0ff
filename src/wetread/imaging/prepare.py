"""The one preprocessing function, shared by training and reading."""

import io

import numpy as np
from PIL import Image as Pil

from wetread.domain import Pixels
from wetread.imaging.enhancement import USUAL_GAMMA, Enhancement, enhance

PREPROCESSING = "trim-squeeze-stretch-1"
"""Stored in each bundle. A change to `prepare` that alters its output needs a new name."""

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""

_FLAT_SHARE_OF_RANGE = 0.05
_TRIM_ROUNDS = 3
_MIN_TRIMMED_SIDE = 16
_CLIPPED_SHARE = 0.002
_BLANK_RANGE = 3


def detail_needed(size: int) -> int:
    """Return the shortest side that an image needs for a model input of this size, allowing for its borders."""
    return size * 3 // 2


def prepare(pixels: Pixels, size: int, enhancement: Enhancement = "none", gamma: float = USUAL_GAMMA) -> Pixels:
    """Return a model's input: grey, without flat borders, squeezed to a square and stretched to full contrast.

    Squeezing loses no anatomy, unlike cropping, and hides the aspect ratio, which only betrays an image's source.
    """
    return prepare_within(pixels, size, enhancement, gamma)[0]


def prepare_within(pixels: Pixels, size: int, enhancement: Enhancement, gamma: float) -> tuple[Pixels, Box]:
    """Like `prepare`, but also return the box of `pixels` that the input shows."""
    grey = reduced(pixels, detail_needed(size))
    left, top, right, bottom = content_box(grey)
    stretched = _stretched(Pil.fromarray(grey[top:bottom, left:right]).resize((size, size), Pil.Resampling.BILINEAR))
    (rows, columns), factor = pixels.shape[:2], round(pixels.shape[0] / len(grey))
    shown = enhance(stretched, enhancement, gamma)
    return shown, (left * factor, top * factor, min(right * factor, columns), min(bottom * factor, rows))


def reduced(pixels: Pixels, detail: int) -> Pixels:
    """Convert to grey, and shrink by the largest whole factor that leaves `detail` pixels on the shortest side."""
    factor = max(1, min(pixels.shape[:2]) // detail)
    if factor == 1 and pixels.ndim == 2:
        return pixels
    return np.asarray(Pil.fromarray(pixels).convert("L").reduce(factor))


def thumbnail(pixels: Pixels, side: int = 192) -> bytes:
    """Return a small JPEG."""
    picture = Pil.fromarray(pixels)
    picture.thumbnail((side, side), Pil.Resampling.BILINEAR)
    picture.save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def is_blank(pixels: Pixels) -> bool:
    return int(pixels.max()) - int(pixels.min()) <= _BLANK_RANGE


def content_box(grey: Pixels) -> Box:
    """Return the box that is left when flat margins, which may be nested, are trimmed."""
    tolerance = int(_FLAT_SHARE_OF_RANGE * (int(grey.max()) - int(grey.min())))
    left, top, right, bottom = 0, 0, grey.shape[1], grey.shape[0]
    for _ in range(_TRIM_ROUNDS):
        inner = grey[top:bottom, left:right]
        first_row, end_row = _busy_span(np.ptp(inner, axis=1) > tolerance)
        first_column, end_column = _busy_span(np.ptp(inner[first_row:end_row], axis=0) > tolerance)
        if (end_row - first_row, end_column - first_column) == inner.shape:
            break
        left, top, right, bottom = left + first_column, top + first_row, left + end_column, top + end_row
    return left, top, right, bottom


def _busy_span(busy: "np.typing.NDArray[np.bool_]") -> tuple[int, int]:
    lines = np.flatnonzero(busy)
    if len(lines) < _MIN_TRIMMED_SIDE:
        return 0, len(busy)
    return int(lines[0]), int(lines[-1]) + 1


def _stretched(picture: Pil.Image) -> Pixels:
    pixels, cumulative = np.asarray(picture), np.cumsum(picture.histogram())
    low, high = np.searchsorted(cumulative, cumulative[-1] * np.array([_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]))
    if high <= low:
        return pixels
    levels = np.clip((np.arange(256) - low) * 255 / (high - low) + 0.5, 0, 255).astype(np.uint8)
    return np.frombuffer(pixels.tobytes().translate(levels.tobytes()), np.uint8).reshape(pixels.shape)
