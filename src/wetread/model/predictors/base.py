"""What a predictor of findings gives, and what it must be able to do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from wetread.domain import Evidence, Floats
from wetread.domain.reading import Measurement, Outline
from wetread.model.series import Series

Qualifiers = Mapping[str, Mapping[str, float]]
"""For `side`, `zone`, `severity` or `kind`: the probability of each of its values, given that the finding is there."""


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """What is predicted for one image."""

    scores: Mapping[str, float] = field(default_factory=dict)
    """Each finding's uncalibrated log odds."""
    is_whole: bool = False
    """Whether the scores stand alone, so that no other predictor's are added to them."""
    qualifiers: Mapping[str, Qualifiers] = field(default_factory=dict)
    """By finding."""
    measurements: tuple[Measurement, ...] = ()
    outlines: tuple[Outline, ...] = ()


@runtime_checkable
class Predictor(Protocol):
    """A part that judges images. It is only given those that the bundle's findings apply to."""

    def predict(self, series: Series, view: str) -> Prediction:
        """Predict for one image, whose view is `frontal` or `lateral`."""


@runtime_checkable
class Explainer(Protocol):
    """A predictor that can show where in an image it saw a finding."""

    def explain(self, series: Series, view: str, findings: Sequence[str]) -> Mapping[str, Evidence]:
        """Return a heat map for each of these findings that it knows."""


def combined(predictions: Sequence[Prediction]) -> Prediction:
    """Join what the predictors of one bundle say of one image. Their scores add, as terms of one linear model."""
    scores: dict[str, float] = defaultdict(float)
    qualifiers: dict[str, Qualifiers] = {}
    measurements: list[Measurement] = []
    outlines: list[Outline] = []
    for prediction in [each for each in predictions if each.is_whole] or predictions:
        for name, score in prediction.scores.items():
            scores[name] += score
    for prediction in predictions:
        for name, own in prediction.qualifiers.items():
            qualifiers[name] = {**qualifiers.get(name, {}), **own}
        measurements += prediction.measurements
        outlines += prediction.outlines
    return Prediction(
        scores=dict(scores), qualifiers=qualifiers, measurements=tuple(measurements), outlines=tuple(outlines)
    )


def score_matrix(predictions: Sequence[Prediction], findings: Sequence[str]) -> Floats:
    """Return the scores as (predictions, findings), with 0 where there is none."""
    rows = [[prediction.scores.get(name, 0) for name in findings] for prediction in predictions]
    return np.array(rows, np.float32).reshape(len(rows), len(findings))


def study_qualifiers(by_view: Mapping[str, Sequence[Prediction]]) -> dict[str, Qualifiers]:
    """Each finding's qualifiers, from the frontal film that scores highest for it."""
    qualifiers: dict[str, Qualifiers] = {}
    frontal = by_view.get("frontal", ())
    for name in dict.fromkeys(name for prediction in frontal for name in prediction.qualifiers):
        strongest = max(frontal, key=lambda prediction: prediction.scores.get(name, 0.0))
        qualifiers[name] = strongest.qualifiers.get(name, {})
    return qualifiers


def study_measurements(by_view: Mapping[str, Sequence[Prediction]]) -> tuple[Measurement, ...]:
    return tuple(each for group in by_view.values() for prediction in group for each in prediction.measurements)
