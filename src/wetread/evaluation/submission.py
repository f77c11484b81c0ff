"""Checking an ImageCLEF submission by the task's rules, which are stricter than what `score` will read."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wetread.domain import TableError
from wetread.domain.imageclef import MOST_CUIS, SUBMISSION_NAME
from wetread.evaluation.items import listed
from wetread.evaluation.run_tables import ID_COLUMN
from wetread.evaluation.runs import images_by_id, load_run, unzipped
from wetread.storage.tables import TABLE_SUFFIXES, find_table
from wetread.vocabulary import Vocabulary


def ids_in_order(path: Path) -> list[str]:
    """Return the ids of a table in its order, or of a folder's images in natural order: `_2` before `_10`."""
    if path.is_dir():
        return list(images_by_id(path))
    rows = find_table(path, ID_COLUMN) if path.suffix.lower() in TABLE_SUFFIXES else None
    return [row["id"] for row in rows] if rows else [item.id for item in load_run(path, Vocabulary())]


def submission_problems(path: Path, official_ids: Sequence[str] | None = None) -> list[str]:
    """Return a line for each rule that a submission breaks."""
    if not path.is_file():
        raise TableError(f"{path}: no such file")
    if path.suffix.lower() != ".zip":
        return list(_problems(path.read_bytes(), official_ids))
    try:
        with unzipped(path) as inner, zipfile.ZipFile(path) as archive:
            problems = submission_problems(inner, official_ids)
            if archive.namelist() != [SUBMISSION_NAME]:
                problems.insert(0, f"the file in the archive is not named {SUBMISSION_NAME}")
            return problems
    except TableError as error:
        return [str(error)]


def _problems(content: bytes, official_ids: Sequence[str] | None) -> Iterator[str]:
    try:
        text = content.decode("utf-8")
        reader = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), strict=True)
        rows = [(reader.line_num, row) for row in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        yield f"the file is not CSV in UTF-8: {error}"
        return
    if text.startswith("\ufeff"):
        yield "the file starts with a byte order mark"
    if not rows or rows[0][1] not in (["ID", "CUIs"], ["ID", "Caption"]):
        yield "line 1: the header must be exactly ID,CUIs or ID,Caption"
        return
    for line, row in rows[1:]:
        yield from (f"line {line}: {problem}" for problem in _row_problems(row, has_cuis=rows[0][1][1] == "CUIs"))
    yield from _id_problems([row[0] for _, row in rows[1:] if row], official_ids)


def _row_problems(row: Sequence[str], *, has_cuis: bool) -> Iterator[str]:
    if len(row) != 2:
        yield f"{len(row)} cells instead of 2" if row else "a blank line"
        return
    if not row[0] or row[0] != row[0].strip():
        yield "the id is empty or has spaces around it"
    if re.search("[\r\n]", row[1]):
        yield "a line break in a cell"
    cuis = row[1].split(";") if has_cuis and row[1] else []
    if wrong := [cui for cui in cuis if not re.fullmatch(r"C\d+", cui)]:
        yield f"'{wrong[0][:40]}' is not a CUI; join CUIs with ';' alone"
    if len(set(cuis)) < len(cuis):
        yield "a CUI is given twice"
    if len(cuis) > MOST_CUIS:
        yield f"more than {MOST_CUIS} CUIs"


def _id_problems(ids: Sequence[str], official_ids: Sequence[str] | None) -> Iterator[str]:
    counts, official = Counter(ids), set(ids if official_ids is None else official_ids)
    wrong = {
        "doubled": [name for name, count in counts.items() if count > 1],
        "missing": [name for name in official_ids or () if name not in counts],
        "unknown": [name for name in counts if name not in official],
    }
    yield from (listed(kind, names) for kind, names in wrong.items() if names)
    if not ids:
        yield "there are no rows"
    elif official_ids is not None and not any(wrong.values()) and list(ids) != list(official_ids):
        first = next(name for name, wanted in zip(ids, official_ids, strict=True) if name != wanted)
        yield f"the ids are not in the official order, from {first} on"
