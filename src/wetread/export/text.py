"""Readings for a person at a terminal."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import TextIO

from wetread.domain import Reading

_WIDTH = 100
_LABEL_WIDTH = 17


def write_text(readings: Iterable[Reading], output: TextIO) -> None:
    for reading in readings:
        lines = [printable(reading.id), *(_field(label, text) for label, text in _fields(reading) if text)]
        output.write("\n".join(lines) + "\n\n")
    output.write("For research, not diagnosis.\n")


def printable(text: str) -> str:
    """File names and header values must not steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _field(label: str, text: str) -> str:
    indent = f"  {printable(label)} ".ljust(_LABEL_WIDTH)
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=" " * _LABEL_WIDTH,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _fields(reading: Reading) -> Iterator[tuple[str, str | None]]:
    if reading.status != "read":
        yield "Files", ", ".join(_name(file) for file in reading.files[:5]) + (", ..." if reading.files[5:] else "")
        yield reading.status.capitalize(), reading.reason
        yield "Technique", reading.technique
        return
    frames = defaultdict(list)
    for frame in reading.frames:
        frames[_name(frame.file)].append(frame.frame)
    yield (
        "Read from",
        "; ".join(
            name if numbers == [0] else f"{name}, frames {', '.join(map(str, numbers))}"
            for name, numbers in frames.items()
        )
        + (f" (of {len(reading.files)} files)" if len(reading.files) > len(frames) else ""),
    )
    yield "Skipped", "; ".join(f"{_name(file.file)} ({file.reason})" for file in reading.skipped)
    yield "Concepts", "; ".join(f"{c.name} ({c.cui}) {c.probability:.2f}" for c in reading.concepts)
    yield "Caption", reading.caption
    for state in ("present", "indeterminate", "absent"):
        ranked = sorted((f for f in reading.findings if f.state == state), key=lambda finding: -finding.probability)
        yield state.capitalize(), ", ".join(f"{finding.name} {finding.probability:.2f}" for finding in ranked)
    yield from reading.report.sections if reading.report else [("Technique", reading.technique)]


def _name(file: str) -> str:
    return PurePath(file).name
