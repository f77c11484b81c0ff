"""A validation study, as the fitting of priority, flags and qualifiers sees it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from wetread.domain import Finding

QualifierScores = Mapping[str, Mapping[str, Mapping[str, float]]]
"""Probabilities by finding, qualifier and value, as in `{"nodule": {"side": {"left": 0.9, "right": 0.1}}}`."""


@dataclass(frozen=True, kw_only=True)
class DraftCase:
    findings: Sequence[Finding]
    """What the model decided, at the cautious operating point."""
    truth: Mapping[str, bool]
    patient: str
    site: str = ""
    qualifiers: QualifierScores = field(default_factory=dict)
    true_qualifiers: Mapping[str, Mapping[str, Collection[str]]] = field(default_factory=dict)
    """The right values by finding and qualifier, where they are known."""
    frontal_findings: Sequence[Finding] = ()
    """What the model decided from the frontal films alone."""
    previous_findings: Sequence[Finding] = ()
    """What the same predictors gave before recalibration. Without these, a previous low threshold cannot be kept."""

    @property
    def true_findings(self) -> list[str]:
        return [name for name, is_true in self.truth.items() if is_true]
