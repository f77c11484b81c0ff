"""Arguments that several public functions share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.domain import UsageError

if TYPE_CHECKING:
    from wetread.datasets import LoadOptions
    from wetread.storage.in_memory import Records

Location = str | PathLike[str]
Data = Location | Iterable[Any]
"""A collection: its folder or table, or a DataFrame or list of dictionaries with a `path` column."""
Headings = Mapping[str, str] | Sequence[str]
"""The user's heading for each role: `{"report": "Report Text"}`, or `["report=Report Text"]` as `--column` gives it."""


def as_paths(locations: Location | Sequence[Location]) -> list[Path]:
    if isinstance(locations, str | PathLike):
        return [Path(locations)]
    return [Path(location) for location in locations]


def as_source(data: Data) -> Path | Records:
    """Return a collection argument as `load_collection` takes it."""
    from wetread.storage.in_memory import as_records

    if isinstance(data, str | PathLike):
        return Path(data)
    if records := as_records(list(data) if isinstance(data, Iterator) else data):
        return records
    raise UsageError(
        "expected a collection's folder or table, or a DataFrame or list of dictionaries with a path column, "
        f"but got a {type(data).__name__}"
    )


def load_options(
    columns: Headings | None, vocabulary: Location | None, phrases: Location | Sequence[Location] | None
) -> LoadOptions:
    """The three arguments that say how to load a collection, as one value."""
    from wetread.datasets import LoadOptions

    if not isinstance(columns, Mapping):
        columns = _headings_by_role([columns] if isinstance(columns, str) else columns or ())
    return LoadOptions(
        columns=columns,
        vocabulary=Path(vocabulary) if isinstance(vocabulary, str | PathLike) else vocabulary,
        phrases=tuple(as_paths(phrases or ())),
    )


def _headings_by_role(settings: Iterable[str]) -> dict[str, str]:
    headings: dict[str, str] = {}
    for setting in settings:
        role, equals, heading = map(str.strip, setting.partition("="))
        if not (role and equals and heading):
            raise UsageError(f"--column takes ROLE=HEADING, such as report=\"Report Text\", not '{setting}'")
        if role in headings and role != "ignore":
            raise UsageError(f"--column gives {role} twice; a role has one column")
        headings[role] = f"{headings[role]},{heading}" if role in headings else heading
    return headings
