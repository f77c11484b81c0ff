"""Probabilities, thresholds and the guard against scoring a model on its training cases. It works on plain arrays."""

from wetread.calibration.rules import Decision, FindingRule, Probability, Views
from wetread.calibration.scaling import Scaling, calibrated, fit_scaling, logit, sigmoid
from wetread.calibration.thresholds import denial_threshold, fit_decision, tolerance_rank

__all__ = [
    "Decision",
    "FindingRule",
    "Probability",
    "Scaling",
    "Views",
    "calibrated",
    "denial_threshold",
    "fit_decision",
    "fit_scaling",
    "logit",
    "sigmoid",
    "tolerance_rank",
]
