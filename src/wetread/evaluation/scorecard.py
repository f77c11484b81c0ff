"""One system's scores, with 95% intervals and paired tests that resample patients, not images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wetread.calibration.binomial import exact_interval
from wetread.domain import Floats
from wetread.evaluation.measures import Mask, Measure, Proportion, mean_of, value_of

_RESAMPLES, _MIN_RESAMPLES = 1000, 250
_MAX_DRAWS, _DRAWS_AT_A_TIME = 5_000_000, 1_000_000
_MIN_PATIENTS_FOR_VARIANCE = 10


@dataclass
class Scorecard:
    """Scores by key. The key of one finding's score has dots in it, as in `findings.edema.auc`."""

    items: int
    patients: Sequence[str] | None = None
    """Each item's patient. Without them, items count as independent."""
    measures: dict[str, Measure] = field(default_factory=dict)
    plain: dict[str, float | None] = field(default_factory=dict)
    """Counts, and scores that resampling would bias or that could not be computed."""
    notes: dict[str, str] = field(default_factory=dict)
    per_item: dict[str, Floats] = field(default_factory=dict)
    evidence: dict[str, Mask] = field(default_factory=dict)
    """For a score from 0 to 1, the items that it rests on. They set its interval where a bootstrap cannot."""

    def add(self, key: str, measure: Measure, note: str | None = None, evidence: Mask | None = None) -> None:
        self.measures[key] = measure
        if note:
            self.notes[key] = note
        if evidence is not None:
            self.evidence[key] = evidence

    def add_mean(self, key: str, values: ArrayLike, note: str | None = None, *, is_share: bool = True) -> None:
        """Add the mean of a score for each item, leaving out NaN. `is_share` says that it can only be from 0 to 1."""
        self.per_item[key] = np.asarray(values, np.float64)
        known = ~np.isnan(self.per_item[key])
        self.add(key, mean_of(values, is_share=is_share), note, known if is_share else None)

    def add_share(self, key: str, among: Mask, events: Mask, note: str) -> None:
        """Add the share of `among` for which `events` is true, unless there are none."""
        if among.any():
            self.add(key, Proportion.among(among, events), note)

    def add_missing(self, key: str, why: str) -> None:
        self.plain[key], self.notes[key] = None, f"missing: {why}"

    @cached_property
    def patient_numbers(self) -> NDArray[np.intp]:
        """Each item's patient, numbered from 0 in order of appearance."""
        if self.patients is None:
            return np.arange(self.items)
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(patient, len(numbers)) for patient in self.patients])

    def patient_count(self, items: Mask | None = None) -> int:
        return int(np.count_nonzero(np.bincount(self.patient_numbers, items)))

    def values(self) -> dict[str, float | None]:
        """Return each score without its interval."""
        return {key: value_of(measure, self.items) for key, measure in self.measures.items()} | self.plain

    def flat(self) -> dict[str, Any]:
        """Return each score, with `_low` and `_high` for its 95% interval and `_note` for its method."""
        resampled = self._resampled({k: m for k, m in self.measures.items() if not isinstance(m, Proportion)})
        result: dict[str, Any] = {}
        for key, measure in self.measures.items():
            result[key] = value = value_of(measure, self.items)
            if value is not None and self.patient_count() > 1:
                result[f"{key}_low"], result[f"{key}_high"] = (
                    self._exact_interval(measure, value)
                    if isinstance(measure, Proportion)
                    else self._bootstrap_interval(key, value, resampled[key])
                )
        return result | self.plain | {f"{key}_note": note for key, note in self.notes.items()}

    def paired_test(self, other: "Scorecard") -> dict[str, float | None]:
        """Return each score less the other's, with its interval and the two-sided p-value of a paired bootstrap."""
        differences = {
            key: _difference(measure, other.measures[key])
            for key, measure in self.measures.items()
            if key in other.measures and self.patient_count() > 1
        }
        result: dict[str, float | None] = {}
        for key, values in self._resampled(differences).items():
            difference = value_of(differences[key], self.items)
            if difference is not None:
                rarer_sign = min((values <= 0).sum(), (values >= 0).sum())
                result[f"{key}_difference"] = difference
                result[f"{key}_difference_low"], result[f"{key}_difference_high"] = _percentiles(values)
                result[f"{key}_p"] = min(1.0, 2 * (int(rarer_sign) + 1) / (len(values) + 1))
        return result

    def _exact_interval(self, proportion: Proportion, value: float) -> tuple[float, float]:
        """Return the Clopper-Pearson interval at the effective sample size (Korn and Graubard 1998)."""
        events, trials = (np.bincount(self.patient_numbers, part) for part in (proportion.events, proportion.trials))
        variance = ((events - value * trials) ** 2).sum() / trials.sum() ** 2
        # At worst, each patient's items all agree, and the patients are the sample.
        size = trials.sum() ** 2 / (trials**2).sum()
        patients = np.count_nonzero(trials)
        if variance > 1e-12 and patients >= _MIN_PATIENTS_FOR_VARIANCE:
            # The variance is itself estimated. This is close to its bias times Student's correction, (z / t) squared.
            correction = 1 - 3.5 / patients
            size = np.clip(correction * value * (1 - value) / variance, size, trials.sum())
        size = max(1, round(size))
        low, high = exact_interval(round(value * size), size)
        return min(low, value), max(high, value)

    def _bootstrap_interval(self, key: str, value: float, resampled: Floats) -> tuple[float | None, float | None]:
        low, high = _percentiles(resampled)
        if low is None or high is None or key not in self.evidence:
            return low, high
        # Resampling cannot show how a few patients vary, nor that a score without any error is still uncertain.
        # No score from 0 to 1 varies more than a proportion does.
        patients = self.patient_count(self.evidence[key])
        if patients < _MIN_PATIENTS_FOR_VARIANCE or (low == high and low in (0, 1)):
            exact_low, exact_high = exact_interval(round(value * patients), patients)
            return min(low, exact_low), max(high, exact_high)
        return low, high

    def _resampled(self, measures: Mapping[str, Measure]) -> dict[str, Floats]:
        """Return each measure's defined values over the resamples."""
        if not measures:
            return {}
        blocks = [{key: measure(counts) for key, measure in measures.items()} for counts in self._draws()]
        values = {key: np.concatenate([block[key] for block in blocks]) for key in measures}
        return {key: each[~np.isnan(each)] for key, each in values.items()}

    def _draws(self) -> Iterator[Floats]:
        random, patients = np.random.default_rng(0), self.patient_count()
        resamples = int(np.clip(_MAX_DRAWS // self.items, _MIN_RESAMPLES, _RESAMPLES))
        step = max(1, _DRAWS_AT_A_TIME // self.items)
        for start in range(0, resamples, step):
            drawn = random.integers(0, patients, (min(step, resamples - start), patients), np.uint32)
            counts = np.array([np.bincount(row, minlength=patients) for row in drawn], np.float64)
            yield counts if patients == self.items else counts[:, self.patient_numbers]


def _difference(first: Measure, second: Measure) -> Measure:
    return lambda counts: first(counts) - second(counts)


def _percentiles(values: Floats) -> tuple[float | None, float | None]:
    if not values.size:
        return None, None
    low, high = np.interp([0.025, 0.975], np.linspace(0, 1, len(values)), np.sort(values))
    return float(low), float(high)
