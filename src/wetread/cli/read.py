"""`wetread read`"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import Device, Engine, ModelFolders, Output, Point, Raw, Sources, TemplateFile
from wetread.cli.output import results_to, say
from wetread.domain import Reading, UsageError
from wetread.domain.imageclef import SUBMISSION_NAME
from wetread.export import FORMATS, writer_for
from wetread.storage.outputs import check_output

_STUDIES_WORTH_A_JOURNAL, _STUDIES_WORTH_A_BAR = 20, 200


def read(
    paths: Sources,
    model: ModelFolders = None,
    format_name: Annotated[str, typer.Option("--format", help=", ".join(FORMATS))] = "text",
    output: Output = None,
    per_image: Annotated[bool, typer.Option("--per-image", help="Read each file alone.")] = False,
    operating_point: Point = "cautious",
    explain: Annotated[bool, typer.Option("--explain", help="Add a heat map, peak and box to each label.")] = False,
    raw: Raw = False,
    template: TemplateFile = None,
    age: Annotated[str | None, typer.Option(help="In years, or like 3M. Default: the header's.")] = None,
    sex: Annotated[str | None, typer.Option(help="female, male or other. Default: the header's.")] = None,
    indication: Annotated[str | None, typer.Option(help="Why the study was done. Default: the header's.")] = None,
    device: Device = "auto",
    engine: Engine = "local",
) -> None:
    """Read images: concepts and a caption for each, and findings and a draft report for chest films."""
    from wetread.engines.journal import journal_for
    from wetread.engines.running import read_on
    from wetread.imaging.listing import find_studies
    from wetread.model.options import Options
    from wetread.pacs.inputs import locating, with_remote_studies

    is_zip = output is not None and output.suffix.lower() == ".zip"
    if is_zip and not format_name.startswith("imageclef"):
        raise UsageError("a zip is an ImageCLEF submission: use --format imageclef-concepts or imageclef-captions")
    write = writer_for(
        format_name, output, lambda: results_to(output, "read", zipped_as=SUBMISSION_NAME if is_zip else None)
    )
    options = Options.given(
        operating_point=operating_point,
        explain=explain,
        raw=raw,
        template=template,
        age=age,
        sex=sex,
        indication=indication,
    )
    studies = find_studies(list(with_remote_studies(paths)), per_image=per_image)
    images = (source.name for study in studies for source in study.sources if source.kind)
    check_output(output, "read", map(Path, chain(paths, images, [str(template)] if template else [])))
    loaded = wetread.api.load(model, device=device)
    loaded.check(options)
    read_all = partial(read_on, engine, model=loaded, options=options)
    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        if len(studies) >= _STUDIES_WORTH_A_JOURNAL and output and _is_kept(output):
            readings = stack.enter_context(
                journal_for(
                    output / "results" if FORMATS[format_name].goes_to == "folder" else output,
                    f"{loaded.fingerprint} {options}",
                )
            ).readings(studies, read_all)
        else:
            readings = read_all(studies)
        if len(studies) >= _STUDIES_WORTH_A_BAR and sys.stderr.isatty() and (output or not sys.stdout.isatty()):
            from wetread.system.progress import Progress

            readings = Progress().track(readings, len(studies), "Reading")
        unwritten = write(_counted(readings, tally), stack.enter_context(locating()))
    for problem in unwritten:
        say(f"no result for {problem}")
    if output or tally["read"] < len(studies) or tally["failures"]:
        partly = tally["failures"] - tally["failed"]
        lost = f"; {partly} of those read had an unreadable file" if partly else ""
        say(f"{tally['read']} read, {tally['declined']} declined, {tally['failed']} failed{lost}")
    if tally["failures"] or unwritten:
        raise typer.Exit(1)


def _is_kept(output: Path) -> bool:
    """A pipe or a device is not."""
    return str(output) != "-" and (output.is_file() or output.is_dir() or not output.exists())


def _counted(readings: Iterable[Reading], tally: Counter[str]) -> Iterator[Reading]:
    for reading in readings:
        tally[reading.status] += 1
        tally["failures"] += reading.has_failure
        yield reading
