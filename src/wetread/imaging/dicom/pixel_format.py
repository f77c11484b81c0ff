"""How a DICOM header describes its pixel data, with a plain reason where that is not enough to decode it."""

from typing import Any

from pydicom import Dataset
from pydicom.pixels.utils import as_pixel_options

from wetread.domain import UnreadableError
from wetread.imaging.dicom.files import text_of
from wetread.imaging.dicom.geometry import frame_count

_GREY_OR_INDEXED = ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR")
_COLOUR = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT", "YBR_PARTIAL_420", "YBR_PARTIAL_422")


def pixel_options(dataset: Dataset, keyword: str) -> dict[str, Any]:
    """Return pydicom's decoding options, filling in what follows from the rest of the header.

    Nothing is guessed that could turn an image negative or wrap its values round.
    """
    options = {name: value for name, value in as_pixel_options(dataset).items() if value not in (None, "")}
    required = {"rows": "Rows", "columns": "Columns", "bits_allocated": "BitsAllocated"}
    required["photometric_interpretation"] = "PhotometricInterpretation"
    if keyword == "PixelData":
        required["pixel_representation"] = "PixelRepresentation"
    if missing := [attribute for name, attribute in required.items() if name not in options]:
        raise UnreadableError(f"the DICOM header lacks {' and '.join(missing)}, needed to decode its pixels")
    photometric, bits = text_of(dataset, "PhotometricInterpretation").upper(), options["bits_allocated"]
    if photometric not in (*_GREY_OR_INDEXED, *_COLOUR):
        raise UnreadableError("the DICOM file's PhotometricInterpretation (its colour model) is not supported")
    options.update(pixel_keyword=keyword, photometric_interpretation=photometric, number_of_frames=frame_count(dataset))
    options["bits_stored"] = min(options.get("bits_stored") or bits, bits)
    options.setdefault("samples_per_pixel", 3 if photometric in _COLOUR else 1)
    options.setdefault("planar_configuration", 0)
    if options["samples_per_pixel"] not in (1, 3):
        raise UnreadableError(f"DICOM images with {options['samples_per_pixel']} samples per pixel are not supported")
    if bits not in (1, 8, 16, 32, 64):
        raise UnreadableError(f"DICOM pixels packed in {bits} bits (BitsAllocated) are not supported")
    return options


def frames_held(length: int, options: dict[str, Any]) -> int:
    """Return how many whole frames this many bytes of uncompressed pixel data hold."""
    samples = 2 if options["photometric_interpretation"] == "YBR_FULL_422" else options["samples_per_pixel"]
    return int(8 * length // (options["rows"] * options["columns"] * samples * options["bits_allocated"]))
