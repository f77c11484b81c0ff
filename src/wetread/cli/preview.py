"""`wetread preview`"""

from pathlib import Path
from typing import Annotated

import typer

from wetread.domain import UsageError
from wetread.storage.outputs import check_output, output_file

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
    from PIL import Image, PngImagePlugin

    from wetread.imaging.preview import preview as render
    from wetread.model.bundle import STARTER, read_manifest

    if output.suffix.lower() != ".png":
        raise UsageError(f"the output must be a .png file, not {output}")
    check_output(output, "preview", [file])
    encoder = read_manifest(model or STARTER).encoder
    size = encoder.size if model_view or model else None
    pixels = render(
        file,
        window=window,
        frame=frame,
        model_size=size,
        enhancement=enhance or encoder.enhancement,
        gamma=encoder.gamma,
    )
    signature = PngImagePlugin.PngInfo()
    signature.add_text("Software", "wetread")
    with output_file(output, "preview") as draft:
        Image.fromarray(pixels).save(draft, "PNG", compress_level=3, pnginfo=signature)
