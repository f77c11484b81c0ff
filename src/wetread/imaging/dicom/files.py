"""Opening DICOM files, without letting their contents reach a log."""

import logging
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

import pydicom
from pydicom import Dataset
from pydicom.filereader import read_dataset, read_preamble
from pydicom.multival import MultiValue
from pydicom.uid import UID

from wetread.imaging.limits import check_unpacked
from wetread.imaging.stack import damage_reported

_DEFLATED = b"1.2.840.10008.1.2.1.99"
_META_WITHIN_BYTES, _LARGEST_LOADED_VALUE = 2**16, 2**20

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
    with source.open("rb") as file:
        is_deflated = _DEFLATED in file.read(_META_WITHIN_BYTES)
        if is_deflated:
            _check_inflation(file)
        file.seek(0)
        # Large values stay on disk until they are asked for.
        return pydicom.dcmread(file, None if is_deflated else _LARGEST_LOADED_VALUE, header_only, force=True)


def _check_inflation(file: BinaryIO) -> None:
    """pydicom inflates a whole file before it looks at it, so the size is counted first."""
    file.seek(0)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while meta.get("TransferSyntaxUID") == _DEFLATED.decode() and not inflater.eof and (chunk := file.read(2**14)):
        size += len(inflater.decompress(chunk))
        check_unpacked(size)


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


def sop_class_of(dataset: Dataset) -> UID:
    meta = getattr(dataset, "file_meta", Dataset())
    return UID(text_of(dataset, "SOPClassUID") or text_of(meta, "MediaStorageSOPClassUID"))


def holders(dataset: Dataset, frame: int, group: str) -> list[Dataset]:
    """Where a frame's attributes may be, nearest first: its own functional group, the shared one, the top level."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [*own, *values_of(dataset, "SharedFunctionalGroupsSequence")]
    return [*(item for holder in groups for item in values_of(holder, group)[:1]), dataset]
