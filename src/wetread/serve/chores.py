"""Work that repeats in the background. What is left to do is in the database, so a restart picks it up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wetread.serve.guard import log

POLL_SECONDS = 0.02
_SECONDS_AFTER_A_FAILURE = 5
_MAX_BACKOFF_SECONDS = 300


def backoff(attempts: int) -> float:
    """Return how many seconds to wait after this many failed attempts."""
    return float(min(2 ** min(attempts, 20), _MAX_BACKOFF_SECONDS))


@contextmanager
def repeating(chore: Callable[[], None], pause_seconds: float) -> Iterator[None]:
    """Run a function again and again in a thread, for as long as the block lasts."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception as error:  # Such as a full disk. Its message could quote a header.
                log.error("Background work failed with %s, and will be tried again.", type(error).__name__)
                stopping.wait(_SECONDS_AFTER_A_FAILURE)
            stopping.wait(pause_seconds)

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
