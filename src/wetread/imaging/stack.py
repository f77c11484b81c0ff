"""The interface of an open image file, whatever its format: a stack of frames that can be drawn."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from wetread.domain import Acquisition, Floats, Pixels, UnreadableError, WetreadError


class Stack(Protocol):
    acquisition: Acquisition
    frames: Sequence[int]
    """Frame numbers, in order of position or time."""
    default_frame: int
    size: tuple[int, int]
    """The width and height, as displayed, of the frame that was last drawn."""
    pixel_aspect: float
    """A pixel's height divided by its width."""

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        """Return a frame's display pixels. With `detail`, they may be grey, and reduced down to that shortest side."""

    def values(self, frame: int) -> "Floats | None":
        """Return a grey frame's values before any window (Hounsfield units for CT), or None for a colour frame.

        They line up with the pixels that `render` gives without `detail`.
        """


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Turn a decoder's error into UnreadableError, without its message, which can quote a patient's header.

    Check first for every other cause that can be named: this one is for files that are cut short or damaged.
    """
    try:
        yield
    except WetreadError:
        raise
    except MemoryError as error:
        raise UnreadableError(f"there is not enough memory to decode this {kind} file") from error
    except OSError as error:
        if error.errno and error.filename:  # Decoders raise OSError too, but without these.
            raise cannot_open(error) from error
        raise _damaged(kind) from error
    except Exception as error:
        raise _damaged(kind) from error


def cannot_open(error: OSError) -> UnreadableError:
    return UnreadableError(f"cannot be opened: {(error.strerror or 'unknown error').lower()}")


def _damaged(kind: str) -> UnreadableError:
    return UnreadableError(f"the {kind} file is cut short or damaged")
