"""Values that a notebook passes in place of a file: lists, generators, mappings, Series and DataFrames.

pandas is no dependency, so its objects are known by their attributes.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from wetread.domain import UsageError


@dataclass(frozen=True)
class Records:
    """A table in memory: a mapping of headings to values for each row, and each row's index."""

    rows: list[Mapping[str, Any]]
    index: list[Hashable]

    def __str__(self) -> str:
        return "the table"


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return (isinstance(value, float) or getattr(value, "shape", None) == ()) and bool(value != value)


def is_series(value: object) -> bool:
    return hasattr(value, "iloc") and not is_data_frame(value)


def is_data_frame(value: object) -> bool:
    return hasattr(type(value), "itertuples")


def as_records(table: Any) -> Records | None:
    """Return a DataFrame, or a list of dictionaries, as records in which a missing value is "". Otherwise None."""
    if is_data_frame(table):
        headings = list(map(str, table.columns))
        if len(set(headings)) < len(headings):
            doubled = next(heading for heading in headings if headings.count(heading) > 1)
            raise UsageError(f"the table has more than one column headed {doubled}")
        rows = [dict(zip(headings, row, strict=True)) for row in table.itertuples(index=False, name=None)]
        index = list(table.index)
    elif isinstance(table, list | tuple) and table and all(isinstance(row, Mapping) for row in table):
        rows, index = list(table), list(range(1, len(table) + 1))
    else:
        return None
    return Records([{str(key): "" if is_missing(cell) else cell for key, cell in row.items()} for row in rows], index)


def data_frame(rows: Sequence[Mapping[str, Any]], index: Sequence[Hashable] | None = None) -> Any:
    """Return rows as a pandas DataFrame."""
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise UsageError("this needs pandas: pip install pandas") from error
    return pandas.DataFrame(rows, index=None if index is None else pandas.Index(index))


def indexed(values: Any, expected: str) -> list[tuple[Hashable, Any]]:
    """Pair each value with its key in a mapping, its index in a Series, or else its position from 1.

    Args:
        values: A mapping, a Series, or any other ordered iterable but a string or a DataFrame.
        expected: What the caller takes, for the error that anything else raises.

    Returns:
        The pairs, with None for each missing value.

    >>> indexed(iter(["a", float("nan")]), "texts")
    [(1, 'a'), (2, None)]
    """
    if isinstance(values, Mapping) or is_series(values):
        pairs = values.items()
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes | Set) and not hasattr(values, "columns"):
        pairs = enumerate(values, start=1)
    else:
        raise UsageError(f"expected {expected}, but got a {type(values).__name__}")
    return [(key, None if is_missing(value) else value) for key, value in pairs]
