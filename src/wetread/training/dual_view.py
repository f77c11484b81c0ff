"""Fitting one head to a study's frontal and lateral features side by side."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from wetread.calibration import FindingRule
from wetread.domain import Floats
from wetread.model.part import Head
from wetread.training.examples import Examples
from wetread.training.linear import fit_head
from wetread.training.recipe import HeadRecipe
from wetread.training.targets import MIN_GROUPS, Targets


def fit_views_together(
    features: Floats,
    frontal: Targets,
    examples: Examples,
    is_lateral: NDArray[np.bool_],
    rules: Mapping[str, FindingRule],
    recipe: HeadRecipe,
) -> dict[str, Head]:
    """One head on both views side by side, split into the two whose weighted mean reading takes."""
    studies: dict[object, list[list[int]]] = defaultdict(lambda: [[], []])
    for row in np.flatnonzero(~examples.is_validation).tolist():
        studies[examples.rows[row].case.key][int(is_lateral[row])].append(row)
    pairs = np.array([(first[0], second[0]) for first, second in studies.values() if first and second], int)
    if len(pairs) < MIN_GROUPS:
        return {}
    paired = Targets(frontal.labels, frontal.values[pairs[:, 0]], frontal.weights[pairs[:, 0]])
    joint = fit_head(features[pairs].reshape(len(pairs), -1), paired, recipe.finding_penalty / 2, recipe.loss)
    lateral_share = np.array([rule.lateral_weight for rule in rules.values()])
    middle = joint(features[pairs].mean(axis=0).reshape(1, -1))[0]
    heads = {}
    for side, (view, share) in enumerate((("frontal", 1 - lateral_share), ("lateral", lateral_share))):
        weight = np.split(joint.weight, 2)[side] / np.where(share > 0, share, np.inf)
        heads[view] = Head(weight, middle - features[pairs[:, side]].mean(axis=0) @ weight)
    return heads
