"""Scoring concepts: by one head, mixed with specialists per modality and neighbours where a bundle has them."""

from collections.abc import Mapping

import numpy as np

from wetread.calibration import logit, sigmoid
from wetread.domain import Floats
from wetread.model.bundle import Head
from wetread.model.manifest import Mixture
from wetread.model.neighbours import Neighbours

_LEAST_VOTE = 1e-3


def concept_logits(
    features: Floats, heads: Mapping[str, Head], mixture: Mixture, neighbours: Neighbours | None
) -> Floats:
    logits = heads["concepts"](features)
    if not (mixture.specialist_weight or mixture.neighbour_weight) or not logits.size:
        return logits
    chances = sigmoid(logits)
    if mixture.specialist_weight:
        routes = sigmoid(heads["router"](features)) + 1e-9
        opinions = sigmoid(heads["specialists"](features)).reshape(len(features), len(mixture.modalities), -1)
        routed = np.einsum("nm,nmc->nc", routes / routes.sum(axis=1, keepdims=True), opinions)
        chances += mixture.specialist_weight * (routed - chances)
    if mixture.neighbour_weight and neighbours:
        votes = neighbours.votes(features, mixture.neighbours, logits.shape[1]).clip(_LEAST_VOTE, 1 - _LEAST_VOTE)
        chances += mixture.neighbour_weight * (votes - chances)
    return logit(chances)
