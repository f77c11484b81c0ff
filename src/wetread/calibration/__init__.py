"""Probabilities, thresholds and the guard against scoring a model on its training cases. It works on plain arrays."""

from wetread.calibration.findings import FittedRules, ValidationSet, fit_rules
from wetread.calibration.leaks import CaseSet, Identity, Seen
from wetread.calibration.rules import Decision, FindingRule, Probability, Views
from wetread.calibration.scaling import Scaling, calibrated, fit_scaling, logit, sigmoid
from wetread.calibration.thresholds import RuleOut, Sample

__all__ = [
    "CaseSet",
    "Decision",
    "FindingRule",
    "FittedRules",
    "Identity",
    "Probability",
    "RuleOut",
    "Sample",
    "Scaling",
    "Seen",
    "ValidationSet",
    "Views",
    "calibrated",
    "fit_rules",
    "fit_scaling",
    "logit",
    "sigmoid",
]
