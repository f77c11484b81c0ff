"""Scores of findings, whether a system states them or the labeller reads them from its text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats
from wetread.evaluation.items import Claim
from wetread.evaluation.labels import auc_measure, calibration_error
from wetread.evaluation.measures import Measure, Scorecard, average, from_sums, ratio, value_of
from wetread.vocabulary import chest

Claims = Sequence[Mapping[str, Claim]]

_POSITIVE = ("present", "uncertain")
_NOT_CLAIMED = Claim("unmentioned")
_LEAST_COMMON_CASES = 10


@dataclass(frozen=True)
class FindingTable:
    """Arrays of (items, findings)."""

    names: list[str]
    known: NDArray[np.bool_]
    truth: NDArray[np.bool_]
    found: NDArray[np.bool_]
    denied: NDArray[np.bool_]
    probabilities: Floats
    """NaN where none was given."""

    @classmethod
    def of(cls, references: Claims, predictions: Claims, names: Sequence[str]) -> "FindingTable":
        def states(rows: Claims) -> NDArray[np.str_]:
            cells = [[row.get(name, _NOT_CLAIMED).state or "" for name in names] for row in rows]
            return np.array(cells, str).reshape(len(rows), len(names))

        true_states, found_states = states(references), states(predictions)
        known = true_states != ""
        chances = [[row.get(name, _NOT_CLAIMED).probability for name in names] for row in predictions]
        return cls(
            list(names),
            known,
            np.isin(true_states, _POSITIVE),
            np.isin(found_states, _POSITIVE) & known,
            (found_states == "absent") & known,
            np.array(chances, float).reshape(known.shape),
        )

    def f1(self, column: int | slice) -> Measure:
        truth, found = (
            self.truth[:, column].reshape(len(self.truth), -1),
            self.found[:, column].reshape(len(self.truth), -1),
        )
        return _share((2 * (truth & found)).sum(axis=1), truth.sum(axis=1) + found.sum(axis=1))

    def auc(self, column: int) -> Measure:
        return auc_measure(self.truth[:, column], np.nan_to_num(self.probabilities[:, column]), self.known[:, column])

    def not_denied(self, column: int) -> Measure:
        return _share(self.truth[:, column] & ~self.denied[:, column], self.truth[:, column])

    def cleared(self, column: int) -> Measure:
        return _share(~self.truth[:, column] & self.denied[:, column], ~self.truth[:, column] & self.known[:, column])

    @property
    def has_probabilities(self) -> bool:
        """Hard 0s and 1s are states, and an AUC of them would mislead."""
        return bool(((self.probabilities > 0) & (self.probabilities < 1)).any())

    def stated_probabilities(self) -> tuple[NDArray[np.bool_], Floats]:
        stated = self.known & ~np.isnan(self.probabilities)
        return self.truth[stated], self.probabilities[stated]

    def rows(self) -> dict[str, dict[str, float | None]]:
        measures = {"f1": self.f1, "not_denied": self.not_denied, "cleared": self.cleared}
        measures |= {"auc": self.auc} if self.has_probabilities else {}
        return {
            name: {"cases": int(self.truth[:, column].sum())}
            | {key: value_of(measure(column), len(self.truth)) for key, measure in measures.items()}
            for column, name in enumerate(self.names)
        }


def named_findings(references: Claims) -> list[str]:
    return list(dict.fromkeys(name for row in references for name, claim in row.items() if claim.state))


def headline_findings(references: Claims) -> list[str]:
    """IU X-Ray's twelve where the references have them all, to compare with published work; otherwise all."""
    names = named_findings(references)
    return list(chest().benchmark) if set(chest().benchmark) <= set(names) else names


def add_f1(card: Scorecard, key: str, table: FindingTable, source: str) -> None:
    in_play = np.flatnonzero((table.truth | table.found).any(axis=0)).tolist()
    if not in_play:
        card.add_missing(key, "neither side has any finding")
        return
    card.measures[key] = average([table.f1(column) for column in in_play])
    card.measures[f"{key}_micro"] = table.f1(slice(None))
    card.notes[key] = f"macro mean over {len(in_play)} findings, {source}; uncertain counts as positive"
    sizes = table.truth.sum(axis=1) + table.found.sum(axis=1)
    card.per_item[key] = ratio(2 * (table.truth & table.found).sum(axis=1), sizes, 1)


def add_finding_scores(card: Scorecard, table: FindingTable) -> None:
    add_f1(card, "finding_f1", table, "as stated; indeterminate counts as not found")
    cases = table.truth.sum(axis=0)
    seen, common = np.flatnonzero(cases).tolist(), np.flatnonzero(cases >= _LEAST_COMMON_CASES).tolist()
    if table.has_probabilities and seen:
        card.measures["auc"] = average([table.auc(column) for column in seen])
        card.notes["auc"] = f"mean over {len(seen)} findings"
        truth, probabilities = table.stated_probabilities()
        card.plain["calibration_error"] = calibration_error(truth, probabilities)
        card.plain["brier"] = float(np.mean((probabilities - truth) ** 2))
    if seen:
        card.measures["not_denied"] = average([table.not_denied(column) for column in seen])
        card.measures["cleared"] = average([table.cleared(column) for column in seen])
        card.notes["not_denied"] = "true findings not called absent, mean over findings"
        card.notes["cleared"] = "true negatives called absent, mean over findings"
    if common:
        card.plain["least_not_denied"] = min(value_of(table.not_denied(column), card.items) or 0 for column in common)
        card.notes["least_not_denied"] = f"the worst finding with {_LEAST_COMMON_CASES} cases or more"


def _share(part: NDArray[np.generic], whole: NDArray[np.generic]) -> Measure:
    return from_sums(np.column_stack([part, whole]), lambda sums: ratio(*sums.T))
