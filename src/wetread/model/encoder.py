"""Running a bundle's encoder."""

from typing import NamedTuple

import numpy as np

from wetread.domain import Floats, Pixels
from wetread.imaging.prepare import Box, detail_needed, prepare_within
from wetread.model.manifest import EncoderInfo
from wetread.model.runtime import session


class Sight(NamedTuple):
    """What an encoder saw in one image."""

    features: Floats
    regions: "Floats | None"
    """(channels, rows, columns). None from a bundle of format 1."""
    content: Box
    """The part of the image that it was shown."""


class Encoder:
    """Each call takes one image on one core, so no result depends on its batch."""

    def __init__(self, graph: bytes, info: EncoderInfo, device: str = "cpu") -> None:
        self.info = info
        self.detail = detail_needed(info.size)
        self._session = session(graph, "encoder")
        self.has_regions = any(output.name == "regions" for output in self._session.get_outputs())

    def __call__(self, pixels: Pixels) -> Sight:
        prepared, content = prepare_within(pixels, self.info.size, self.info.enhancement, self.info.gamma)
        outputs = ["features", "regions"] if self.has_regions else ["features"]
        features, *regions = self._session.run(outputs, {"pixels": prepared[None, None] * np.float32(1 / 255)})
        return Sight(features[0], regions[0][0] if regions else None, content)
