"""Whether a picture has the colours of living or stained tissue, as endoscopy, fundus photographs and histology do."""

import numpy as np
from PIL import Image as Pil

from wetread.domain import Pixels

# Pillow's hue, saturation and value each run from 0 to 255. Hue starts and ends at red.
_ORANGE, _VIOLET = 32, 170
_MIN_SATURATION = 30
_BLACK, _WHITE = 40, 200
_MIN_TISSUE_SHARE = 0.6


def has_tissue_colours(pixels: Pixels) -> bool:
    """Whether most of what is neither black nor white is red, pink, purple or brown.

    >>> pink, blue = (np.full((8, 8, 3), colour, np.uint8) for colour in ((220, 130, 120), (90, 130, 200)))
    >>> has_tissue_colours(pink), has_tissue_colours(blue)
    (True, False)
    """
    if pixels.ndim == 2:
        return False
    small = Pil.fromarray(pixels).resize((48, 48), Pil.Resampling.NEAREST).convert("HSV")
    hue, saturation, value = np.asarray(small).reshape(-1, 3).T
    is_coloured = saturation > _MIN_SATURATION
    is_subject = (value > _BLACK) & (is_coloured | (value < _WHITE))
    is_tissue = is_subject & is_coloured & ((hue < _ORANGE) | (hue > _VIOLET))
    return bool(is_tissue.sum() > _MIN_TISSUE_SHARE * is_subject.sum())
