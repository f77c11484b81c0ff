"""`wetread check`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

import wetread
from wetread.cli.options import (
    Columns,
    Data,
    Deidentify,
    Device,
    ModelFolders,
    Output,
    Phrases,
    VocabularyFile,
    WriterFile,
)
from wetread.cli.output import say


def check(
    data: Data,
    reports: Annotated[
        Path | None, typer.Option(help="Another system's drafts, to check in place of the collection's reports.")
    ] = None,
    model: ModelFolders = None,
    writer: WriterFile = None,
    format_name: Annotated[Literal["text", "jsonl", "csv", "html"], typer.Option("--format")] = "text",
    output: Output = None,
    split: Annotated[str, typer.Option(help="all, train, valid or test.")] = "all",
    top: Annotated[int | None, typer.Option(help="Only the most worrying. Default: all, or 100 for html.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add heat maps to jsonl. html always has them.")] = False,
    deidentify: Deidentify = False,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
    device: Device = "auto",
) -> None:
    """A second read: list the studies whose images and report disagree, the most worrying first."""
    checks = wetread.check(
        data,
        reports=reports,
        model=model,
        writer=writer,
        output=output or "-",
        format=format_name,
        split=split,
        top=top,
        explain=explain,
        deidentify=deidentify,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
        device=device,
    )
    counts = checks.counts
    say(
        f"{counts['checked']} checked, {counts['disagreeing']} of them with a disagreement; "
        f"{counts['unchecked']} unchecked, {counts['failed']} failed"
    )
    for reason, count in checks.left_out.items():
        say(f"{count} left out: {reason}")
    if counts["failed"] or counts["partly_failed"]:
        raise typer.Exit(1)
