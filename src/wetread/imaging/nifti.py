"""NIfTI volumes, cut in the plane that they were acquired in and shown as a radiologist hangs them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from wetread.domain import Acquisition, Floats, Pixels
from wetread.domain.concepts import AXIAL, CORONAL, SAGITTAL
from wetread.imaging.limits import check_bytes, check_size
from wetread.imaging.stack import damage_reported
from wetread.imaging.windows import without_stored_window

_PLANE_ACROSS = (SAGITTAL, CORONAL, AXIAL)  # indexed by the axis that runs to the Right, Anterior, Superior
_THICK_SLICE_RATIO = 1.5
_AIR_HU = -900


class NiftiStack:
    """The slices of a NIfTI volume. A time series is read at its first time point."""

    pixel_aspect = 1.0

    def __init__(self, path: Path) -> None:
        with damage_reported("NIfTI"):
            image: Any = nibabel.load(path, mmap=False)
            self._data = image.dataobj
            shape = (*image.shape, 1, 1)[:3]
            check_bytes(math.prod(image.shape) * image.get_data_dtype().itemsize)
            self._orientation = nibabel.io_orientation(image.affine)
            voxel = nibabel.affines.voxel_sizes(image.affine)
            self._axis = _slicing_axis(shape, voxel, self._orientation[:, 0])
            rows, columns = (side for axis, side in enumerate(shape) if axis != self._axis)
            check_size(rows, columns, shape[self._axis])
            self._data[(-1,) * len(image.shape)]  # A cut file must fail even if the chosen slices are there.
        self.frames: Sequence[int] = range(shape[self._axis])
        self.size = rows, columns
        self.default_frame = len(self.frames) // 2
        self._across = int(self._orientation[self._axis, 0])
        is_volume = len(self.frames) > 1
        in_plane = [float(voxel[axis]) for axis in np.argsort(self._orientation[:, 0]) if axis != self._axis]
        self.acquisition = Acquisition(
            view=_PLANE_ACROSS[self._across] if is_volume else None,
            is_volume=is_volume,
            # A picture that was converted to NIfTI gets voxels of 1 mm, whatever its scale.
            spacing=(in_plane[0], in_plane[1]) if is_volume else None,
        )

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        values = self.values(frame)
        return without_stored_window(values, window, hounsfield=bool((values < _AIR_HU).any()))

    def values(self, frame: int) -> Floats:
        with damage_reported("NIfTI"):
            index = [slice(frame, frame + 1) if axis == self._axis else slice(None) for axis in range(3)]
            slab = np.atleast_3d(self._data[(*index, 0, 0, 0, 0)[: self._data.ndim]])
            if slab.dtype.names:  # RGB voxels
                slab = np.mean([slab[channel] for channel in slab.dtype.names[:3]], axis=0)
            plane = nibabel.apply_orientation(slab, self._orientation).squeeze(self._across)
            # Head or front at the top; the patient's right, or front, on the left.
            values: Floats = (np.abs(plane) if plane.dtype.kind == "c" else plane).T[::-1, ::-1].astype(np.float32)
            self.size = values.shape[1], values.shape[0]
            return values


def _slicing_axis(shape: Sequence[int], spacing: Sequence[float], directions: Sequence[float]) -> int:
    if min(shape) == 1:
        return shape.index(1)
    thickest = int(np.argmax(spacing))
    return thickest if spacing[thickest] > _THICK_SLICE_RATIO * np.median(spacing) else list(directions).index(2)
