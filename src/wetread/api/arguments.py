"""Paths, as the functions of the interface take them."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass


Location = str | PathLike[str]


def as_paths(locations: Sequence[Location]) -> list[Path]:
    return [Path(location) for location in locations]
