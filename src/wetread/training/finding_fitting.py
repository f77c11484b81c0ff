"""Fitting the finding heads on frozen features: afresh, or as a correction to the base model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as replace_fields
from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from wetread.calibration import Decision, FindingRule, Views
from wetread.datasets.leaks import overlap_with
from wetread.domain import Floats
from wetread.model.classifier import Hanger
from wetread.model.deciding import exclusive_columns
from wetread.model.manifest import Findings
from wetread.model.member import Member
from wetread.model.part import Head, Part
from wetread.model.predictors.base import Prediction, Predictor, combined
from wetread.model.predictors.finding_heads import VIEWS, FindingHeadsSettings
from wetread.training.adapting import adapt
from wetread.training.dataset import Dataset
from wetread.training.dual_view import fit_views_together
from wetread.training.features import Observations
from wetread.training.job import Job
from wetread.training.linear import fit_head
from wetread.training.locating import with_locator
from wetread.training.new_encoder import unused_id
from wetread.training.targets import Targets
from wetread.training.validating import auc_metrics, validation_set, validation_studies
from wetread.vocabulary import Vocabulary, chest

_LATERAL_WEIGHT = 0.4
_CASES_FOR_FULL_LATERAL_WEIGHT = 40


@dataclass(frozen=True)
class FittedFindings:
    parts: Sequence[Part]
    """Every part that findings need, encoders aside."""
    rules: Findings
    """Not yet calibrated on this run's data."""
    vocabulary: Vocabulary | Literal["chest"]
    observed: Observations
    """With the scores of these parts."""
    unbiased: NDArray[np.bool_]
    """The rows whose scores owe nothing to their own labels, and so can calibrate."""
    metrics: dict[str, float] = field(default_factory=dict)


def fit_findings(job: Job, data: Dataset) -> FittedFindings:
    vocabulary = _vocabulary(job, data)
    if _keeps_base_findings(job, data):
        return _adapted(job, data, vocabulary)
    return _afresh(job, data, vocabulary)


def first_rules(targets: Mapping[str, Targets], is_fitted: NDArray[np.bool_]) -> dict[str, FindingRule]:
    """Rules before calibration: each finding gets a decision for the views in which it had cases to learn from."""
    cases = ((targets[view].values * targets[view].weights)[is_fitted].sum(axis=0) for view in VIEWS)
    rules = {}
    for name, frontal, lateral in zip(targets["frontal"].labels, *cases, strict=True):
        learnt: dict[Views, float] = {"frontal": frontal, "lateral": lateral, "both": min(frontal, lateral)}
        rules[name] = FindingRule(
            lateral_weight=round(_LATERAL_WEIGHT * min(1, float(lateral) / _CASES_FOR_FULL_LATERAL_WEIGHT), 3),
            decisions={views: Decision() for views, count in learnt.items() if count},
        )
    return rules


def _keeps_base_findings(job: Job, data: Dataset) -> bool:
    """Whether the recipe starts from the base model, and that model's findings are about the same kind of image."""
    recipe, base, labels = job.recipe, job.base.manifest.findings, data.targets["frontal"].labels
    if not job.base.manifest.parts_of(FindingHeadsSettings):
        return False
    if not (recipe.builds_on_base and base.rules and recipe.heads.refit and recipe.heads.views == "apart"):
        return False
    if not labels or (base.for_chest_films and data.scope.for_chest_films):
        return True
    return not (base.for_chest_films or data.scope.for_chest_films) and set(labels) == base.rules.keys()


def _afresh(job: Job, data: Dataset, vocabulary: Vocabulary) -> FittedFindings:
    recipe, is_fitted = job.recipe.heads, ~data.examples.is_validation
    names, rules = data.targets["frontal"].labels, first_rules(data.targets, is_fitted)
    groups = exclusive_columns(names, vocabulary)
    heads = {}
    for view in VIEWS:
        targets = data.targets[view].only(is_fitted).balanced(recipe.balance)
        heads[view] = fit_head(data.features, targets, recipe.finding_penalty, recipe.loss, exclusive=groups)
    if not recipe.refit and not groups:
        heads |= {view: head for view, head in data.encoder.heads.items() if view in VIEWS}
    if recipe.views == "together":
        heads |= fit_views_together(
            data.features, data.targets["frontal"], data.examples, data.is_lateral, rules, recipe
        )
    part = _located(Part(FindingHeadsSettings(encoder=data.encoder.info.id, findings=names), heads), job, data)
    findings = replace(data.scope, rules=rules)
    unscored = replace_fields(data.observed, predictions=[Prediction()] * len(is_fitted))
    scores = {view: heads[view](data.features) for view in VIEWS}
    observed = _with_scores(unscored, findings, names, scores)
    return FittedFindings([part], findings, stored_vocabulary(vocabulary), observed, ~is_fitted)


