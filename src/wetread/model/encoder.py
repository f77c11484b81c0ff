"""Running a bundle's encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wetread.domain import BundleError, Floats, Pixels
from wetread.imaging.prepare import Box, detail_needed, prepare_within
from wetread.model.manifest import EncoderInfo
from wetread.model.runtime import LARGEST_BATCH, Batcher, is_on_gpu, run, session
from wetread.system.parallel import usual_workers


class Sight(NamedTuple):
    """What an encoder saw in one image."""

    features: Floats
    regions: "Floats | None"
    """(channels, rows, columns). None from a bundle of format 1."""
    content: Box
    """The part of the image that it was shown."""
    details: "Floats | None" = None
    """An earlier stage's finer grid, or else the regions."""


class Encoder:
    """Safe to call from many threads. A processor takes one image per core; a GPU takes them together."""

    def __init__(self, graph: bytes, info: EncoderInfo, device: str = "cpu") -> None:
        self.info = info
        self.detail = detail_needed(info.size)
        self._session = session(graph, "encoder", device)
        given = {output.name for output in self._session.get_outputs()}
        self._outputs = ["features", *(name for name in ("regions", "details") if name in given)]
        self.has_regions = "regions" in given
        on_gpu = is_on_gpu(self._session)
        self._encode = Batcher(self._run) if on_gpu else self._run
        self.workers = usual_workers() + on_gpu * LARGEST_BATCH
        """How many threads keep it busy."""

    def __call__(self, pixels: Pixels) -> Sight:
        prepared, content = prepare_within(pixels, self.info.size, self.info.enhancement, self.info.gamma)
        features, *grids = (output[0] for output in self._encode(prepared[None, None] * np.float32(1 / 255)))
        return Sight(features, grids[0], content, grids[-1]) if grids else Sight(features, None, content)

    def _run(self, pixels: Floats) -> Sequence[Floats]:
        outputs = run(self._session, self._outputs, {"pixels": pixels})
        # Left alone, a value that is no number would compare as below every threshold.
        if not np.isfinite(outputs[0]).all():
            raise BundleError("the bundle is damaged: its encoder gives values that are not numbers")
        return outputs
