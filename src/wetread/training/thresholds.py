"""Calibrating fitted heads on the held-back cases, and scoring them there."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from wetread.calibration import Decision, FindingRule, ValidationSet, Views, fit_rules, fit_scaling
from wetread.domain import Acquisition, Floats
from wetread.domain.concepts import is_facet
from wetread.evaluation.labels import roc_auc, set_f1
from wetread.model.concepts import ConceptChooser
from wetread.model.findings import view_scores
from wetread.model.manifest import Choice, Findings, Vocabulary
from wetread.model.triage import RADIOLOGY, Impression, finding_view
from wetread.training.examples import NOT_RADIOLOGY, Examples
from wetread.training.targets import Targets, tagged
from wetread.vocabulary import chest

_LATERAL_WEIGHT = 0.4
_CASES_FOR_FULL_LATERAL_WEIGHT = 40
_MOST_DECLINED_PERCENT = 2
_LEAST_CASES_FOR_AUC = _LEAST_CASES_FOR_THRESHOLD = 5
_THRESHOLDS = np.linspace(0.8, 0.2, 13)


def calibrate_concepts(
    logits: Floats, targets: Targets, examples: Examples, names: Mapping[str, str], choose: Choice
) -> Vocabulary:
    known = (targets.weights == 1) & examples.held_back[:, None]
    facets = np.array([is_facet(cui) for cui in targets.labels], bool)
    facet_scaling, other_scaling = (
        fit_scaling(logits[known & columns], targets.values[known & columns]) for columns in (facets, ~facets)
    )
    names = {cui: names.get(cui) or cui for cui in targets.labels}
    vocabulary = Vocabulary(names=names, facet_scaling=facet_scaling, other_scaling=other_scaling)
    if choose == "expected-f1":
        return vocabulary
    chooser, thresholds = ConceptChooser(vocabulary), np.full(len(names), 0.5)
    if choose == "per-concept":
        chances, truth = chooser.probabilities(logits), targets.values > 0.5
        for column in np.flatnonzero((known & truth).sum(axis=0) >= _LEAST_CASES_FOR_THRESHOLD):
            rows = known[:, column]
            thresholds[column] = _best_threshold(chances[rows, column], truth[rows, column])
    return replace(vocabulary, choose=choose, thresholds=thresholds.round(4).tolist())


def _best_threshold(chances: Floats, truth: "np.typing.NDArray[np.bool_]") -> float:
    """The one with the best F1 for a single concept."""
    called = chances >= _THRESHOLDS[:, None]
    return float(_THRESHOLDS[((called & truth).sum(axis=1) / (called.sum(axis=1) + truth.sum())).argmax()])


def concept_figures(
    logits: Floats, impressions: Sequence[Impression], vocabulary: Vocabulary, examples: Examples
) -> dict[str, float]:
    chooser, f1, modality = ConceptChooser(vocabulary), [], []
    for row in np.flatnonzero(examples.held_back).tolist():
        case = examples.rows[row].case
        if case.concepts is not None and vocabulary.names:
            description = chooser.describe(logits[[row]], impressions[row], Acquisition())
            f1.append(set_f1(case.concepts, {concept.cui for concept in description.concepts}))
            if truth := tagged(case, "modality"):
                modality.append(description.facets["modality"].cui == truth)
    return _means({"concept_f1": f1, "modality_accuracy": modality})


def first_rules(targets: Mapping[str, Targets], examples: Examples) -> dict[str, FindingRule]:
    """Rules before calibration: each finding gets a decision for the views in which it had cases to learn from."""
    cases = (
        (targets[view].values * targets[view].weights)[~examples.held_back].sum(axis=0)
        for view in ("frontal", "lateral")
    )
    rules = {}
    for name, frontal, lateral in zip(targets["frontal"].labels, *cases, strict=True):
        learnt: dict[Views, float] = {"frontal": frontal, "lateral": lateral, "both": min(frontal, lateral)}
        rules[name] = FindingRule(
            lateral_weight=round(_LATERAL_WEIGHT * min(1, float(lateral) / _CASES_FOR_FULL_LATERAL_WEIGHT), 3),
            decisions={views: Decision() for views, count in learnt.items() if count},
        )
    return rules


def calibrate_findings(
    logits: Mapping[str, Floats], impressions: Sequence[Impression], findings: Findings, examples: Examples
) -> tuple[Findings, dict[str, float]]:
    """The findings with new rules, and held-back AUCs. Each row goes to the view that reading would give it."""
    previous = findings.rules
    views = [
        finding_view(seen, row.acquisition, findings) for seen, row in zip(impressions, examples.rows, strict=True)
    ]
    weights = np.array([rule.lateral_weight for rule in previous.values()])
    rows_by_case: dict[int, list[int]] = defaultdict(list)
    for row in np.flatnonzero(examples.held_back).tolist():
        if views[row]:
            rows_by_case[id(examples.rows[row].case)].append(row)
    studies = [
        (examples.rows[rows[0]], view_scores(logits["frontal"][frontal], logits["lateral"][lateral], weights))
        for rows in rows_by_case.values()
        for frontal, lateral in [[[row for row in rows if views[row] == view] for view in ("frontal", "lateral")]]
    ]

    names, missing = list(previous), np.full(len(previous), np.nan)
    combinations: tuple[Views, ...] = ("frontal", "lateral", "both")
    shape = len(studies), len(names)
    validation = ValidationSet(
        names=names,
        scores={key: np.reshape([scores.get(key, missing) for _, scores in studies], shape) for key in combinations},
        truth=np.array([[file.case.findings.get(name) for name in names] for file, _ in studies], float).reshape(shape),
        patients=np.array([file.case.group for file, _ in studies]),
        sites=np.array([file.site for file, _ in studies]),
    )
    rules, figures = fit_rules(previous, validation, chest()).rules, {}
    for name, rule in rules.items():
        for key in rule.decisions:
            sample = validation.sample(name, key)
            if sample.truth.sum() >= _LEAST_CASES_FOR_AUC and (auc := roc_auc(sample.truth, sample.scores)) is not None:
                figures[f"auc_{key}_{name}"] = round(auc, 4)
    for combination in ("frontal", "both"):
        aucs = [auc for key, auc in figures.items() if key.startswith(f"auc_{combination}_")]
        figures |= _means({f"mean_auc_{combination}": aucs})
    return replace(findings, rules=rules), figures


def radiology_threshold(impressions: Sequence[Impression], examples: Examples, usual: float) -> float:
    """The usual threshold, lowered if it would decline the kind of image that the model was just trained on."""
    own = np.array([impression[RADIOLOGY] for impression in impressions])[examples.sites != NOT_RADIOLOGY]
    return usual if np.percentile(own, _MOST_DECLINED_PERCENT) >= usual else float(own.min()) / 10


def triage_figures(impressions: Sequence[Impression], examples: Examples, threshold: float) -> dict[str, float]:
    read = np.array([impression[RADIOLOGY] >= threshold for impression in impressions])[examples.held_back]
    outside = examples.sites[examples.held_back] == NOT_RADIOLOGY
    return _means({"radiology_read": read[~outside].tolist(), "not_radiology_declined": (~read[outside]).tolist()})


def _means(samples: Mapping[str, Sequence[float]]) -> dict[str, float]:
    return {name: round(float(np.mean(values)), 4) for name, values in samples.items() if values}
