"""Finding listed phrases in a sentence, whatever their case, number or spelling."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, Generic, TypeVar

Meaning = TypeVar("Meaning")

_TOKEN = re.compile(r"[^\W_]+(?:(?<=\d)\.\d+)?|[,;:/?]")
_PLURAL = re.compile(r"(?<=..[^sui])s$")
_BRITISH = re.compile(r"^o(?=edem|esoph)|(?<=h)a(?=em)|(?<=c)a(?=ec)|(?<=tumo)u(?=r)")
_IRREGULAR = {"pneumothoraces": "pneumothorax", "masses": "mass", "processes": "process", "atelectases": "atelectasis"}


@lru_cache(maxsize=2**16)
def word_key(word: str) -> str:
    word = word.lower()
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    return _BRITISH.sub("", f"{word[:-3]}y" if word.endswith("ies") else _PLURAL.sub("", word))


def keys_of(text: str) -> list[str]:
    return list(map(word_key, _TOKEN.findall(text)))


def tokens_of(text: str) -> list[re.Match[str]]:
    """The words behind `keys_of(text)`, as written and with their places."""
    return list(_TOKEN.finditer(text))


def expand(pattern: str) -> Iterator[str]:
    """Every phrase that a pattern stands for: `a|b` is either word, `(a)` is optional, and `a-b` is two words.

    >>> list(expand("(pleural) effusion|fluid"))
    ['pleural effusion', 'pleural fluid', 'effusion', 'fluid']
    """
    choices = [[*word.strip("()").split("|"), *([""] if word.startswith("(") else [])] for word in pattern.split()]
    return (" ".join(filter(None, words)) for words in product(*choices))


class PhraseIndex(Generic[Meaning]):
    def __init__(self) -> None:
        self._root: dict[str | None, Any] = {}

    def add(self, keys: Sequence[str], meaning: Meaning) -> None:
        node = self._root
        for key in keys:
            node = node.setdefault(key, {})
        node.setdefault(None, []).append(meaning)

    def find(self, keys: Sequence[str]) -> list[tuple[int, int, list[Meaning]]]:
        """The longest phrase at each place, left to right and without overlaps: first word, end and meanings."""
        found, taken, root, count = [], 0, self._root, len(keys)
        for start, key in enumerate(keys):
            if start < taken or key not in root:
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
