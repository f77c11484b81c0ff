"""Inputs that may be DICOMweb URLs as well as paths."""

import hashlib
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wetread.domain.errors import needing
from wetread.imaging.listing import each_input

_MAX_KEPT = 400  # More than the images of all the studies that an export works on at once.


def is_address(item: object) -> bool:
    return isinstance(item, str) and item.lower().startswith(("http://", "https://"))


def with_remote_studies(inputs: Iterable[Any]) -> Iterator[Any]:
    """Yield the inputs, with each URL replaced by its studies."""
    for item in each_input(inputs):
        if not is_address(item):
            yield item
            continue
        with needing("pacs"):
            from wetread.pacs.fetching import remote_studies
        yield from remote_studies(item)


@contextmanager
def locating() -> Iterator[Callable[[str], Path]]:
    """Give a function that finds a file of a reading on this disk, and fetches it first if it is a URL."""
    fetched: deque[Path] = deque()
    with tempfile.TemporaryDirectory() as folder:

        def locate(name: str) -> Path:
            if not is_address(name):
                return Path(name)
            from wetread.pacs.fetching import fetch_instance

            if not (path := Path(folder, hashlib.sha256(name.encode()).hexdigest())).exists():
                fetched.append(fetch_instance(name, path))
                if len(fetched) > _MAX_KEPT:
                    fetched.popleft().unlink(missing_ok=True)
            return path

        yield locate
