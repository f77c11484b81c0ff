"""One frame of one file, as a person or as a model sees it."""

from collections.abc import Callable
from pathlib import Path
from typing import cast, get_args

import numpy as np
from PIL import Image as Pil

from wetread.domain import Frame, Image, NotAnImageError, Pixels, UnreadableError, UsageError
from wetread.imaging.enhancement import USUAL_GAMMA, Enhancement, enhance
from wetread.imaging.limits import check_size
from wetread.imaging.prepare import detail_needed, prepare, reduced
from wetread.imaging.sources import Content, identify
from wetread.imaging.windows import check_window_name

_MAX_ASPECT = 10  # Beyond this, the header is wrong.


def preview(
    image: Content,
    *,
    window: str | None = None,
    frame: int | None = None,
    model_size: int | None = None,
    enhancement: str = "none",
    gamma: float = USUAL_GAMMA,
    hang: Callable[[Image], Pixels] = lambda image: image.pixels,
) -> Pixels:
    """Return display pixels at the image's own size or, with `model_size`, the input of a model of that size.

    `hang` gives the pixels that the model takes from an image, once it has hung and cropped it.
    """
    window = window or ("auto" if model_size else "stored")
    check_window_name(window)
    if enhancement not in get_args(Enhancement):
        raise UsageError(f"unknown enhancement '{enhancement}'; choose from {', '.join(get_args(Enhancement))}")
    method = cast(Enhancement, enhancement)
    if isinstance(image, Path) and not image.is_file():
        raise UsageError(f"{image}: {'a folder, not one file' if image.is_dir() else 'no such file'}")
    source = identify(image, "image")
    if source.problem:
        raise (UnreadableError if source.problem.failed else NotAnImageError)(source.problem.reason)
    stack = source.open()
    frame = stack.default_frame if frame is None else frame
    if not 0 <= frame < len(stack.frames):
        raise UsageError(f"there is no frame {frame}: the frames are 0 to {len(stack.frames) - 1}")
    if model_size is None:
        pixels = _with_square_pixels(stack.render(frame, window), stack.pixel_aspect)
        return pixels if method == "none" else enhance(reduced(pixels, max(pixels.shape)), method, gamma)
    detail = detail_needed(model_size)
    grey = reduced(stack.render(frame, window, detail), detail)
    decoded = Image(source=Frame(file=source.name, frame=frame), pixels=grey, acquisition=stack.acquisition)
    return prepare(hang(decoded), model_size, method, gamma)


def _with_square_pixels(pixels: Pixels, aspect: float) -> Pixels:
    """Stretch the side along which pixels are longer, so that anatomy keeps its proportions."""
    stretch = max(aspect, 1 / aspect)
    if not 1.01 < stretch <= _MAX_ASPECT:
        return pixels
    rows, columns = pixels.shape[:2]
    rows, columns = (round(rows * stretch), columns) if aspect > 1 else (rows, round(columns * stretch))
    check_size(rows, columns)
    return np.asarray(Pil.fromarray(pixels).resize((columns, rows), Pil.Resampling.BICUBIC))
