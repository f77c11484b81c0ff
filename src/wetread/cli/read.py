"""`wetread read`"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.output import refuse_to_overwrite, results_to, say
from wetread.domain import OperatingPoint, Reading, UsageError
from wetread.export import FORMATS

_STUDIES_WORTH_A_BAR = 200


def read(
    paths: Annotated[list[Path], typer.Argument(help="Images, folders, or a CSV of id,path.", readable=False)],
    model: Annotated[Path | None, typer.Option(help="A bundle's folder. Default: the starter.")] = None,
    format_name: Annotated[str, typer.Option("--format", help=", ".join(FORMATS))] = "text",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    per_image: Annotated[bool, typer.Option("--per-image", help="Read each file alone.")] = False,
    operating_point: Annotated[
        OperatingPoint, typer.Option(help="Balanced decides every finding, and is for benchmarks.")
    ] = "cautious",
) -> None:
    """Read images: concepts and a caption for each, and findings and a draft report for chest films."""
    from wetread.imaging.listing import find_studies

    if format_name not in FORMATS:
        raise UsageError(f"unknown format '{format_name}'; choose from {', '.join(FORMATS)}")
    studies = find_studies(paths, per_image=per_image)
    images = (Path(source.name) for study in studies for source in study.sources if source.kind)
    refuse_to_overwrite(output, chain(paths, images))
    readings: Iterable[Reading] = wetread.api.load(model).stream(studies, operating_point)
    if len(studies) >= _STUDIES_WORTH_A_BAR and sys.stderr.isatty() and (output or not sys.stdout.isatty()):
        readings = _with_bar(readings, len(studies))
    tally: Counter[str] = Counter()
    with results_to(output) as results:
        FORMATS[format_name](_counted(readings, tally), results)
    if output or tally["read"] < len(studies) or tally["failures"]:
        partly = tally["failures"] - tally["failed"]
        lost = f"; {partly} of those read had an unreadable file" if partly else ""
        say(f"{tally['read']} read, {tally['declined']} declined, {tally['failed']} failed{lost}")
    if tally["failures"]:
        raise typer.Exit(1)


def _counted(readings: Iterable[Reading], tally: Counter[str]) -> Iterator[Reading]:
    for reading in readings:
        tally[reading.status] += 1
        tally["failures"] += reading.has_failure
        yield reading


def _with_bar(readings: Iterable[Reading], total: int) -> Iterator[Reading]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(readings, total, description="Reading")
