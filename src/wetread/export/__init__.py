"""Readings as text and tables."""

from collections.abc import Callable, Iterable
from typing import TextIO

from wetread.domain import Reading
from wetread.export import tables, text

Writer = Callable[[Iterable[Reading], TextIO], None]

FORMATS: dict[str, Writer] = {
    "text": text.write_text,
    "jsonl": tables.write_jsonl,
    "csv": tables.write_csv,
    "imageclef-concepts": tables.write_imageclef_concepts,
    "imageclef-captions": tables.write_imageclef_captions,
}
