"""Accuracy and the confusion matrix, for classes of which exactly one is true."""

from collections.abc import Sequence

import numpy as np

from wetread.evaluation.finding_table import FindingTable
from wetread.evaluation.measures import Proportion, average
from wetread.evaluation.scorecard import Scorecard

UNDECIDED = "(none)"
"""The answer for a study that was not read."""


def add_class_scores(card: Scorecard, table: FindingTable, groups: Sequence[Sequence[str]]) -> None:
    """Add the accuracy over these groups of classes, and counts under `confusion.TRUE.PREDICTED`."""
    labelled, correct, recalls = [], [], []
    for group in groups:
        columns = table.columns(group)
        if not table.assessed[columns].any():
            continue
        names, truth = [table.names[column] for column in columns], table.truth[:, columns]
        # The likeliest class is the answer, also where a cautious reading calls none of them present.
        ranks = np.nan_to_num(table.probabilities[:, columns]) + table.found[:, columns]
        answers = np.where(ranks.any(axis=1), np.array(names)[ranks.argmax(axis=1)], UNDECIDED)
        has_one = truth.sum(axis=1) == 1
        right = answers == np.array(names)[truth.argmax(axis=1)]
        labelled.append(has_one)
        correct.append(right)
        for name, is_true in zip(names, truth.T & has_one, strict=True):
            recalls.append(Proportion.among(is_true, right))
            for answer in [*names, UNDECIDED] if UNDECIDED in answers else names:
                card.plain[f"confusion.{name}.{answer}"] = int((is_true & (answers == answer)).sum())
    if labelled:
        key = "class_accuracy" if "accuracy" in card.measures else "accuracy"
        card.add_share(key, np.array(labelled).T, np.array(correct).T, "cases whose likeliest class is the true one")
        note = "the accuracy as a mean over the true classes"
        card.add("balanced_accuracy", average(recalls), note, np.asarray(np.any(labelled, axis=0)))
