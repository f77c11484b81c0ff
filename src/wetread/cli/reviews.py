"""`wetread reviews`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread
from wetread.cli.options import Deidentify, StoreFolder
from wetread.cli.output import say


def reviews(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the collection, or a .csv file.")],
    store: StoreFolder = None,
    votes: Annotated[bool, typer.Option("--votes", help="Export the blinded votes instead, as a table.")] = False,
    deidentify: Deidentify = False,
) -> None:
    """Export the review page's reviews, as a collection for `train` and `calibrate` or as a table."""
    if exported := wetread.export_reviews(output, store=store, votes=votes, deidentify=deidentify):
        say(f"wrote {exported.written} studies to {output}")
        if exported.kept:
            say(f"kept {exported.kept} more from an earlier export")
        if exported.without_images:
            say(f"left out {exported.without_images} without the images that their reader saw")
