"""Showing the progress of long work. Messages hold counts, never ids or paths."""

from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")

_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True)

    def say(self, message: str) -> None:
        self._console.print(message)

    def track(self, items: Iterable[Item], total: int, task: str) -> Iterator[Item]:
        """Yield the items, and show a bar on a terminal or an occasional line in a log."""
        if self._console.is_terminal:
            with rich.progress.Progress(console=self._console, transient=True, redirect_stdout=False) as bar:
                yield from bar.track(items, total, description=task)
            return
        reported = monotonic()
        for done, item in enumerate(items, start=1):
            yield item
            if monotonic() - reported > _SECONDS_BETWEEN_LOG_LINES:
                self.say(f"{task}: {done} of {total}")
                reported = monotonic()
