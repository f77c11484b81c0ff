"""Rule-out thresholds. The evidence for one is counted in patients, as films of one patient are not independent."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wetread.calibration.binomial import patients_needed, probability_of_at_least, tolerance_rank
from wetread.domain import Floats

Outcome = Literal["fitted", "kept", "lowered", "withdrawn", "untested", "none"]

_MIN_PATIENTS = 30
_MIN_PATIENTS_PER_SITE = 5
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Sample:
    """Studies with a score, a true label, a patient and a site each."""

    scores: Floats
    truth: NDArray[np.bool_]
    patients: NDArray[Any]
    sites: NDArray[Any]

    def where(self, rows: NDArray[np.bool_]) -> "Sample":
        return Sample(self.scores[rows], self.truth[rows], self.patients[rows], self.sites[rows])

    def by_site(self) -> list["Sample"]:
        return [self.where(self.sites == site) for site in np.unique(self.sites)]

    @property
    def patient_count(self) -> int:
        return len(np.unique(self.patients))

    @property
    def weights(self) -> Floats:
        """Each study's weight, such that every patient's studies add up to 1."""
        _, patient, studies = np.unique(self.patients, return_inverse=True, return_counts=True)
        return np.asarray(1 / studies[patient])

    def threshold_missing(self, patients: float) -> float:
        """Return the highest score that has at most that many patients below it."""
        order = np.argsort(self.scores)
        below = self.weights[order].cumsum()[:-1]
        return float(self.scores[order][(below <= patients + 1e-9).sum()])


@dataclass(frozen=True)
class Target:
    """The sensitivity that a rule-out threshold must have, and how certain that must be."""

    sensitivity: float
    confidence: float
    site_confidence: float | None
    """The same for each site alone, so that a site with obvious cases cannot hide the misses at another."""

    @property
    def min_patients(self) -> int:
        return max(_MIN_PATIENTS, patients_needed(self.sensitivity, self.confidence))


ORDINARY = Target(0.90, 0.95, 0.80)
CRITICAL = Target(0.95, 0.975, 0.975)
"""The lower end of a two-sided 95% interval."""
BACKED = Target(0.90, 0.50, None)
"""For a finding that is denied only together with a broader one, whose threshold has the margin."""


@dataclass(frozen=True, kw_only=True)
class RuleOut:
    """A rule-out threshold, and the evidence for it."""

    threshold: float | None
    outcome: Outcome
    """`fitted` on these patients; or else what became of the previous threshold, if there was one."""
    patients: int
    """With the finding."""
    more_needed: int
    """How many more of them it takes to fit a threshold."""
    missed_before: int | None = None
    """How many of them the previous threshold missed, on any of their studies."""


def fit_rule_out(sample: Sample, target: Target, previous: float | None = None) -> RuleOut:
    """Fit the score below which a finding is ruled out, or test the previous one if there are too few patients.

    A fitted threshold is a distribution-free tolerance limit: one at exactly the tenth percentile would miss more
    than one new case in ten half of the time. A previous threshold is kept if it meets the target on these patients,
    withdrawn if it misses significantly more, and otherwise lowered until it meets it.
    """
    positives = sample.where(sample.truth)
    patients = positives.patient_count
    threshold: float | None
    outcome: Outcome
    if patients >= target.min_patients:
        threshold, outcome = _tolerance_limit(positives, target), "fitted"
    elif previous is None:
        threshold, outcome = None, "none"
    else:
        threshold, outcome = _retest(positives, target, previous)
    return RuleOut(
        threshold=threshold,
        outcome=outcome,
        patients=patients,
        more_needed=max(0, target.min_patients - patients),
        missed_before=None if previous is None else positives.where(positives.scores < previous).patient_count,
    )


def _tolerance_limit(positives: Sample, target: Target) -> float:
    groups = [(positives, target.confidence)]
    if target.site_confidence is not None:
        sites = [site for site in positives.by_site() if site.patient_count >= _MIN_PATIENTS_PER_SITE]
        groups += [(site, target.site_confidence) for site in sites]
    # A site that is too small for its confidence gets the most that it can: none of its patients is missed.
    return min(
        group.threshold_missing(max(0, tolerance_rank(group.patient_count, target.sensitivity, confidence) - 1))
        for group, confidence in groups
    )


def _retest(positives: Sample, target: Target, previous: float) -> tuple[float | None, Outcome]:
    patients, miss_rate = positives.patient_count, 1 - target.sensitivity
    if not patients:
        return previous, "untested"
    highest = positives.threshold_missing(miss_rate * patients)
    if previous <= highest:
        return previous, "kept"
    missed = round(float(positives.weights[positives.scores < previous].sum()))
    if probability_of_at_least(missed, patients, miss_rate) < _SIGNIFICANCE:
        return None, "withdrawn"
    return highest, "lowered"
