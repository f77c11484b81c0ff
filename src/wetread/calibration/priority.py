"""The probability that a study has any acute finding, and the threshold below which its priority is low."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from wetread.calibration.rules import Probability
from wetread.calibration.scaling import Scaling, calibrated, fit_scaling, logit
from wetread.calibration.studies import DraftCase
from wetread.calibration.thresholds import tolerance_rank
from wetread.domain import Finding
from wetread.vocabulary import Vocabulary

_SENSITIVITY, _URGENT_SENSITIVITY = 0.95, 0.98
_CONFIDENCE = 0.5
_MIN_PATIENTS = 30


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
        name
        for name in dict.fromkeys((*vocabulary.findings, *names))
        if vocabulary.is_acute(name)
        and name not in vocabulary.stand_ins
        and not any(map(vocabulary.is_acute, vocabulary.ancestors(name)))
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


def fit_priority(cases: Sequence[DraftCase], vocabulary: Vocabulary) -> PriorityRule:
    """Set the threshold that keeps 95% of acute patients above it at each site, and 98% of urgent ones overall.

    Only fully labelled studies count. A threshold set on one finding's cases would say nothing of the others.
    """
    cases = [case for case in cases if case.truth and case.findings and covers_priority(case.truth, vocabulary)]
    truth = np.array([is_acute_case(case.truth, vocabulary) for case in cases], bool)
    if truth.all() or not truth.any():
        return PriorityRule()
    scaling = fit_scaling(np.array([_score(_probabilities(case.findings, vocabulary)) for case in cases]), truth)
    rule = PriorityRule(scaling=scaling)

    def by_patient(group: Iterable[DraftCase]) -> list[float]:
        """Return one probability per patient, lowest first. A patient counts by their least suspicious study."""
        lowest: dict[str, float] = {}
        for case in group:
            lowest[case.patient] = min(lowest.get(case.patient, 1.0), rule.probability(case.findings, vocabulary))
        return sorted(lowest.values())

    acute = [case for case, is_acute in zip(cases, truth, strict=True) if is_acute]
    patients = len({case.patient for case in acute})
    if patients < _MIN_PATIENTS:
        return PriorityRule(scaling=scaling, cases=patients)
    urgent = [case for case in acute if any(vocabulary[name].urgency == "urgent" for name in case.true_findings)]
    groups = [([case for case in acute if case.site == site], _SENSITIVITY) for site in {case.site for case in acute}]
    limits = [
        values[max(tolerance_rank(len(values), sensitivity, _CONFIDENCE), 1) - 1]
        for group, sensitivity in (*groups, (urgent, _URGENT_SENSITIVITY))
        if (values := by_patient(group))
    ]
    return PriorityRule(scaling=scaling, low_below=min(limits), cases=patients)


def _probabilities(findings: Sequence[Finding], vocabulary: Vocabulary) -> list[float]:
    by_name = {finding.name: finding.probability for finding in findings}
    return [max(by_name.get(name, 0.0) for name in family) for family in priority_families(vocabulary, by_name)]


def _score(probabilities: Sequence[float]) -> float:
    """Return the logit of any of them being true, as if they were independent. The scaling corrects for that."""
    return float(logit(np.array(1 - np.prod(1 - np.array(probabilities)))))
