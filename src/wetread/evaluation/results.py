"""What `score` and `evaluate` return."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from wetread.evaluation.finding_table import labelled_findings
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.scorecard import Scorecard

Row = dict[str, Any]

_NO_CLAIM = Claim(None)
_TRUTH = {"present": 1, "uncertain": 1, "absent": 0}
_LEFT_OUT_OF_CASES = re.compile(r"f1_|precision|recall|accuracy|jaccard")


class Scores(dict[str, Any]):
    """A flat dictionary of scores. Its attributes give parts of it as rows, which `pandas.DataFrame` takes.

    >>> Scores({"auc": 0.8, "findings.edema.auc": 0.9, "findings.edema.cases": 12}).findings
    [{'name': 'edema', 'auc': 0.9, 'cases': 12}]
    """

    def __init__(self, scores: Mapping[str, Any]) -> None:
        super().__init__(scores)
        self.make_cases: Callable[[], list[Row]] = list
        self.groups: dict[str, dict[str, Scores]] = {}
        """The scores of each subgroup, by column and value."""

    def __repr__(self) -> str:
        from wetread.evaluation.presentation import summary

        return f"Scores({summary(self)})"

    def __getstate__(self) -> dict[str, Any]:
        """Keep the rows in a pickle or a copy, and not the function that makes them."""
        return {"cases": self.cases, "groups": self.groups}

    @cached_property
    def cases(self) -> list[Row]:
        """A row for each case: its scores, and each finding's truth, state and probability."""
        return self.make_cases()

    @property
    def findings(self) -> list[Row]:
        """A row for each finding, the commonest first."""
        rows = [{"name": name, **scores} for name, scores in self._nested("findings.").items()]
        return sorted(rows, key=lambda row: -row["cases"])

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For classes that exclude each other, the number of cases by true class and then by predicted class."""
        return self._nested("confusion.")

    @property
    def errors(self) -> dict[str, int]:
        """The number of errors of each kind in the text."""
        return {key.removeprefix("errors."): count for key, count in self.items() if key.startswith("errors.")}

    @property
    def systems(self) -> list["Scores"]:
        """The scores of each system that was scored."""
        systems: list[Scores] = self.get("systems", [self])
        return systems

    def add_groups(self, column: str, groups: dict[str, "Scores"]) -> None:
        self.groups[column] = groups
        for value, scores in groups.items():
            self.update(
                {f"by.{column}.{value}.{key}": each for key, each in scores.items() if not key.endswith("_note")}
            )

    def _nested(self, prefix: str) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        for key, value in self.items():
            if key.startswith(prefix):
                name, _, column = key.removeprefix(prefix).rpartition(".")
                rows.setdefault(name, {})[column] = value
        return rows


def scores_of(card: Scorecard, **about: Any) -> Scores:
    """Return a card's scores, after these facts about the run and its size."""
    patients = {"patients": card.patient_count()} if card.patients else {}
    return Scores({**about, "items": card.items, **patients, **card.flat()})


def case_rows(card: Scorecard, references: Sequence[Item], predictions: Sequence[Item]) -> list[Row]:
    keys = [key for key in card.per_item if not _LEFT_OUT_OF_CASES.match(key)]
    columns = {key: [None if math.isnan(value) else value for value in card.per_item[key].tolist()] for key in keys}
    has_findings = any(item.findings for item in predictions)
    names = labelled_findings([item.findings or {} for item in references]) if has_findings else []
    has_priority = any(item.priority for item in predictions)
    rows = []
    for position, (reference, prediction) in enumerate(zip(references, predictions, strict=True)):
        row: Row = {"id": str(reference.id)}
        for key, values in columns.items():
            row[key] = values[position]
        if has_priority:
            row["priority"] = (prediction.priority or _NO_CLAIM).state
        for name in names:
            true, claim = (
                (reference.findings or {}).get(name, Claim("absent")),
                (prediction.findings or {}).get(name, _NO_CLAIM),
            )
            row[f"{name}_truth"] = _TRUTH.get(true.state or "")
            row[f"{name}_state"] = "flagged" if claim.flagged else claim.state
            row[f"{name}_probability"] = claim.probability
        rows.append(row)
    return rows
