"""One frame of one file, as a person or as a model sees it."""

from pathlib import Path
from typing import cast, get_args

from wetread.domain import NotAnImageError, Pixels, UnreadableError, UsageError
from wetread.imaging.enhancement import USUAL_GAMMA, Enhancement, enhance
from wetread.imaging.prepare import detail_needed, prepare, reduced
from wetread.imaging.sources import identify
from wetread.imaging.windows import check_window_name


def preview(
    path: Path,
    *,
    window: str | None = None,
    frame: int | None = None,
    model_size: int | None = None,
    enhancement: str = "none",
    gamma: float = USUAL_GAMMA,
) -> Pixels:
    """Display pixels at the image's own size or, with `model_size`, the input of a model of that size."""
    window = window or ("auto" if model_size else "stored")
    check_window_name(window)
    if enhancement not in get_args(Enhancement):
        raise UsageError(f"unknown enhancement '{enhancement}'; choose from {', '.join(get_args(Enhancement))}")
    method = cast(Enhancement, enhancement)
    if not path.is_file():
        raise UsageError(f"{path}: {'a folder, not one file' if path.is_dir() else 'no such file'}")
    source = identify(path, str(path))
    if source.problem:
        raise (UnreadableError if source.problem.failed else NotAnImageError)(source.problem.reason)
    stack = source.open()
    frame = stack.default_frame if frame is None else frame
    if not 0 <= frame < len(stack.frames):
        raise UsageError(f"there is no frame {frame}: the frames are 0 to {len(stack.frames) - 1}")
    if model_size is None:
        pixels = stack.render(frame, window)
        return pixels if method == "none" else enhance(reduced(pixels, max(pixels.shape)), method, gamma)
    return prepare(stack.render(frame, window, detail_needed(model_size)), model_size, method, gamma)
