"""The two-column files of ROCO and ImageCLEF: an id with its concepts, or with its caption."""

import re
from pathlib import Path

from wetread.domain import TableError
from wetread.storage.tables import Row, find_table, read_text

CUI = re.compile(r"C\d+", re.IGNORECASE)
ID_COLUMN = {"id": ("image_id", "figure_id", "image", "image_name", "name")}
CONCEPTS_COLUMN = {"cuis": ("concepts", "cui", "concept_ids")}
CAPTION_COLUMN = {"caption": ("captions", "report", "text")}

_SEPARATORS = re.compile(r"""[\s,;|"'\[\]]+""")
_ID_AND_REST = re.compile(r'"?([^\t,;|"]*)"?[\t,;|]?(.*)')


def parse_cuis(cell: str, place: str) -> frozenset[str]:
    words = [word for word in _SEPARATORS.split(cell.upper()) if word]
    if wrong := next((word for word in words if not CUI.fullmatch(word)), None):
        raise TableError(f"{place}: '{wrong[:40]}' is not a CUI, such as C0040405")
    return frozenset(words)


def holds_only_cuis(cell: str) -> bool:
    return all(CUI.fullmatch(word) for word in _SEPARATORS.split(cell) if word)


def headerless_rows(path: Path) -> list[Row]:
    """Each line as an `id` and, after the first separator, a `value`."""
    matches = ((number, _ID_AND_REST.match(line)) for number, line in enumerate(read_text(path).split("\n"), 1))
    return [
        Row(path, number, {"id": match[1].strip(), "value": match[2].strip()})
        for number, match in matches
        if match and match[1].strip()
    ]


def headed_rows(path: Path, column: dict[str, tuple[str, ...]]) -> list[Row] | None:
    """Each row as an `id` and the `value` of that column, or None if the file has no such header."""
    ((name, aliases),) = column.items()
    return find_table(path, {**ID_COLUMN, "value": (name, *aliases)})
