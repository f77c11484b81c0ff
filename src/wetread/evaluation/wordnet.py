"""Synonyms for METEOR, from a folder of Princeton WordNet's database files."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from wetread.storage.text import read_text

# WordNet's rules of detachment, as "ending>base".
_ENDINGS = {
    "noun": "s> ses>s ves>f xes>x zes>z ches>ch shes>sh men>man ies>y",
    "verb": "s> ies>y es>e es> ed>e ed> ing>e ing>",
    "adj": "er> est> er>e est>e",
    "adv": "",
}


class WordNet:
    def __init__(self, folder: Path) -> None:
        self._synonyms: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._irregular: dict[tuple[str, str], list[str]] = {}
        for part in _ENDINGS:
            for line in read_text(folder / f"data.{part}").splitlines():
                if line[:1].isdigit():
                    _, _, _, count, *fields = line.partition("|")[0].split()
                    names = [name.partition("(")[0] for name in fields[: 2 * int(count, 16) : 2] if "_" not in name]
                    for name in names:
                        self._synonyms[part, name.lower()].update(names)
            for line in read_text(folder / f"{part}.exc").splitlines():
                word, *bases = line.split()
                self._irregular[part, word] = bases
        self.synonyms = cache(self._look_up)

    def _look_up(self, word: str) -> set[str]:
        found: set[str] = set()
        for part, rules in _ENDINGS.items():
            swaps = (rule.split(">") for rule in rules.split())
            regular = [word.removesuffix(ending) + base for ending, base in swaps if word.endswith(ending)]
            for form in (word, *self._irregular.get((part, word), regular)):
                found.update(self._synonyms.get((part, form), ()))
        return found
