"""Scores of predicted labels and probabilities against the truth."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats
from wetread.evaluation.measures import Measure, ratio, value_of

_CALIBRATION_BINS = 10


def set_f1(truth: Set[str], found: Set[str]) -> float:
    """ImageCLEF's F1 for one image. Two empty sets agree."""
    return 2 * len(truth & found) / (len(truth) + len(found)) if truth or found else 1.0


def auc_measure(truth: NDArray[np.bool_], scores: NDArray[Any], known: NDArray[np.bool_] | None = None) -> Measure:
    """The chance that a true case outscores a false one, with ties as half."""
    known = np.ones_like(truth) if known is None else known
    positives, negatives = np.flatnonzero(truth & known), np.flatnonzero(~truth & known)
    negatives = negatives[np.argsort(scores[negatives])]
    below, up_to = (np.searchsorted(scores[negatives], scores[positives], side) for side in ("left", "right"))

    def value(counts: Floats) -> Floats:
        beaten = np.cumulative_sum(counts[:, negatives], axis=1, include_initial=True)
        wins = (counts[:, positives] * (beaten[:, below] + beaten[:, up_to])).sum(axis=1)
        return ratio(wins, 2 * counts[:, positives].sum(axis=1) * beaten[:, -1])

    return value


def roc_auc(truth: NDArray[np.bool_], scores: NDArray[Any]) -> float | None:
    return value_of(auc_measure(truth, scores), len(truth))


def reliability(truth: NDArray[np.bool_], probabilities: Floats) -> list[tuple[float, float, int]]:
    """For each tenth of the probability scale that is in use: mean probability, share true, and count."""
    bins = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], probabilities)
    members = (bins == number for number in np.unique(bins))
    return [(float(probabilities[inside].mean()), float(truth[inside].mean()), int(inside.sum())) for inside in members]


def calibration_error(truth: NDArray[np.bool_], probabilities: Floats) -> float:
    return sum(abs(claimed - seen) * count for claimed, seen, count in reliability(truth, probabilities)) / len(truth)
