"""Sending DICOM objects to a PACS."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wetread.api.arguments import Location, as_paths
from wetread.domain import UsageError
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.pacs.sending import Receipt


def send(*objects: Location, to: str, ae_title: str = "WETREAD") -> list[Receipt]:
    """Deliver DICOM files, or folders of them. Each receipt has the `file`, and its `problem` or None."""
    from wetread.storage.folders import walk_files

    with needing("pacs"):
        from wetread.pacs.sending import Destination
    destination = Destination(to, ae_title)
    if missing := [path for path in as_paths(objects) if not path.exists()]:
        raise UsageError(f"{missing[0]}: no such file or folder")
    if not (files := [file for path in as_paths(objects) for file in (walk_files(path) if path.is_dir() else [path])]):
        raise UsageError("found no files to send")
    return list(destination.send(list(dict.fromkeys(files))))
