"""One input, a file or an object in memory. Its format is told from its content, not from its name."""

from __future__ import annotations

import re
import stat
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from PIL import Image as Pil

from wetread.domain import NotAnImageError, Skipped, UnreadableError, UsageError
from wetread.imaging.arrays import ArrayStack, as_frames
from wetread.imaging.limits import check_bytes
from wetread.imaging.pictures import open_picture
from wetread.imaging.stack import Stack, cannot_open
from wetread.storage.folders import IMAGE_SUFFIX

if TYPE_CHECKING:
    from pydicom import Dataset

    from wetread.imaging.dicom.header import Header

Content: TypeAlias = "Path | Dataset | Pil.Image | np.typing.NDArray[Any]"

_SIGNATURES = {
    "DICOM": rb".{128}DICM",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{4}\x00{4}",
    "WEBP": rb"RIFF.{4}WEBP",
}
_UNSUPPORTED_SIGNATURES = {
    "a GIF image": rb"GIF8",
    "a JPEG 2000 image outside DICOM": rb"\xff\x4f\xff\x51|\x00\x00\x00\x0cjP",
    "a HEIF or AVIF image": rb".{4}ftyp(hei|mif|avi)",
    "an NRRD volume": rb"NRRD",
    "a MetaImage volume": rb"ObjectType = Image",
}
_FORMATS = "DICOM, NIfTI, PNG, JPEG, TIFF, BMP or WebP"
# Without a preamble, a file starts with an element of group 2 or 8, in either byte order.
_BARE_DICOM = re.compile(rb"[\x02\x08]\x00.\x00|\x00\x08\x00", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Source:
    """An input that has been identified, but not decoded."""

    name: str
    content: Content
    kind: str = ""
    header: Header | None = None
    problem: Skipped | None = None
    """Why it cannot be read, if that is known already."""

    @property
    def stamp(self) -> tuple[int, ...]:
        """A file's size and modification time, or nothing for an object in memory."""
        try:
            status = self.content.stat() if isinstance(self.content, Path) else None
        except OSError:
            status = None
        return (status.st_size, status.st_mtime_ns) if status else ()

    def open(self) -> Stack:
        content: Any = self.content
        try:
            if self.kind == "DICOM":
                from wetread.imaging.dicom.display import DicomStack

                return DicomStack(content)
            if self.kind == "NIfTI":
                from wetread.imaging.nifti import NiftiStack

                return NiftiStack(content)
            return ArrayStack(content) if self.kind == "array" else open_picture(content, self.kind)
        except OSError as error:
            raise cannot_open(error) from error


def identify(content: Content, name: str, keywords: Sequence[str] = ()) -> Source:
    """Find what kind of file this is and read its DICOM header, if any, without decoding a pixel.

    A file that cannot be read comes back with a `problem`. `keywords` names more attributes for `header.values`.
    """
    try:
        kind = _kind(content)
        if kind != "DICOM":
            return Source(name, content, kind)
        from wetread.imaging.dicom.header import read_header

        header = read_header(content, keywords)  # type: ignore[arg-type]
        reason = header.damage or header.not_an_image
        problem = Skipped(file=name, reason=reason, failed=bool(header.damage)) if reason else None
        return Source(name, content, kind, header, problem)
    except (UnreadableError, NotAnImageError) as error:
        failed = isinstance(error, UnreadableError)
        return Source(name, content, problem=Skipped(file=name, reason=str(error), failed=failed))


def _kind(content: Content) -> str:
    if isinstance(content, Path):
        return _file_kind(content)
    if isinstance(content, Pil.Image):
        return "picture"
    if isinstance(content, np.ndarray):
        as_frames(content)
        return "array"
    if "pydicom" in sys.modules and isinstance(content, sys.modules["pydicom"].Dataset):
        return "DICOM"
    raise UsageError(
        f"cannot read an object of type {type(content).__name__}: give a path, a pydicom dataset, a PIL image or a "
        "NumPy array; a list, generator or Series of them; or a DataFrame with a path column"
    )


def _file_kind(path: Path) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("cannot be opened: not a regular file")
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise cannot_open(error) from error
    if not start:
        raise UnreadableError("the file is empty")
    kind = _format_of(start, _SIGNATURES)
    if kind is None and path.name.lower().endswith((".nii", ".nii.gz")):
        kind = "NIfTI"
    if kind is None and _BARE_DICOM.match(start):
        kind = "DICOM"
    if kind is not None:
        check_bytes(status.st_size)
        return kind
    if other := _format_of(start, _UNSUPPORTED_SIGNATURES):
        error_type = UnreadableError if IMAGE_SUFFIX.search(path.name) else NotAnImageError
        raise error_type(f"the file is {other}, which is not supported: wetread reads {_FORMATS}")
    if IMAGE_SUFFIX.search(path.name):
        raise UnreadableError(f"named as an image, but its content is not {_FORMATS}")
    raise NotAnImageError(f"not an image: the file is not {_FORMATS}")


def _format_of(start: bytes, signatures: dict[str, bytes]) -> str | None:
    return next((name for name, signature in signatures.items() if re.match(signature, start, re.DOTALL)), None)
