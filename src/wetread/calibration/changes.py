"""What refitting changed for each finding, measured on the cases that it was refitted on."""

from collections.abc import Mapping
from dataclasses import dataclass

from wetread.calibration.findings import FittedRules, ValidationSet
from wetread.calibration.rules import Decision, FindingRule
from wetread.calibration.scaling import calibrated
from wetread.calibration.thresholds import RuleOut, Sample


@dataclass(frozen=True)
class Performance:
    mean_probability: float
    sensitivity: float | None
    """Of the rule-out threshold. None without a threshold, or without positives."""
    specificity: float | None


@dataclass(frozen=True, kw_only=True)
class RuleChange:
    name: str
    prevalence: float
    before: Performance
    after: Performance
    rule_out: RuleOut


def rule_changes(
    previous: Mapping[str, FindingRule], fitted: FittedRules, validation: ValidationSet
) -> list[RuleChange]:
    """Compare the old and new rules of each labelled finding, on the frontal view, which every rule-out needs."""
    changes = []
    for name, rule_outs in fitted.rule_outs.items():
        sample = validation.sample(name, "frontal")
        if "frontal" in rule_outs and sample.scores.size:
            before, after = (
                _performance(rules[name].decisions["frontal"], sample) for rules in (previous, fitted.rules)
            )
            prevalence = float(sample.truth.mean())
            changes.append(
                RuleChange(name=name, prevalence=prevalence, before=before, after=after, rule_out=rule_outs["frontal"])
            )
    return sorted(changes, key=lambda change: -change.rule_out.patients)


def _performance(decision: Decision, sample: Sample) -> Performance:
    probabilities = calibrated(sample.scores, decision.scaling)
    if decision.absent_below is None:
        return Performance(float(probabilities.mean()), None, None)
    ruled_out = probabilities < min(decision.absent_below, decision.balanced_from)
    correct = ~ruled_out[sample.truth], ruled_out[~sample.truth]
    sensitivity, specificity = (float(each.mean()) if each.size else None for each in correct)
    return Performance(float(probabilities.mean()), sensitivity, specificity)
