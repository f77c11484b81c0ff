"""Scores as functions of how often each item is drawn, so one definition gives a value, its interval and a test."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from wetread.domain import Floats

Measure: TypeAlias = Callable[[Floats], Floats]
"""From (resamples, items) of counts to one score per resample. NaN where it is undefined."""

_RESAMPLES, _FEWEST_RESAMPLES = 1000, 250
_MOST_DRAWS, _DRAWS_AT_A_TIME = 5_000_000, 1_000_000


def ratio(numerator: Floats, denominator: Floats, empty: float = np.nan) -> Floats:
    result = np.full(np.shape(numerator), float(empty))
    np.divide(numerator, denominator, out=result, where=denominator > 0)
    return result


def from_sums(statistics: ArrayLike, value: Callable[[Floats], Floats]) -> Measure:
    """A score that depends only on the column sums of (items, statistics)."""
    table = np.asarray(statistics, np.float64)
    return lambda counts: value(counts @ table)


def mean_of(values: ArrayLike) -> Measure:
    """The mean over the items whose value is not NaN."""
    scores = np.asarray(values, np.float64)
    return from_sums(np.column_stack([np.nan_to_num(scores), ~np.isnan(scores)]), lambda sums: ratio(*sums.T))


def average(measures: list[Measure]) -> Measure:
    """The mean of those that are defined."""

    def value(counts: Floats) -> Floats:
        values = np.array([measure(counts) for measure in measures]).reshape(len(measures), len(counts))
        return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))

    return value


def value_of(measure: Measure, items: int) -> float | None:
    return _defined(measure(np.ones((1, items)))[0])


@dataclass
class Scorecard:
    items: int
    measures: dict[str, Measure] = field(default_factory=dict)
    plain: dict[str, float | None] = field(default_factory=dict)
    """Scores that resampling would bias, or that could not be computed."""
    notes: dict[str, str] = field(default_factory=dict)
    per_item: dict[str, Floats] = field(default_factory=dict)

    def add_mean(self, name: str, values: ArrayLike, note: str | None = None) -> None:
        self.per_item[name] = np.asarray(values, np.float64)
        self.measures[name] = mean_of(values)
        if note:
            self.notes[name] = note

    def add_missing(self, name: str, why: str) -> None:
        self.plain[name], self.notes[name] = None, f"missing: {why}"

    def flat(self) -> dict[str, Any]:
        """Each score, with `_low` and `_high` for its 95% interval and `_note` for how it was made."""
        result: dict[str, Any] = {}
        for name, values in _resampled(self.measures, self.items).items():
            result[name] = value_of(self.measures[name], self.items)
            if result[name] is not None and self.items > 1:
                result[f"{name}_low"], result[f"{name}_high"] = _interval(values)
        return result | self.plain | {f"{name}_note": note for name, note in self.notes.items()}


def paired_test(first: Scorecard, second: Scorecard) -> dict[str, float | None]:
    """First less second, with its interval and the two-sided p-value of a paired bootstrap."""
    differences = {
        name: _difference(measure, second.measures[name])
        for name, measure in first.measures.items()
        if name in second.measures
    }
    result: dict[str, float | None] = {}
    for name, values in _resampled(differences, first.items).items():
        difference = value_of(differences[name], first.items)
        if difference is None or first.items < 2:
            continue
        values = values[~np.isnan(values)]
        rarer_sign = min((values <= 0).sum(), (values >= 0).sum())
        result[f"{name}_difference"] = difference
        result[f"{name}_difference_low"], result[f"{name}_difference_high"] = _interval(values)
        result[f"{name}_p"] = min(1.0, 2 * (int(rarer_sign) + 1) / (len(values) + 1))
    return result


def _difference(first: Measure, second: Measure) -> Measure:
    return lambda counts: first(counts) - second(counts)


def _resampled(measures: Mapping[str, Measure], items: int) -> dict[str, Floats]:
    blocks = [{name: measure(counts) for name, measure in measures.items()} for counts in _draws(items)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in measures}


def _draws(items: int) -> Iterator[Floats]:
    random = np.random.default_rng(0)
    resamples, step = (
        int(np.clip(_MOST_DRAWS // items, _FEWEST_RESAMPLES, _RESAMPLES)),
        max(1, _DRAWS_AT_A_TIME // items),
    )
    for start in range(0, resamples, step):
        drawn = random.integers(0, items, (min(step, resamples - start), items), np.uint32)
        yield np.array([np.bincount(row, minlength=items) for row in drawn], np.float64)


def _interval(values: Floats) -> tuple[float | None, float | None]:
    defined = np.sort(values[~np.isnan(values)])
    if not defined.size:
        return None, None
    low, high = np.interp([0.025, 0.975], np.linspace(0, 1, len(defined)), defined)
    return float(low), float(high)


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
