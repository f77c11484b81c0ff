"""Telling readings how they were made, which their tables, exports and notebook displays need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.domain import Reading, ReadingContext, Readings
from wetread.imaging.listing import StudySources

if TYPE_CHECKING:
    from wetread.model.reader import Model


def context_of(model: Model, *, shows_images: bool = True) -> ReadingContext:
    """Return the context that all of a model's readings share."""
    return ReadingContext(vocabulary=model.vocabulary, findings=tuple(model.finding_names), shows_images=shows_images)


def collected(readings: Iterable[Reading], studies: Sequence[StudySources], context: ReadingContext) -> Readings:
    """Return the studies' readings as a list. Each knows its pandas index, and any images that are only in memory."""
    found = Readings()
    for reading, study in zip(readings, studies, strict=True):
        images = {source.name: source.content for source in study.sources if not isinstance(source.content, Path)}
        found.append(reading.with_context(replace(context, index=study.index, images=images)))
    return found
