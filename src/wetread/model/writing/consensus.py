"""Choosing a collection's sentences for a study, by their expected agreement with the reports of similar images.

A bundle holds no report. It holds a head that predicts, from the image, the probability that each common n-gram
is in the report. The draft is the set of supported sentences that is expected to share the most of them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats, Sentence
from wetread.language.statements import Statement, read_statement
from wetread.model.writing import wording
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.styles import ReportStyle
from wetread.vocabulary import Vocabulary

_MATCH_WEIGHTS = (1.0, 1.6, 2.4, 3.4)  # of a match, by its length: a longer one is rarer, so it counts for more in BLEU
_BEAM = 6
MAX_REPEATS = 9


def words_of(sentence: str) -> list[str]:
    return [*re.findall(r"[\w-]+", sentence.lower()), "."]


def grams_of(words: Sequence[str]) -> Counter[str]:
    """Count the n-grams of up to four words, including those that start with the full stop before."""
    words = [".", *words]
    return Counter(
        " ".join(words[start : start + length])
        for length in range(1, len(_MATCH_WEIGHTS) + 1)
        for start in range(length == 1, len(words) - length + 1)
    )


class _Draft(NamedTuple):
    score: float
    chosen: frozenset[int]
    counts: NDArray[np.intp]
    """How often it has each word sequence."""
    is_open: NDArray[np.bool_]
    """The sentences that may still join it."""


class Consensus:
    """A beam search for the set of supported sentences with the most expected n-gram matches, less their length."""

    def __init__(self, style: ReportStyle, findings: Sequence[str], vocabulary: Vocabulary) -> None:
        self._pool = _pool(style, findings, vocabulary)
        self._texts, statements = list(self._pool), list(self._pool.values())
        self._stating: dict[tuple[str, bool], list[int]] = {}
        for index, statement in enumerate(statements):
            for name in statement.positive:
                self._stating.setdefault((name, name in statement.doubts), []).append(index)
        self._repeats = np.array([[not a.topics.isdisjoint(b.topics) for b in statements] for a in statements], bool)
        np.fill_diagonal(self._repeats, True)

        # Each output of the head is an n-gram's first, second or later occurrence.
        numbers = {gram: number for number, gram in enumerate(dict.fromkeys(style.grams))}
        seen: Counter[str] = Counter()
        outputs = []
        for gram in style.grams:
            seen[gram] = min(seen[gram] + 1, MAX_REPEATS)
            outputs.append((numbers[gram], seen[gram], min(gram.count(" "), len(_MATCH_WEIGHTS) - 1)))
        self._output_gram, self._output_repeat, lengths = np.reshape(outputs, (-1, 3)).astype(np.intp).T
        self._output_weight = np.take(_MATCH_WEIGHTS, lengths)
        self._grams = len(numbers)
        # A sparse table of how often each sentence has each n-gram, sorted by sentence.
        entries = [
            (index, numbers[gram], count)
            for index, text in enumerate(self._texts)
            for gram, count in grams_of(words_of(text)).items()
            if gram in numbers
        ]
        self._sentence, self._gram, self._count = np.reshape(entries, (-1, 3)).astype(np.intp).T
        self._bounds = np.searchsorted(self._sentence, np.arange(len(statements) + 1))
        self._lengths = np.array([len(words_of(text)) for text in self._texts])

    def choose(self, probabilities: Floats, grounds: Grounds, word_cost: float) -> list[Sentence]:
        """Return a sentence for each plain present finding, and the denials that gain more than their words cost."""
        by_repeat = np.zeros((self._grams, MAX_REPEATS + 1))
        by_repeat[self._output_gram, self._output_repeat] = probabilities.clip(0, 1) * self._output_weight
        score = by_repeat.cumsum(axis=1).ravel()
        rows, costs = self._gram * (MAX_REPEATS + 1), word_cost * self._lengths

        def gains(draft: _Draft) -> Floats:
            before = draft.counts[self._gram]
            added = score[rows + np.minimum(before + self._count, MAX_REPEATS)] - score[rows + before]
            return np.asarray(np.bincount(self._sentence, added, len(costs)) - costs)

        allowed = np.array([grounds.allow(statement) for statement in self._pool.values()], bool)
        denying = np.array([not statement.positive for statement in self._pool.values()], bool)
        best = _Draft(0, frozenset(), np.zeros(self._grams, np.intp), allowed & denying)
        for finding in (item.finding for item in grounds.present() if item.is_plain):
            stating = self._stating.get((finding.name, grounds.is_hedged(finding)), ())
            options = [index for index in stating if allowed[index]]
            best = self._with(best, options[gains(best)[options].argmax()], 0) if options else best
        # Then add denials one at a time, for as long as any gains.
        beam = [best]
        while beam:
            longer: dict[frozenset[int], tuple[float, int, _Draft]] = {}
            for draft in beam:
                gain = gains(draft) * draft.is_open
                for index in np.argsort(-gain, kind="stable")[:_BEAM].tolist():
                    if gain[index] > 0:
                        longer.setdefault(draft.chosen | {index}, (draft.score + gain[index], index, draft))
            ranked = sorted(longer.values(), key=lambda option: -option[0])[:_BEAM]
            beam = [self._with(draft, index, total) for total, index, draft in ranked]
            best = max([best, *beam[:1]], key=lambda draft: draft.score)
        texts = [self._texts[index] for index in sorted(best.chosen)]
        return [Sentence(text=text, supports=grounds.supports(self._pool[text])) for text in texts]

    def _with(self, draft: _Draft, index: int, score: float) -> _Draft:
        entries, counts = slice(*self._bounds[index : index + 2]), draft.counts.copy()
        counts[self._gram[entries]] = np.minimum(counts[self._gram[entries]] + self._count[entries], MAX_REPEATS)
        return _Draft(score, draft.chosen | {index}, counts, draft.is_open & ~self._repeats[index])


def _pool(style: ReportStyle, findings: Sequence[str], vocabulary: Vocabulary) -> dict[str, Statement]:
    """Return every sentence that may be chosen. A bundle's own are read back here, as a bundle is not trusted."""
    composed = [
        text
        for phrase in style.phrases
        if (statement := read_statement(phrase, vocabulary))
        for name in statement.affirms
        for hedged in (False, True)
        for text in wording.assertions(phrase, countable=vocabulary[name].countable, hedged=hedged)
    ]
    pool = {
        text: statement
        for text in [*style.sentences, *composed]
        if (statement := read_statement(text, vocabulary))
        and len(statement.positive) + bool(statement.denies) == 1
        and (not statement.doubts or "possible" in text.lower())
    }
    for name in (name for name in findings if vocabulary[name].urgency != "normal"):
        own = frozenset({name})
        for hedged in (False, True):
            statement = Statement(doubts=own, topics=own) if hedged else Statement(affirms=own, topics=own)
            texts = wording.assertions(vocabulary.text_of(name), countable=vocabulary[name].countable, hedged=hedged)
            pool |= dict.fromkeys(texts, statement)
    return pool
