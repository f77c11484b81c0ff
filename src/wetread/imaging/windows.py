"""Windowing: from measured values to 256 grey levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats, Pixels, UsageError

_OUTLIER_PERCENT = 0.2
_SAMPLED_SIDE = 512
_VALUES_PER_BLOCK = 2**17
_MIN_LEVELS = 48
_MAX_CLIPPED_SHARE = 0.85


@dataclass(frozen=True)
class Window:
    center: float
    width: float
    function: str = "LINEAR"

    def apply(self, values: Floats) -> Pixels:
        """The VOI functions of DICOM PS3.3 C.11.2.1.2 and C.11.2.1.3."""
        if self.function == "SIGMOID":
            return to_levels(np.tanh(2 * (values - self.center) / self.width), -1, 1)
        low = self.center - self.width / 2
        # LINEAR is defined for integers; scanners also give it widths below 1 for real values.
        exact = self.function == "LINEAR_EXACT" or self.width <= 1
        return to_levels(values, low, low + self.width - (0 if exact else 1))


CT_WINDOWS = {
    "soft-tissue": Window(40, 400),
    "lung": Window(-600, 1500),
    "bone": Window(400, 1800),
    "brain": Window(40, 80),
    "liver": Window(60, 160),
}
WINDOW_NAMES = ("stored", "minmax", "auto", *CT_WINDOWS)


def check_window_name(name: str) -> None:
    if name not in WINDOW_NAMES:
        raise UsageError(f"unknown window '{name}'; choose from {', '.join(WINDOW_NAMES)}")


def to_levels(values: NDArray[Any], low: float, high: float) -> Pixels:
    if high <= low:
        return np.zeros(values.shape, np.uint8)
    levels = np.empty(values.shape, np.uint8)
    # A large radiograph, as floats all at once, would cost more to allocate than to compute.
    rows = max(1, _VALUES_PER_BLOCK * len(values) // max(values.size, 1))
    for start in range(0, len(values), rows):
        scaled = np.subtract(values[start : start + rows], low, dtype=np.float32)
        scaled *= float(255 / (high - low))  # NumPy's own float64 would make it compute in doubles.
        scaled += 0.5
        if values.dtype.kind == "f":
            scaled[np.isnan(scaled)] = 0
        levels[start : start + rows] = scaled.clip(0, 255, out=scaled)
    return levels


def min_max(values: NDArray[Any]) -> Pixels:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return to_levels(values, float(finite.min()), float(finite.max())) if finite.size else to_levels(values, 0, 0)


def without_stored_window(values: NDArray[Any], window: str, *, hounsfield: bool = False) -> Pixels:
    """Apply a named window to values that have no usable window of their own."""
    if window in CT_WINDOWS:
        return CT_WINDOWS[window].apply(values)
    if window != "auto":
        return min_max(values)
    if hounsfield and shows_detail(soft_tissue := CT_WINDOWS["soft-tissue"].apply(values)):
        return soft_tissue
    # A burnt-in marker or a few hot pixels must not flatten the anatomy.
    sample = _sample(values)
    sample = sample[np.isfinite(sample)]
    inner = sample[(sample > sample.min()) & (sample < sample.max())] if sample.size else sample
    if inner.size:
        low, high = np.percentile(inner, [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT])
        if high > low:
            return to_levels(values, low, high)
    return min_max(values)


def shows_detail(pixels: Pixels) -> bool:
    """Whether a window left enough grey levels in use to see anatomy by."""
    return int(np.count_nonzero(np.bincount(_sample(pixels).ravel()))) >= _MIN_LEVELS


def clips_most(values: Floats, pixels: Pixels) -> bool:
    """Whether a window turned nearly all of an image black or white. A flat background does not count."""
    values, levels = _sample(values), _sample(pixels)
    levels = levels[(values > values.min()) & (values < values.max())]
    return bool(levels.size and ((levels == 0) | (levels == 255)).mean() > _MAX_CLIPPED_SHARE)


def black_and_white(values: Floats, pixels: Pixels) -> tuple[float, float]:
    """Return the values that these display pixels show as black and as white. Black is the higher if inverted.

    A window that is not linear, such as a VOI LUT, gives the line that fits it best.

    >>> values = np.arange(4000.0).reshape(40, 100)
    >>> [round(end, -1) for end in black_and_white(values, 255 - to_levels(values, 1000, 3000))]
    [3000.0, 1000.0]
    """
    values, levels = _sample(values), _sample(pixels)
    usable = np.isfinite(values) & (levels > 0) & (levels < 255)
    if len(np.unique(levels[usable])) < 2:
        usable = np.isfinite(values)
    if len(np.unique(levels[usable])) < 2:
        return 0, 1
    slope, black = np.polyfit(levels[usable], values[usable].astype(np.float64), 1)
    return float(black), float(black + 255 * slope)


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    step = max(values.shape[:2]) // _SAMPLED_SIDE + 1
    return values[::step, ::step]
