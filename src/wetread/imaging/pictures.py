"""PNG, JPEG, TIFF and their like, on disk or in memory."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pil
from PIL import ImageOps

from wetread.domain import Acquisition, Pixels, UnreadableError
from wetread.imaging.limits import MOST_PIXELS, check_size
from wetread.imaging.stack import damage_reported
from wetread.imaging.windows import without_stored_window

_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_ORIENTATION, _QUARTER_TURNS = 274, (5, 6, 7, 8)
_PNG_BIT_DEPTH_AT = 24
_TIFF_BITS_PER_SAMPLE, _TIFF_PHOTOMETRIC, _TIFF_WHITE_IS_ZERO = 258, 262, 0


class PictureStack:
    default_frame = 0

    def __init__(self, source: Path | Pil.Image, kind: str = "picture") -> None:
        self._kind = kind
        self._bytes = source.read_bytes() if isinstance(source, Path) else b""
        with damage_reported(kind):
            try:
                self._picture = (
                    Pil.open(io.BytesIO(self._bytes), formats=[kind]) if isinstance(source, Path) else source
                )
            except (Pil.DecompressionBombError, Pil.DecompressionBombWarning) as error:
                raise UnreadableError(f"the image is too large: past the limit of {MOST_PIXELS:,} pixels") from error
            count = getattr(self._picture, "n_frames", 1) if kind == "TIFF" else 1
        check_size(self._picture.height, self._picture.width, count)
        self.frames: Sequence[int] = range(count)
        self.acquisition = Acquisition(is_volume=count > 1)
        self.size = self._stored_size = self._picture.size

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        with damage_reported(self._kind):
            picture = self._picture
            if len(self.frames) > 1:
                picture.seek(frame)
                check_size(picture.height, picture.width)
                self._stored_size = picture.size
            # Pillow gives a TIFF's size as displayed, and any other picture's as stored.
            is_turned = picture.format != "TIFF" and picture.getexif().get(_ORIENTATION) in _QUARTER_TURNS
            self.size = self._stored_size[::-1] if is_turned else self._stored_size
            if detail and self._kind == "JPEG":
                picture.draft("L", (detail, detail))
            if picture.mode in _DEEP_MODES:
                pixels = without_stored_window(np.asarray(_upright(picture)), window)
                return 255 - pixels if self._tiff_tag(_TIFF_PHOTOMETRIC) == _TIFF_WHITE_IS_ZERO else pixels
            if (values := self._deep_colour(frame)) is not None:
                exif = picture.getexif().tobytes()
                picture = Pil.fromarray(ArrayStack(values).render(0, window))
                picture.info["exif"] = exif
            pixels = np.asarray(_opaque(_upright(picture), grey=detail is not None))
            return pixels if window in ("stored", "auto") else without_stored_window(pixels, window)

    def _tiff_tag(self, tag: int) -> Any:
        return getattr(self._picture, "tag_v2", {}).get(tag)

    def _deep_colour(self, frame: int) -> NDArray[Any] | None:
        """16-bit samples in several channels, of which Pillow would keep only the high byte."""
        if self._kind == "PNG" and self._bytes[_PNG_BIT_DEPTH_AT] == 16:
            from imagecodecs import png_decode

            return np.asarray(png_decode(self._bytes))
        if self._kind == "TIFF" and 16 in (self._tiff_tag(_TIFF_BITS_PER_SAMPLE) or ()):
            from imagecodecs import tiff_decode

            values = np.asarray(tiff_decode(self._bytes, index=frame))
            return values if values.shape[-1] <= 4 else np.moveaxis(values, 0, -1)
        return None


class ArrayStack:
    """An array of (rows, columns), (rows, columns, channels) or (frames, rows, columns[, channels])."""

    default_frame = 0

    def __init__(self, values: NDArray[Any]) -> None:
        if values.dtype.kind not in "buif" or not 2 <= values.ndim <= 4:
            raise UnreadableError(f"an array of {values.dtype} in the shape {values.shape} is not an image")
        has_channels = values.ndim > 2 and values.shape[-1] <= 4
        values = values if has_channels else values[..., None]
        if values.ndim > 4:
            raise UnreadableError("an array of four dimensions must have its channels last")
        self._values = values if values.ndim == 4 else values[None]
        count, rows, columns, _ = self._values.shape
        check_size(rows, columns, count)
        self.size = columns, rows
        self.frames: Sequence[int] = range(count)
        self.acquisition = Acquisition(is_volume=count > 1)

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        channels = self._values[frame]
        values: NDArray[Any] = channels[..., :3] if channels.shape[-1] >= 3 else channels[..., 0]
        if values.dtype == np.uint8 and window in ("stored", "auto"):
            return values
        return without_stored_window(values, window)


def _upright(picture: Pil.Image) -> Pil.Image:
    return ImageOps.exif_transpose(picture) if picture.getexif() else picture


def _opaque(picture: Pil.Image, *, grey: bool) -> Pil.Image:
    mode = "L" if grey or picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        picture = Pil.alpha_composite(Pil.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    return picture if picture.mode == mode else picture.convert(mode)
