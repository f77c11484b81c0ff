"""Images, and the studies that they belong to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from wetread.domain.clinical import Clinical

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Pixels: TypeAlias = "NDArray[np.uint8]"
"""Display pixels: (rows, columns) for grey, (rows, columns, 3) for colour."""

Floats: TypeAlias = "NDArray[np.floating]"


@dataclass(frozen=True, kw_only=True)
class Acquisition:
    """What a file says of itself. Modality, region and view are CUIs, or None where it does not say."""

    modality: str | None = None
    region: str | None = None
    view: str | None = None
    is_volume: bool = False
    """One slice or frame among many, which cannot speak for the rest."""
    from_scanner: bool = False
    """A CT, MR, nuclear or ultrasound scanner's own object, not a screen capture."""
    is_animal: bool = False


@dataclass(frozen=True, kw_only=True)
class Frame:
    """Which picture of which file. Frames count from 0."""

    file: str
    frame: int = 0
    series: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Image:
    source: Frame
    pixels: Pixels
    acquisition: Acquisition = Acquisition()
    size: tuple[int, int] | None = None
    """The source's width and height, of which `pixels` may be a reduction."""


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """A file that was left out of a study, and why."""

    file: str
    reason: str
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class Study:
    id: str
    files: tuple[str, ...]
    images: tuple[Image, ...]
    skipped: tuple[Skipped, ...] = ()
    clinical: Clinical = Clinical()
