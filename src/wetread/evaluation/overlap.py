"""Scores of one prediction against its reference: ROUGE-1, ROUGE-L, METEOR and keyword accuracy."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import pairwise

import Stemmer

_ROUGE_BETA = 1.2
_METEOR_ALPHA, _METEOR_BETA, _METEOR_GAMMA = 0.9, 3, 0.5
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_STOP_WORDS = frozenset(
    "a an and are as at be been by for from has have in is it its of on or that the there these this to was were "  # noqa: SIM905
    "which with within xxxx".split()
)
_STEMMER = Stemmer.Stemmer("porter")


def plain_words(text: str) -> list[str]:
    """Split a text into words as rouge-score does."""
    return _ASCII_WORD.findall(text.lower())


def rouge_1(reference: Sequence[str], prediction: Sequence[str]) -> float:
    first, second = Counter(reference), Counter(prediction)
    shared = sum([min(first[word], second[word]) for word in first.keys() & second.keys()])
    return 2 * shared / (len(reference) + len(prediction)) if shared else 0.0


def rouge_l(reference: Sequence[str], prediction: Sequence[str]) -> float:
    shared = longest_common_subsequence(reference, prediction)
    return (1 + _ROUGE_BETA**2) * shared / (len(prediction) + _ROUGE_BETA**2 * len(reference)) if shared else 0.0


def longest_common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    """Return its length. Each row of the dynamic programming table is held in the bits of one integer."""
    positions: dict[str, int] = {}
    for position, word in enumerate(first):
        positions[word] = positions.get(word, 0) | 1 << position
    row = everything = (1 << len(first)) - 1
    for word in second:
        if word in positions:
            matches = row & positions[word]
            row = ((row + matches) | (row - matches)) & everything
    return len(first) - row.bit_count()


@cache
def _stem(word: str) -> str:
    return word if len(word) <= 2 else str(_STEMMER.stemWord(word))


def meteor(
    reference: Sequence[str], prediction: Sequence[str], synonyms: Callable[[str], Collection[str]] | None = None
) -> float:
    """Banerjee and Lavie's score with NLTK's alignment: exact words, then stems, then synonyms, each from the end."""
    matched: dict[int, int] = {}
    free: dict[str, list[int]] = {}
    for position, word in enumerate(reference):
        free.setdefault(word, []).append(position)
    unmatched = []
    for position in range(len(prediction) - 1, -1, -1):
        if positions := free.get(prediction[position]):
            matched[position] = positions.pop()
        else:
            unmatched.append(position)
    stems: dict[str, list[int]] = {}
    for word, positions in free.items():
        if positions:
            stems[_stem(word)] = sorted(stems[_stem(word)] + positions) if _stem(word) in stems else positions
    for position in unmatched:
        if positions := stems.get(_stem(prediction[position])):
            matched[position] = positions.pop()
    if synonyms:
        for position in unmatched:
            options = [positions for word in synonyms(_stem(prediction[position])) if (positions := stems.get(word))]
            if options and position not in matched:
                matched[position] = max(options, key=lambda positions: positions[-1]).pop()
    if not matched:
        return 0.0
    chunks = 1 + sum(second != (first[0] + 1, first[1] + 1) for first, second in pairwise(sorted(matched.items())))
    mean = len(matched) / (_METEOR_ALPHA * len(reference) + (1 - _METEOR_ALPHA) * len(prediction))
    return mean * (1 - _METEOR_GAMMA * (chunks / len(matched)) ** _METEOR_BETA)


def keyword_accuracy(reference: Sequence[str], prediction: Sequence[str], keywords: Sequence[str] | None) -> float:
    """Return the share of the keywords that the prediction has. The default is the reference's content words."""
    if keywords is None:
        wanted = set(reference) - _STOP_WORDS
        return len(wanted.intersection(prediction)) / len(wanted) if wanted else float("nan")
    text = f" {' '.join(prediction)} "
    found = [f" {' '.join(plain_words(keyword))} " in text for keyword in keywords]
    return sum(found) / len(found) if found else float("nan")
