"""Finding the film within its border, and the chest within the film."""

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Pixels
from wetread.imaging.prepare import Box, content_box
from wetread.model.anatomy.masks import Extent

# Margins at each side, the top and the bottom, as fractions of the lungs' width and height.
CHEST_MARGINS = (0.08, 0.10, 0.18)
"""They keep the chest wall, the apices, and the space under the diaphragm, where free air and the lung bases lie."""
FILM_MARGINS = (0.18, 0.18, 0.35)
"""What a well collimated film shows."""

_BORDER_SHARE_OF_RANGE = 0.065
_MAX_INK_IN_BLANK_LINE = 0.02
_MAX_INK_IN_BORDER = 0.04
_MAX_FILM_SHARE = 0.9


def around_lungs(lungs: Extent, within: Box, margins: tuple[float, float, float] = CHEST_MARGINS) -> Box:
    """Return the box that holds the lungs and these margins, but nothing outside `within`.

    Args:
        lungs: The rectangle around both lungs, in the picture's pixels.
        within: The film.
        margins: At each side, the top and the bottom.

    >>> around_lungs(Extent(250, 200, 750, 700), within=(0, 0, 780, 1000))
    (210, 150, 780, 790)
    """
    side, top, bottom = margins
    return (
        max(within[0], round(lungs.left - side * lungs.width)),
        max(within[1], round(lungs.top - top * lungs.height)),
        min(within[2], round(lungs.right + side * lungs.width)),
        min(within[3], round(lungs.bottom + bottom * lungs.height)),
    )


def film_box(grey: Pixels) -> Box:
    """Return what remains without a border. Unlike `content_box`, it sees through grain and markers in the border."""
    left, top, right, bottom = content = content_box(grey)
    inner = grey[top:bottom, left:right]
    level = int(np.median(np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])))
    tolerance = int(_BORDER_SHARE_OF_RANGE * np.ptp(inner))
    ink = (inner < max(0, level - tolerance)) | (inner > min(255, level + tolerance))
    rows = _longest_run(np.count_nonzero(ink, axis=1) > _MAX_INK_IN_BLANK_LINE * ink.shape[1])
    columns = _longest_run(np.count_nonzero(ink[rows], axis=0) > _MAX_INK_IN_BLANK_LINE * len(ink[rows]))
    film, total = ink[rows, columns], np.count_nonzero(ink)
    # Much ink outside is no marker but another panel, which must not be dropped unseen.
    if not 0 < film.size < _MAX_FILM_SHARE * ink.size or total - np.count_nonzero(film) > _MAX_INK_IN_BORDER * total:
        return content
    return left + columns.start, top + rows.start, left + columns.stop, top + rows.stop


def blanked_outside(pixels: Pixels, box: Box) -> Pixels:
    """Return the pixels with black outside the box. Encoders trim that off, and coordinates stay as they are."""
    left, top, right, bottom = box
    blanked = np.zeros_like(pixels)
    blanked[top:bottom, left:right] = pixels[top:bottom, left:right]
    return blanked


def area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def _longest_run(flags: NDArray[np.bool_]) -> slice:
    runs = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
    return slice(*max(runs, key=lambda run: run[1] - run[0], default=(0, 0)))
