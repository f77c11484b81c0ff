"""Platt scaling: from a model's scores to calibrated probabilities."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from wetread.domain import Floats

_PRIOR_PRECISION = np.array([2.0, 0.25])  # of slope and intercept; it matters only with a handful of cases
_MIN_SLOPE = 0.05


class Scaling(Struct, frozen=True):
    """A straight line from a score to the logit of a calibrated probability."""

    slope: float = 1.0
    intercept: float = 0.0


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 0.5 + 0.5 * np.tanh(0.5 * np.asarray(logits, np.float64))
    return probabilities


def logit(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(1e-7, 1 - 1e-7)
    return np.asarray(np.log(clipped / (1 - clipped)))


def calibrated(scores: Floats, scaling: Scaling) -> Floats:
    """Return the probabilities that `scaling` gives these scores."""
    return sigmoid(scores * scaling.slope + scaling.intercept)


def rescaled(probability: float, old: Scaling, new: Scaling) -> float:
    """Return the probability under `new` of the score that has this probability under `old`."""
    score = (logit(np.asarray(probability)) - old.intercept) / old.slope
    return float(calibrated(score, new))


def fit_scaling(scores: Floats, truth: NDArray[Any], prior: Scaling = Scaling()) -> Scaling:
    """Fit a logistic regression of `truth` on `scores` by Newton's method, with a weak pull towards `prior`."""
    if not scores.size:
        return prior
    design = np.column_stack([scores.ravel(), np.ones(scores.size)])
    start = np.array([prior.slope, prior.intercept])
    fitted = start
    for _ in range(200):
        probabilities = sigmoid(design @ fitted)
        gradient = design.T @ (probabilities - truth.ravel()) + _PRIOR_PRECISION * (fitted - start)
        curvature = (design.T * (probabilities * (1 - probabilities))) @ design + np.diag(_PRIOR_PRECISION)
        step = np.linalg.solve(curvature, gradient)
        # A full step overshoots when the scores are far too confident.
        fitted = fitted - step / max(1.0, 4 * float(np.abs(step).max()))
        if np.abs(step).max() < 1e-6:
            break
    # A head that ranks backwards on a few cases is uninformative, not inverted.
    slope = max(float(fitted[0]), _MIN_SLOPE)
    return Scaling(slope, float(fitted[1] + (fitted[0] - slope) * scores.mean()))
