"""Turning scores into probabilities, and choosing thresholds, on cases that were held back from fitting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from wetread.calibration.rules import Decision
from wetread.calibration.scaling import calibrated, fit_scaling
from wetread.domain import Floats
from wetread.vocabulary import chest

LEAST_CASES_TO_DENY = 30
_SENSITIVITY = 0.90
_CONFIDENCE, _SITE_CONFIDENCE, _BACKED_CONFIDENCE = 0.95, 0.80, 0.50
_CRITICAL_SENSITIVITY, _CRITICAL_CONFIDENCE = 0.95, 0.975  # the lower end of a two-sided 95% interval
_LEAST_CASES_PER_SITE = 5
_LEAST_CAUTIOUS_PROBABILITY = 0.3
_LEAST_BALANCED_PROBABILITY = 0.25


def fit_decision(
    finding: str, scores: Floats, truth: NDArray[np.bool_], sites: NDArray[Any], before: Decision, *, backed: bool
) -> Decision:
    """Only these cases can justify a denial, whatever was decided `before`."""
    if not truth.any():
        return replace(before, absent_below=None, cases=0)
    scaling = fit_scaling(scores, truth, before.scaling)
    probabilities = calibrated(scores, scaling)
    balanced = max(_best_f1_threshold(probabilities), _LEAST_BALANCED_PROBABILITY)
    by_site = [probabilities[truth & (sites == site)] for site in np.unique(sites)]
    return Decision(
        scaling=scaling,
        present_from=max(balanced, _LEAST_CAUTIOUS_PROBABILITY),
        balanced_from=balanced,
        absent_below=denial_threshold(by_site, critical=finding in chest().critical, backed=backed),
        cases=int(truth.sum()),
    )


def denial_threshold(true_cases_by_site: Sequence[Floats], *, critical: bool, backed: bool = False) -> float | None:
    """The probability below which a finding may be denied, or None if there are too few cases to say.

    It is a distribution-free tolerance limit: a threshold at exactly the tenth percentile would miss more than one
    new case in ten half of the time. Each site must meet it, or a sicker one would hide the misses at a healthier.
    A `backed` finding is denied only together with a broader one, whose threshold gives it the margin.
    """
    pooled = np.concatenate(true_cases_by_site)
    sites = [cases for cases in true_cases_by_site if len(cases) >= _LEAST_CASES_PER_SITE]
    if critical:
        limits = [(cases, _CRITICAL_SENSITIVITY, _CRITICAL_CONFIDENCE) for cases in (pooled, *sites)]
    elif backed:
        limits = [(pooled, _SENSITIVITY, _BACKED_CONFIDENCE)]
    else:
        limits = [(pooled, _SENSITIVITY, _CONFIDENCE), *((cases, _SENSITIVITY, _SITE_CONFIDENCE) for cases in sites)]
    ranks = [tolerance_rank(len(cases), sensitivity, confidence) for cases, sensitivity, confidence in limits]
    if len(pooled) < LEAST_CASES_TO_DENY or ranks[0] == 0:
        return None
    return min(float(np.sort(cases)[max(rank, 1) - 1]) for (cases, *_), rank in zip(limits, ranks, strict=True))


def tolerance_rank(cases: int, sensitivity: float, confidence: float) -> int:
    """The highest k for which the k-th lowest of so many scores has that sensitivity, with that confidence."""
    risk = 0.0
    for misses in range(cases):
        ways = math.lgamma(cases + 1) - math.lgamma(misses + 1) - math.lgamma(cases - misses + 1)
        risk += math.exp(ways + misses * math.log(1 - sensitivity) + (cases - misses) * math.log(sensitivity))
        if risk > 1 - confidence:
            return misses
    return cases


def _best_f1_threshold(probabilities: Floats) -> float:
    """Half the best expected F1, which is optimal for calibrated probabilities and steadier than a search."""
    ranked = np.sort(probabilities)[::-1]
    return float((np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + ranked.sum())).max())
