"""Dividing cases by a column of their table or a field of their DICOM headers."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wetread.datasets import Case
from wetread.domain import UsageError
from wetread.imaging.listing import study_at
from wetread.imaging.records import checked_keywords, study_values
from wetread.storage.pseudonyms import Pseudonyms
from wetread.storage.tables import squashed
from wetread.system.parallel import ordered_map

UNKNOWN = "unknown"
_MAX_GROUPS = 50
_MAX_UNBINNED_NUMBERS = 10
_IMPERSONAL = ("sex", "patientsex", "age", "patientage", "view", "viewposition", "modality", "split")
_AGE_BANDS = {"under 18": 18, "18 to 39": 40, "40 to 64": 65, "65 to 79": 80, "80 and over": math.inf}


def subgroups(cases: Sequence[Case], column: str) -> dict[str, list[int]]:
    """Return the positions of each value's cases. Ages are in bands, dates by year and other numbers by quartile."""
    name = squashed(column)
    if name in ("age", "patientage") and any(case.age is not None for case in cases):
        values, order = [_age_band(case.age) for case in cases], list(_AGE_BANDS)
    else:
        values = _values(cases, column)
        if name.endswith("date") and all(value[:4].isdigit() for value in values if value):
            values = [value[:4] for value in values]
        values, order = _quartiles(values) or (values, sorted(set(values)))
    groups: dict[str, list[int]] = defaultdict(list)
    for position, value in enumerate(values):
        groups[value or UNKNOWN].append(position)
    if len(groups) > _MAX_GROUPS:
        raise UsageError(f"--by {column} would make {len(groups)} groups; the limit is {_MAX_GROUPS}")
    return {value: groups[value] for value in (*order, UNKNOWN) if value in groups}


def under_pseudonyms(column: str, groups: dict[str, list[int]]) -> dict[str, list[int]]:
    """Give pseudonyms for the values of any column that could hold a name, a place or a date."""
    if squashed(column) in _IMPERSONAL:
        return groups
    pseudonym = Pseudonyms()
    return {value if value == UNKNOWN else pseudonym(value): members for value, members in groups.items()}


def _values(cases: Sequence[Case], column: str) -> list[str]:
    spellings = (column, squashed(column).removeprefix("patient"))
    for spelling in spellings:
        if any(values := [case.attribute(spelling) or "" for case in cases]):
            return values
    if squashed(column) == "split":
        return [case.split or "" for case in cases]
    known = ", ".join(dict.fromkeys(name for case in cases for name in case.attributes))
    columns = f"The cases have: {known}" if known else "The cases have no other columns"
    try:
        (keyword,) = checked_keywords([column])
    except UsageError as error:
        raise UsageError(f"--by: no case has a column of that name, and {error}. {columns}") from error

    def header_value(case: Case) -> str:
        return study_values(study_at(case.id, [image.path for image in case.images]).sources, [keyword])[keyword]

    if not any(values := list(ordered_map(header_value, cases))):
        raise UsageError(f"--by: no case has a value for {keyword}. {columns}")
    return values


def _age_band(age: float | None) -> str:
    return "" if age is None else next(band for band, limit in _AGE_BANDS.items() if age < limit)


def _quartiles(values: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """Return each value's range and the ranges in order, if the values are many different numbers."""
    try:
        numbers = {value: float(value.replace(",", ".")) for value in set(values) if value}
    except ValueError:
        return None
    if len(numbers) <= _MAX_UNBINNED_NUMBERS:
        return None
    given = np.array([numbers[value] for value in values if value])
    edges = np.quantile(given, [0.25, 0.5, 0.75])
    quartile = np.searchsorted(edges, given)
    ranges = {
        part: f"{given[quartile == part].min():g} to {given[quartile == part].max():g}" for part in np.unique(quartile)
    }
    return [ranges[np.searchsorted(edges, numbers[value])] if value else "" for value in values], list(ranges.values())
