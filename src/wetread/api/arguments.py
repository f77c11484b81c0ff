"""Arguments that several public functions share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.domain import UsageError

if TYPE_CHECKING:
    from wetread.datasets import LoadOptions

Location = str | PathLike[str]
Headings = Mapping[str, str] | Sequence[str]
"""The user's heading for each role: `{"report": "Report Text"}`, or `["report=Report Text"]` as `--column` gives it."""


def as_paths(locations: Location | Sequence[Location]) -> list[Path]:
    if isinstance(locations, str | PathLike):
        return [Path(locations)]
    return [Path(location) for location in locations]


def load_options(
    columns: Headings | None, vocabulary: Location | None, phrases: Location | Sequence[Location] | None
) -> LoadOptions:
    """The three arguments that say how to load a collection, as one value."""
    from wetread.datasets import LoadOptions

    if not isinstance(columns, Mapping):
        columns = dict(map(_role_and_heading, [columns] if isinstance(columns, str) else columns or ()))
    return LoadOptions(
        columns=columns, vocabulary=Path(vocabulary) if vocabulary else None, phrases=tuple(as_paths(phrases or ()))
    )


def _role_and_heading(setting: str) -> tuple[str, str]:
    role, equals, heading = setting.partition("=")
    if not equals:
        raise UsageError(f"--column takes ROLE=HEADING, such as report=\"Report Text\", not '{setting}'")
    return role.strip(), heading.strip()
