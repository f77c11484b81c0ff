"""Fitting every finding's calibration and thresholds on a validation set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from wetread.calibration.rules import Decision, FindingRule, Views
from wetread.calibration.scaling import calibrated, fit_scaling, rescaled
from wetread.calibration.thresholds import BACKED, CRITICAL, ORDINARY, RuleOut, Sample, Target, fit_rule_out
from wetread.domain import Floats
from wetread.vocabulary import Vocabulary

_MIN_CAUTIOUS_PROBABILITY = 0.3
_MIN_BALANCED_PROBABILITY = 0.2


@dataclass(frozen=True, kw_only=True)
class ValidationSet:
    """Studies that the model was not fitted on. Arrays have a row for each study and a column for each finding."""

    names: Sequence[str]
    scores: Mapping[Views, Floats]
    """Uncalibrated logits. NaN where the study lacks those views."""
    truth: Floats
    """1, 0, or NaN where it is unknown."""
    patients: NDArray[Any]
    sites: NDArray[Any]

    def sample(self, name: str, views: Views) -> Sample:
        """Return the studies that have these views and a label for this finding."""
        column = list(self.names).index(name)
        truth = self.truth[:, column]
        scores = self.scores[views][:, column] if views in self.scores else np.full(len(truth), np.nan)
        return Sample(scores, truth == 1, self.patients, self.sites).where(~np.isnan(scores) & ~np.isnan(truth))


@dataclass(frozen=True)
class FittedRules:
    rules: dict[str, FindingRule]
    rule_outs: dict[str, dict[Views, RuleOut]]
    """The evidence for each rule-out threshold, for the findings that had labels."""


def fit_rules(previous: Mapping[str, FindingRule], validation: ValidationSet, vocabulary: Vocabulary) -> FittedRules:
    """Fit each finding's Platt scaling and thresholds. A finding without labels keeps its rule.

    Args:
        previous: The rules so far; for a new head, `Decision()` for each combination of views that it has learnt.
            A rule-out threshold in them must be for these same scores, as it is tested and may be kept.
        validation: Scores and labels.
        vocabulary: Says which findings are critical, and so take stronger evidence to rule out.
    """
    fitted = FittedRules(dict(previous), {})
    for name, rule in previous.items():
        if name not in validation.names:
            continue
        samples = {views: validation.sample(name, views) for views in rule.decisions}
        if not any(sample.scores.size for sample in samples.values()):
            continue
        has_parent = any(parent in previous for parent in vocabulary.ancestors(name))
        target = CRITICAL if name in vocabulary.critical else BACKED if has_parent else ORDINARY
        decisions: dict[Views, Decision] = {}
        rule_outs: dict[Views, RuleOut] = {}
        for views, before in rule.decisions.items():
            decisions[views], rule_outs[views] = fit_decision(samples[views], before, target)
        for views in _unsafe_views(rule_outs):
            decisions[views] = structs.replace(decisions[views], absent_below=None)
            del rule_outs[views]
        fitted.rules[name] = structs.replace(rule, decisions=decisions)
        fitted.rule_outs[name] = rule_outs
    return fitted


def fit_decision(sample: Sample, before: Decision, target: Target) -> tuple[Decision, RuleOut]:
    """Fit one finding's scaling and thresholds, for one combination of views."""
    if not sample.truth.any():
        return before, fit_rule_out(sample, target, before.absent_below)
    scaling = fit_scaling(sample.scores, sample.truth, before.scaling)
    probabilities = calibrated(sample.scores, scaling)
    previous = None if before.absent_below is None else rescaled(before.absent_below, before.scaling, scaling)
    rule_out = fit_rule_out(replace(sample, scores=probabilities), target, previous)
    balanced = max(_best_f1_threshold(probabilities), _MIN_BALANCED_PROBABILITY)
    decision = Decision(
        scaling=scaling,
        present_from=max(balanced, _MIN_CAUTIOUS_PROBABILITY),
        balanced_from=balanced,
        absent_below=rule_out.threshold,
        cases=rule_out.patients,
    )
    return decision, rule_out


def _unsafe_views(rule_outs: Mapping[Views, RuleOut]) -> list[Views]:
    """Return the combinations of views that must not rule the finding out."""
    # A lateral film alone hides too much to clear anything.
    unsafe: list[Views] = ["lateral"] if "lateral" in rule_outs else []
    # An old two-view threshold would overrule what these patients have shown about the frontal one.
    frontal, both = rule_outs.get("frontal"), rule_outs.get("both")
    if frontal and both and both.outcome != "fitted" and frontal.outcome in ("fitted", "lowered", "withdrawn"):
        unsafe.append("both")
    return unsafe


def _best_f1_threshold(probabilities: Floats) -> float:
    """Return half the best expected F1, which is optimal for calibrated probabilities and steadier than a search."""
    ranked = np.sort(probabilities)[::-1]
    return float((np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + ranked.sum())).max())
