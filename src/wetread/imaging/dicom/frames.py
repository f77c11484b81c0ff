"""One frame's stored values, with no more of the file read, and no more of the frame decoded, than is needed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pil
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import get_j2k_parameters

from wetread.domain import UnreadableError
from wetread.imaging.dicom.codecs import decode_frame, is_whole, transfer_syntax
from wetread.imaging.dicom.files import text_of
from wetread.imaging.dicom.geometry import frame_count

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_UNDEFINED_LENGTH = 0xFFFFFFFF


class Frames:
    def __init__(self, dataset: Dataset, source: Path | Dataset) -> None:
        self._dataset, self._source = dataset, source
        self._keyword = next((name for name in _PIXEL_KEYWORDS if name in dataset), "")
        self._element: Any = dataset.get_item(self._keyword, keep_deferred=True) if self._keyword else None
        length, start = (getattr(self._element, name, 0) for name in ("length", "value_tell"))
        self._is_on_disk = isinstance(source, Path) and length > 0 and getattr(self._element, "value", b"") is None
        if isinstance(source, Path) and self._is_on_disk:
            has_pixels = length == _UNDEFINED_LENGTH or start + length <= source.stat().st_size
        else:
            has_pixels = bool(self._keyword and dataset[self._keyword].value)
        if not has_pixels:
            raise UnreadableError("the DICOM file is cut short or damaged: its pixel data is missing")

    def values(self, frame: int, detail: int | None) -> NDArray[Any]:
        """With `detail`, a grey frame may come reduced, to no less than that shortest side."""
        dataset = self._dataset
        is_grey = text_of(dataset, "PhotometricInterpretation").startswith("MONOCHROME")
        detail = detail if is_grey and detail and min(dataset.Rows, dataset.Columns) >= 2 * detail else None
        with self._opened() as pixel_data:
            values = self._decoded_small(pixel_data, frame, detail) if detail else None
            if values is None:
                values = decode_frame(dataset, self._keyword, self._element.VR, pixel_data, frame)
        return _binned(values, min(values.shape) // detail) if detail else values

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        if not (isinstance(self._source, Path) and self._is_on_disk):
            yield self._dataset[self._keyword].value
            return
        with self._source.open("rb") as file:
            file.seek(self._element.value_tell)
            yield file

    def _decoded_small(self, pixel_data: bytes | BinaryIO, frame: int, detail: int) -> NDArray[Any] | None:
        """JPEG and JPEG 2000 can skip their finest levels, which hold most of the work."""
        dataset, syntax = self._dataset, transfer_syntax(self._dataset)
        if syntax not in (uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless) or dataset.get(
            "PixelRepresentation"
        ):
            return None
        encoded = get_frame(pixel_data, frame, number_of_frames=frame_count(dataset))
        levels = (min(dataset.Rows, dataset.Columns) // detail).bit_length() - 1
        try:
            picture: Any = Pil.open(io.BytesIO(encoded), formats=["JPEG", "JPEG2000"])
            if (
                picture.size != (dataset.Columns, dataset.Rows)
                or picture.mode not in ("L", "I;16")
                or not is_whole(encoded)
            ):
                return None
            if picture.format == "JPEG":
                picture.draft("L", (detail, detail))
                return np.asarray(picture)
            stream = get_j2k_parameters(encoded)
            # Pillow rounds the reduced size to the nearest, and the standard rounds it up.
            picture.reduce, picture._size = levels, tuple(-(-side >> levels) << levels for side in picture.size)
            values = np.asarray(picture)
        except OSError:  # The stream has fewer levels, or is damaged: the full decoder will tell which.
            return None
        # Pillow shifts samples up to fill its 8 or 16 bits.
        return None if stream.get("is_signed", True) else values >> (8 * values.itemsize - int(stream["precision"]))


def _binned(values: NDArray[Any], factor: int) -> NDArray[Any]:
    if factor < 2:
        return values
    values = np.pad(values, [(0, -side % factor) for side in values.shape], "edge")
    bands = values.reshape(-1, factor, values.shape[1]).sum(axis=1, dtype=np.float32)
    return np.asarray(sum(bands[:, start::factor] for start in range(factor)) / np.float32(factor**2))
