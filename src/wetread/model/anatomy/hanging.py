"""Hanging a film the usual way, and mapping places in the hung film back to the source."""

from dataclasses import dataclass, replace

import numpy as np

from wetread.domain import Evidence, Frame, Image, Pixels
from wetread.domain.reading import Correction

Point = tuple[int, int]
Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True)
class Hanging:
    """What is done to a film to hang it: turn it, then mirror it, and swap black and white.

    >>> hanging = Hanging(quarter_turns=1)
    >>> hanging.apply(np.array([[1, 2, 3], [4, 5, 6]], np.uint8)).tolist()
    [[3, 6], [2, 5], [1, 4]]
    >>> hanging.source_point((0, 0), hung_size=(2, 3))
    (2, 0)
    """

    quarter_turns: int = 0
    """Anticlockwise, as `numpy.rot90` counts them."""
    mirrored: bool = False
    inverted: bool = False

    def __bool__(self) -> bool:
        return bool(self.quarter_turns or self.mirrored or self.inverted)

    def apply(self, pixels: Pixels) -> Pixels:
        hung = np.rot90(pixels, self.quarter_turns)
        if self.mirrored:
            hung = np.fliplr(hung)
        return np.ascontiguousarray(255 - hung if self.inverted else hung)

    def hang(self, image: Image) -> Image:
        size = image.size[::-1] if image.size and self.quarter_turns % 2 else image.size
        return replace(image, pixels=self.apply(image.pixels), size=size)

    def correction(self, source: Frame) -> Correction:
        """The hanging as a reading records it."""
        rotation = -90 * self.quarter_turns % 360
        return Correction(
            file=source.file, frame=source.frame, rotation=rotation, mirrored=self.mirrored, inverted=self.inverted
        )

    def source_point(self, point: Point, hung_size: Size) -> Point:
        """Return the source pixel that is at `point` once the film is hung."""
        (x, y), (width, height) = point, hung_size
        if self.mirrored:
            x = width - 1 - x
        for _ in range(self.quarter_turns):
            x, y, width, height = height - 1 - y, x, height, width
        return x, y

    def source_evidence(self, evidence: Evidence, hung_size: Size) -> Evidence:
        """Return a heat map that was found on the hung film, as it lies on the source."""

        def source_box(x: int, y: int, width: int, height: int) -> tuple[int, int, int, int]:
            corners = (self.source_point(corner, hung_size) for corner in ((x, y), (x + width - 1, y + height - 1)))
            (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
            return left, top, right - left + 1, bottom - top + 1

        heat = np.fliplr(evidence.heat) if self.mirrored else np.array(evidence.heat)
        return replace(
            evidence,
            peak=self.source_point(evidence.peak, hung_size),
            box=source_box(*evidence.box),
            extent=source_box(*evidence.extent),
            heat=np.rot90(heat, -self.quarter_turns).tolist(),
        )
