"""Adapting a model's finding heads to a site: each is shrunk toward the old one, and must earn its place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wetread.datasets.splits import group_position
from wetread.domain import Floats
from wetread.model.part import Head
from wetread.training.examples import Examples
from wetread.training.linear import fit_head
from wetread.training.recipe import HeadRecipe
from wetread.training.targets import Targets

_FOLDS = 5
_MIN_PATIENTS = 20
_MIN_GAIN, _MIN_STANDARD_ERRORS = 0.01, 2.0


@dataclass(frozen=True)
class Correction:
    head: Head
    """To be added to the old scores. Its column is zero for a finding that keeps its old head."""
    scores: Floats
    """What it adds for each row. A fitted row's come from the fold that left its patient out."""


def adapt(
    features: Floats,
    targets: Targets,
    old_scores: Floats,
    *,
    is_new: NDArray[np.bool_],
    examples: Examples,
    unbiased: NDArray[np.bool_],
    recipe: HeadRecipe,
    exclusive: Sequence[Sequence[int]] = (),
) -> Correction:
    """Fit a correction to the old scores, and keep it for the findings whose AUC it clearly raises.

    The penalty on the correction is what shrinks the new head toward the old.

    Args:
        features: (rows, features)
        targets: The labels of one view.
        old_scores: (rows, findings), the base model's logits.
        is_new: For each finding, whether the base model lacks it in this view. Its head is then always kept.
        examples: Gives each row's patient and fold.
        unbiased: The rows on which old and new may be compared. Fitted ones among them are cross-validated.
        recipe: The penalty and the loss.
        exclusive: The columns of each group of classes that exclude each other.
    """
    is_fitted, patients = ~examples.is_validation, np.array([row.case.group for row in examples.rows])

    def fitted_on(rows: NDArray[np.bool_]) -> Head:
        own = targets.only(rows).balanced(recipe.balance)
        head = fit_head(features, own, recipe.finding_penalty, recipe.loss, offsets=old_scores, exclusive=exclusive)
        # A site's prevalence is for calibration to learn. Left here, it would move scores off the old thresholds.
        labelled = own.weights.any(axis=1)
        shift = head(features[labelled]).mean(axis=0) if labelled.any() else 0
        return Head(head.weight, head.bias - np.where(is_new, 0, shift))

    head = fitted_on(is_fitted)
    scores = head(features)
    folds = np.array([int(group_position(f"fold {patient}") * _FOLDS) for patient in patients])
    for fold in np.unique(folds[is_fitted & unbiased & targets.weights.any(axis=1)]):
        left_out = is_fitted & (folds == fold)
        scores[left_out] = fitted_on(is_fitted & ~left_out)(features[left_out])

    is_kept = is_new.copy()
    for column in np.flatnonzero(~is_new):
        rows = unbiased & (targets.weights[:, column] > 0)
        old, truth = old_scores[rows, column], targets.values[rows, column] > 0.5
        is_kept[column] = _is_clearly_better(old + scores[rows, column], old, truth, patients[rows])
    for columns in exclusive:
        is_kept[columns] = is_kept[columns].any()
    return Correction(Head(head.weight * is_kept, head.bias * is_kept), scores * is_kept)


def _is_clearly_better(new: Floats, old: Floats, truth: NDArray[np.bool_], patients: NDArray[np.str_]) -> bool:
    """Whether the AUC rises by a useful amount and beyond chance, by DeLong's test on each patient's mean."""
    gains = _placements(new, truth) - _placements(old, truth)
    variance = 0.0
    for rows in (truth, ~truth):
        _, patient_of = np.unique(patients[rows], return_inverse=True)
        by_patient = np.bincount(patient_of, gains[rows]) / np.bincount(patient_of)
        if len(by_patient) < _MIN_PATIENTS:
            return False
        variance += by_patient.var(ddof=1) / len(by_patient)
    return bool(gains[truth].mean() > max(_MIN_GAIN, _MIN_STANDARD_ERRORS * variance**0.5))


def _placements(scores: Floats, truth: NDArray[np.bool_]) -> Floats:
    """For each case, the share of the other class that it is ranked correctly against. Either class's mean is AUC."""
    placements = np.zeros(len(scores))
    for own, sign in ((truth, 1), (~truth, -1)):
        others = np.sort(sign * scores[~own])
        placements[own] = np.searchsorted(others, sign * scores[own]) / max(len(others), 1)
    return placements
