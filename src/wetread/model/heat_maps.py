"""Heat maps: where in an image the evidence for a label lies.

Every head is linear, so its score is a sum over the cells of the encoder's feature map and needs no backward pass.
Each cell's share is what HiResCAM computes. Where training had boxes for a finding, a locator combines that class map
with a linear head on a finer feature map, and with a spatial prior.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image as Pil

from wetread.domain import Evidence, Floats, Image
from wetread.model.encoder import EncoderOutput

GRID = 28
_HEAT_STEP = 2
_BOX_LEVEL = 0.5
_LOCATOR_SOFTNESS = 0.6


class Locator(NamedTuple):
    weight: Floats
    """(channels, findings)"""
    map_weight: Floats
    """The weight of each finding's class map."""
    prior: Floats
    """(findings, GRID, GRID)"""


def class_maps(output: EncoderOutput, weight: Floats) -> Floats:
    """(labels, rows, columns), for head weights of (features, labels)."""
    channels, rows, columns = output.feature_map.shape
    cells = output.feature_map.reshape(channels, -1)
    if len(output.features) == channels:  # A generalised mean; a transformer's vector is its first token and a mean.
        cubed = np.maximum(cells, 0)
        cubed *= np.square(cells)
        cells, weight = cubed, weight / np.square(output.features)[:, None]
    maps: Floats = (weight[-channels:].T @ cells).reshape(-1, rows, columns) / (rows * columns)
    return maps


def standard(maps: Floats) -> Floats:
    """Scale each map so that its largest magnitude is 1."""
    scaled: Floats = maps / (np.abs(maps).max(axis=(1, 2), keepdims=True) + 1e-9)
    return scaled


@cache
def upsampling(count: int) -> Floats:
    """(GRID, count): bicubic interpolation as a matrix."""
    return np.asarray(Pil.fromarray(np.eye(count, dtype=np.float32)).resize((count, GRID), Pil.Resampling.BICUBIC))


def enlarged(maps: Floats) -> Floats:
    return upsampling(maps.shape[1]) @ maps @ upsampling(maps.shape[2]).T


def located(output: EncoderOutput, maps: Floats, locator: Locator) -> Floats:
    """Heat from 0 to 1 on the fine grid, from the class maps of the locator's findings."""
    channels, rows, columns = output.fine_map.shape
    fine = (locator.weight.T @ output.fine_map.reshape(channels, -1)).reshape(-1, rows, columns)
    scores = enlarged(fine) + enlarged(locator.map_weight[:, None, None] * standard(maps)) + locator.prior
    heat: Floats = np.exp(_LOCATOR_SOFTNESS * (scores - scores.max(axis=(1, 2), keepdims=True)))
    return heat


def plain_heat(maps: Floats) -> Floats:
    """Heat from 0 to 1 on the fine grid. Cells count from the median one, as a sum's constant part means nothing."""
    fine = enlarged(maps - np.sort(maps.reshape(len(maps), -1), axis=1)[:, maps[0].size // 2, None, None]).clip(0)
    heat: Floats = fine / (fine.max(axis=(1, 2), keepdims=True) + 1e-12)
    return heat


def extent_of(image: Image, output: EncoderOutput) -> tuple[int, int, int, int]:
    """The x, y, width and height, in the source's pixels, of what the encoder was shown."""
    rows, columns = image.pixels.shape
    width, height = image.source_size
    left, top, right, bottom = (
        round(edge * scale) for edge, scale in zip(output.content, (width / columns, height / rows) * 2, strict=True)
    )
    return left, top, right - left, bottom - top


def evidence_of(heat: Floats, image: Image, output: EncoderOutput) -> Sequence[Evidence]:
    """A box reaches from the peak, across and down, as far as the heat stays above a half."""
    labels, cells = np.arange(len(heat)), np.arange(GRID)
    peak_rows, peak_columns = np.divmod(heat.reshape(len(heat), -1).argmax(axis=1), GRID)
    peaks = np.stack([peak_columns, peak_rows], axis=1)
    is_cool = np.stack([heat[labels, peak_rows], heat[labels, :, peak_columns]], axis=1) < _BOX_LEVEL
    starts = np.where(is_cool & (cells < peaks[..., None]), cells + 1, 0).max(axis=2)
    ends = np.where(is_cool & (cells > peaks[..., None]), cells, GRID).min(axis=2)
    extent = extent_of(image, output)
    origin, step = np.array(extent[:2]), np.array(extent[2:]) / GRID
    peaks, starts, ends = (origin + (edge * step).astype(int) for edge in (peaks + 0.5, starts, ends))
    boxes = np.hstack([starts, np.maximum(ends, peaks + 1) - starts])
    coarse = sum(
        heat[:, row::_HEAT_STEP, column::_HEAT_STEP] for row in range(_HEAT_STEP) for column in range(_HEAT_STEP)
    )
    levels = (np.asarray(coarse) * (100 / _HEAT_STEP**2)).astype(np.uint8)
    source = image.source
    return [
        Evidence(file=source.file, frame=source.frame, peak=tuple(peak), box=tuple(box), extent=extent, heat=rows)
        for peak, box, rows in zip(peaks.tolist(), boxes.tolist(), levels.tolist(), strict=True)
    ]
