"""Readings as Parquet, with the columns and nesting of the JSON lines."""

import dataclasses
import types
import typing
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from wetread.domain import Reading
from wetread.storage.outputs import output_file

_ROWS_PER_GROUP = 1000
_PLAIN = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}


def write_parquet(readings: Iterable[Reading], path: Path) -> None:
    schema, rows = pyarrow.schema(_arrow_type(Reading)), (reading.to_dict() for reading in readings)
    with output_file(path, "read") as draft, pyarrow.parquet.ParquetWriter(draft, schema) as writer:
        while group := list(islice(rows, _ROWS_PER_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def _arrow_type(annotation: Any) -> Any:
    if dataclasses.is_dataclass(annotation):
        return pyarrow.struct({name: _arrow_type(part) for name, part in typing.get_type_hints(annotation).items()})
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return _arrow_type(arguments[0])
    if origin in (tuple, list):
        return pyarrow.list_(_arrow_type(arguments[0]))
    return _PLAIN[str if origin is typing.Literal else annotation]
