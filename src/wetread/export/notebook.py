"""Readings as fragments of HTML, for a notebook's display."""

from collections.abc import Sequence
from pathlib import Path

from wetread.domain import Concept, Finding, Reading, WetreadError
from wetread.export.fields import named_findings
from wetread.export.html import templates
from wetread.export.pictures import data_address, overlay, reading_picture, with_anatomy

_SIDE = 384
_MAX_ROWS = 20
_MAX_MARKS = 3


def reading_html(reading: Reading) -> str:
    """Return the study's main image, with any evidence and measurements drawn on it, beside its draft."""
    return templates().get_template("notebook.html").render(reading=reading, image=_image(reading))


def readings_html(readings: Sequence[Reading]) -> str:
    """Return a table of the first readings. One reading alone is shown in full."""
    if len(readings) == 1:
        return reading_html(readings[0])
    return templates().get_template("notebook_list.html").render(shown=readings[:_MAX_ROWS], count=len(readings))


def _image(reading: Reading) -> str | None:
    if not reading.frames or not reading.context.shows_images:
        return None
    labels: list[Finding | Concept] = [*named_findings(reading)] if reading.findings else [*reading.concepts[:1]]
    marks = [(label.name, label.evidence) for label in labels if label.evidence]
    first = marks[0][1] if marks else reading.frames[0]
    place = first.file, first.frame
    try:
        picture, size = reading_picture(reading, *place, Path, _SIDE)
    except WetreadError:
        return None  # The file is remote, or has gone.
    drawn = overlay(picture, size, [mark for mark in marks if (mark[1].file, mark[1].frame) == place][:_MAX_MARKS])
    return data_address(with_anatomy(drawn, size, reading, *place), "JPEG")
