"""What is known of each pixel of a film, from a full mask, a mask of the lungs alone, or a box around each lung.

A target is one byte a pixel. Bits 0 to 3 say which of background, right lung, left lung and heart the pixel may be.
Bits 4 to 6 mark a region whose rows and columns the right lung, left lung and heart are known to span.
"""

import numpy as np

from wetread.domain import Floats, Pixels
from wetread.model.anatomy.masks import Mask, Masks

BACKGROUND = 1
_RIGHT_LUNG, _LEFT_LUNG, _HEART = 2, 4, 8
_CLASS_BITS = (BACKGROUND, _RIGHT_LUNG, _LEFT_LUNG, _HEART)
_EXTENT_SHIFT = 3
_EXTENT_BITS = (_RIGHT_LUNG | _LEFT_LUNG | _HEART) << _EXTENT_SHIFT
_MIN_RIVAL_PROBABILITY = 0.2
_MIN_LUNG_FILL = 0.35
"""Stricter than in reading: learning from thin lungs would teach the heart to spread into them."""


def _bits(mask: Mask, bits: int) -> Pixels:
    return mask.astype(np.uint8) * np.uint8(bits)


def _with_extent(organ: int) -> int:
    return organ | organ << _EXTENT_SHIFT


def from_masks(masks: Masks) -> Pixels:
    """Every pixel is known, except that the heart may lie behind or between lungs that were outlined without one."""
    target = (
        _bits(masks.right_lung.mask, _with_extent(_RIGHT_LUNG))
        | _bits(masks.left_lung.mask, _with_extent(_LEFT_LUNG))
        | _bits(masks.heart.mask, _with_extent(_HEART))
    )
    target[target == 0] = BACKGROUND
    return target if masks.heart.area else target | _bits(_room_for_heart(masks), _HEART)


def from_boxes(boxes: Masks) -> Pixels:
    """Each lung lies within its box and reaches all four of its sides."""
    return from_masks(boxes) | np.uint8(BACKGROUND)


def from_prediction(probabilities: Floats, known: "Pixels | None") -> "Pixels | None":
    """A target for self-training that agrees with what is known, or None if the predicted masks are implausible.

    A pixel may be any class that the network finds likely, so that its doubts about an edge are not trained away.
    """
    if known is not None:
        probabilities = (probabilities + 1e-6) * np.stack([known & bit > 0 for bit in _CLASS_BITS])
        probabilities /= probabilities.sum(axis=0)
    labels = probabilities.argmax(axis=0)
    masks = Masks.from_labels(labels)
    if not masks.has_plausible_heart or min(masks.right_lung.fill, masks.left_lung.fill) <= _MIN_LUNG_FILL:
        return None
    target = np.zeros(labels.shape, np.uint8) if known is None else known & np.uint8(_EXTENT_BITS)
    for bit, plane in zip(_CLASS_BITS, probabilities, strict=True):
        target |= _bits(plane > _MIN_RIVAL_PROBABILITY, bit)
    strays = (labels > 0) & ~(masks.right_lung.mask | masks.left_lung.mask | masks.heart.mask)
    return target | _bits(strays, BACKGROUND)


def has_heart(target: Pixels) -> bool:
    """Whether the heart was outlined by hand."""
    return bool((target & _HEART << _EXTENT_SHIFT).any())


def _room_for_heart(masks: Masks) -> Mask:
    """Where a heart can be. Left free, it floods the upper mediastinum and the abdomen of portable films."""
    lungs, (height, width) = masks.lungs, masks.heart.mask.shape
    across = ((np.arange(width) + 0.5) / width - lungs.left) / lungs.width
    down = ((np.arange(height) + 0.5) / height - lungs.top) / lungs.height
    return np.outer((down > 0.3) & (down < 1.03), (across > 0.2) & (across < 0.95))
