"""All that a bundle stores for priority, flags and qualifiers, and the one function that fits it."""

import dataclasses
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from wetread.calibration.flags import FlagRule, fit_flags
from wetread.calibration.priority import PriorityRule, fit_priority
from wetread.calibration.qualifiers import QualifierRules, fit_qualifiers
from wetread.calibration.studies import DraftCase
from wetread.vocabulary import Vocabulary

__all__ = ["DraftCase", "DraftRules", "fit_draft_rules"]


class DraftRules(Struct, frozen=True, kw_only=True):
    """The defaults are safe for any model: no study is low, and no side is stated."""

    priority: PriorityRule = PriorityRule()
    frontal_priority: PriorityRule | None = None
    """For a study with no lateral film, whose probabilities are calibrated apart. None if `priority` serves."""
    flags: dict[str, FlagRule] = field(default_factory=dict)
    qualifiers: QualifierRules = field(default_factory=dict)

    def without_low(self) -> "DraftRules":
        """Return the rules for probabilities that they were not fitted on, such as an ensemble's."""
        return replace(self, priority=replace(self.priority, low_below=None), frontal_priority=None)

    def without_lateral(self) -> "DraftRules":
        """Return the rules for a study that has only frontal films."""
        return replace(self, priority=self.frontal_priority or self.priority)


def fit_draft_rules(
    cases: Sequence[DraftCase], vocabulary: Vocabulary, previous: DraftRules | None = None
) -> DraftRules:
    """Fit the rules on validation studies, after the findings' own thresholds.

    Args:
        cases: Studies that the model was not trained on.
        vocabulary: The model's vocabulary.
        previous: The rules before recalibration. They stand where these cases are too few, and do not refute them.
    """
    previous = previous or DraftRules()
    frontal = [dataclasses.replace(case, findings=case.frontal_findings, previous_findings=()) for case in cases]
    frontal_priority = fit_priority(frontal, vocabulary, PriorityRule())
    flags = previous.flags | fit_flags(cases, vocabulary)
    return DraftRules(
        priority=fit_priority(cases, vocabulary, previous.priority),
        frontal_priority=frontal_priority if frontal_priority.low_below is not None else None,
        flags=flags,
        qualifiers=fit_qualifiers(cases, vocabulary, previous.qualifiers, flags),
    )
