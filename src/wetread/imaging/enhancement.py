"""Contrast enhancement of a prepared picture."""

from typing import Literal

import numpy as np
from PIL import Image as Pil
from PIL import ImageFilter

from wetread.domain import Floats, Pixels

Enhancement = Literal["none", "equalise", "clahe", "exposure-fusion", "gamma"]
USUAL_GAMMA = 1.5

_TILES = 8
_CLIP_SHARE = 0.01
# The camera response model of Ying et al. 2017, and the exposure ratios that it chooses among.
_RESPONSE_A, _RESPONSE_B = -0.3293, 1.1258
_EXPOSURES = np.linspace(1, 7, 25)


def enhance(pixels: Pixels, method: Enhancement, gamma: float = USUAL_GAMMA) -> Pixels:
    """Return grey pixels with their contrast enhanced. `gamma` is used by that method alone."""
    if method == "none":
        return pixels
    if method == "clahe":
        levels = _adaptively_equalised(pixels)
    elif method == "exposure-fusion":
        levels = _fused(pixels)
    elif method == "gamma":
        levels = (np.linspace(0, 1, 256) ** gamma)[pixels]
    else:
        levels = (np.cumsum(np.bincount(pixels.ravel(), minlength=256)) / pixels.size)[pixels]
    return np.asarray(levels.clip(0, 1) * 255 + 0.5, np.uint8)


def _adaptively_equalised(pixels: Pixels) -> Floats:
    """CLAHE: each tile's clipped histogram gives a curve, and each pixel blends those of the four nearest tiles."""
    rows, columns = ((np.arange(side) + 0.5) * _TILES / side for side in pixels.shape)
    tile = rows.astype(int)[:, None] * _TILES + columns.astype(int)
    counts = np.bincount((tile * 256 + pixels).ravel(), minlength=_TILES**2 * 256).reshape(_TILES, _TILES, 256)
    clipped = np.minimum(counts / counts.sum(axis=2, keepdims=True).clip(1), _CLIP_SHARE)
    curves = np.cumsum(clipped + (1 - clipped.sum(axis=2, keepdims=True)) / 256, axis=2)

    def neighbours(positions: Floats) -> "list[tuple[np.typing.NDArray[np.intp], Floats]]":
        before, share = np.divmod(positions - 0.5, 1)
        return [((before + step).clip(0, _TILES - 1).astype(np.intp), abs(1 - step - share)) for step in (0, 1)]

    parts = (
        curves[row[:, None], column, pixels] * down[:, None] * across
        for row, down in neighbours(rows)
        for column, across in neighbours(columns)
    )
    return np.asarray(sum(parts))


def _fused(pixels: Pixels) -> Floats:
    """Exposure fusion: fill dark areas from the synthetic exposure that gives them the highest entropy."""
    light = np.asarray(Pil.fromarray(pixels).filter(ImageFilter.GaussianBlur(len(pixels) / 32))) / 255
    gammas = _EXPOSURES[:, None] ** _RESPONSE_A
    curves = (np.linspace(0, 1, 256) ** gammas * np.exp(_RESPONSE_B * (1 - gammas))).clip(0, 1)
    dark = np.bincount(pixels[light < 0.5], minlength=256)

    def entropy(curve: Floats) -> float:
        shares = np.bincount((curve * 63).astype(int), dark) / max(1, dark.sum())
        return float(-(shares * np.log(shares + 1e-12)).sum())

    kept = np.sqrt(light)
    fused: Floats = kept * pixels / 255 + (1 - kept) * max(curves, key=entropy)[pixels]
    return fused
