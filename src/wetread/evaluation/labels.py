"""Metrics of labels and probabilities: set F1, AUC, average precision, ROC curves and calibration error."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats
from wetread.evaluation.measures import Measure, ratio, value_of

_CALIBRATION_BINS = 10


def set_f1(truth: Set[str], found: Set[str]) -> float:
    """Return ImageCLEF's F1 for one image. Two empty sets agree."""
    return 2 * len(truth & found) / (len(truth) + len(found)) if truth or found else 1.0


def auc_measure(truth: NDArray[np.bool_], scores: NDArray[Any], known: NDArray[np.bool_] | None = None) -> Measure:
    """Return the area under the ROC curve: the probability that a positive outscores a negative, with ties as half."""
    known = np.ones_like(truth) if known is None else known
    positives, negatives = np.flatnonzero(truth & known), np.flatnonzero(~truth & known)
    negatives = negatives[np.argsort(scores[negatives])]
    below, up_to = (np.searchsorted(scores[negatives], scores[positives], side) for side in ("left", "right"))

    def value(counts: Floats) -> Floats:
        beaten = np.cumulative_sum(counts[:, negatives], axis=1, include_initial=True)
        wins = (counts[:, positives] * (beaten[:, below] + beaten[:, up_to])).sum(axis=1)
        return ratio(wins, 2 * counts[:, positives].sum(axis=1) * beaten[:, -1])

    return value


def average_precision_measure(truth: NDArray[np.bool_], scores: NDArray[Any], known: NDArray[np.bool_]) -> Measure:
    """Return the mean, over the positives, of the precision at each one's score."""
    ranked = np.flatnonzero(known)
    ranked = ranked[np.argsort(-scores[ranked])]
    positives = ranked[truth[ranked]]
    last, last_positive = (
        np.searchsorted(-scores[rows], -scores[positives], "right") - 1 for rows in (ranked, positives)
    )

    def value(counts: Floats) -> Floats:
        hits = counts[:, positives]
        precision = ratio(hits.cumsum(axis=1)[:, last_positive], counts[:, ranked].cumsum(axis=1)[:, last], 0)
        return ratio((hits * precision).sum(axis=1), hits.sum(axis=1))

    return value


def roc_curve(truth: NDArray[np.bool_], scores: NDArray[Any]) -> list[tuple[float, float]]:
    """Return the false and true positive rates at each distinct score, from (0, 0) to (1, 1)."""
    thresholds = np.append(np.inf, np.unique(scores)[::-1])
    rates = [1 - np.searchsorted(np.sort(group), thresholds) / len(group) for group in (scores[~truth], scores[truth])]
    return list(zip(rates[0].tolist(), rates[1].tolist(), strict=True))


def roc_auc(truth: NDArray[np.bool_], scores: NDArray[Any]) -> float | None:
    return value_of(auc_measure(truth, scores), len(truth))


def reliability(truth: NDArray[np.bool_], probabilities: Floats) -> list[tuple[float, float, int]]:
    """Return, for each tenth of the probability scale that is in use: mean probability, share true, and count."""
    bins = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], probabilities)
    members = (bins == number for number in np.unique(bins))
    return [(float(probabilities[inside].mean()), float(truth[inside].mean()), int(inside.sum())) for inside in members]


def calibration_error(truth: NDArray[np.bool_], probabilities: Floats) -> float:
    return sum(abs(claimed - seen) * count for claimed, seen, count in reliability(truth, probabilities)) / len(truth)
