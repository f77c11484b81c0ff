"""Readings as Parquet, with the keys and nesting of the JSON lines. Needs the `parquet` extra."""

import dataclasses
import json
import re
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
_UNDECODED_BYTE = re.compile("[\ud800-\udfff]")


def write_parquet(readings: Iterable[Reading], path: Path) -> None:
    rows = map(_row, readings)
    group = list(islice(rows, _ROWS_PER_GROUP))
    fields = {name: _arrow_type(hint) for name, hint in typing.get_type_hints(Reading).items() if name != "header"}
    if group and "header" in group[0]:
        fields["header"] = pyarrow.struct(dict.fromkeys(group[0]["header"], pyarrow.string()))
    schema = pyarrow.schema(fields)
    # Python opens the file, because pyarrow cannot take a name that is not UTF-8.
    with output_file(path, "read") as draft, draft.open("wb") as file:  # noqa: SIM117
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            while group:
                writer.write_table(pyarrow.Table.from_pylist(group, schema))
                group = list(islice(rows, _ROWS_PER_GROUP))


def _row(reading: Reading) -> Any:
    """Parquet's text is UTF-8, so the bytes of a file name that is not are escaped, as in the CSV."""
    text = json.dumps(reading.to_dict(), ensure_ascii=False)
    return json.loads(_UNDECODED_BYTE.sub(lambda byte: rf"\\u{ord(byte[0]):04x}", text))


def _arrow_type(annotation: Any) -> Any:
    if dataclasses.is_dataclass(annotation):
        return pyarrow.struct({name: _arrow_type(part) for name, part in typing.get_type_hints(annotation).items()})
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return _arrow_type(arguments[0])
    if origin in (tuple, list):
        return pyarrow.list_(_arrow_type(arguments[0]))
    return _PLAIN[str if origin is typing.Literal else annotation]
