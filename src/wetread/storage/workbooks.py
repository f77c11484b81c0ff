"""The cells of an xlsx workbook, as text."""

import io
import re
import warnings
from datetime import datetime, time
from pathlib import Path
from typing import Any

from wetread.storage.text import UnreadableTextError, check_unpacked_size


def read_sheets(path: Path) -> dict[str, list[tuple[int, list[str]]]]:
    """Return the numbered rows of each sheet, by its name. Empty rows, and empty cells that end a row, are left out."""
    import zipfile

    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it would lose if it saved the file.
            warnings.filterwarnings("ignore", module="openpyxl")
            workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            return {sheet.title: _rows(sheet) for sheet in workbook}
    except UnreadableTextError:
        raise
    except OSError as error:
        raise UnreadableTextError(path, error.strerror or str(error)) from error
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise UnreadableTextError(path, "not a readable xlsx workbook; it may be damaged or locked") from error


def _rows(sheet: Any) -> list[tuple[int, list[str]]]:
    from openpyxl.cell.read_only import EMPTY_CELL

    # The recorded size counts cells that only have a format, and openpyxl would pad every row out to it.
    sheet.reset_dimensions()
    rows = []
    for number, row in enumerate(sheet.iter_rows(), start=1):
        filled = {cell.column: _text(cell) for cell in row if cell is not EMPTY_CELL and cell.value is not None}
        if filled:
            rows.append((number, [filled.get(column, "") for column in range(1, max(filled) + 1)]))
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # Excel's escape for the carriage return in a Windows line break.
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # An id whose leading zeros are only a display format.
    return str(value)
