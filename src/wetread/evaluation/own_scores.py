"""A user's own function as a text score."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from wetread.domain import UsageError
from wetread.evaluation.scorecard import Scorecard
from wetread.storage.tables import column_name

OwnMetric = Callable[[str, str], Any]
"""From a reference and a prediction to a number, to None for no score, or to a mapping of names to those."""


def imported_metric(name: str) -> OwnMetric:
    """Return the function that `package.module:function` names."""
    try:
        metric: OwnMetric = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"the metric {name} cannot be imported: {error}") from error
    return metric


def add_own_scores(card: Scorecard, metric: OwnMetric, references: Sequence[str], predictions: Sequence[str]) -> None:
    """Add the mean of a function's values, under its name or under the names that it gives."""
    name = getattr(metric, "__name__", type(metric).__name__)
    values = map(metric, references, predictions)
    rows = [value if isinstance(value, Mapping) else {name: value} for value in values]
    for given in dict.fromkeys(key for row in rows for key in row):
        scores = [row.get(given) for row in rows]
        if not all(score is None or isinstance(score, Real | np.bool_) for score in scores):
            raise UsageError(f"the metric {name} must return a number, or a mapping of names to numbers")
        key = column_name(str(given)) or "metric"
        while key in card.measures or key in card.plain:
            key = f"own_{key}"
        card.add_mean(key, np.array(scores, float), "your own metric, mean over reports", is_share=False)
