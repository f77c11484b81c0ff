"""Weighted sampling of training cases, to show rare labels more often."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from wetread.domain import Floats

_MAX_WEIGHT = 10


def balancing_weights(labels: Sequence[Collection[Hashable]], strength: float) -> Floats:
    """Weigh each case by its rarest label, with a mean weight of 1. At a strength of 1, labels are shown equally.

    >>> balancing_weights([["a"], ["a"], ["a"], ["b"]], 1).round(2).tolist()
    [0.67, 0.67, 0.67, 2.0]
    """
    cases = [case or [None] for case in labels]
    counts = Counter(label for case in cases for label in case)
    weights = np.array([min(counts[label] for label in case) for case in cases], float) ** -strength
    weights = np.minimum(weights / weights.mean(), _MAX_WEIGHT)
    balanced: Floats = weights / weights.mean()
    return balanced


def draw_rows(weights: Floats, count: int) -> NDArray[np.intp]:
    """Draw row numbers in random order, each as often as its weight says, to within one time.

    >>> sorted(draw_rows(np.array([2.0, 0.0, 1.0]), 6).tolist())
    [0, 0, 0, 0, 2, 2]
    """
    shuffled = torch.randperm(len(weights)).numpy()
    total = np.cumsum(weights[shuffled])
    drawn = shuffled[np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)]
    order: NDArray[np.intp] = drawn[torch.randperm(count).numpy()]
    return order
