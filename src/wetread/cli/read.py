"""`wetread read`"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import ModelFolders, Output, Point, Raw
from wetread.cli.output import refuse_to_overwrite, results_to, say
from wetread.domain import Reading, UsageError
from wetread.domain.imageclef import SUBMISSION_NAME
from wetread.export import FORMATS

_STUDIES_WORTH_A_BAR = 200


def read(
    paths: Annotated[list[Path], typer.Argument(help="Images, folders, or a CSV of id,path.", readable=False)],
    model: ModelFolders = None,
    format_name: Annotated[str, typer.Option("--format", help=", ".join(FORMATS))] = "text",
    output: Output = None,
    per_image: Annotated[bool, typer.Option("--per-image", help="Read each file alone.")] = False,
    operating_point: Point = "cautious",
    explain: Annotated[bool, typer.Option("--explain", help="Add a heat map, peak and box to each label.")] = False,
    raw: Raw = False,
    template: Annotated[Path | None, typer.Option(help="Your sections, wording and advice, as TOML.")] = None,
    age: Annotated[str | None, typer.Option(help="In years, or like 3M. Default: the header's.")] = None,
    sex: Annotated[str | None, typer.Option(help="female, male or other. Default: the header's.")] = None,
    indication: Annotated[str | None, typer.Option(help="Why the study was done. Default: the header's.")] = None,
) -> None:
    """Read images: concepts and a caption for each, and findings and a draft report for chest films."""
    from wetread.imaging.listing import find_studies
    from wetread.model.options import Options

    if format_name not in FORMATS:
        raise UsageError(f"unknown format '{format_name}'; choose from {', '.join(FORMATS)}")
    is_zip = output is not None and output.suffix.lower() == ".zip"
    if is_zip and not format_name.startswith("imageclef"):
        raise UsageError("a zip is an ImageCLEF submission: use --format imageclef-concepts or imageclef-captions")
    options = Options.given(
        operating_point=operating_point,
        explain=explain,
        raw=raw,
        template=template,
        age=age,
        sex=sex,
        indication=indication,
    )
    studies = find_studies(paths, per_image=per_image)
    images = (Path(source.name) for study in studies for source in study.sources if source.kind)
    refuse_to_overwrite(output, chain(paths, images, [template] if template else []))
    readings: Iterable[Reading] = wetread.api.load(model).stream(studies, options)
    if len(studies) >= _STUDIES_WORTH_A_BAR and sys.stderr.isatty() and (output or not sys.stdout.isatty()):
        from wetread.storage.progress import Progress

        readings = Progress().track(readings, len(studies), "Reading")
    tally: Counter[str] = Counter()
    with results_to(output, zipped_as=SUBMISSION_NAME if is_zip else None) as results:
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
