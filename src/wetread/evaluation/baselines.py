"""Baselines that do not look at the image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wetread.evaluation.concept_scores import commonest, concept_sets
from wetread.evaluation.finding_table import labelled_findings
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.labels import set_f1
from wetread.evaluation.overlap import plain_words, rouge_l

_CONCEPTS_TRIED, _TEXTS_TRIED, _ITEMS_COMPARED = 30, 150, 300


def best_constant(examples: Sequence[Item], *, prefer_report: bool) -> Item:
    """Return the one answer that best fits these examples: by F1 for concepts and findings, and by ROUGE-L for text."""
    sample = [examples[row] for row in np.random.default_rng(0).permutation(len(examples))]
    texts = [text for item in sample if (text := item.text(prefer_report=prefer_report))]
    has_concepts, has_findings = any(item.concepts for item in sample), any(item.findings for item in sample)
    return Item(
        "constant",
        concepts=_best_concepts(concept_sets(sample)) if has_concepts else None,
        caption=_best_text(texts) if texts else None,
        findings=_all_present(sample) if has_findings else None,
    )


def shuffled(predictions: Sequence[Item]) -> list[Item]:
    """Give each study the reading of another, as if the images had been shuffled."""
    order = np.random.default_rng(0).permutation(len(predictions))
    donors = dict(zip(order.tolist(), np.roll(order, 1).tolist(), strict=True))
    return [replace(predictions[donors[row]], id=item.id) for row, item in enumerate(predictions)]


def _best_concepts(truths: Sequence[frozenset[str]]) -> frozenset[str]:
    distinct = Counter(truths)

    def total_f1(answer: frozenset[str]) -> float:
        return sum(count * set_f1(truth, answer) for truth, count in distinct.items())

    best: frozenset[str] = frozenset()
    candidates = commonest(truths, _CONCEPTS_TRIED)
    for _ in candidates:
        better = max((best | {cui} for cui in candidates), key=total_f1)
        if total_f1(better) <= total_f1(best):
            break
        best = better
    return best


def _best_text(texts: Sequence[str]) -> str:
    compared = [plain_words(text) for text in texts[-_ITEMS_COMPARED:]]

    def total_rouge(text: str) -> float:
        words = plain_words(text)
        return sum(rouge_l(reference, words) for reference in compared)

    return max((text for text, _ in Counter(texts).most_common(_TEXTS_TRIED)), key=total_rouge)


def _all_present(examples: Sequence[Item]) -> dict[str, Claim]:
    """Call every finding present, as no other constant has an F1 above zero, with its prevalence as probability."""
    claims = [item.findings or {} for item in examples]
    states = {
        name: [row[name].state for row in claims if name in row and row[name].state]
        for name in labelled_findings(claims)
    }
    return {name: Claim("present", seen.count("present") / len(seen)) for name, seen in states.items()}
