"""The probability that a study has any acute finding, and the threshold below which its priority is low."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from wetread.calibration.binomial import tolerance_rank
from wetread.calibration.rules import Probability
from wetread.calibration.scaling import Scaling, calibrated, fit_scaling, logit
from wetread.calibration.studies import DraftCase
from wetread.calibration.thresholds import Sample, Target, fit_rule_out
from wetread.domain import Finding, Floats
from wetread.vocabulary import Vocabulary

_ACUTE = Target(sensitivity=0.95, confidence=0.8, site_confidence=0.8)
_URGENT_SENSITIVITY = 0.98


class PriorityRule(Struct, frozen=True, kw_only=True):
    """How a study's findings become its priority."""

    scaling: Scaling = Scaling()
    low_below: Probability | None = None
    """None if no study is ever low."""
    cases: int = 0
    """The number of patients with an acute finding on whom the threshold was set."""

    def probability(self, findings: Sequence[Finding], vocabulary: Vocabulary) -> float:
        """Return the calibrated probability of any acute finding. It is at least that of each one."""
        each = _probabilities(findings, vocabulary)
        return max([float(calibrated(np.array(_score(each)), self.scaling)), *each])


def priority_families(vocabulary: Vocabulary, names: Iterable[str] = ()) -> list[set[str]]:
    """Return each finding that counts towards priority, together with the names that speak for it.

    If the vocabulary does not list them, every acute finding of it or among `names` counts.
    """
    roots = vocabulary.priority_findings or [
        name for name in dict.fromkeys((*vocabulary.findings, *names)) if vocabulary.is_broadest_acute(name)
    ]
    return [
        {
            root,
            *filter(vocabulary.is_acute, vocabulary.children.get(root, ())),
            *(name for name, nearest in vocabulary.stand_ins.items() if nearest == root),
        }
        for root in roots
    ]


def covers_priority(names: Iterable[str], vocabulary: Vocabulary) -> bool:
    """Whether these findings are enough to say that a study has nothing acute."""
    known = set(names)
    return all(family & known for family in priority_families(vocabulary, known))


def is_acute_case(truth: Mapping[str, bool], vocabulary: Vocabulary) -> bool | None:
    """Whether a study's labels hold an acute finding; None if they hold none but leave some out.

    >>> from wetread.vocabulary import chest
    >>> is_acute_case({"pneumonia": True}, chest()), is_acute_case({"pneumonia": False}, chest())
    (True, None)
    """
    if any(truth.get(name) for family in priority_families(vocabulary, truth) for name in family):
        return True
    return False if truth and covers_priority(truth, vocabulary) else None


def fit_priority(cases: Sequence[DraftCase], vocabulary: Vocabulary, previous: PriorityRule) -> PriorityRule:
    """Set the threshold that keeps 95% of acute patients above it at each site, and 98% of urgent ones overall.

    Only fully labelled studies can set one, as one finding's cases say nothing of the others. If they are too few,
    the previous threshold is tested on every acute study, and kept, lowered or withdrawn.
    """
    cases = [case for case in cases if case.findings]
    is_acute = np.array([bool(is_acute_case(case.truth, vocabulary)) for case in cases], bool)
    is_complete = np.array([bool(case.truth) and covers_priority(case.truth, vocabulary) for case in cases], bool)
    rule = PriorityRule(scaling=previous.scaling)
    if len(set(is_acute[is_complete])) == 2:
        scores = np.array([_score(_probabilities(case.findings, vocabulary)) for case in cases])
        rule = PriorityRule(scaling=fit_scaling(scores[is_complete], is_acute[is_complete], previous.scaling))
    sample = Sample(
        np.array([rule.probability(case.findings, vocabulary) for case in cases]),
        is_acute,
        np.array([case.patient for case in cases]),
        np.array([case.site for case in cases]),
    )
    rule_out = fit_rule_out(sample.where(is_complete), _ACUTE)
    threshold, patients = rule_out.threshold, rule_out.patients
    if threshold is None and (carried := _carried_over(previous, cases, sample.scores, vocabulary)) is not None:
        threshold = min(carried, fit_rule_out(sample, _ACUTE, carried).threshold or 0) or None
        patients = previous.cases

    is_urgent = [any(vocabulary[name].urgency == "urgent" for name in case.true_findings) for case in cases]
    urgent = sample.where(np.array(is_urgent, bool))
    if threshold is not None and urgent.patient_count:
        misses = tolerance_rank(urgent.patient_count, _URGENT_SENSITIVITY, _ACUTE.confidence) - 1
        threshold = min(threshold, urgent.threshold_missing(max(0, misses)))
    return PriorityRule(scaling=rule.scaling, low_below=threshold, cases=patients)


def _carried_over(
    previous: PriorityRule, cases: Sequence[DraftCase], probabilities: Floats, vocabulary: Vocabulary
) -> float | None:
    """Return the previous threshold on the scale of the new probabilities, by a line through both on these cases."""
    rows = [row for row, case in enumerate(cases) if case.previous_findings]
    before = logit(np.array([previous.probability(cases[row].previous_findings, vocabulary) for row in rows]))
    if previous.low_below is None or len(set(before)) < 2:
        return None
    slope, intercept = np.polyfit(before, logit(probabilities[rows]), 1)
    return float(calibrated(logit(np.array(previous.low_below)), Scaling(slope, intercept))) if slope > 0 else None


def _probabilities(findings: Sequence[Finding], vocabulary: Vocabulary) -> list[float]:
    by_name = {finding.name: finding.probability for finding in findings}
    return [max(by_name.get(name, 0.0) for name in family) for family in priority_families(vocabulary, by_name)]


def _score(probabilities: Sequence[float]) -> float:
    """Return the logit of any of them being true, as if they were independent. The scaling corrects for that."""
    return float(logit(np.array(1 - np.prod(1 - np.array(probabilities)))))