def _adapted(job: Job, data: Dataset, vocabulary: Vocabulary) -> FittedFindings:
    """Keep all of the base model's predictors, and add to their scores what these cases can teach."""
    base, examples, names = Member(job.base, job.encoders), data.examples, data.targets["frontal"].labels
    kept = {name: job.base.parts[name] for name, part in base.parts.items() if isinstance(part, Predictor | Hanger)}
    # Under a vocabulary of the user's own, the base model's other findings would have no wording or code.
    old_rules = {
        name: rule
        for name, rule in base.manifest.findings.rules.items()
        if name in names or name in vocabulary or vocabulary.name == base.vocabulary.name
    }
    findings = replace(base.manifest.findings, rules=old_rules)
    if not names:
        return FittedFindings(
            list(kept.values()), findings, stored_vocabulary(vocabulary), data.observed, examples.is_validation
        )

    own = job.base.manifest.parts_of(FindingHeadsSettings)[0]
    is_frozen = data.encoder.info == job.base.manifest.encoder
    encoder_id = own.encoder if is_frozen else data.encoder.info.id
    # A tuned encoder has learnt the fitted rows by heart, so cross-validating heads on it would prove nothing.
    unbiased = examples.is_validation | _unseen_rows(job, data) if is_frozen else examples.is_validation
    new_rules = first_rules(data.targets, ~examples.is_validation)
    corrections = {}
    for view in VIEWS:
        corrections[view] = adapt(
            data.observed.features[encoder_id],
            data.targets[view].only(np.array([judged == view for judged in data.observed.views])),
            data.observed.scores(names),
            is_new=np.array([name not in old_rules or view not in old_rules[name].decisions for name in names]),
            examples=examples,
            unbiased=unbiased,
            recipe=job.recipe.heads,
            exclusive=exclusive_columns(names, vocabulary),
        )
    heads = {view: correction.head for view, correction in corrections.items()}
    if is_frozen:
        part = _added_to(kept[own.id], own, names, heads)
    else:
        part = Part(FindingHeadsSettings(id=unused_id("findings", job.base), encoder=encoder_id, findings=names), heads)
    kept[part.settings.id] = _located(part, job, data)

    rules = dict(old_rules)
    for name, rule in new_rules.items():
        old = old_rules.get(name, rule)
        gains_lateral = "lateral" in rule.decisions and "lateral" not in old.decisions
        rules[name] = replace(rule if gains_lateral else old, decisions=rule.decisions | old.decisions)
    findings = replace(findings, rules=rules)
    observed = _with_scores(data.observed, findings, names, {view: c.scores for view, c in corrections.items()})
    before = auc_metrics(validation_set(validation_studies(data.observed, unbiased), base.decider))
    metrics = {f"before_{name}": value for name, value in before.items()}
    return FittedFindings(list(kept.values()), findings, stored_vocabulary(vocabulary), observed, unbiased, metrics)


def _vocabulary(job: Job, data: Dataset) -> Vocabulary:
    """The vocabulary of the collections that have findings, or else the base model's."""
    labelled = [own for own in job.collections if any(case.findings for case in own.cases)]
    if not data.targets["frontal"].labels:
        return job.base.manifest.load_vocabulary()
    return labelled[0].vocabulary.with_findings(data.targets["frontal"].labels)


def _located(part: Part, job: Job, data: Dataset) -> Part:
    is_used = ~(data.examples.is_validation | data.is_lateral)
    files = [file for file, used in zip(data.examples.rows, is_used, strict=True) if used and file.boxes]
    if not files:
        return part
    job.progress.say("Learning from the boxes where to point.")
    base, (encoder_id,) = Member(job.base, job.encoders), part.settings.encoder_ids()
    if encoder_id == data.encoder.info.id:
        return with_locator(part, files, base, data.encoder.loaded(job.encoders))
    return with_locator(part, files, base, base.encoders[encoder_id])


def _unseen_rows(job: Job, data: Dataset) -> NDArray[np.bool_]:
    """The rows whose patients the base model was not fitted on."""
    fitted = {
        case.key for case in overlap_with(job.base.seen, job.folds.fit, job.progress, splits=job.base_splits).fitted
    }
    return np.array([row.case.key not in fitted for row in data.examples.rows])


def _added_to(part: Part, settings: FindingHeadsSettings, names: Sequence[str], heads: Mapping[str, Head]) -> Part:
    """Add heads to a part's own, with a new column for each finding that it lacks."""
    findings = list(dict.fromkeys([*settings.findings, *names]))
    columns, extra = [findings.index(name) for name in names], len(findings) - len(settings.findings)
    summed = dict(part.heads)
    for view, head in heads.items():
        weight, bias = np.pad(part.heads[view].weight, ((0, 0), (0, extra))), np.pad(part.heads[view].bias, (0, extra))
        weight[:, columns] += head.weight
        bias[columns] += head.bias
        summed[view] = Head(weight, bias)
    return Part(replace(settings, findings=findings), summed, part.files)


def _with_scores(
    observed: Observations, findings: Findings, names: Sequence[str], scores: Mapping[str, Floats]
) -> Observations:
    """Give each row the view that the new model will give it, and add that view's scores to its prediction."""
    views = [
        findings.view_of(classes, file.acquisition)
        for classes, file in zip(observed.class_scores, observed.examples.rows, strict=True)
    ]
    predictions = []
    for row, (view, prediction) in enumerate(zip(views, observed.predictions, strict=True)):
        added = dict(zip(names, scores[view][row].tolist(), strict=True)) if view else {}
        predictions.append(combined([prediction, Prediction(scores=added)]))
    return replace_fields(observed, views=views, predictions=predictions)


def stored_vocabulary(vocabulary: Vocabulary) -> Vocabulary | Literal["chest"]:
    """The built-in vocabulary is stored by name. Findings that it does not list need no entry."""
    return "chest" if vocabulary == chest().with_findings(vocabulary.findings) else vocabulary
