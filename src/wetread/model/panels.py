"""Splitting a figure into its panels, and captioning each."""

from dataclasses import replace

import numpy as np

from wetread.domain import Concept, Floats, Image, Pixels, Sentence
from wetread.model.ensemble import ConceptPool
from wetread.model.member import Member
from wetread.model.series import Series
from wetread.model.writing.caption import Subject, write_caption
from wetread.model.writing.grounds import Grounds

_WHITE = 200
_MIN_GUTTER_WHITE, _MAX_BORDER_WHITE = 0.97, 0.5
_BORDER_DISTANCE = 2  # pixels from a gutter at which resizing no longer blurs it in
_MIN_SHARE, _MIN_SIDE = 0.18, 48
_MAX_PANELS = 9
_STRIDE = 4  # Every figure is searched, so this must be cheap.


def panel_captions(figure: Series, member: Member, concept_pool: ConceptPool) -> tuple[list[Sentence], list[Concept]]:
    """Return a caption for each panel that is radiology, and the concepts behind them; nothing for one picture."""
    sentences: list[Sentence] = []
    concepts: dict[str, Concept] = {}
    for number, image in enumerate(panels_of(figure.images[0]), start=1):
        panel = member.classifier.classify(Series([image]))
        if not member.classifier.is_radiology(panel):
            continue
        found = concept_pool.describe(panel)
        described = member.descriptors.describe(panel, found.facets) if member.descriptors else []
        subject = Subject(found.facets, found.concepts, Grounds((), member.vocabulary), descriptors=described)
        first, *others = write_caption(subject)
        sentences += [replace(first, text=f"Panel {number}: {first.text}"), *others]
        supports = {cui for sentence in (first, *others) for cui in sentence.supports}
        concepts |= {each.cui: each for each in (*found.facets.values(), *found.concepts) if each.cui in supports}
    return sentences, list(concepts.values())


def panels_of(image: Image) -> list[Image]:
    """Return a figure's panels in reading order, or nothing if it is one picture.

    Only straight white gutters divide. Black ones cannot be told from the air between two limbs.

    >>> from wetread.domain import Frame
    >>> pixels = np.zeros((100, 210), np.uint8)
    >>> pixels[:, 100:110] = 255
    >>> [panel.pixels.shape for panel in panels_of(Image(source=Frame(file=""), pixels=pixels))]
    [(100, 100), (100, 100)]
    """
    if image.acquisition.modality or image.acquisition.is_volume or image.pixels.ndim != 2:
        return []
    pieces = _split(image.pixels)
    if not 1 < len(pieces) <= _MAX_PANELS:
        return []
    return [replace(image, pixels=np.ascontiguousarray(piece), size=None, in_colour=None) for piece in pieces]


def _split(pixels: Pixels) -> list[Pixels]:
    rows = _spans((pixels[:, ::_STRIDE] >= _WHITE).mean(axis=1))
    if len(rows) > 1:
        return [piece for start, end in rows for piece in _split(pixels[start:end])]
    columns = _spans((pixels[::_STRIDE] >= _WHITE).mean(axis=0))
    if len(columns) > 1:
        return [piece for start, end in columns for piece in _split(pixels[:, start:end])]
    return [pixels]


def _spans(white_share: Floats) -> list[tuple[int, int]]:
    """Return the start and end of each picture between gutters, from each row's or column's share of white."""
    edges = np.flatnonzero(np.diff(white_share < _MIN_GUTTER_WHITE, prepend=False, append=False)).tolist()
    shortest = max(_MIN_SIDE, _MIN_SHARE * len(white_share))
    spans = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start >= shortest]
    # Anatomy, such as the mediastinum in a lung window, can be white from top to bottom, but its edges are ragged.
    borders = [end - 1 - _BORDER_DISTANCE for _, end in spans[:-1]] + [s + _BORDER_DISTANCE for s, _ in spans[1:]]
    return spans if (white_share[borders] <= _MAX_BORDER_WHITE).all() else []
