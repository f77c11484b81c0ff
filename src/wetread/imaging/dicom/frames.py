"""One frame's stored values, with no more of the file read, and no more of the frame decoded, than is needed."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pil
from pydicom import Dataset, uid
from pydicom.encaps import get_frame, parse_fragments
from pydicom.pixels.utils import get_j2k_parameters

from wetread.domain import UnreadableError
from wetread.imaging.dicom.codecs import READABLE_SYNTAXES, decode_frame, syntax_of_stream, transfer_syntax
from wetread.imaging.dicom.files import ITEM_TAG, numbers_of
from wetread.imaging.dicom.pixel_format import frames_held, pixel_options
from wetread.imaging.jpeg import draft, is_whole
from wetread.imaging.limits import check_size

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_ITEM_HEADER_BYTES = 8
_CUT_SHORT = "the DICOM file is cut short: it ends within its pixel data"


class Frames:
    """A dataset's pixel data. Opening it checks that every frame that the header declares is there."""

    def __init__(self, dataset: Dataset, source: Path | Dataset) -> None:
        self._dataset, self._source = dataset, source
        self._syntax = transfer_syntax(dataset)
        if self._syntax not in READABLE_SYNTAXES:
            raise UnreadableError(f"the DICOM transfer syntax {self._syntax.name} is not supported")
        self._keyword = next((name for name in _PIXEL_KEYWORDS if name in dataset), "")
        element: Any = dataset.get_item(self._keyword, keep_deferred=True) if self._keyword else None
        self._element = element
        stated_length = getattr(self._element, "length", None)
        self._is_on_disk = isinstance(source, Path) and bool(stated_length) and self._element.value is None
        if not self._is_on_disk and not (self._keyword and dataset[self._keyword].value):
            raise UnreadableError("the DICOM file has no pixel data: it is only a header, or it is cut short")
        self.options = pixel_options(dataset, self._keyword)
        check_size(self.options["rows"], self.options["columns"], self.options["number_of_frames"])
        if self._syntax == uid.ExplicitVRBigEndian:
            self.options["pixel_vr"] = self._element.VR
        with self._opened() as pixel_data:
            held = self._count_frames(
                io.BytesIO(pixel_data) if isinstance(pixel_data, bytes | bytearray) else pixel_data
            )
        declared = self.options["number_of_frames"]
        if not held:
            raise UnreadableError("the DICOM file's pixel data is smaller than the image that its header describes")
        if held < declared:
            raise UnreadableError(f"the DICOM header declares {declared} frames, but the file holds only {held}")

    def values(self, frame: int, detail: int | None) -> NDArray[Any]:
        """Return a frame's stored values. With `detail`, a grey frame may be reduced, down to that shortest side."""
        is_grey = self.options["photometric_interpretation"].startswith("MONOCHROME")
        if not (is_grey and detail and min(self.options["rows"], self.options["columns"]) >= 2 * detail):
            detail = None
        padding = numbers_of(self._dataset, "PixelPaddingValue")[:1] if is_grey else []
        if padding:
            padding += numbers_of(self._dataset, "PixelPaddingRangeLimit")[:1]
        with self._opened() as pixel_data:
            # A codec that reduces would blend an extreme padding value into the pixels beside it.
            values = self._decoded_small(pixel_data, frame, detail) if detail and not any(padding) else None
            if values is None:
                values = decode_frame(pixel_data, frame, self._syntax, self.options)
        if padding:
            values = _without_padding(values, padding)
        return _binned(values, min(values.shape) // detail) if detail else values

    def all_stored(self) -> NDArray[Any]:
        """Return every frame's values exactly as they are stored, with colour as RGB."""
        frames = range(self.options["number_of_frames"])
        with self._opened() as pixel_data:
            return np.stack([decode_frame(pixel_data, frame, self._syntax, self.options) for frame in frames])

    def _count_frames(self, file: BinaryIO) -> int:
        """Count the frames, at most, that the data holds. Correct the transfer syntax if the data belies it."""
        start = file.tell()
        opens_with_item = file.read(len(ITEM_TAG)) == ITEM_TAG
        available = file.seek(0, os.SEEK_END) - start
        file.seek(start)
        length = getattr(self._element, "length", available)
        is_undefined = length == _UNDEFINED_LENGTH or getattr(self._element, "is_undefined_length", False)
        if not is_undefined and length > available:
            raise UnreadableError(_CUT_SHORT)
        if not (opens_with_item and (is_undefined or self._syntax.is_encapsulated)):
            if self._syntax.is_encapsulated:
                self._syntax = uid.ExplicitVRLittleEndian
            return frames_held(min(length, available), self.options)
        _, (_, *fragments) = parse_fragments(file)  # The first item is the offset table.
        if fragments:
            file.seek(fragments[0] + _ITEM_HEADER_BYTES)
            self._syntax = syntax_of_stream(file.read(64), self._syntax)
        return len(fragments)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        if not (isinstance(self._source, Path) and self._is_on_disk):
            yield self._dataset[self._keyword].value
            return
        with self._source.open("rb") as file:
            file.seek(self._element.value_tell)
            yield file

    def _decoded_small(self, pixel_data: bytes | BinaryIO, frame: int, detail: int) -> NDArray[Any] | None:
        """Decode at reduced size, if the codec can. Most of its work is in the finest levels."""
        rows, columns = self.options["rows"], self.options["columns"]
        can_reduce = self._syntax in (uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless)
        if not can_reduce or self.options.get("pixel_representation"):
            return None
        encoded = get_frame(pixel_data, frame, number_of_frames=self.options["number_of_frames"])
        levels = (min(rows, columns) // detail).bit_length() - 1
        try:
            picture: Any = Pil.open(io.BytesIO(encoded), formats=["JPEG", "JPEG2000"])
            if picture.size != (columns, rows) or picture.mode not in ("L", "I;16") or not is_whole(encoded):
                return None
            if picture.format == "JPEG":
                draft(picture, detail)
                return np.asarray(picture)
            stream = get_j2k_parameters(encoded)
            # Pillow rounds the reduced size to the nearest, and the standard rounds it up.
            picture.reduce, picture._size = levels, tuple(-(-side >> levels) << levels for side in picture.size)
            values = np.asarray(picture)
        except OSError:  # The stream has fewer levels, or is damaged: the full decoder will tell which.
            return None
        # Pillow shifts samples up to fill its 8 or 16 bits.
        return None if stream.get("is_signed", True) else values >> (8 * values.itemsize - int(stream["precision"]))


def _without_padding(values: NDArray[Any], padding: list[float]) -> NDArray[Any]:
    """Move padding to the nearest end of the real values, where it is flat and cannot stretch a window."""
    # The cast mends a negative value that was written as unsigned.
    ends = np.array(padding).astype(np.int64).astype(values.dtype)
    is_real = (values < ends.min()) | (values > ends.max())
    if is_real.all() or not is_real.any():
        return values
    real = values[is_real]
    return np.asarray(values.clip(real.min(), real.max()))


def _binned(values: NDArray[Any], factor: int) -> NDArray[Any]:
    """Average each square of `factor` by `factor` pixels."""
    if factor < 2:
        return values
    values = np.pad(values, [(0, -side % factor) for side in values.shape], "edge")
    bands = values.reshape(-1, factor, values.shape[1]).sum(axis=1, dtype=np.float32)
    return np.asarray(sum(bands[:, start::factor] for start in range(factor)) / np.float32(factor**2))
