"""`wetread send`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread
from wetread.cli.output import say
from wetread.export.text import printable


def send(
    objects: Annotated[list[Path], typer.Argument(help="DICOM files, or folders of them.")],
    to: Annotated[str, typer.Option(help="AE@HOST:PORT for C-STORE, or a DICOMweb URL for STOW-RS.")],
    ae_title: Annotated[str, typer.Option(help="Our own.")] = "WETREAD",
) -> None:
    """Deliver DICOM objects, and confirm each one."""
    receipts = wetread.send(*objects, to=to, ae_title=ae_title)
    for file, problem in receipts:
        print(printable(f"failed  {file}: {problem}" if problem else f"stored  {file}"))
    failed = sum(bool(problem) for _, problem in receipts)
    say(f"{len(receipts) - failed} stored, {failed} failed")
    if failed:
        raise typer.Exit(1)
