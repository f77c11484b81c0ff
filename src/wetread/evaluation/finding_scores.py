"""Scores of each finding, and their means."""

from collections.abc import Sequence

import numpy as np

from wetread.evaluation.finding_table import FindingTable
from wetread.evaluation.labels import auc_measure, average_precision_measure, calibration_error
from wetread.evaluation.measures import Mask, Proportion, average, ratio, remembered, value_of
from wetread.evaluation.scorecard import Scorecard
from wetread.vocabulary import Vocabulary

_MIN_PATIENTS_FOR_WORST = 10
_AVERAGED = {
    "auc": "mean over {} findings",
    "average_precision": "mean over {} findings",
    "sensitivity": "positives that were not called absent, mean over {} findings",
    "specificity": "negatives that were called absent, mean over {} findings",
}


def add_finding_scores(card: Scorecard, table: FindingTable, vocabulary: Vocabulary) -> None:
    """Add each finding's scores, their means over all findings, and their means over the vocabulary's benchmark."""
    for column in np.flatnonzero(table.assessed).tolist():
        _add_one_finding(card, table, column)
    add_f1(card, "finding_f1", table, vocabulary, "from the states, where indeterminate is not found")
    _add_means(card, "", table, table.names)
    if _has_benchmark(table, vocabulary):
        _add_means(card, "benchmark_", table, vocabulary.benchmark)
    _add_worst_sensitivity(card, table)
    truth, probabilities = table.stated_probabilities()
    if table.has_probabilities.any() and truth.size:
        card.plain["calibration_error"] = calibration_error(truth, probabilities)
        card.plain["brier"] = float(np.mean((probabilities - truth) ** 2))
    if unassessed := [name for name, is_assessed in zip(table.names, table.assessed, strict=True) if not is_assessed]:
        card.notes["not_assessed"] = f"{', '.join(unassessed)}; these count in F1 scores alone"


def add_f1(card: Scorecard, key: str, table: FindingTable, vocabulary: Vocabulary, source: str) -> None:
    """Add the macro and micro F1 over the findings that either side has, and the macro F1 over the benchmark's."""
    in_play = np.flatnonzero((table.truth | table.found).any(axis=0)).tolist()
    if not in_play:
        card.add_missing(key, "neither side has any finding")
        return
    means = {key: in_play}
    if _has_benchmark(table, vocabulary):
        means[f"benchmark_{key}"] = [column for column in table.columns(vocabulary.benchmark) if column in in_play]
    for name, columns in means.items():
        note = f"mean over {len(columns)} findings, {source}; uncertain counts as positive"
        card.add(name, average([table.f1([column]) for column in columns]), note, _in_play(table, columns))
    card.add(f"{key}_micro", table.f1(in_play), evidence=_in_play(table, in_play))
    sizes = table.truth.sum(axis=1) + table.found.sum(axis=1)
    card.per_item[key] = np.where(
        table.known.any(axis=1), ratio(2 * (table.truth & table.found).sum(axis=1), sizes, 1), np.nan
    )


def _has_benchmark(table: FindingTable, vocabulary: Vocabulary) -> bool:
    return bool(vocabulary.benchmark) and set(vocabulary.benchmark) <= set(table.names)


def _in_play(table: FindingTable, columns: Sequence[int]) -> Mask:
    return np.asarray((table.truth | table.found)[:, columns].any(axis=1))


def _add_one_finding(card: Scorecard, table: FindingTable, column: int) -> None:
    prefix = f"findings.{table.names[column]}."
    truth, negative, found, denied, known = (
        mask[:, column] for mask in (table.truth, table.negative, table.found, table.denied, table.known)
    )
    card.plain[f"{prefix}cases"], card.plain[f"{prefix}negatives"] = int(truth.sum()), int(negative.sum())
    card.plain[f"{prefix}patients"] = card.patient_count(truth)
    if table.has_probabilities[column]:
        scores, rarer = table.scores(column), min(truth, negative, key=card.patient_count)
        card.add(f"{prefix}auc", remembered(auc_measure(truth, scores, known)), evidence=rarer)
        precision = remembered(average_precision_measure(truth, scores, known))
        card.add(f"{prefix}average_precision", precision, evidence=truth)
    card.add(f"{prefix}f1", table.f1([column]), evidence=truth | found)
    shares = {
        "sensitivity": (truth, ~denied),
        "specificity": (negative, denied),
        "npv": (denied, negative),
        "present_sensitivity": (truth, found),
        "present_specificity": (negative, ~found),
        "ppv": (found, truth),
    }
    card.measures |= {prefix + key: Proportion.among(*masks) for key, masks in shares.items()}


def _add_means(card: Scorecard, prefix: str, table: FindingTable, names: Sequence[str]) -> None:
    for score, note in _AVERAGED.items():
        measures = {name: card.measures.get(f"findings.{name}.{score}") for name in names}
        defined = {name: each for name, each in measures.items() if each and value_of(each, card.items) is not None}
        if defined:
            evidence = (table.negative if score == "specificity" else table.truth)[:, table.columns(list(defined))]
            mean = average(list(defined.values()))
            card.add(prefix + score, mean, note.format(len(defined)), np.asarray(evidence.any(axis=1)))


def _add_worst_sensitivity(card: Scorecard, table: FindingTable) -> None:
    sensitivities = {
        name: value_of(card.measures[f"findings.{name}.sensitivity"], card.items) or 0.0
        for name in table.names
        if (card.plain.get(f"findings.{name}.patients") or 0) >= _MIN_PATIENTS_FOR_WORST
    }
    if sensitivities:
        worst = min(sensitivities, key=sensitivities.__getitem__)
        note = f"{worst}, the lowest among findings with {_MIN_PATIENTS_FOR_WORST} patients or more"
        card.add("min_sensitivity", card.measures[f"findings.{worst}.sensitivity"], note)
