"""Masks of the lungs and heart: making them from logits, judging whether they are plausible, and measuring them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pil

from wetread.domain import Floats

Mask = NDArray[np.bool_]
ORGANS = ("right_lung", "left_lung", "heart")
"""In the order of their labels, from 1. The right lung is the one on the picture's left."""

_CORNERS_PER_POINT = 5
_MARGINS = np.array([0, 0, 1.25], np.float32)[:, None, None]
"""By how much each organ's logit must win. Where the heart's edge is in doubt the network errs outwards, into fat and
vessels. This margin took most of that bias out of the validation films' ratios."""


class Extent(NamedTuple):
    """A rectangle. An organ's is in fractions of the width and height of its mask."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def inside(self, frame: "Extent") -> "Extent":
        """Take this rectangle as fractions of `frame`, and return it in the frame's own units."""
        return Extent(*frame.point(self.left, self.top), *frame.point(self.right, self.bottom))

    def point(self, across: float, down: float) -> tuple[float, float]:
        """The point that lies these fractions of the way across and down."""
        return self.left + across * self.width, self.top + down * self.height


@dataclass(frozen=True, eq=False)
class Organ:
    """The largest connected region that was given an organ's label."""

    mask: Mask
    stray: float
    """The fraction of the label's pixels that lay outside this region."""

    @cached_property
    def area(self) -> float:
        return np.count_nonzero(self.mask) / self.mask.size

    @cached_property
    def extent(self) -> Extent:
        rows, columns = np.flatnonzero(self.mask.any(axis=1)), np.flatnonzero(self.mask.any(axis=0))
        if not len(rows):
            return Extent(0, 0, 0, 0)
        height, width = self.mask.shape
        return Extent(
            int(columns[0]) / width, int(rows[0]) / height, int(columns[-1] + 1) / width, int(rows[-1] + 1) / height
        )

    @property
    def fill(self) -> float:
        """The fraction of its bounding box that it covers."""
        return self.area / (self.extent.width * self.extent.height) if self.area else 0

    def outline(self) -> list[tuple[float, float]]:
        """The corners of a polygon around it, clockwise, in fractions of the mask's width and height."""
        (height, width), inside = self.mask.shape, np.pad(self.mask, 1)
        start = y, x = divmod(int(inside.argmax()), width + 2)
        down, across, corners = 0, 1, [start]
        # Walk between the pixels with the organ on the right hand, looking at the two pixels ahead.
        while (corner := (y := y + down, x := x + across)) != start:
            corners.append(corner)
            if not inside[y + (down + across - 1) // 2, x + (across - down - 1) // 2]:
                down, across = across, -down
            elif inside[y + (down - across - 1) // 2, x + (across + down - 1) // 2]:
                down, across = -across, down
        # The mean of a few neighbouring corners smooths the pixels' staircase.
        groups = np.array_split(np.array(corners) - 1, max(4, len(corners) // _CORNERS_PER_POINT))
        return [(float(column / width), float(row / height)) for row, column in (g.mean(axis=0) for g in groups)]


@dataclass(frozen=True, eq=False)
class Masks:
    """Both lungs and the heart, on a grid that covers the picture."""

    right_lung: Organ
    left_lung: Organ
    heart: Organ

    @classmethod
    def from_labels(cls, labels: NDArray[np.integer]) -> "Masks":
        """Keep the largest region of each label: 1 is the right lung, 2 the left lung and 3 the heart."""
        organs = []
        for label in range(1, len(ORGANS) + 1):
            labelled = labels == label
            largest = largest_region(labelled)
            organs.append(Organ(largest, 1 - int(np.count_nonzero(largest)) / max(1, int(np.count_nonzero(labelled)))))
        return cls(*organs)

    @classmethod
    def from_logits(cls, logits: Floats, size: int) -> "Masks":
        """Enlarge the logits before choosing labels, which places an edge more finely than their grid does."""
        labels, best = np.zeros((size, size), np.uint8), np.zeros((size, size), np.float32)
        for label, plane in enumerate(logits[1:] - logits[0] - _MARGINS, start=1):
            enlarged = np.asarray(Pil.fromarray(plane).resize((size, size), Pil.Resampling.BILINEAR))
            np.putmask(labels, enlarged > best, label)
            np.maximum(best, enlarged, out=best)
        return cls.from_labels(labels)

    @cached_property
    def lungs(self) -> Extent:
        """The rectangle around both lungs."""
        right, left = self.right_lung.extent, self.left_lung.extent
        return Extent(
            min(right.left, left.left),
            min(right.top, left.top),
            max(right.right, left.right),
            max(right.bottom, left.bottom),
        )

    @cached_property
    def has_plausible_lungs(self) -> bool:
        """Whether there are two compact lungs of like size, side by side, with their apices level."""
        right, left, both = self.right_lung, self.left_lung, self.lungs
        return (
            all(lung.area > 0.01 and lung.stray < 0.1 and lung.fill > 0.2 for lung in (right, left))
            and 0.4 < right.area / left.area < 3
            and right.extent.right - left.extent.left < 0.1 * both.width
            and abs(right.extent.top - left.extent.top) < 0.2 * both.height
            and min(right.extent.height, left.extent.height) > 0.6 * both.height
            and 0.3 < both.height / both.width < 2
        )

    @cached_property
    def has_plausible_heart(self) -> bool:
        """Whether a compact heart lies between plausible lungs, below their apices and not far below their bases."""
        heart, lungs = self.heart.extent, self.lungs
        return (
            self.has_plausible_lungs
            and self.heart.stray < 0.1
            and self.heart.fill > 0.55
            and 0.28 < heart.width / lungs.width < 0.85
            and 0.2 < heart.height / lungs.height < 0.9
            and lungs.left < heart.left < self.right_lung.extent.right + 0.1 * lungs.width
            and self.left_lung.extent.left - 0.1 * lungs.width < heart.right <= lungs.right + 0.02 * lungs.width
            and heart.top > lungs.top + 0.15 * lungs.height
            and heart.bottom < lungs.bottom + 0.25 * lungs.height
        )

    @property
    def cardiothoracic_ratio(self) -> float:
        """The heart's greatest width over the width of both lungs, each measured horizontally."""
        return self.heart.extent.width / self.lungs.width

    def ratio_lines(self) -> tuple[Extent, Extent]:
        """The two widths as horizontal lines: the heart's, and the chest's, which is drawn below it."""
        heart, lungs = self.heart.extent, self.lungs
        widths = np.count_nonzero(self.heart.mask, axis=1)
        heart_level = (float(np.flatnonzero(widths == widths.max()).mean()) + 0.5) / len(widths)
        chest_level = max(lungs.bottom - 0.08 * lungs.height, heart_level + 0.05 * lungs.height)
        return (
            Extent(heart.left, heart_level, heart.right, heart_level),
            Extent(lungs.left, chest_level, lungs.right, chest_level),
        )


def largest_region(mask: Mask) -> Mask:
    """Return the largest set of pixels that are joined by their sides.

    >>> largest_region(np.array([[1, 0, 1], [0, 0, 1]], bool)).astype(int).tolist()
    [[0, 0, 1], [0, 0, 1]]
    """
    # A mask has a few hundred horizontal runs, so joining runs is quick enough to spare a dependency on SciPy.
    stride = mask.shape[1] + 1
    padded = np.zeros((len(mask), stride), bool)
    padded[:, :-1] = mask
    starts, ends = np.flatnonzero(np.diff(padded.ravel(), prepend=False)).reshape(-1, 2).T
    if not len(starts):
        return mask
    first_above = np.searchsorted(ends, starts - stride, side="right").tolist()
    end_above = np.searchsorted(starts, ends - stride).tolist()
    joined: list[int] = []
    for run, (first, end) in enumerate(zip(first_above, end_above, strict=True)):
        joined.append(joined[first] if first < end else run)
        if end - first > 1:  # This run joins the regions above it.
            touched = set(joined[first:end])
            joined = [joined[run] if region in touched else region for region in joined]
    regions = np.array(joined)
    dropped = regions != np.bincount(regions, ends - starts).argmax()
    for start, end in zip(starts[dropped], ends[dropped], strict=True):
        padded.flat[start:end] = False
    return padded[:, :-1]
