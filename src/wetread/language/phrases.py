"""Finding listed phrases in a sentence, whatever their case, number or spelling.

A word's key is its lower-case, singular, American form. Phrases and sentences are compared by their keys.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, Generic, TypeVar

Meaning = TypeVar("Meaning")

WORD = r"[^\W_]+(?:(?<=\d)\.\d+)?|[,;:/?]"
"""A word, a number, or punctuation that affects meaning."""

_TOKEN = re.compile(WORD)
_PLURAL = re.compile(r"(?<=..[^sui])s$")
_BRITISH = re.compile(r"^o(?=edem|esoph)|(?<=h)a(?=em)|(?<=c)a(?=ec)|(?<=tumo)u(?=r)")
_IRREGULAR = {"pneumothoraces": "pneumothorax", "masses": "mass", "processes": "process", "atelectases": "atelectasis"}


@lru_cache(maxsize=2**16)
def word_key(word: str) -> str:
    """Return a word's key.

    >>> word_key("Opacities"), word_key("oedema")
    ('opacity', 'edema')
    """
    word = word.lower()
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    return _BRITISH.sub("", f"{word[:-3]}y" if word.endswith("ies") else _PLURAL.sub("", word))


def keys_of(text: str) -> list[str]:
    """Return the key of each word of a text."""
    return list(map(word_key, _TOKEN.findall(text)))


def tokens_of(text: str) -> list[re.Match[str]]:
    """Return the words behind `keys_of(text)`, as written and with their positions."""
    return list(_TOKEN.finditer(text))


def expand(pattern: str) -> Iterator[tuple[str, ...]]:
    """Yield the keys of each phrase that a pattern stands for.

    In a pattern, `a|b` is either word, `(a)` is optional, and `a-b` is two words.

    >>> list(expand("(rib) fractures|cortical-break"))
    [('rib', 'fracture'), ('rib', 'cortical', 'break'), ('fracture',), ('cortical', 'break')]
    """
    for parts in product(*map(_choices, pattern.split())):
        if keys := sum(parts, ()):
            yield keys


@lru_cache(maxsize=2**12)
def _choices(part: str) -> list[tuple[str, ...]]:
    choices = [("#",) if words == "#" else tuple(keys_of(words)) for words in part.strip("()").split("|")]
    return [*choices, ()] if part.startswith("(") else choices


class PhraseIndex(Generic[Meaning]):
    """A trie of phrases, each with its meanings."""

    def __init__(self) -> None:
        self._root: dict[str | None, Any] = {}

    def add(self, keys: Sequence[str], meaning: Meaning) -> None:
        node = self._root
        for key in keys:
            node = node.setdefault(key, {})
        node.setdefault(None, []).append(meaning)

    def find(self, keys: Sequence[str]) -> list[tuple[int, int, list[Meaning]]]:
        """Return the start, end and meanings of the longest phrase at each word, left to right, without overlaps."""
        found: list[tuple[int, int, list[Meaning]]] = []
        taken, root, count = 0, self._root, len(keys)
        if root.keys().isdisjoint(keys):
            return found
        for start, key in enumerate(keys):
            if key not in root or start < taken:
                continue
            node, end, meanings = root[key], start + 1, None
            while True:
                if None in node:
                    taken, meanings = end, node[None]
                if end == count or keys[end] not in node:
                    break
                node, end = node[keys[end]], end + 1
            if meanings:
                found.append((start, taken, meanings))
        return found
