"""The calibration and thresholds that a bundle stores."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from wetread.calibration.scaling import Scaling

Views = Literal["frontal", "lateral", "both"]
Probability = Annotated[float, Meta(ge=0, le=1)]


class Decision(Struct, frozen=True, kw_only=True):
    """Calibration and thresholds of one finding, for one combination of views."""

    scaling: Scaling = Scaling()
    present_from: Probability = 0.5
    balanced_from: Probability = 0.5
    absent_below: Probability | None = None
    """The rule-out threshold, or None if the finding is never ruled out."""
    cases: int = 0
    """The number of patients with the finding on whom the thresholds were set."""


class FindingRule(Struct, frozen=True, kw_only=True):
    """How one finding is decided."""

    lateral_weight: Probability
    """The lateral film's share of the score, where a study has both views."""
    decisions: dict[Views, Decision]
    """Only for the views in which the finding was learnt."""
