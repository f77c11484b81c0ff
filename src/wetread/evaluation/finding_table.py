"""The truth and a system's claims as arrays, with a row for each item and a column for each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wetread.domain import Floats
from wetread.evaluation.items import Claim
from wetread.evaluation.measures import Mask, Measure, from_sums, ratio

Claims = Sequence[Mapping[str, Claim]]

_UNMENTIONED, _UNKNOWN, _ABSENT, _POSITIVE, _UNDECIDED = range(5)
_CODES = {None: _UNKNOWN, "absent": _ABSENT, "present": _POSITIVE, "uncertain": _POSITIVE}


@dataclass(frozen=True)
class FindingTable:
    names: list[str]
    known: Mask
    truth: Mask
    found: Mask
    """Called present or uncertain."""
    denied: Mask
    flagged: Mask
    probabilities: Floats
    """NaN where none was given."""
    assessed: Mask
    """For each finding, whether the system says anything of it for any item."""

    @classmethod
    def of(cls, references: Claims, predictions: Claims, names: Sequence[str] | None = None) -> "FindingTable":
        """Make the table of `names`, or of every finding that the references label. Unmentioned there is negative."""
        names = labelled_findings(references) if names is None else list(names)
        true_states, _, _ = _arrays(references, names)
        states, probabilities, flagged = _arrays(predictions, names)
        known = true_states != _UNKNOWN
        return cls(
            names=names,
            known=known,
            truth=true_states == _POSITIVE,
            found=(states == _POSITIVE) & known,
            denied=(states == _ABSENT) & known,
            flagged=flagged & known,
            probabilities=probabilities,
            assessed=np.asarray((states > _UNKNOWN).any(axis=0)),
        )

    @cached_property
    def negative(self) -> Mask:
        return self.known & ~self.truth

    @cached_property
    def has_probabilities(self) -> Mask:
        """For each finding, whether it was given probabilities. Hard 0s and 1s are states: their AUC would mislead."""
        is_graded = ((self.probabilities > 0) & (self.probabilities < 1)).any()
        return np.asarray((~np.isnan(self.probabilities)).any(axis=0) & is_graded)

    def scores(self, column: int) -> Floats:
        """Return a finding's probabilities, where a study that was not read ranks last."""
        return np.nan_to_num(self.probabilities[:, column])

    def columns(self, names: Sequence[str]) -> list[int]:
        return [self.names.index(name) for name in names if name in self.names]

    def f1(self, columns: Sequence[int]) -> Measure:
        """Return the F1 of these findings pooled."""
        truth, found = self.truth[:, columns], self.found[:, columns]
        counts = [2 * (truth & found).sum(axis=1), truth.sum(axis=1) + found.sum(axis=1)]
        return from_sums(np.column_stack(counts), lambda sums: ratio(*sums.T))

    def stated_probabilities(self) -> tuple[Mask, Floats]:
        """Return the truth and the probability of every claim that has both."""
        stated = self.known & ~np.isnan(self.probabilities)
        return self.truth[stated], self.probabilities[stated]


def labelled_findings(references: Claims) -> list[str]:
    return list(dict.fromkeys(name for row in references for name, claim in row.items() if claim.state))


def _arrays(rows: Claims, names: Sequence[str]) -> tuple["np.typing.NDArray[np.int8]", Floats, Mask]:
    shape, columns = (len(rows), len(names)), {name: column for column, name in enumerate(names)}
    states, probabilities, flagged = (
        np.full(shape, _UNMENTIONED, np.int8),
        np.full(shape, np.nan),
        np.zeros(shape, bool),
    )
    for row, claims in enumerate(rows):
        for name, claim in claims.items():
            if (column := columns.get(name)) is not None:
                states[row, column] = _CODES.get(claim.state, _UNDECIDED)
                if claim.probability is not None:
                    probabilities[row, column] = claim.probability
                if claim.flagged:
                    flagged[row, column] = True
    return states, probabilities, flagged
