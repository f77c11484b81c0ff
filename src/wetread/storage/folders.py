"""Listing a folder's files, and finding the cache folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

IMAGE_SUFFIX = re.compile(r"(\.(png|jpe?g|tiff?|bmp|webp|dcm|dicom|ima|nii|nii\.gz))+$", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]+")
_MAX_DIGITS = 64
_CLUTTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})


def walk_files(folder: Path) -> Iterator[Path]:
    """Yield every file below `folder` in natural order, except hidden files and what file managers leave behind.

    Links to folders are followed, once each. A folder that cannot be listed is yielded itself, so that opening it
    fails and is reported.
    """
    seen: set[str] = set()
    unlisted: list[OSError] = []
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=unlisted.append):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = _visible(folders)
        yield from (Path(parent, name) for name in _visible(files))
    yield from (Path(error.filename) for error in unlisted)


def cache_folder() -> Path:
    """Return `$WETREAD_CACHE`, or else the user's cache folder for wetread."""
    import platformdirs

    return Path(os.environ.get("WETREAD_CACHE") or platformdirs.user_cache_path("wetread"))


def _visible(names: list[str]) -> list[str]:
    return sorted(
        (name for name in names if not name.startswith(".") and name.lower() not in _CLUTTER), key=natural_key
    )


def natural_key(name: str) -> tuple[str, str]:
    """Return a sort key under which numbers go by their value: `scan_2` before `scan_10`."""
    return _NUMBER.sub(lambda number: number[0].zfill(_MAX_DIGITS), name), name
