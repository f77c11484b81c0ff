"""Sending DICOM objects to a PACS."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wetread.api.arguments import Location, as_paths
from wetread.domain import UsageError
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.pacs.sending import Receipt


def send(*objects: Location, to: str, ae_title: str = "WETREAD") -> list[Receipt]:
    """Send DICOM objects to a PACS.

    Args:
        objects: DICOM files, or folders of them.
        to: `AE@HOST:PORT` for C-STORE, or a DICOMweb URL for STOW-RS.
        ae_title: Our own.

    Returns:
        A receipt for each `file`. Its `problem` is None if the destination confirmed that it stored the object.

    >>> (receipt,) = send(__file__, to="PACS@127.0.0.1:104")
    >>> receipt.problem
    'not a DICOM object, or a damaged one'
    """
    from wetread.storage.folders import walk_files

    with needing("pacs"):
        from wetread.pacs.sending import Destination
    destination = Destination(to, ae_title)
    if missing := [path for path in as_paths(objects) if not path.exists()]:
        raise UsageError(f"{missing[0]}: no such file or folder")
    if not (files := [file for path in as_paths(objects) for file in (walk_files(path) if path.is_dir() else [path])]):
        raise UsageError("found no files to send")
    return list(destination.send(list(dict.fromkeys(files))))
