"""Where a DICOM image lies in the patient, and how large its pixels are."""

import numpy as np
from pydicom import Dataset

from wetread.domain import Floats, Orientation, concepts
from wetread.imaging.dicom.files import holders, numbers_of, text_of, values_of

_PLANES = (concepts.SAGITTAL, concepts.CORONAL, concepts.AXIAL)
_MIN_ALIGNMENT = 0.85  # A cosine. Anything further from an axis is oblique.
_AXIS_ENDS = ("RL", "AP", "FH")  # The negative and positive ends of the patient's x, y and z axes.


def frame_count(dataset: Dataset) -> int:
    return max(1, int(next(iter(numbers_of(dataset, "NumberOfFrames")), 1)))


def slice_position(dataset: Dataset, frame: int) -> float | None:
    """Return the frame's distance along its normal, in millimetres."""
    origin = _frame_numbers(dataset, frame, "PlanePositionSequence", "ImagePositionPatient")
    normal = _normal(dataset, frame)
    return round(float(normal @ origin), 3) if normal is not None and len(origin) == 3 else None


def plane_of(dataset: Dataset) -> str | None:
    """Return the CUI of the first frame's plane, or None if it is oblique or unknown."""
    normal = _normal(dataset, 0)
    if normal is None or np.abs(normal).max() < _MIN_ALIGNMENT:
        return None
    return _PLANES[int(np.abs(normal).argmax())]


def spacing_of(dataset: Dataset) -> tuple[float, float] | None:
    """Return a pixel's width and height in millimetres: in the patient if calibrated, or else at the detector."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing"):
        spacing = _frame_numbers(dataset, 0, "PixelMeasuresSequence", keyword)
        if len(spacing) == 2 and min(spacing) > 0:
            return spacing[1], spacing[0]
    return None


def pixel_aspect(dataset: Dataset) -> float:
    """Return a pixel's height divided by its width."""
    if spacing := spacing_of(dataset):
        return spacing[1] / spacing[0]
    ratio = numbers_of(dataset, "PixelAspectRatio")
    return ratio[0] / ratio[1] if len(ratio) == 2 and min(ratio) > 0 else 1


def orientation_of(dataset: Dataset) -> Orientation:
    # The first letter of each value is its main direction; any others refine it.
    directions = [str(value).strip().upper()[:1] for value in values_of(dataset, "PatientOrientation")]
    if len(directions) != 2:
        cosines = _cosines(dataset, 0)
        directions = [_direction(cosines[:3]), _direction(cosines[3:])] if cosines else ["", ""]
    is_flipped = text_of(dataset, "FieldOfViewHorizontalFlip").upper() == "YES"
    return Orientation(right=directions[0], down=directions[1], is_flipped=is_flipped)


def _direction(cosines: list[float]) -> str:
    axis = int(np.abs(cosines).argmax())
    return _AXIS_ENDS[axis][cosines[axis] > 0] if abs(cosines[axis]) >= _MIN_ALIGNMENT else ""


def _normal(dataset: Dataset, frame: int) -> "Floats | None":
    cosines = _cosines(dataset, frame)
    return np.cross(cosines[:3], cosines[3:]) if cosines else None


def _cosines(dataset: Dataset, frame: int) -> list[float]:
    cosines = _frame_numbers(dataset, frame, "PlaneOrientationSequence", "ImageOrientationPatient")
    return cosines if len(cosines) == 6 else []


def _frame_numbers(dataset: Dataset, frame: int, group: str, keyword: str) -> list[float]:
    return next((numbers for holder in holders(dataset, frame, group) if (numbers := numbers_of(holder, keyword))), [])
