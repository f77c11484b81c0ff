"""Scores of predicted labels against the truth."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray


def set_f1(truth: Set[str], found: Set[str]) -> float:
    """ImageCLEF's F1 for one image. Two empty sets agree."""
    return 2 * len(truth & found) / (len(truth) + len(found)) if truth or found else 1.0


def roc_auc(truth: NDArray[np.bool_], scores: NDArray[Any]) -> float | None:
    """The chance that a true case outscores a false one, with ties as half. None unless both occur."""
    positives, negatives = scores[truth], np.sort(scores[~truth])
    if not positives.size or not negatives.size:
        return None
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.sum() / (2 * positives.size * negatives.size))
