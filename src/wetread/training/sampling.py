"""Showing common cases less often, and rare ones more."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from wetread.domain import Floats

_MOST_WEIGHT = 10


def balancing_weights(labels: Sequence[Collection[Hashable]], strength: float) -> Floats:
    """A weight per case, with a mean of 1, by its rarest label. At a strength of 1 every label is shown equally.

    >>> balancing_weights([["a"], ["a"], ["a"], ["b"]], 1).round(2).tolist()
    [0.67, 0.67, 0.67, 2.0]
    """
    cases = [case or [None] for case in labels]
    counts = Counter(label for case in cases for label in case)
    weights = np.array([min(counts[label] for label in case) for case in cases], float) ** -strength
    weights = np.minimum(weights / weights.mean(), _MOST_WEIGHT)
    balanced: Floats = weights / weights.mean()
    return balanced
