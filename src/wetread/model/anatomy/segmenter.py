"""The segmenter's network: what goes in, what comes out, and running it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from PIL import Image as Pil

from wetread.domain import Floats, Pixels
from wetread.model import runtime

Layout = Literal["frontal", "lateral", "partial", "panels", "other"]
"""What a picture shows: a whole chest film, a part of one, several pictures side by side, or something else."""

LAYOUTS: tuple[Layout, ...] = get_args(Layout)
ASKEW = 4
"""The class of a film that no quarter turn puts upright. Classes 0 to 3 count anticlockwise quarter turns."""

INPUT = "pixels"
OUTPUTS = ("organs", "layout", "turn", "negative", "child", "mirrored")


def network_input(grey: Pil.Image, size: int) -> Floats:
    """Squeeze a grey picture to a square and replace each level by its rank, from -1 to 1.

    Ranks hide the tone curve, which differs more between hospitals than between patients.
    """
    square = grey.resize((size, size), Pil.Resampling.BILINEAR)
    counts = np.array(square.histogram())
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    levels: Floats = (2 * ranks - 1).astype(np.float32)
    return levels.take(np.asarray(square))


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The network's output for one picture. Organs, age and mirroring hold only for a well hung frontal film."""

    organs: Floats
    """Logits of background, right lung, left lung and heart, on a coarse grid: (4, rows, columns)."""
    layout: dict[Layout, float]
    turn: Floats
    """The probabilities of 0 to 3 anticlockwise quarter turns, and of `ASKEW`."""
    negative: float
    child: float
    mirrored: float
    """The probability that the heart points to the picture's left."""


class Segmenter:
    """Runs the network in ONNX Runtime. Safe to share between threads."""

    def __init__(self, graph: bytes, size: int, device: str = "cpu") -> None:
        self._graph, self._size, self._device = graph, size, device

    @cached_property
    def _session(self) -> Any:
        """Loaded on first use, so that reading other kinds of image does not wait for it."""
        return runtime.session(self._graph, "segmenter", self._device)

    def __call__(self, grey: Pixels) -> Segmentation:
        feed = {INPUT: network_input(Pil.fromarray(grey), self._size)[None, None]}
        organs, layout, turn, *answers = (output[0] for output in runtime.run(self._session, OUTPUTS, feed))
        return Segmentation(organs, dict(zip(LAYOUTS, layout.tolist(), strict=True)), turn, *map(float, answers))
