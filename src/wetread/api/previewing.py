"""Showing one frame of an image, as a person or as a model sees it."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.api.arguments import Location
from wetread.api.models import as_model
from wetread.domain import UsageError

if TYPE_CHECKING:
    from PIL.Image import Image

    from wetread.api.models import Models
    from wetread.imaging.sources import Content


def preview(
    image: Location | Content,
    output: Location | None = None,
    *,
    window: str | None = None,
    frame: int | None = None,
    model_view: bool = False,
    model: Models = None,
    enhance: str | None = None,
) -> Image:
    """Draw one frame of an image, at its own size or as a model sees it.

    Args:
        image: A file, a pydicom dataset, a PIL image or an array.
        output: A PNG file to write as well.
        window: `stored` (the default), `minmax`, `auto`, or a CT preset: `soft-tissue`, `lung`, `bone`, `brain` or
            `liver`. With `model_view`, the default is `auto`.
        frame: Counted from 0. The default is the first, or the middle of a NIfTI volume.
        model_view: Draw the model's input instead, which for a chest film is hung and cropped.
        model: A name, a path or a loaded model. Giving one implies `model_view`. The default is the starter.
        enhance: `equalise`, `clahe`, `exposure-fusion` or `gamma`. With `model_view`, the default is the model's.

    Returns:
        A PIL image, which a notebook displays.

    >>> from pydicom import examples
    >>> preview(examples.ct, window="lung").size
    (128, 128)
    """
    from PIL import Image as Pil
    from PIL.PngImagePlugin import PngInfo

    from wetread.imaging.preview import preview as draw
    from wetread.storage.outputs import check_output, output_file

    content = Path(image) if isinstance(image, str | PathLike) else image
    if output is not None:
        if Path(output).suffix.lower() != ".png":
            raise UsageError(f"the output must be a .png file, not {output}")
        check_output(Path(output), "preview", [content] if isinstance(content, Path) else [])
    if model_view or model is not None:
        member = as_model(model, "cpu").members[0]
        encoder = member.manifest.encoder
        method = enhance or encoder.enhancement
        pixels = draw(
            content,
            window=window,
            frame=frame,
            model_size=encoder.size,
            enhancement=method,
            gamma=encoder.gamma,
            hang=member.hung_pixels,
        )
    else:
        pixels = draw(content, window=window, frame=frame, enhancement=enhance or "none")
    picture = Pil.fromarray(pixels)
    if output is not None:
        signature = PngInfo()
        signature.add_text("Software", "wetread")
        with output_file(Path(output), "preview") as draft:
            picture.save(draft, "PNG", compress_level=3, pnginfo=signature)
    return picture
