"""Opening DICOM files, without letting their contents reach a log."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.multival import MultiValue

from wetread.imaging.stack import damage_reported

# pydicom quotes the header values that it dislikes, in a warning and in its log.
_parsing = ContextVar("parsing", default=False)
warnings.filterwarnings("ignore", module=r"(py|high)dicom\.")
for _logger in ("pydicom", "pydicom.pixels.decoders.base", "pydicom.pixels.utils", "pydicom.pixels.processing"):
    logging.getLogger(_logger).addFilter(lambda _: not _parsing.get())


@contextmanager
def quietly() -> Iterator[None]:
    token = _parsing.set(True)
    try:
        yield
    finally:
        _parsing.reset(token)


@contextmanager
def parsing() -> Iterator[None]:
    """Wraps all access to a dataset, since pydicom parses each element only when it is first used."""
    with quietly(), damage_reported("DICOM"):
        yield


def open_dataset(source: Path | Dataset, *, header_only: bool = False) -> Dataset:
    if isinstance(source, Dataset):
        return source
    return pydicom.dcmread(source, force=True, stop_before_pixels=header_only)


def values_of(dataset: Dataset, keyword: str) -> list[Any]:
    """An element's values. One that is empty or malformed counts as missing."""
    try:
        value = dataset.get(keyword)
    except (ValueError, TypeError):
        return []
    values = list(value) if isinstance(value, MultiValue | list | pydicom.Sequence) else [value]
    return [value for value in values if value is not None and value != ""]


def text_of(dataset: Dataset, keyword: str) -> str:
    return " ".join(map(str, values_of(dataset, keyword))).strip()


def numbers_of(dataset: Dataset, keyword: str) -> list[float]:
    try:
        return [float(value) for value in values_of(dataset, keyword)]
    except ValueError:
        return []


def holders(dataset: Dataset, frame: int, group: str) -> list[Dataset]:
    """Where a frame's attributes may be, nearest first: its own functional group, the shared one, the top level."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [*own, *values_of(dataset, "SharedFunctionalGroupsSequence")]
    return [*(item for holder in groups for item in values_of(holder, group)[:1]), dataset]
