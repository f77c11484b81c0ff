"""Where on a frontal film each finding lies, from its box or else its side and zone."""

from collections.abc import Mapping, Sequence

import numpy as np

from wetread.datasets import Box
from wetread.datasets.collection import Qualifiers
from wetread.domain import Floats
from wetread.vocabulary import Vocabulary

Rectangle = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of an image's width and height."""

# The patient's right is on the picture's left. Zones overlap, since lobes do.
_SIDES = {"right": (0.0, 0.52), "left": (0.48, 1.0)}
_ZONES = {"upper": (0.0, 0.5), "middle": (0.28, 0.78), "lower": (0.48, 1.0)}


def finding_extents(
    names: Sequence[str],
    boxes: Sequence[Box],
    qualifiers: Mapping[str, Qualifiers],
    crop: Rectangle,
    vocabulary: Vocabulary,
) -> Floats:
    """(findings, 4): a rectangle within the crop for each finding, from -1 to 1, or NaN where its place is unknown."""
    extents = np.full((len(names), 4), np.nan, np.float32)
    origin, size = np.array(crop[:2]), np.subtract(crop[2:], crop[:2])
    for column, name in enumerate(names):
        said = qualifiers.get(name, Qualifiers())
        if own := [box for box in boxes if name in (box.finding, *vocabulary.ancestors(box.finding))]:
            start = np.min([(box.x, box.y) for box in own], axis=0)
            end = np.max([(box.x + box.width, box.y + box.height) for box in own], axis=0)
            extents[column] = *(start - origin) / size, *(end - origin) / size
        elif said.side in _SIDES or said.zone in _ZONES:
            left, right = _SIDES.get(said.side or "", (0, 1))
            top, bottom = _ZONES.get(said.zone or "", (0, 1))
            extents[column] = left, top, right, bottom
    return extents * 2 - 1
