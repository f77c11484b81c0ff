"""From each view's scores to calibrated findings that are present, absent or indeterminate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wetread.calibration import Decision, FindingRule, Views, calibrated, logit
from wetread.domain import Finding, Floats, OperatingPoint, State
from wetread.model.concept_choice import rounded
from wetread.vocabulary import Vocabulary

_FULLEST_FIRST: tuple[Views, ...] = ("both", "frontal", "lateral")


@dataclass(frozen=True)
class FindingDecider:
    rules: Mapping[str, FindingRule]
    vocabulary: Vocabulary
    keeps_probabilities: bool = False
    """Whether a broader finding keeps its own probability where a narrower one's is higher."""

    def view_scores(self, frontal: Floats, lateral: Floats) -> dict[Views, Floats]:
        """Each finding's score for every combination of views at hand, from logits of (images, findings).

        Of several films in one view the most suspicious counts, so that a clear film cannot hide a finding on another.
        """
        scores: dict[Views, Floats] = {}
        if len(frontal):
            scores["frontal"] = self._log_odds(frontal).max(axis=0)
        if len(lateral):
            scores["lateral"] = self._log_odds(lateral).max(axis=0)
        if len(scores) == 2:
            weights = np.array([rule.lateral_weight for rule in self.rules.values()])
            scores["both"] = scores["frontal"] * (1 - weights) + scores["lateral"] * weights
        return scores

    def decide(
        self, frontal: Floats, lateral: Floats, operating_point: OperatingPoint, *, may_deny: bool = True
    ) -> tuple[Finding, ...]:
        scores = self.view_scores(frontal, lateral)
        findings = {}
        for index, (name, rule) in enumerate(self.rules.items()):
            judged = [
                (decision, float(calibrated(scores[views][index], decision.scaling)))
                for views in _FULLEST_FIRST
                if views in scores and self._allows(name, views) and (decision := rule.decisions.get(views))
            ]
            if not judged:
                continue
            state = _balanced(*judged[0]) if operating_point == "balanced" else _cautious(judged, may_deny)
            findings[name] = Finding(
                name=name, cui=self.vocabulary[name].cui, state=state, probability=rounded(judged[0][1])
            )
        decided = consistent(dict(findings), operating_point, self.vocabulary)
        if self.keeps_probabilities:
            return tuple(replace(each, probability=findings.get(each.name, each).probability) for each in decided)
        return decided

    def _allows(self, finding: str, views: Views) -> bool:
        """Whether the vocabulary lets a finding be judged in this combination of views."""
        allowed = self.vocabulary[finding].views
        return not allowed or (len(set(allowed)) == 2 if views == "both" else views in allowed)

    def _log_odds(self, logits: Floats) -> Floats:
        """Classes that exclude each other have a softmax's logits, which mean something only beside each other."""
        for columns in exclusive_columns(list(self.rules), self.vocabulary):
            weights = np.exp(logits[:, columns] - logits[:, columns].max(axis=1, keepdims=True))
            logits = logits.copy()
            logits[:, columns] = logit(weights.astype(float) / weights.sum(axis=1, keepdims=True))
        return logits


def exclusive_columns(names: Sequence[str], vocabulary: Vocabulary) -> list[list[int]]:
    """The indices among `names` of each group of classes that exclude each other."""
    groups = ([names.index(name) for name in group if name in names] for group in vocabulary.exclusive)
    return [columns for columns in groups if len(columns) > 1]


def consistent(
    findings: dict[str, Finding], operating_point: OperatingPoint, vocabulary: Vocabulary
) -> tuple[Finding, ...]:
    """Return the findings with what each implies for the others, in the vocabulary's order."""
    for group in vocabulary.exclusive:
        classes = [findings[name] for name in group if name in findings]
        if len(classes) > 1:
            findings |= _one_class(classes, operating_point, vocabulary)
    _apply_hierarchy(findings, operating_point, vocabulary)
    _add_stand_ins(findings, operating_point, vocabulary)
    order = {name: index for index, name in enumerate(vocabulary.findings)}
    return tuple(sorted(findings.values(), key=lambda finding: order.get(finding.name, len(order))))


def _balanced(decision: Decision, probability: float) -> State:
    return "present" if probability >= decision.balanced_from else "absent"


def _cautious(judged: list[tuple[Decision, float]], may_deny: bool) -> State:
    decision, probability = judged[0]
    if probability >= decision.present_from:
        return "present"
    if may_deny and probability < decision.balanced_from:
        # Where the validation set had too few two-view cases, the frontal film decides alone, by its own threshold.
        for decision, probability in judged:
            if decision.absent_below is not None:
                return "absent" if probability < decision.absent_below else "indeterminate"
    return "indeterminate"


def _one_class(
    classes: Sequence[Finding], operating_point: OperatingPoint, vocabulary: Vocabulary
) -> dict[str, Finding]:
    """Make the probabilities of classes that exclude each other sum to 1, with at most the likeliest present."""
    total = sum(finding.probability for finding in classes) or 1.0
    likeliest = max(classes, key=lambda finding: finding.probability)
    others_absent = all(finding.state == "absent" for finding in classes if finding is not likeliest)

    def state_of(finding: Finding) -> State:
        if operating_point == "balanced":
            return "present" if finding is likeliest else "absent"
        if finding is not likeliest:
            return "absent" if finding.state == "absent" else "indeterminate"
        # To state "normal" is to deny every other class.
        reassures = vocabulary[finding.name].urgency == "normal" and not others_absent
        return "present" if finding.state == "present" and not reassures else "indeterminate"

    return {
        finding.name: replace(finding, state=state_of(finding), probability=rounded(finding.probability / total))
        for finding in classes
    }


def _apply_hierarchy(findings: dict[str, Finding], operating_point: OperatingPoint, vocabulary: Vocabulary) -> None:
    """A broader finding is at least as likely as what it includes, and to deny it is to deny all of that."""
    for parent, children in vocabulary.children.items():
        if parent not in findings:
            continue
        family = [findings[name] for name in (parent, *children) if name in findings]
        states = {finding.state for finding in family}
        state: State = "present" if "present" in states else "absent" if states == {"absent"} else "indeterminate"
        probability = max(finding.probability for finding in family)
        findings[parent] = replace(findings[parent], state=state, probability=probability)
        # A narrower finding's own threshold has no margin, so it is denied only with the rest of its family.
        if operating_point == "cautious" and state != "absent":
            for child in family[1:]:
                if child.state == "absent":
                    findings[child.name] = replace(child, state="indeterminate")


def _add_stand_ins(findings: dict[str, Finding], operating_point: OperatingPoint, vocabulary: Vocabulary) -> None:
    for name, nearest in vocabulary.stand_ins.items():
        if name not in findings and (finding := findings.get(nearest)):
            # The threshold was measured on the nearest finding, so it cannot clear this one.
            unproven = finding.state == "absent" and operating_point == "cautious"
            state = "indeterminate" if unproven else finding.state
            findings[name] = replace(finding, name=name, cui=vocabulary[name].cui, state=state)
