"""From decided findings to what a reader is told: flags, sides and other qualifiers, and the study's priority."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from wetread.calibration.drafts import DraftRules
from wetread.calibration.qualifiers import QualifierRules, allowed_values
from wetread.calibration.studies import QualifierScores
from wetread.domain import Finding, OperatingPoint
from wetread.domain.reading import Measurement, Priority
from wetread.model.flags import with_flags
from wetread.model.priority import priority_of
from wetread.vocabulary import Vocabulary


def assess(
    findings: Sequence[Finding],
    rules: DraftRules,
    vocabulary: Vocabulary,
    *,
    qualifiers: QualifierScores | None = None,
    measurements: Sequence[Measurement] = (),
    operating_point: OperatingPoint = "cautious",
    limited: bool = False,
    child: bool = False,
) -> tuple[tuple[Finding, ...], Priority | None]:
    """Return the findings with their flags and qualifiers, and the study's priority.

    Args:
        findings: The decided findings of one study.
        rules: The model's fitted rules.
        vocabulary: The model's vocabulary.
        qualifiers: The predictors' probabilities for each side, zone, severity and kind.
        measurements: A finding that one of these contradicts becomes indeterminate.
        operating_point: At `balanced` no measurement changes a state.
        limited: Whether the study has a technique note.
        child: Whether the patient is a child, of whom no finding of old age is stated.
    """
    measured = {
        measure.finding: (measurement.value, measure)
        for measurement in measurements
        if (measure := vocabulary.measurements.get(measurement.name)) and measure.finding
    }
    always, never, weighed = set(), set(), []
    for finding in findings:
        is_doubtful = False
        if child and vocabulary[finding.name].old_age:
            is_doubtful = finding.state == "present"
            never.add(finding.name)
        elif finding.name in measured and operating_point == "cautious":
            value, measure = measured[finding.name]
            is_doubtful = measure.contradicts(finding.state, value)
            if finding.state == "present" or measure.is_abnormal(value):
                always.add(finding.name)
            elif measure.is_normal(value):
                never.add(finding.name)
        weighed.append(replace(finding, state="indeterminate") if is_doubtful else finding)
    flagged = with_flags(weighed, rules.flags, vocabulary, always=always, never=never)
    qualified = tuple(_qualified(finding, qualifiers or {}, rules.qualifiers, vocabulary) for finding in flagged)
    return qualified, priority_of(qualified, rules.priority, vocabulary, limited=limited or child)


def _qualified(finding: Finding, scores: QualifierScores, rules: QualifierRules, vocabulary: Vocabulary) -> Finding:
    """Return a named finding with each qualifier that the model is sure enough of."""
    if finding.state != "present" and not finding.flagged:
        return finding
    stated: dict[str, Any] = {}
    by_qualifier: Mapping[str, Mapping[str, float]] = scores.get(finding.name, {})
    for qualifier, probabilities in by_qualifier.items():
        # To grade a finding, or say which kind it is, is to be sure that it is there.
        if qualifier in ("severity", "kind") and not (finding.state == "present" and finding.probability >= 0.5):
            continue
        if probabilities and (rule := rules.get(qualifier, {}).get(finding.name)):
            value = max(probabilities, key=probabilities.__getitem__)
            if probabilities[value] >= rule.state_from and value in allowed_values(finding.name, qualifier, vocabulary):
                stated[qualifier] = value
    return replace(finding, **stated)
