"""Display shutters (DICOM PS3.3 C.7.6.11): the part of a frame that is meant to be seen."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pil
from PIL import ImageChops, ImageDraw
from pydicom import Dataset

from wetread.imaging.dicom.files import holders, numbers_of, text_of

_EDGES = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")
_MIN_OPEN_SHARE = 0.02


def shutter_opening(dataset: Dataset, frame: int, shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
    """Return which pixels the frame's shutters leave visible, at this (rows, columns), or None if all.

    A shutter that does not fit the image is ignored: it is left over from before the image was cropped or resized,
    and would hide anatomy.
    """
    size = dataset.Columns, dataset.Rows
    opening = None
    for holder in holders(dataset, frame, "FrameDisplayShutterSequence"):
        for name in text_of(holder, "ShutterShape").upper().split():
            if (mask := _mask(holder, name, size)) is not None:
                opening = mask if opening is None else ImageChops.darker(opening, mask)
    if opening is None:
        return None
    # A reduced pixel that is partly hidden would leave a line along the shutter's edge.
    visible: NDArray[np.bool_] = np.asarray(opening.resize((shape[1], shape[0]), Pil.Resampling.BOX)) == 255
    return visible if visible.mean() >= _MIN_OPEN_SHARE else None


def _mask(holder: Dataset, shape_name: str, size: tuple[int, int]) -> Pil.Image | None:
    """Draw one shutter's opening. DICOM counts rows and columns from 1, and gives points as (row, column)."""
    width, height = size

    def fits(points: list[tuple[float, float]]) -> bool:
        return all(-1 <= x <= width and -1 <= y <= height for x, y in points)

    def points_of(keyword: str) -> list[tuple[float, float]]:
        numbers = numbers_of(holder, keyword)
        return [(column - 1, row - 1) for row, column in zip(numbers[::2], numbers[1::2], strict=False)]

    if shape_name == "RECTANGULAR":
        edges = [number - 1 for edge in _EDGES for number in numbers_of(holder, f"Shutter{edge}Edge")[:1]]
        if len(edges) != 4:
            return None
        left, top, right, bottom = edges
        points = [(left, top), (right, top), (right, bottom), (left, bottom)]
        if max(left, top) <= 0 and right >= width - 1 and bottom >= height - 1:
            return None
    elif shape_name == "POLYGONAL":
        points = points_of("VerticesOfThePolygonalShutter")
    elif shape_name == "CIRCULAR":
        center, radius = points_of("CenterOfCircularShutter"), numbers_of(holder, "RadiusOfCircularShutter")
        if len(center) != 1 or not radius or not 0 < radius[0] < max(size) or not fits(center):
            return None
        mask = Pil.new("L", size)
        ImageDraw.Draw(mask).circle(center[0], radius[0], fill=255)
        return mask
    else:
        return None
    if len(points) < 3 or not fits(points):
        return None
    mask = Pil.new("L", size)
    ImageDraw.Draw(mask).polygon(points, fill=255)
    return mask
