"""Scores of captions and reports that need no model."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from wetread.domain.concepts import CHEST
from wetread.evaluation import overlap
from wetread.evaluation.chexpert_scores import add_chexpert_scores
from wetread.evaluation.detail_scores import add_detail_scores
from wetread.evaluation.finding_scores import add_f1
from wetread.evaluation.finding_table import Claims, FindingTable
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.labels import set_f1
from wetread.evaluation.measures import average
from wetread.evaluation.ngrams import ORDERS, NgramScores
from wetread.evaluation.protocols import Words
from wetread.evaluation.scorecard import Scorecard
from wetread.evaluation.wordnet import WordNet
from wetread.language.labeller import Labeller

_CLAIMS = {state: Claim(state) for state in ("present", "absent", "uncertain")}


def add_word_scores(
    card: Scorecard,
    references: Sequence[Item],
    words: tuple[Words, Words],
    metrics: Collection[str],
    wordnet: Path | None,
) -> None:
    pairs = list(zip(*words, strict=True))
    if "bleu" in metrics or "cider" in metrics:
        ngrams = NgramScores(*words)
    if "bleu" in metrics:
        card.measures |= {f"bleu_{order}": ngrams.bleu(order) for order in range(1, ORDERS + 1)}
    if "rouge" in metrics or "keywords" in metrics:
        plain = [[overlap.plain_words(" ".join(side)) for side in pair] for pair in pairs]
    if "rouge" in metrics:
        card.add_mean("rouge_1", [overlap.rouge_1(*pair) for pair in plain], "F-measure, no stemmer")
        card.add_mean(
            "rouge_l", [overlap.rouge_l(*pair) for pair in pairs], "F-measure with beta 1.2, as pycocoevalcap"
        )
    if "meteor" in metrics:
        synonyms = WordNet(wordnet).synonyms if wordnet else None
        stages = (
            "exact words, Porter stems and WordNet synonyms"
            if wordnet
            else "exact words and Porter stems, no word list"
        )
        note = f"Banerjee and Lavie 2005 as in NLTK, with {stages}; not METEOR 1.5"
        card.add_mean("meteor", [overlap.meteor(*pair, synonyms) for pair in pairs], note)
    if "cider" in metrics and len(pairs) < 2:
        card.add_missing("cider", "it is undefined for a single item")
    elif "cider" in metrics:
        card.add_mean("cider", ngrams.cider(), "CIDEr-D, weighted by the references", is_share=False)
    if "keywords" in metrics:
        given = any(item.keywords is not None for item in references)
        shares = [
            overlap.keyword_accuracy(first, second, item.keywords)
            for (first, second), item in zip(plain, references, strict=True)
        ]
        card.add_mean(
            "keyword_accuracy",
            shares,
            "the references' Keywords" if given else "the references' words, less stop words",
        )
    card.plain["distinct"] = len({tuple(prediction) for _, prediction in pairs}) / len(pairs)
    card.notes["distinct"] = "share of the drafts that differ"


def add_clinical_scores(
    card: Scorecard, references: Sequence[str], predictions: Sequence[str], truth: Claims | None, labeller: Labeller
) -> None:
    """Score the findings and concepts that the labeller reads. Without `truth`, it reads the references too."""
    read = {text: labeller.label(text) for text in {*references, *predictions}}
    claims = {
        text: {finding.name: _CLAIMS[finding.state] for finding in labels.findings} for text, labels in read.items()
    }
    found, vocabulary = [claims[text] for text in predictions], labeller.vocabulary
    if truth is None:
        table = FindingTable.of([claims[text] for text in references], found, list(vocabulary.findings))
        add_f1(card, "clinical_f1", table, vocabulary, "read from both texts by wetread's labeller")
    else:
        table = FindingTable.of(truth, found)
        add_f1(card, "clinical_f1", table, vocabulary, "read from the drafts by wetread's labeller")
    if any(references):
        scores = [
            set_f1(read[first].positive_cuis, read[second].positive_cuis)
            for first, second in zip(references, predictions, strict=True)
        ]
        card.add_mean("concept_f1", scores, "unofficial: linked by wetread, not by MedCAT")
        add_detail_scores(card, references, predictions, read, vocabulary)
        if vocabulary.region_cui == CHEST:
            add_chexpert_scores(card, references, predictions, read)


def add_descriptor_score(card: Scorecard, references: Sequence[str], predictions: Sequence[str]) -> None:
    """Score the kinds of study, organs, sequences, contrast and hardware that captions name."""
    from wetread.model.descriptors import named_in

    named = {text: dict.fromkeys(sorted(named_in(text)), _CLAIMS["present"]) for text in {*references, *predictions}}
    table = FindingTable.of([named[text] for text in references], [named[text] for text in predictions])
    if table.names:
        note = f"kinds of study, organs and the like: mean over the {len(table.names)} that the references name"
        mean = average([table.f1([column]) for column in range(len(table.names))])
        card.add("descriptor_f1", mean, note, np.asarray(table.truth.any(axis=1)))
