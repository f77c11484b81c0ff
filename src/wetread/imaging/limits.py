"""How large an input may be. Each limit is checked against the file's header, before any pixel is decoded."""

from wetread.domain import UnreadableError
from wetread.storage.text import MAX_UNPACKED_BYTES

MAX_PIXELS = 80_000_000
MAX_FRAMES = 50_000
MAX_BYTES = 4 * 2**30


def check_size(rows: int, columns: int, frames: int = 1) -> None:
    if min(rows, columns, frames) < 1:
        raise UnreadableError("the image has no pixels")
    if rows * columns > MAX_PIXELS:
        raise UnreadableError(f"the image is too large: {columns} x {rows} pixels, past the limit of {MAX_PIXELS:,}")
    if frames > MAX_FRAMES:
        raise UnreadableError(f"the image is too large: {frames:,} frames, past the limit of {MAX_FRAMES:,}")


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise UnreadableError(f"the file is too large: past the limit of {MAX_BYTES // 2**30} GiB")


def check_unpacked(count: int) -> None:
    if count > MAX_UNPACKED_BYTES:
        raise UnreadableError(f"the file is too large: unpacked, past the limit of {MAX_UNPACKED_BYTES // 2**20} MiB")
