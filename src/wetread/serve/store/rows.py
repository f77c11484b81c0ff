"""How values are kept in the columns of the worklist's tables."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from sqlite3 import Row
from typing import TYPE_CHECKING, Any

from wetread.domain import Patient
from wetread.storage.database import Database

if TYPE_CHECKING:
    from wetread.imaging.dicom.header import Header


def update(database: Database, key: str, columns: Mapping[str, Any]) -> None:
    """Set some columns of a study."""
    assignments = ", ".join(f"{name} = ?" for name in columns)
    database.rows(f"UPDATE studies SET {assignments} WHERE key = ?", *columns.values(), key)


def identity_columns(study_id: str, patient: Patient, header: "Header | None") -> dict[str, Any]:
    """Return the columns that say whose study it is, and by which it is found."""
    uid, accession_number, date = (header.study, header.accession_number, header.date) if header else ("", "", "")
    # A UID's digits would match nearly any number that a reader searches for.
    names = patient.name, patient.id, accession_number, "" if uid and study_id.startswith(uid) else study_id
    columns = {
        "uid": uid,
        "patient": patient.id,
        "details": json.dumps(asdict(patient)),
        "accession_number": accession_number,
        "date": date,
        "search_text": " ".join(search_words(" ".join(names))),
    }
    return {name: valid_text(value) for name, value in columns.items()}


def patient_of(study: Row) -> Patient:
    return Patient(**json.loads(study["details"]))


def search_words(text: str) -> list[str]:
    """Split text into words without case or accents.

    >>> search_words("MÜLLER^Jörg, A-17")
    ['muller', 'jorg', 'a-17']
    """
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()
    return re.findall(r"[^\s^=,]+", plain)


def reader_key(name: str) -> str:
    """Return a reader's name without case or extra spaces, so that one person is one reader."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def label_list(names: Iterable[str]) -> str:
    """Join findings' names with one separator on each side of each, so that SQL's `instr` matches only a whole one."""
    return "".join(f"\n{name}" for name in names) + "\n"


def labels_in(column: str) -> list[str]:
    return list(filter(None, column.split("\n")))


def valid_text(value: str) -> str:
    """Replace what SQLite cannot store: the surrogates that stand for a file name's undecodable bytes."""
    return value.encode(errors="replace").decode()
