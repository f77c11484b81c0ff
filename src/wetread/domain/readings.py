"""A list of readings, as `wetread.read` returns it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wetread.domain.reading import Reading

_MAX_SHOWN = 10


class Readings(list[Reading]):
    """A list of readings that also gives a flat table, and shows as one in a notebook."""

    def __init__(self, readings: Iterable[Reading] = ()) -> None:
        super().__init__(readings)

    def __repr__(self) -> str:
        more = [f"... and {len(self) - _MAX_SHOWN} more"] if len(self) > _MAX_SHOWN else []
        return "[" + ",\n ".join([*map(repr, self[:_MAX_SHOWN]), *more]) + "]"

    def _repr_html_(self) -> str:
        from wetread.export.notebook import readings_html

        return readings_html(self)

    def to_table(self) -> list[dict[str, Any]]:
        """Return a dictionary for each reading, with the columns of `--format csv`. `pandas.DataFrame` takes it."""
        from wetread.export.tables import table_rows

        return list(table_rows(self))

    def to_pandas(self) -> Any:
        """Return the table as a DataFrame, with the index of the Series or DataFrame that was read."""
        from wetread.export.tables import table_frame

        return table_frame(self)
