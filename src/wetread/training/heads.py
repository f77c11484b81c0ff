"""Fitting every head that sits on frozen features."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wetread.calibration import FindingRule, fit_scaling
from wetread.domain import Floats
from wetread.domain.concepts import FACETS
from wetread.model import neighbours
from wetread.model.bundle import Head
from wetread.model.manifest import Mixture
from wetread.training.examples import Examples
from wetread.training.linear import fit_head, standardising
from wetread.training.recipe import HeadRecipe
from wetread.training.sampling import balancing_weights
from wetread.training.targets import LEAST_GROUPS, Targets, tagged
from wetread.training.writers.texts import Written

_LEAST_SPECIALIST_CASES = 20


def fit_heads(
    features: Floats, targets: Mapping[str, Targets], examples: Examples, recipe: HeadRecipe
) -> dict[str, Head]:
    heads = {}
    for task in ("concepts", "frontal", "lateral"):
        fitted = _balanced(targets[task].only(~examples.held_back), recipe.balance)
        penalty = recipe.concept_penalty if task == "concepts" else recipe.finding_penalty
        heads[task] = fit_head(features, fitted, penalty, recipe.loss)
        if task == "concepts" and recipe.prototypes_below:
            heads[task] = _with_prototypes(heads[task], features, fitted, recipe.prototypes_below)
    return heads


def _balanced(targets: Targets, strength: float) -> Targets:
    rows = np.flatnonzero(targets.weights.any(axis=1))
    if not strength or not rows.size:
        return targets
    weights = targets.weights.copy()
    weights[rows] *= balancing_weights([np.flatnonzero(row > 0.5).tolist() for row in targets.values[rows]], strength)[
        :, None
    ]
    return Targets(targets.labels, targets.values, weights)


def _with_prototypes(head: Head, features: Floats, targets: Targets, below: int) -> Head:
    """A rare concept is scored by the likeness to the mean of its few cases, which cannot overfit as a fit can."""
    known = targets.weights > 0
    if not known.any():
        return head
    mean, scale = standardising(features[known.any(axis=1)])
    standard, weight, bias = (features - mean) / scale, head.weight.copy(), head.bias.copy()
    for column, (rows, truth) in enumerate(zip(known.T, targets.values.T > 0.5, strict=True)):
        if 1 < (cases := int((rows & truth).sum())) < below:
            prototype = standard[rows & truth].mean(axis=0)
            scores = standard @ prototype
            # Each case is scored without its own share of the prototype.
            scores[rows & truth] = (scores * cases - np.square(standard).sum(axis=1))[rows & truth] / (cases - 1)
            spread = scores[rows].std()
            scaling = fit_scaling(scores[rows] / spread, truth[rows])
            weight[:, column] = scaling.slope / spread * prototype / scale
            bias[column] = scaling.intercept - mean @ weight[:, column]
    return Head(weight, bias)


def fit_specialists(
    features: Floats, targets: Targets, examples: Examples, recipe: HeadRecipe
) -> tuple[list[str], dict[str, Head]]:
    """A router, and a head for each modality that has enough cases."""
    is_sure = [row.case.modality_confidence >= recipe.least_modality_confidence for row in examples.rows]
    kinds = np.array([row.acquisition.modality or tagged(row.case, "modality") or "" for row in examples.rows])
    kinds[examples.held_back | ~np.array(is_sure) | ~targets.weights.any(axis=1)] = ""
    modalities = [cui for cui in FACETS["modality"] if (kinds == cui).sum() >= _LEAST_SPECIALIST_CASES]
    if not modalities:
        return [], {}
    routes = Targets.known(modalities, [{cui: cui == kind for cui in modalities} if kind else {} for kind in kinds])
    specialists = [
        fit_head(features, targets.only(kinds == cui), recipe.concept_penalty, recipe.loss) for cui in modalities
    ]
    return modalities, {
        "router": fit_head(features, routes, recipe.concept_penalty),
        "specialists": Head(*map(np.hstack, zip(*specialists, strict=True))),
    }


def fit_views_together(
    features: Floats,
    targets: Mapping[str, Targets],
    examples: Examples,
    is_lateral: NDArray[np.bool_],
    rules: Mapping[str, FindingRule],
    recipe: HeadRecipe,
) -> dict[str, Head]:
    """One head on both views side by side, split into the two whose weighted mean reading takes."""
    studies: dict[int, list[list[int]]] = defaultdict(lambda: [[], []])
    for row in np.flatnonzero(~examples.held_back).tolist():
        studies[id(examples.rows[row].case)][int(is_lateral[row])].append(row)
    pairs = np.array([(frontal[0], lateral[0]) for frontal, lateral in studies.values() if frontal and lateral], int)
    if len(pairs) < LEAST_GROUPS:
        return {}
    frontal = targets["frontal"]
    paired = Targets(frontal.labels, frontal.values[pairs[:, 0]], frontal.weights[pairs[:, 0]])
    joint = fit_head(features[pairs].reshape(len(pairs), -1), paired, recipe.finding_penalty / 2, recipe.loss)
    lateral_share = np.array([rule.lateral_weight for rule in rules.values()])
    middle = joint(features[pairs].mean(axis=0).reshape(1, -1))[0]
    heads = {}
    for side, (view, share) in enumerate((("frontal", 1 - lateral_share), ("lateral", lateral_share))):
        weight = np.split(joint.weight, 2)[side] / np.where(share > 0, share, np.inf)
        heads[view] = Head(weight, middle - features[pairs[:, side]].mean(axis=0) @ weight)
    return heads


def keep_neighbours(features: Floats, targets: Targets, examples: Examples, written: Sequence[Written]) -> bytes:
    rows = np.flatnonzero(~examples.held_back).tolist()
    texts = {row: case for case in written for row in next(iter(case.rows.values()))}
    records = neighbours.Records(
        concepts=[np.flatnonzero((targets.values[row] > 0.5) & (targets.weights[row] == 1)).tolist() for row in rows],
        texts=[" ".join(texts[row].sentences) if row in texts else "" for row in rows],
        are_reports=[row in texts and texts[row].is_report for row in rows],
    )
    return neighbours.pack(features[rows], *standardising(features[rows]), records)


def mixture_of(recipe: HeadRecipe, modalities: list[str], *, for_text: bool) -> Mixture:
    return Mixture(
        modalities=modalities,
        specialist_weight=recipe.specialist_weight if modalities else 0,
        neighbours=recipe.neighbours if recipe.neighbour_weight or for_text else 0,
        neighbour_weight=recipe.neighbour_weight,
    )
