"""`wetread preview`"""

from pathlib import Path
from typing import Annotated

import typer

from wetread import api

_WINDOW_HELP = (
    "stored (the default; minmax if the file has none), minmax, auto, soft-tissue, lung, bone, brain or liver."
)


def preview(
    file: Annotated[Path, typer.Argument(help="One image file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The PNG to write.")],
    window: Annotated[str | None, typer.Option(help=_WINDOW_HELP)] = None,
    frame: Annotated[int | None, typer.Option(help="Counted from 0. Default: the first, or a NIfTI's middle.")] = None,
    model_view: Annotated[bool, typer.Option("--model-view", help="Write what the model sees.")] = False,
    model: Annotated[Path | None, typer.Option(help="The bundle for --model-view. Default: the starter.")] = None,
    enhance: Annotated[
        str | None, typer.Option(help="equalise, clahe, exposure-fusion or gamma. Default: the model's.")
    ] = None,
) -> None:
    """Write a frame as a PNG, at its own size or as the model sees it."""
    api.preview(file, output, window=window, frame=frame, model_view=model_view, model=model, enhance=enhance)
