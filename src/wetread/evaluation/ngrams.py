"""BLEU and CIDEr-D as pycocoevalcap defines them, from n-grams counted over the whole corpus at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats
from wetread.evaluation.measures import Measure, from_sums, ratio
from wetread.evaluation.protocols import Words

ORDERS = 4
_CIDER_SIGMA = 6.0


@dataclass(frozen=True)
class _Counts:
    """A row for each n-gram of each item, with how often the reference and the prediction have it."""

    item: NDArray[np.intp]
    gram: NDArray[np.intp]
    in_reference: Floats
    in_prediction: Floats


class NgramScores:
    def __init__(self, references: Words, predictions: Words) -> None:
        self._items = len(references)
        self._reference_lengths = np.array([len(words) for words in references])
        self._prediction_lengths = np.array([len(words) for words in predictions])
        self._counts = list(_count(references, predictions))

    def bleu(self, order: int) -> Measure:
        counts = self._counts[:order]
        matches = [self._per_item(grams, np.minimum(grams.in_reference, grams.in_prediction)) for grams in counts]
        guesses = [self._per_item(grams, grams.in_prediction) for grams in counts]

        def value(sums: Floats) -> Floats:
            precision = ((sums[:, :order] + 1e-15) / (sums[:, order:-1] + 1e-9)).prod(axis=1) ** (1 / order)
            brevity: Floats = np.exp(np.minimum(0, 1 - (sums[:, -1] + 1e-9) / (sums[:, order] + 1e-15)))
            return brevity * precision  # type: ignore[no-any-return]

        return from_sums(np.column_stack([*matches, *guesses, self._reference_lengths]), value)

    def cider(self) -> Floats:
        """Return each item's CIDEr-D. The weights come from the references."""
        similarity = np.zeros(self._items)
        for grams in self._counts:
            documents = np.bincount(grams.gram, grams.in_reference > 0)
            weight = np.log(self._items / np.maximum(documents, 1))[grams.gram]
            reference, prediction = grams.in_reference * weight, grams.in_prediction * weight
            norms = np.sqrt(self._per_item(grams, reference**2) * self._per_item(grams, prediction**2))
            similarity += ratio(self._per_item(grams, np.minimum(reference, prediction) * reference), norms, 0)
        # pycocoevalcap measures length in bigrams.
        gap = np.maximum(self._prediction_lengths, 1) - np.maximum(self._reference_lengths, 1)
        scores: Floats = 10 * similarity / ORDERS * np.exp(-(gap**2) / (2 * _CIDER_SIGMA**2))
        return scores

    def _per_item(self, grams: _Counts, values: Floats) -> Floats:
        return np.bincount(grams.item, values, self._items).astype(np.float64)


def _count(references: Words, predictions: Words) -> Iterator[_Counts]:
    texts = [*references, *predictions]
    lengths = np.array([len(words) for words in texts])
    flat = list(chain.from_iterable(texts))
    numbers = dict(zip(dict.fromkeys(flat), count(), strict=False))
    words = np.fromiter(map(numbers.__getitem__, flat), np.int64, len(flat))
    text = np.repeat(np.arange(len(texts)), lengths)
    words_left = np.cumsum(lengths)[text] - np.arange(len(words))
    starts, grams = np.arange(len(words)), words
    for order in range(1, ORDERS + 1):
        if order > 1:
            fits = words_left[starts] >= order
            starts = starts[fits]
            grams = np.unique(grams[fits] * len(numbers) + words[starts + order - 1], return_inverse=True)[1]
        side, item = np.divmod(text[starts], len(references))
        keys, row = np.unique(item * (len(words) + 1) + grams, return_inverse=True)
        in_prediction = np.bincount(row, side, len(keys)).astype(np.float64)
        yield _Counts(*np.divmod(keys, len(words) + 1), np.bincount(row) - in_prediction, in_prediction)
