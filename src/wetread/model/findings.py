"""From each view's scores to findings that are present, absent or indeterminate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from wetread.calibration import Decision, FindingRule, Views, calibrated
from wetread.domain import Finding, Floats, OperatingPoint, State
from wetread.model.concepts import rounded
from wetread.vocabulary import chest

_FULLEST_FIRST: tuple[Views, ...] = ("both", "frontal", "lateral")
_REPORT_ORDER = {name: place for place, name in enumerate(chest().cuis)}


def view_scores(frontal: Floats, lateral: Floats, lateral_weights: Floats) -> dict[Views, Floats]:
    """Each finding's score by every combination of views at hand, from logits of (images, findings).

    Of several films in one view the most suspicious counts, so that a clear film cannot hide a finding on another.
    """
    scores: dict[Views, Floats] = {}
    if len(frontal):
        scores["frontal"] = frontal.max(axis=0)
    if len(lateral):
        scores["lateral"] = lateral.max(axis=0)
    if len(scores) == 2:
        scores["both"] = scores["frontal"] * (1 - lateral_weights) + scores["lateral"] * lateral_weights
    return scores


@dataclass(frozen=True)
class FindingDecider:
    rules: Mapping[str, FindingRule]

    def decide(
        self, frontal: Floats, lateral: Floats, operating_point: OperatingPoint, *, may_deny: bool = True
    ) -> tuple[Finding, ...]:
        weights = np.array([rule.lateral_weight for rule in self.rules.values()])
        scores = view_scores(frontal, lateral, weights)
        findings = {}
        for index, (name, rule) in enumerate(self.rules.items()):
            judged = [
                (decision, float(calibrated(scores[views][index], decision.scaling)))
                for views in _FULLEST_FIRST
                if views in scores and (decision := rule.decisions.get(views))
            ]
            if not judged:
                continue
            state = _balanced(*judged[0]) if operating_point == "balanced" else _cautious(judged, may_deny)
            findings[name] = Finding(
                name=name, cui=chest().cuis.get(name), state=state, probability=rounded(judged[0][1])
            )
        return consistent(findings, operating_point)


def consistent(findings: dict[str, Finding], operating_point: OperatingPoint) -> tuple[Finding, ...]:
    """With what each finding implies for the others, in the order of a report."""
    _apply_hierarchy(findings, operating_point)
    _add_stand_ins(findings, operating_point)
    return tuple(sorted(findings.values(), key=lambda finding: _REPORT_ORDER.get(finding.name, len(_REPORT_ORDER))))


def _balanced(decision: Decision, probability: float) -> State:
    return "present" if probability >= decision.balanced_from else "absent"


def _cautious(judged: list[tuple[Decision, float]], may_deny: bool) -> State:
    decision, probability = judged[0]
    if probability >= decision.present_from:
        return "present"
    if may_deny and probability < decision.balanced_from:
        # Where too few two-view cases were held back, the frontal film decides alone, by its own threshold.
        for decision, probability in judged:
            if decision.absent_below is not None:
                return "absent" if probability < decision.absent_below else "indeterminate"
    return "indeterminate"


def _apply_hierarchy(findings: dict[str, Finding], operating_point: OperatingPoint) -> None:
    """A broader finding is at least as likely as what it includes, and to deny it is to deny all of that."""
    for broader, narrower in chest().children.items():
        if broader in findings:
            family = [findings[name] for name in (broader, *narrower) if name in findings]
            states = {finding.state for finding in family}
            findings[broader] = replace(
                findings[broader],
                state="present" if "present" in states else "absent" if states == {"absent"} else "indeterminate",
                probability=max(finding.probability for finding in family),
            )
            # A narrower finding's own threshold has no margin, so it is denied only with the rest of its family.
            for finding in family[1:] if operating_point == "cautious" and states != {"absent"} else ():
                if finding.state == "absent":
                    findings[finding.name] = replace(finding, state="indeterminate")


def _add_stand_ins(findings: dict[str, Finding], operating_point: OperatingPoint) -> None:
    for name, nearest in chest().stand_ins.items():
        if name not in findings and (finding := findings.get(nearest)):
            # The threshold was measured on the nearest finding, so it cannot clear this one.
            unproven = finding.state == "absent" and operating_point == "cautious"
            state = "indeterminate" if unproven else finding.state
            findings[name] = replace(finding, name=name, cui=chest().cuis[name], state=state)
