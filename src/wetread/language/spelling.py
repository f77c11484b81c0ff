"""Correcting slips in the long words that name findings, such as "pneumothorx" and "cardiomegally"."""

from collections.abc import Collection, Iterator
from functools import lru_cache

# Shorter words have too many real neighbours.
_MIN_LETTERS = 10


class Speller:
    """Corrects a word that is one letter, or one swap of letters, away from a finding's.

    Args:
        targets: The keys that name findings.
        known: Every key of any phrase. These are never changed.

    >>> speller = Speller(["atelectasis"], known=["atelectatic"])
    >>> speller.correct("atalectasis"), speller.correct("atelectatic")
    ('atelectasis', 'atelectatic')
    """

    def __init__(self, targets: Collection[str], known: Collection[str]) -> None:
        self._known = known
        long_words = sorted(word for word in targets if len(word) >= _MIN_LETTERS)
        self._target_of = {variant: word for word in long_words for variant in _variants(word)}
        self.correct = lru_cache(maxsize=2**16)(self._correct)

    def _correct(self, key: str) -> str:
        if not _MIN_LETTERS - 1 <= len(key) <= 40 or key in self._known or key.endswith(("ing", "ed")):
            return key
        return next((self._target_of[variant] for variant in _variants(key) if variant in self._target_of), key)


def _variants(word: str) -> Iterator[str]:
    """Yield a word, and the word without each letter but the first. Words one slip apart share a variant."""
    yield word
    yield from (word[:index] + word[index + 1 :] for index in range(1, len(word)))
