"""A bundle's writer: whichever of the grounded, neural and nearest-neighbour writers it has, behind one check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wetread.domain import Clinical, Floats, Report, Sentence
from wetread.model import bundle as bundles
from wetread.model.bundle import Bundle, Head
from wetread.model.encoder import Sight
from wetread.model.neighbours import Neighbours
from wetread.model.writing.caption import Subject, checked_caption, write_caption
from wetread.model.writing.consensus import Consensus
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.neural import VIEWS, NeuralWriter, coarse_regions
from wetread.model.writing.report import checked, raw_report, sentences_of, write_report
from wetread.model.writing.template import Template


@dataclass(frozen=True)
class Impressed:
    """What a writer goes by."""

    sights: Mapping[str, Sequence[Sight]]
    """By view. An image that is no lateral chest film counts as frontal."""
    tags: Floats
    """The uncalibrated probability of each concept and finding."""

    def features(self) -> dict[str, Floats]:
        return {view: np.mean([sight.features for sight in seen], axis=0) for view, seen in self.sights.items() if seen}


def gram_chances(heads: Mapping[str, Head], features: Mapping[str, Floats]) -> Floats:
    """A view that is missing counts as an average one."""
    style = sum(heads[f"style_{view}"](vector[None]) for view, vector in features.items())
    chances: Floats = heads["grams"](np.asarray(style))[0]
    return chances


def stacked(sight: Sight, grid: int) -> Floats:
    """An image's vector above its regions. A transformer's vector is two regions wide, of which the first is kept."""
    assert sight.regions is not None
    return np.vstack([sight.features[: len(sight.regions)], coarse_regions(sight.regions, grid)])


class Writer:
    def __init__(self, bundle: Bundle, neighbours: Neighbours | None) -> None:
        self._neighbours = neighbours if bundle.manifest.writing.from_neighbour else None
        self._writing, self._heads = bundle.manifest.writing, bundle.heads
        self._findings = list(bundle.manifest.findings.rules)
        neural, files = self._writing.neural, bundle.files
        self._neural = NeuralWriter(files[bundles.WRITER_START], files[bundles.WRITER_STEP], neural) if neural else None

    @cached_property
    def _consensus(self) -> Consensus:
        assert self._writing.reports is not None
        return Consensus(self._writing.reports, self._findings)

    def report(
        self,
        seen: Impressed,
        grounds: Grounds,
        *,
        template: Template,
        clinical: Clinical,
        technique: str | None,
        raw: bool,
    ) -> Report:
        style, text = self._writing.reports, self._free_text(seen, "reports")
        if text is not None and raw:
            return raw_report(text, grounds, template, clinical, technique)
        proposed: Sequence[Sentence] = ()
        if text is not None:
            proposed = list(checked(text, grounds))
        elif style:
            proposed = self._consensus.choose(gram_chances(self._heads, seen.features()), grounds, style.word_cost)
        return write_report(grounds, proposed, style=style, template=template, clinical=clinical, technique=technique)

    def caption(self, seen: Impressed, subject: Subject, *, raw: bool) -> list[Sentence]:
        style, text = self._writing.captions, self._free_text(seen, "captions")
        if text is not None and raw:
            return [Sentence(text=sentence, supports=(), section="caption") for sentence in sentences_of(text)]
        subject = replace(subject, names=style.names) if style else subject
        if text is not None and (sentences := checked_caption(text, subject)):
            return sentences
        if not style:
            return write_caption(subject)
        chances = self._heads["words"](next(iter(seen.features().values()))[None])[0]
        return write_caption(subject, dict(zip(style.units, chances.tolist(), strict=True)))

    def _free_text(self, seen: Impressed, kind: str) -> str | None:
        if self._neighbours:
            return self._neighbours.text(next(iter(seen.features().values())), kind)
        if self._neural is None or self._neural.info.writes != kind:
            return None
        info = self._neural.info
        views = {view: stacked(sights[0], info.grid) for view, sights in seen.sights.items() if sights}
        # A missing view is filled by the other.
        sights = np.stack([views.get(view, next(iter(views.values()))) for view in VIEWS[: info.views]])
        return self._neural.write(sights, seen.tags)
