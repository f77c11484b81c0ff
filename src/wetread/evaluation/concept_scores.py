"""Scores of concept sets."""

from collections import Counter
from collections.abc import Sequence, Set
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats, concepts
from wetread.evaluation.items import Item
from wetread.evaluation.labels import calibration_error, roc_auc, set_f1
from wetread.evaluation.measures import Proportion, from_sums, ratio
from wetread.evaluation.scorecard import Scorecard

MODALITY_KEYS = {
    concepts.XRAY: "xray",
    concepts.CT: "ct",
    concepts.MRI: "mri",
    concepts.ULTRASOUND: "ultrasound",
    concepts.ANGIOGRAM: "angiogram",
    concepts.PET: "pet",
    concepts.PET_CT: "pet_ct",
}
_SECONDARY = frozenset(
    {concepts.ANGIOGRAM, concepts.CT, concepts.MRI, concepts.PET, concepts.ULTRASOUND, concepts.XRAY, "C0920367"}
    | {concepts.ARM, concepts.SPINE, concepts.PELVIS, concepts.LEG, concepts.CRANIUM, concepts.CHEST}
    | {concepts.BREAST, concepts.ABDOMEN}
)
_MIN_CASES_FOR_AUC = 10
_COMMON_CONCEPTS = 12

Sets = Sequence[Set[str]]


def concept_sets(items: Sequence[Item]) -> list[frozenset[str]]:
    return [item.concepts or frozenset() for item in items]


def add_concept_scores(card: Scorecard, truth: Sets, found: Sets, *, manual: Sets | None, top: Sequence[str]) -> None:
    hits = np.array([len(true & guess) for true, guess in zip(truth, found, strict=True)], float)
    true_sizes, found_sizes = (np.array([len(cuis) for cuis in sets], float) for sets in (truth, found))
    both_empty = (true_sizes + found_sizes == 0).astype(float)
    f1 = ratio(2 * hits, true_sizes + found_sizes, 1)
    card.add_mean("f1", f1, "mean over images; an empty truth scores 1 only with an empty prediction")
    if manual is None:
        card.add_missing("f1_secondary", "it needs the manual concepts file (--manual)")
    else:
        cut = ((true & _SECONDARY, guess & _SECONDARY) for true, guess in zip(manual, found, strict=True))
        card.add_mean("f1_secondary", [set_f1(true, guess) if true else np.nan for true, guess in cut])
    card.add_mean("precision", ratio(hits, found_sizes, 0) + both_empty)
    card.add_mean("recall", ratio(hits, true_sizes, 0) + both_empty)
    card.add_mean("accuracy", f1 == 1, "share of images whose whole set is right")
    card.add_mean("jaccard", ratio(hits, true_sizes + found_sizes - hits, 1))
    totals = np.column_stack([hits, found_sizes, true_sizes])
    card.measures["f1_micro"] = from_sums(totals, lambda sums: ratio(2 * sums[:, 0], sums[:, 1] + sums[:, 2]))
    card.measures["precision_micro"] = from_sums(totals, lambda sums: ratio(sums[:, 0], sums[:, 1]))
    card.measures["recall_micro"] = from_sums(totals, lambda sums: ratio(sums[:, 0], sums[:, 2]))
    if rows := per_concept(truth, found):
        card.plain |= {
            f"{name}_macro": float(np.mean([row[name] for row in rows.values()]))
            for name in ("f1", "precision", "recall")
        }
        card.plain["accuracy_micro"] = 1 - float((true_sizes + found_sizes - 2 * hits).mean()) / len(rows)
        card.notes["f1_macro"] = f"mean over the {len(rows)} concepts in either file"
    kept = frozenset(top)
    card.add_mean(
        f"f1_top_{len(top)}", [set_f1(true & kept, guess & kept) for true, guess in zip(truth, found, strict=True)]
    )
    for cui, key in MODALITY_KEYS.items():
        if (inside := np.array([cui in cuis for cuis in truth])).any():
            card.add_mean(f"f1_{key}", np.where(inside, f1, np.nan))
    modalities = frozenset(MODALITY_KEYS)
    named = ((true & modalities, guess & modalities) for true, guess in zip(truth, found, strict=True))
    right = np.array([(true <= guess) / max(len(guess), 1) if len(true) == 1 else np.nan for true, guess in named])
    if not np.isnan(right).all():
        card.add_mean("modality_accuracy", right, "an answer with several modalities shares the credit among them")


