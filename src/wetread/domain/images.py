"""Images, and the studies that they belong to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from wetread.domain.clinical import Clinical
from wetread.domain.patients import Patient

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Pixels: TypeAlias = "NDArray[np.uint8]"
"""Display pixels: (rows, columns) for grey, (rows, columns, 3) for colour."""

Floats: TypeAlias = "NDArray[np.floating]"

# The directions at the right and bottom edges of a mirrored frontal view, in each of its four rotations.
_MIRRORED = (("R", "F"), ("F", "L"), ("L", "H"), ("H", "R"))


@dataclass(frozen=True, kw_only=True)
class Orientation:
    """How the patient lies in the stored pixels, according to the header.

    Directions are DICOM's: L(eft), R(ight), H(ead), F(oot), A(nterior) and P(osterior), or empty where unknown.
    A frontal view is conventionally shown with the patient's left on the right and the feet at the bottom.

    >>> mirrored = Orientation(right="R", down="F")
    >>> mirrored.is_mirrored, mirrored.quarter_turns
    (True, 0)
    """

    right: str = ""
    """The patient's direction at the image's right edge."""
    down: str = ""
    """The patient's direction at the image's bottom edge."""
    is_flipped: bool = False
    """FieldOfViewHorizontalFlip: the device flipped the detector's image. That is how it hangs a PA view the usual
    way, so on its own it does not mean that the image is mirrored."""

    @property
    def is_mirrored(self) -> bool:
        """Whether this is a frontal view that, once upright, has the patient's left on the left."""
        return (self.right, self.down) in _MIRRORED

    @property
    def quarter_turns(self) -> int:
        """How many anticlockwise quarter turns (as `numpy.rot90` counts them) bring the head to the top."""
        if self.down in ("F", "H"):
            return 0 if self.down == "F" else 2
        return {"H": 1, "F": 3}.get(self.right, 0)


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """What a file's header says about its image. Modality, region and view are CUIs, or None where it does not say."""

    modality: str | None = None
    region: str | None = None
    view: str | None = None
    has_other_view: bool = False
    """The header names a view that has no concept here, such as decubitus or oblique. None should be guessed."""
    is_volume: bool = False
    """One slice or frame among many, so that what it does not show cannot be ruled out."""
    from_scanner: bool = False
    """A CT, MR, nuclear or ultrasound scanner's own object, not a screen capture."""
    is_animal: bool = False
    description: str = field(default="", repr=False)
    """The series description and body part, in the site's own words. It is searched, and never shown."""
    spacing: tuple[float, float] | None = None
    """The width and height of a source pixel, in millimetres."""
    orientation: Orientation = Orientation()
    limitations: tuple[str, ...] = ()
    """Why this image cannot rule a finding out, each as a clause of the technique note."""


@dataclass(frozen=True, kw_only=True)
class Frame:
    """One frame of one file. Frames count from 0."""

    file: str
    frame: int = 0
    series: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Image:
    """A decoded frame. Its pixels are as stored: `orientation` says how they should be turned or mirrored."""

    source: Frame
    pixels: Pixels
    acquisition: Acquisition = Acquisition()
    size: tuple[int, int] | None = None
    """The source's width and height. `pixels` may be a smaller copy."""
    in_colour: Callable[[], Pixels] | None = field(default=None, repr=False)
    """Decodes the frame again with its colours. Models see grey, which decodes faster, and seldom need this."""

    @property
    def source_size(self) -> tuple[int, int]:
        """The source's width and height, whether or not `pixels` were reduced."""
        return self.size or (self.pixels.shape[1], self.pixels.shape[0])

    @property
    def spacing(self) -> tuple[float, float] | None:
        """The width and height of a source pixel, in millimetres, if the file gives them."""
        return self.acquisition.spacing

    @property
    def orientation(self) -> Orientation:
        return self.acquisition.orientation


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """A file that was left out of a study, and why."""

    file: str
    reason: str
    failed: bool = False
    """True if it should have been read and could not be; False if it is no image to read."""


@dataclass(frozen=True, kw_only=True)
class Study:
    """One patient's images, decoded and ready to read."""

    id: str
    files: tuple[str, ...]
    images: tuple[Image, ...]
    skipped: tuple[Skipped, ...] = ()
    clinical: Clinical = Clinical()
    patient: Patient = field(default_factory=Patient)
    accession_number: str = ""
    date: str = ""
    """YYYYMMDD, or empty."""
    limitations: tuple[str, ...] = ()
    """Why the study cannot rule a finding out, each as a clause of the technique note."""
