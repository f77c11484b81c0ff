"""The two-column files of ROCO and ImageCLEF: an id with its concepts, or with its caption."""

import re
from pathlib import Path

from wetread.domain import TableError
from wetread.storage.tables import Columns, Row, find_table
from wetread.storage.text import read_text

CUI = re.compile(r"C\d+", re.IGNORECASE)
ID_COLUMN = {"id": ("image_id", "figure_id", "image", "image_name", "name")}
CONCEPTS_COLUMN = {"cuis": ("concepts", "cui", "concept_ids")}
CAPTION_COLUMN = {"caption": ("captions", "report", "text")}

_SEPARATORS = re.compile(r"""[\s,;|"'\[\]]+""")
_UPPER_CUI = re.compile(r"C\d+")
_CUI_LIST = re.compile(rf"(?:{_SEPARATORS.pattern}+|[Cc]\d++(?![Cc]))*+")
_ID_AND_REST = re.compile(
    r'"?(?P<id>[^\t,;|"\n]*)"?[\t,;|]?(?:"(?P<quoted>(?:[^"]|"")*+)" *$|(?P<plain>.*))\n?', re.MULTILINE
)


def parse_cuis(cell: str, place: Row | str) -> frozenset[str]:
    if not _CUI_LIST.fullmatch(cell):
        wrong = next(word for word in _SEPARATORS.split(cell) if word and not CUI.fullmatch(word))
        where = place if isinstance(place, str) else place.place
        raise TableError(f"{where}: '{wrong[:40]}' is not a CUI, such as C0040405")
    return frozenset(_UPPER_CUI.findall(cell.upper()))


def holds_only_cuis(cell: str) -> bool:
    return bool(_CUI_LIST.fullmatch(cell))


def headerless_rows(path: Path) -> list[Row]:
    """Each line as an `id` and, after the first separator, a `value`."""
    rows, number = [], 1
    for match in _ID_AND_REST.finditer(re.sub(r"\r\n?", "\n", read_text(path))):
        value = match["plain"] if match["quoted"] is None else match["quoted"].replace('""', '"')
        if match["id"].strip():
            rows.append(Row(path, number, {"id": match["id"].strip(), "value": value.strip()}))
        number += match[0].count("\n")
    return rows


def headed_rows(path: Path, column: Columns) -> list[Row] | None:
    """Each row as an `id` and the `value` of that column, or None if the file has no such header."""
    ((name, aliases),) = column.items()
    return find_table(path, {**ID_COLUMN, "value": (name, *aliases)})