def add_specific_concept_scores(card: Scorecard, truth: Sets, predictions: Sequence[Item], counted: Sets) -> None:
    """Score the concepts that say more than what kind of image it is. `counted` decides which are the commonest."""
    facets = {cui for values in concepts.FACETS.values() for cui in values}
    found = concept_sets(predictions)
    sizes = np.array([len(true - facets) for true in truth])
    if sizes.any():
        hits = np.array([len((true & guess) - facets) for true, guess in zip(truth, found, strict=True)])
        sizes += [len(guess - facets) for guess in found]
        note = "without modality, region and view; mean over the images where either side has another concept"
        card.add_mean("f1_specific", ratio(2.0 * hits, sizes * 1.0), note)
    common = frozenset(commonest(counted, _COMMON_CONCEPTS))
    rare = [true - common for true in truth]
    if any(rare):
        offered = [
            len(true & (guess | item.suggestions)) if true else 0
            for true, guess, item in zip(rare, found, predictions, strict=True)
        ]
        note = f"true concepts beyond the {_COMMON_CONCEPTS} commonest that were stated or suggested"
        card.add("rare_concept_recall", Proportion(offered, list(map(len, rare))), note)


def per_concept(truth: Sets, found: Sets) -> dict[str, dict[str, float]]:
    """Return each concept's counts and scores, the commonest first."""
    true_counts, found_counts = Counter(chain.from_iterable(truth)), Counter(chain.from_iterable(found))
    hits = Counter(chain.from_iterable(true & guess for true, guess in zip(truth, found, strict=True)))
    return {
        cui: {
            "cases": true_counts[cui],
            "predicted": found_counts[cui],
            "precision": hits[cui] / max(found_counts[cui], 1),
            "recall": hits[cui] / max(true_counts[cui], 1),
            "f1": 2 * hits[cui] / (true_counts[cui] + found_counts[cui]),
        }
        for cui in sorted(true_counts.keys() | found_counts.keys(), key=lambda cui: (-true_counts[cui], cui))
    }


def commonest(sets: Sets, count: int) -> list[str]:
    counts = Counter(chain.from_iterable(sets))
    return sorted(counts, key=lambda cui: (-counts[cui], cui))[:count]


def add_concept_probability_scores(card: Scorecard, truth: Sets, predictions: Sequence[Item]) -> None:
    given = [item.concept_probabilities or {} for item in predictions]
    frequent = [cui for cui, cases in Counter(chain.from_iterable(truth)).items() if cases >= _MIN_CASES_FOR_AUC]
    aucs = [
        roc_auc(
            np.array([cui in cuis for cuis in truth]), np.array([probabilities.get(cui, 0) for probabilities in given])
        )
        for cui in sorted(frequent)
    ]
    defined = [auc for auc in aucs if auc is not None]
    card.plain["concept_auc"] = float(np.mean(defined)) if defined else None
    card.notes["concept_auc"] = (
        f"mean over the {len(defined)} concepts with {_MIN_CASES_FOR_AUC} cases or more; unlisted ones rank last"
    )
    card.plain["concept_calibration_error"] = calibration_error(*stated_probabilities(truth, predictions))


def stated_probabilities(truth: Sets, predictions: Sequence[Item]) -> tuple[NDArray[np.bool_], Floats]:
    pairs = [
        (cui in true, probability)
        for true, item in zip(truth, predictions, strict=True)
        for cui, probability in (item.concept_probabilities or {}).items()
    ]
    return np.array([is_true for is_true, _ in pairs], bool), np.array([probability for _, probability in pairs], float)
