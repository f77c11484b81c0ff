"""Exact binomial bounds, for claims that rest on a few patients."""

import math

import numpy as np

from wetread.domain import Floats

_BISECTIONS = 24


def _cumulative(trials: int, rate: float) -> Floats:
    """Return the probability of at most 0, 1, ... `trials` events."""
    events = np.arange(trials + 1)
    log_ways = np.cumulative_sum(np.log((trials - events[:-1]) / events[1:]), include_initial=True)
    return np.asarray(np.exp(log_ways + events * math.log(rate) + (trials - events) * math.log1p(-rate)).cumsum())


def probability_of_at_least(events: int, trials: int, rate: float) -> float:
    return 1 - float(_cumulative(trials, rate)[events - 1]) if events else 1.0


def tolerance_rank(patients: int, sensitivity: float, confidence: float) -> int:
    """Return the highest k for which a threshold at the k-th lowest score has that sensitivity, with that confidence.

    It is 0 if there are too few patients for any threshold.

    >>> tolerance_rank(15, 0.9, 0.8), tolerance_rank(16, 0.9, 0.8), tolerance_rank(100, 0.9, 0.95)
    (0, 1, 5)
    """
    return int((_cumulative(patients, 1 - sensitivity)[:-1] <= 1 - confidence).sum())


def patients_needed(sensitivity: float, confidence: float) -> int:
    """Return the fewest patients who can show that sensitivity, if none of them is missed.

    >>> patients_needed(0.95, 0.975)
    72
    """
    return math.ceil(math.log(1 - confidence) / math.log(sensitivity))


def exact_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the two-sided 95% Clopper-Pearson interval of a proportion.

    >>> round(exact_interval(10, 10)[0], 2)
    0.69
    """
    return _lower_bound(successes, trials), 1 - _lower_bound(trials - successes, trials)


def _lower_bound(successes: int, trials: int) -> float:
    if not successes:
        return 0.0
    # The bound is below the observed rate, where the upper tail is negligible beyond a few standard deviations.
    events = np.arange(successes, min(trials, successes + 4 * math.isqrt(trials) + 20) + 1)
    first = math.lgamma(trials + 1) - math.lgamma(successes + 1) - math.lgamma(trials - successes + 1)
    log_ways = first + np.cumulative_sum(np.log((trials - events[:-1]) / events[1:]), include_initial=True)
    low, high = 0.0, successes / trials
    for _ in range(_BISECTIONS):
        rate = (low + high) / 2
        if np.exp(log_ways + events * math.log(rate) + (trials - events) * math.log1p(-rate)).sum() < 0.025:
            low = rate
        else:
            high = rate
    return low
