"""Whether a radiograph is too poor to clear anything."""

import numpy as np
from PIL import Image as Pil

from wetread.domain import Pixels
from wetread.imaging.prepare import Box

# Each limit lies beyond 999 in 1,000 training films of IU X-Ray and ChestX-ray14.
_SMALLEST_SIDE = 160
_LEAST_LEVELS = 40
_MOST_WHITE, _MOST_BLACK = 0.4, 0.6
_LEAST_SHARPNESS, _MOST_GRAIN = 0.29, 6.5
_SIDES = (112, 40)


def faults_of(pixels: Pixels, content: Box) -> list[str]:
    """What is wrong with the part of a grey film that lies within its borders."""
    left, top, right, bottom = content
    film = Pil.fromarray(pixels).crop(content)
    if min(right - left, bottom - top) < _SMALLEST_SIDE:
        return ["of low resolution"]
    shares = np.cumsum(film.histogram()) / (film.width * film.height)
    low, high = np.searchsorted(shares, [0.01, 0.99])
    if high - low < _LEAST_LEVELS:
        return ["of low contrast"]
    exact = film.convert("F")
    fine, coarse = (_grain(exact, side) for side in _SIDES)
    faults = {
        "too bright": 1 - shares[249] > _MOST_WHITE,
        "too dark": shares[8] > _MOST_BLACK,
        "blurred": fine < _LEAST_SHARPNESS * coarse,
        "noisy": fine * 255 > _MOST_GRAIN * (high - low),
    }
    return [fault for fault, found in faults.items() if found]


def _grain(film: Pil.Image, side: int) -> float:
    """How far a pixel lies from its neighbours' mean, at this size."""
    values = np.asarray(film.resize((side, side), Pil.Resampling.BILINEAR))
    neighbours = (values[:-2, 1:-1] + values[2:, 1:-1] + values[1:-1, :-2] + values[1:-1, 2:]) / 4
    return float(np.abs(values[1:-1, 1:-1] - neighbours).mean())
