"""Linking the phrases of a sentence to UMLS concepts in ROCOv2's vocabulary."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from wetread.domain import TableError
from wetread.domain.concepts import FACET_NAMES
from wetread.language.lexicon import DATA
from wetread.language.phrases import PhraseIndex, keys_of
from wetread.storage.tables import read_table
from wetread.storage.text import read_text

_MIN_PROBABILITY = 0.45  # F1 is highest when the threshold is about half of that F1.
_RRF_CUI, _RRF_LANGUAGE, _RRF_STRING = 0, 1, 14


def concept_names() -> dict[str, str]:
    """Return the name of each of ROCOv2's concepts, by CUI."""
    return FACET_NAMES | {row[0]: row[1] for row in _own_rows("concept_names.tsv")}


def context_features(keys: Sequence[str], start: int, end: int, written: str) -> list[str]:
    """Return the words around a phrase, as features. `_` stands for the phrase.

    They tell "the brain" from "brain MRI", which UMLS holds as another concept.
    """
    phrase = " ".join(keys[start:end])
    far_left, left = ["^", "^", *keys[max(0, start - 2) : start]][-2:]
    right, far_right = [*keys[end : end + 2], "$", "$"][:2]
    return [
        *(
            f"{left} [{phrase}]",
            f"{far_left} {left} [{phrase}]",
            f"[{phrase}] {right}",
            f"[{phrase}] {right} {far_right}",
        ),
        *(f"{left} _", f"{far_left} {left} _", f"_ {right}", f"={written.lower() if end - start == 1 else phrase}"),
    ]


class Linker:
    """Links phrases to concepts: ROCOv2's with a learnt probability, and those of a site's files always."""

    def __init__(self, site_files: Sequence[Path] = ()) -> None:
        self.names = concept_names()
        self._index: PhraseIndex[tuple[str, float]] = PhraseIndex()
        self._context = {feature: float(weight) for feature, weight in _own_rows("concept_contexts.tsv")}
        for cui, phrase, logit in _own_rows("concept_phrases.tsv"):
            self._index.add(phrase.split(" "), (cui, float(logit)))
        for cui, phrase in (entry for path in site_files for entry in _site_entries(path)):
            self.names.setdefault(cui, phrase)
            self._index.add(keys_of(phrase), (cui, math.inf))

    def link(self, keys: Sequence[str], words: Sequence[str]) -> Iterator[tuple[int, int, str, float]]:
        """Yield each link's start, end, CUI and probability. `words` are the sentence's as written."""
        for start, end, meanings in self._index.find(keys):
            context = sum(filter(None, map(self._context.get, context_features(keys, start, end, words[start]))))
            for cui, logit in meanings:
                if (probability := 1 / (1 + math.exp(-logit - context))) >= _MIN_PROBABILITY:
                    yield start, end, cui, round(probability, 4)


def _own_rows(name: str) -> Iterator[list[str]]:
    return (line.split("\t") for line in read_text(DATA / name).splitlines()[1:])


def _site_entries(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each CUI and phrase of `MRCONSO.RRF`, or of a table of `cui,name` with a row per synonym."""
    if path.suffix.lower() != ".rrf":
        for row in read_table(path, {"cui": (), "name": ("phrase", "canonical_name", "term", "str")}):
            if not row["cui"] or not row["name"]:
                raise TableError(f"{row.place}: a row needs both a CUI and a name")
            yield row["cui"].upper(), row["name"]
        return
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        fields = line.split("|")
        if len(fields) <= _RRF_STRING and line.strip():
            raise TableError(f"{path}, line {number}: not a line of MRCONSO.RRF")
        if line.strip() and fields[_RRF_LANGUAGE] == "ENG":
            yield fields[_RRF_CUI], fields[_RRF_STRING]
