"""Frozen values and errors, shared by every other package."""

from wetread.domain.clinical import Clinical
from wetread.domain.errors import (
    BundleError,
    CollectionError,
    ConflictError,
    MissingExtraError,
    NotAnImageError,
    NotFoundError,
    PeerError,
    TableError,
    UnreadableError,
    UsageError,
    WetreadError,
)
from wetread.domain.images import Acquisition, Floats, Frame, Image, Pixels, Skipped, Study
from wetread.domain.reading import Concept, Evidence, Finding, OperatingPoint, Reading, Report, Sentence, State, Status

__all__ = [
    "Acquisition",
    "BundleError",
    "Clinical",
    "CollectionError",
    "Concept",
    "ConflictError",
    "Evidence",
    "Finding",
    "Floats",
    "Frame",
    "Image",
    "MissingExtraError",
    "NotAnImageError",
    "NotFoundError",
    "OperatingPoint",
    "PeerError",
    "Pixels",
    "Reading",
    "Report",
    "Sentence",
    "Skipped",
    "State",
    "Status",
    "Study",
    "TableError",
    "UnreadableError",
    "UsageError",
    "WetreadError",
]
