"""The DICOM display pipeline: modality LUT, then window or VOI LUT, then at most one inversion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut

from wetread.domain import Floats, Pixels
from wetread.domain.concepts import CT
from wetread.imaging.dicom.acquisition import acquisition_of
from wetread.imaging.dicom.files import holders, numbers_of, open_dataset, parsing, text_of, values_of
from wetread.imaging.dicom.frames import Frames
from wetread.imaging.dicom.geometry import frame_count, slice_position
from wetread.imaging.limits import check_size
from wetread.imaging.windows import Window, shows_detail, to_levels, without_stored_window


class DicomStack:
    default_frame = 0

    def __init__(self, source: Path | Dataset) -> None:
        with parsing():
            self._dataset = header = open_dataset(source)
            count = frame_count(header)
            check_size(header.Rows, header.Columns, count)
            self.size = header.Columns, header.Rows
            self._frames = Frames(header, source)
            self.acquisition = acquisition_of(header)
            self.frames: Sequence[int] = range(count)
            if count > 1 and "PerFrameFunctionalGroupsSequence" in header:
                self.frames = sorted(self.frames, key=lambda frame: slice_position(header, frame) or 0)

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        with parsing():
            dataset = self._dataset
            stored = self._frames.values(frame, detail)
            photometric = text_of(dataset, "PhotometricInterpretation")
            if photometric == "PALETTE COLOR":
                colours = apply_color_lut(stored, dataset)[..., :3]
                return to_levels(colours, 0, 255 if colours.max() <= 255 else 65535)
            if stored.ndim == 3:
                return to_levels(stored, 0, 2**dataset.BitsStored - 1)
            pixels = self._windowed(_modality_values(stored, dataset, frame), frame, window)
            inverted = photometric == "MONOCHROME1" or text_of(dataset, "PresentationLUTShape") == "INVERSE"
            return 255 - pixels if inverted else pixels

    def _windowed(self, values: Floats, frame: int, window: str) -> Pixels:
        if window in ("stored", "auto"):
            pixels = _stored_window(values, self._dataset, frame)
            if pixels is not None and (window == "stored" or shows_detail(pixels)):
                return pixels
        return without_stored_window(values, window, hounsfield=self.acquisition.modality == CT)


def _modality_values(stored: NDArray[Any], dataset: Dataset, frame: int) -> Floats:
    for holder in holders(dataset, frame, "PixelValueTransformationSequence"):
        if lut := _lut(holder, "ModalityLUTSequence"):
            return _look_up(stored, lut, dataset)
        slope, intercept = numbers_of(holder, "RescaleSlope"), numbers_of(holder, "RescaleIntercept")
        if slope or intercept:
            return stored.astype(np.float32) * ((slope and slope[0]) or 1) + (intercept[0] if intercept else 0)
    return stored.astype(np.float32)


def _stored_window(values: Floats, dataset: Dataset, frame: int) -> "Pixels | None":
    for holder in holders(dataset, frame, "FrameVOILUTSequence"):
        centers, widths = numbers_of(holder, "WindowCenter"), numbers_of(holder, "WindowWidth")
        if centers and widths and widths[0] > 0:
            return Window(centers[0], widths[0], text_of(holder, "VOILUTFunction") or "LINEAR").apply(values)
        if lut := _lut(holder, "VOILUTSequence"):
            return to_levels(_look_up(values, lut, dataset), 0, 2 ** lut.LUTDescriptor[2] - 1)
    return None


def _lut(holder: Dataset, keyword: str) -> Dataset | None:
    usable = (item for item in values_of(holder, keyword) if item.get("LUTData") and item.get("LUTDescriptor"))
    return next(usable, None)


def _look_up(values: NDArray[Any], lut: Dataset, dataset: Dataset) -> Floats:
    entries, first_value, _ = lut.LUTDescriptor
    table = lut.LUTData
    if isinstance(table, bytes):
        word = ">u2" if dataset.original_encoding[1] is False else "<u2"
        table = np.frombuffer(table, "u1" if len(table) == entries else word)
    looked_up: Floats = np.asarray(table, np.float32).take(values.astype(np.int64) - first_value, mode="clip")
    return looked_up
