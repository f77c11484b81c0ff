"""How soon a person should look at a study."""

from collections.abc import Sequence

from wetread.calibration.priority import PriorityRule, covers_priority
from wetread.domain import Finding
from wetread.domain.reading import Priority, PriorityLevel
from wetread.vocabulary import Vocabulary


def priority_of(
    findings: Sequence[Finding], rule: PriorityRule, vocabulary: Vocabulary, *, limited: bool = False
) -> Priority | None:
    """Return a study's priority, or None if it has no findings.

    Args:
        findings: The study's findings, with their flags.
        rule: The model's fitted threshold.
        vocabulary: The model's vocabulary.
        limited: Whether the study has a technique note, which keeps it from being low.
    """
    if not findings:
        return None
    probability = rule.probability(findings, vocabulary)
    present = [finding.name for finding in findings if finding.state == "present"]
    level: PriorityLevel = "routine"
    if any(vocabulary[name].urgency == "urgent" for name in present):
        level = "high"
    elif (
        rule.low_below is not None
        and probability < rule.low_below
        and not limited
        and not any(map(vocabulary.is_acute, present))
        and not any(finding.flagged for finding in findings)
        and covers_priority((finding.name for finding in findings), vocabulary)
    ):
        level = "low"
    return Priority(level=level, probability=round(probability, 4))
