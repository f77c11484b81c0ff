"""What every kind of image file looks like once it is open: frames that can be drawn."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from wetread.domain import Acquisition, Pixels, UnreadableError, WetreadError


class Stack(Protocol):
    acquisition: Acquisition
    frames: Sequence[int]
    """Frame numbers, in order of position or time."""
    default_frame: int
    size: tuple[int, int]
    """The width and height, as displayed, of the frame that was last drawn."""

    def render(self, frame: int, window: str, detail: int | None = None) -> Pixels:
        """A frame's display pixels. With `detail`, they may come grey, and reduced to that shortest side."""


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Decoders raise anything at all on bad bytes, and their messages can quote a patient's header."""
    try:
        yield
    except WetreadError:
        raise
    except MemoryError as error:
        raise UnreadableError(f"there is not enough memory to decode this {kind} file") from error
    except Exception as error:
        raise UnreadableError(f"the {kind} file is cut short or damaged") from error
