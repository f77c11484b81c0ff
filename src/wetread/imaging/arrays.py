"""Images that are given as NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Acquisition, Floats, Pixels, UsageError
from wetread.imaging.limits import check_size
from wetread.imaging.windows import without_stored_window

_MAX_CHANNELS = 4


def as_frames(values: NDArray[Any]) -> NDArray[Any]:
    """Return the array as (frames, rows, columns, channels). Raise UsageError if it is not an image.

    >>> as_frames(np.zeros((3, 40, 50))).shape, as_frames(np.zeros((7, 40, 50))).shape
    ((1, 40, 50, 3), (7, 40, 50, 1))
    """
    has_channels_last = values.ndim > 2 and values.shape[-1] <= _MAX_CHANNELS
    if values.dtype.kind in "buif" and values.size:
        if values.ndim == 2:
            return values[None, ..., None]
        if values.ndim == 3 and has_channels_last:
            return values[None]
        if values.ndim == 3:
            return np.moveaxis(values, 0, -1)[None] if len(values) == 3 else values[..., None]
        if values.ndim == 4 and has_channels_last:
            return values
    raise UsageError(
        f"an array of {values.dtype} in the shape {values.shape} is not an image: give numbers as (rows, columns), "
        "(rows, columns, channels), (3, rows, columns), (frames, rows, columns) or (frames, rows, columns, channels), "
        "and a batch of images as a list"
    )


class ArrayStack:
    """The frames of an array, in any shape that `as_frames` takes."""

    default_frame = 0
    pixel_aspect = 1.0

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = as_frames(values)
        count, rows, columns, _ = self._values.shape
        check_size(rows, columns, count)
        self.size = columns, rows
        self.frames: Sequence[int] = range(count)
        self.acquisition = Acquisition(is_volume=count > 1)

    def values(self, frame: int) -> "Floats | None":
        values = self._without_alpha(frame)
        return values.astype(np.float32) if values.ndim == 2 else None

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        values = self._without_alpha(frame)
        if values.dtype == np.uint8 and window in ("stored", "auto"):
            return values
        return without_stored_window(values.astype(np.uint8) if values.dtype == bool else values, window)

    def _without_alpha(self, frame: int) -> NDArray[Any]:
        channels = self._values[frame]
        values: NDArray[Any] = channels[..., :3] if channels.shape[-1] >= 3 else channels[..., 0]
        return values
