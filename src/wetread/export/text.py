"""Readings for a person at a terminal: the draft first, then what lies behind it."""

import textwrap
from collections.abc import Iterable
from typing import TextIO

from wetread.domain import Reading
from wetread.export.fields import Field, draft_fields, label_fields, source_fields

RESEARCH_LINE = "For research, not diagnosis.\n"
_WIDTH = 100
_TITLE_WIDTH = 17


def write_text(readings: Iterable[Reading], output: TextIO) -> None:
    for reading in readings:
        output.write(text_block(reading.id, [*draft_fields(reading), *label_fields(reading), *source_fields(reading)]))
    output.write(RESEARCH_LINE)


def text_block(heading: str, fields: Iterable[Field]) -> str:
    """Return a heading, then each field's title beside its wrapped text, then a blank line."""
    return "\n".join([printable(heading), *(_wrapped(title, text) for title, text in fields)]) + "\n\n"


def printable(text: str) -> str:
    """Escape control characters, so that a file name or header value cannot steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _wrapped(title: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=f"  {printable(title)} ".ljust(_TITLE_WIDTH),
        subsequent_indent=" " * _TITLE_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )
