"""Report text in; findings and concepts out."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from wetread.domain.concepts import XRAY, facet_value, is_facet
from wetread.domain.labels import Labels, LinkedConcept, Mention, Span
from wetread.language.assertions import SentenceReader
from wetread.language.facets import FacetModel
from wetread.language.findings import settle
from wetread.language.lexicon import Lexicon
from wetread.language.linking import Linker
from wetread.language.phrases import tokens_of, word_key
from wetread.language.sections import REPORTING_SECTIONS, split_sections
from wetread.vocabulary import Vocabulary

Found = TypeVar("Found", Mention, LinkedConcept)


class _Sentence(NamedTuple):
    """Spans count from the sentence's start."""

    mentions: list[Mention]
    concepts: list[LinkedConcept]
    facet_rows: set[int]
    words: int


class Labeller:
    """Finds the findings and concepts of a report.

    Args:
        phrases: A site's own files: TOML for findings and cues; a table or MRCONSO.RRF for concepts.
        vocabulary: The findings to look for; the chest's by default. `self.vocabulary` has the site's added.

    >>> [(f.name, f.state) for f in Labeller().label("No pneumothorax, but a small effusion.").findings]
    [('pneumothorax', 'absent'), ('pleural_effusion', 'present')]
    """

    def __init__(self, phrases: Sequence[Path] = (), vocabulary: Vocabulary | None = None) -> None:
        self.lexicon = Lexicon([path for path in phrases if path.suffix.lower() == ".toml"], vocabulary)
        self.vocabulary = self.lexicon.vocabulary
        self._linker = Linker([path for path in phrases if path.suffix.lower() != ".toml"])
        self._facets = FacetModel()
        # Reports are full of stock sentences.
        self._read = lru_cache(maxsize=2**15)(self._read_sentence)

    def label(self, text: str, report_id: str = "") -> Labels:
        sections = split_sections(text)
        mentions, named, facet_rows, words = [], [], set(), 0
        for section in sections:
            for start, end in section.sentences if section.name in (*REPORTING_SECTIONS, "technique") else ():
                sentence = self._read(text[start:end])
                facet_rows |= sentence.facet_rows
                words += sentence.words
                if section.name != "technique":
                    mentions += [_moved(mention, start) for mention in sentence.mentions]
                    named += [_moved(concept, start) for concept in sentence.concepts]
        return Labels(
            id=report_id,
            concepts=self._concepts(self._facets.infer(facet_rows, words), named),
            findings=settle(mentions, self.vocabulary),
            sections=sections,
        )

    def _concepts(self, facets: dict[str, float], named: Sequence[LinkedConcept]) -> tuple[LinkedConcept, ...]:
        linked = {cui: LinkedConcept(cui=cui, name=self._linker.names[cui], probability=facets[cui]) for cui in facets}
        for concept in named:
            is_inferred = is_facet(concept.cui) and (XRAY in facets or facet_value(concept.cui, "modality"))
            if not is_inferred and (concept.cui not in linked or linked[concept.cui].state == "absent"):
                linked[concept.cui] = concept
        return tuple(linked.values())

    def _read_sentence(self, text: str) -> _Sentence:
        tokens = tokens_of(text)
        words = [token[0] for token in tokens]
        keys = list(map(word_key, words))
        reader = SentenceReader(keys, self.lexicon)

        def span(start: int, end: int) -> Span:
            return tokens[start].start(), tokens[end - 1].end()

        mentions = [
            Mention(
                name=said.finding,
                cui=self.vocabulary[said.finding].cui,
                state=said.state,
                span=span(*said.words),
                text=text[slice(*span(*said.words))],
                cue=text[slice(*span(*said.cue))] if said.cue else None,
                side=said.side,
                severity=said.severity,
            )
            for said in reader.assertions()
        ]
        concepts = [
            LinkedConcept(
                cui=cui,
                name=self._linker.names.get(cui, cui),
                probability=probability,
                state=reader.state_of(start, end),
                span=span(start, end),
            )
            for start, end, cui, probability in self._linker.link(keys, words)
        ]
        return _Sentence(mentions, concepts, self._facets.rows(keys), len(keys))


@cache
def default_labeller(vocabulary: Vocabulary | None = None) -> Labeller:
    return Labeller(vocabulary=vocabulary)


def _moved(found: Found, offset: int) -> Found:
    assert found.span is not None
    return replace(found, span=(found.span[0] + offset, found.span[1] + offset)) if offset else found
