"""Several recipes' scores on the same cases, as rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from wetread.evaluation.measures import average, value_of
from wetread.evaluation.scorecard import Scorecard

COMPARED = (
    *("f1", "f1_top_20", "balanced_accuracy", "auc", "benchmark_auc", "clinical_f1", "benchmark_clinical_f1"),
    *("detail_f1", "bleu_1", "bleu_4", "rouge_1", "rouge_l", "meteor"),
)


@dataclass(frozen=True)
class Trial:
    """One recipe with one seed, or a finished model, which has no cost of training."""

    card: Scorecard
    parameters: int | None
    training_seconds: float | None
    studies_per_second: float


@dataclass(frozen=True)
class Contender:
    name: str
    trials: tuple[Trial, ...] = ()
    error: str | None = None

    def card(self) -> Scorecard:
        """Return the mean of the trials' scores."""
        first, cards = self.trials[0].card, [trial.card for trial in self.trials]
        shared = [key for key in COMPARED if all(key in card.measures for card in cards)]
        means = {key: average([card.measures[key] for card in cards]) for key in shared}
        return Scorecard(first.items, first.patients, means, evidence=first.evidence)


def comparison_rows(contenders: Sequence[Contender], about: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a row for each: means over seeds with intervals, their range, and a paired test against the first."""
    first = next((contender for contender in contenders if contender.trials), None)
    rows = []
    for contender in contenders:
        row: dict[str, Any] = {"name": contender.name, "error": contender.error}
        if first and (trials := contender.trials):
            card = contender.card()
            seconds = [trial.training_seconds for trial in trials if trial.training_seconds is not None]
            row |= {
                "seeds": len(trials),
                "items": card.items,
                "parameters": trials[0].parameters,
                "training_seconds": fmean(seconds) if seconds else None,
                "studies_per_second": fmean(trial.studies_per_second for trial in trials),
                "distinct": trials[0].card.plain.get("distinct"),
                **card.flat(),
                **about,
            }
            if contender is not first:
                row |= card.paired_test(first.card())
            if len(trials) > 1:
                for key in card.measures:
                    values = [value_of(trial.card.measures[key], card.items) or 0 for trial in trials]
                    row[f"{key}_seed_range"] = max(values) - min(values)
        rows.append(row)
    return rows


def compared_keys(rows: Sequence[dict[str, Any]]) -> list[str]:
    return [key for key in COMPARED if any(row.get(key) is not None for row in rows)]
