"""Several systems' scores on the same cases, as rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from wetread.evaluation.measures import Scorecard, average, paired_test, value_of

COMPARED = ("f1", "f1_top_20", "auc", "clinical_f1", "bleu_1", "bleu_4", "rouge_1", "rouge_l", "meteor")


@dataclass(frozen=True)
class Trial:
    card: Scorecard
    parameters: int
    training_seconds: float
    studies_per_second: float


@dataclass(frozen=True)
class Contender:
    name: str
    trials: tuple[Trial, ...] = ()
    """One per seed."""
    error: str | None = None

    def card(self) -> Scorecard:
        cards = [trial.card for trial in self.trials]
        shared = [key for key in COMPARED if all(key in card.measures for card in cards)]
        return Scorecard(cards[0].items, {key: average([card.measures[key] for card in cards]) for key in shared})


def comparison_rows(contenders: Sequence[Contender]) -> list[dict[str, Any]]:
    """Means over seeds, with intervals over cases, the range of the seeds, and a paired test against the first."""
    first = next((contender for contender in contenders if contender.trials), None)
    rows = []
    for contender in contenders:
        row: dict[str, Any] = {"name": contender.name, "error": contender.error}
        if first and (trials := contender.trials):
            card = contender.card()
            row |= {
                "seeds": len(trials),
                "parameters": trials[0].parameters,
                "training_seconds": fmean(trial.training_seconds for trial in trials),
                "studies_per_second": fmean(trial.studies_per_second for trial in trials),
                "distinct": trials[0].card.plain.get("distinct"),
                **card.flat(),
                **({} if contender is first else paired_test(card, first.card())),
            }
            for key in card.measures if trials[1:] else ():
                values = [value_of(trial.card.measures[key], card.items) or 0 for trial in trials]
                row[f"{key}_seed_range"] = max(values) - min(values)
        rows.append(row)
    return rows


def compared_keys(rows: Sequence[dict[str, Any]]) -> list[str]:
    return [key for key in COMPARED if any(row.get(key) is not None for row in rows)]
