"""Reviews as a table or as a collection to train on, and blinded votes as a table."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Row
from typing import Any, TextIO

from wetread.domain import UsageError
from wetread.export.identity import iso_date, readable_name
from wetread.serve.store import Store
from wetread.serve.store.rows import patient_of
from wetread.storage.atomic import whole_file, write_errors
from wetread.storage.outputs import check_output, check_output_folder, output_file
from wetread.storage.pseudonyms import Pseudonyms
from wetread.storage.tables import write_csv

_TABLE = "reviews.jsonl"
_REVIEW_COLUMNS = (
    *("id", "reviewer", "saved", "accepted", "rejected", "findings", "impression"),
    *("patient_id", "patient_name", "accession_number", "date", "sides", "measurements", "has_newer_images"),
)
_VOTE_COLUMNS = ("id", "reviewer", "saved", "comparison", "preferred", "model_was_first", "model_text", "rival_text")
_ANONYMOUS_COLUMNS = frozenset(
    ("accepted", "rejected", "sides", "measurements", "has_newer_images", "comparison", "preferred", "model_was_first")
)


@dataclass(frozen=True)
class Exported:
    written: int
    """Studies that were added to the collection, or brought up to date."""
    kept: int
    """Studies of an earlier export that the worklist can no longer give. They stay as they were."""
    without_images: int
    """Reviewed studies that were left out, because the images that their reader saw are gone or not known."""


def write_reviews_csv(store: Store, output: TextIO, pseudonym: Pseudonyms | None = None) -> None:
    _write(output, _REVIEW_COLUMNS, [_review_row(study, review) for study, review in _reviewed(store)], pseudonym)


def write_votes_csv(
    store: Store, output: TextIO, pseudonym: Pseudonyms | None = None, *, comparison: str | None = None
) -> None:
    """Write the blinded votes of one comparison, or of all."""
    rows = [
        (v["id"], v["reader"], _time(v["voted"]), v["comparison"], v["preferred"], v["own_first"], v["own"], v["other"])
        for v in store.pairs.votes(comparison)
    ]
    _write(output, _VOTE_COLUMNS, rows, pseudonym)


def export_collection(store: Store, folder: Path) -> Exported:
    """Write each study's latest review with its images. An earlier export is added to, and nothing is deleted."""
    table = folder / _TABLE
    check_output_folder(folder, "exported reviews", lambda found: (found / _TABLE).is_file(), [store.folder])
    check_output(table, "reviews")
    reviewed = [(study, review, _files_seen(store, study, review)) for study, review in _reviewed(store)]
    usable = [(study, review, files) for study, review, files in reviewed if files]
    if not usable and not table.exists():
        raise UsageError("there is no reviewed study with images to export")
    with write_errors(folder):
        lines = table.read_text("utf-8").splitlines() if table.exists() else []
        records = {record["id"]: record for record in map(json.loads, lines)}
        folder.mkdir(parents=True, exist_ok=True)
        if not lines:
            folder.chmod(0o700)
            table.touch(0o600)  # It marks the folder as an export, so that an interrupted one can be run again.
    for study, review, files in usable:
        for path in files.values():
            if not (copy := folder / "images" / path.name).exists():  # A file is named by its content.
                with whole_file(copy) as draft:
                    shutil.copyfile(path, draft)
        records[study["key"]] = _record(study, review, files)
    with output_file(table, "reviews", private=True) as draft:
        draft.write_text("".join(json.dumps(record) + "\n" for record in records.values()), "utf-8")
    return Exported(len(usable), len(records) - len(usable), sum(study["key"] not in records for study, *_ in reviewed))


def _write(
    output: TextIO, columns: Sequence[str], rows: Sequence[Sequence[object]], pseudonym: Pseudonyms | None
) -> None:
    def cell(column: str, value: object) -> object:
        if pseudonym is None or column in _ANONYMOUS_COLUMNS:
            return value
        return pseudonym(value) if value and column in ("id", "reviewer", "patient_id") else ""

    write_csv(output, [columns, *(map(cell, columns, row) for row in rows)])


def _reviewed(store: Store) -> Iterator[tuple[Row, dict[str, Any]]]:
    for key in store.reviews.reviewed_keys():
        with store.transaction():  # A server may be removing it.
            found = (store.studies.get(key), review) if (review := store.reviews.latest(key)) else None
        if found:
            yield found


def _files_seen(store: Store, study: Row, review: dict[str, Any]) -> dict[str, Path]:
    """Return the files that were read and that the reader saw: a review says nothing of a film that came later."""
    files, reading = store.studies.files(study["key"]), json.loads(study["reading"])
    names = dict.fromkeys([*(frame["file"] for frame in reading["frames"]), *(box["file"] for box in review["boxes"])])
    return {name: files[name].path for name in names if name in files and files[name].revision <= review["revision"]}


def _record(study: Row, review: dict[str, Any], files: dict[str, Path]) -> dict[str, Any]:
    patient = patient_of(study)
    known_by = patient.id or patient.name + patient.birth_date or study["key"]
    paths = {name: f"images/{path.name}" for name, path in files.items()}
    return {
        "id": study["key"],
        "source": study["id"],
        "patient": hashlib.sha256(known_by.encode(errors="replace")).hexdigest()[:24],
        "path": list(paths.values()),
        "findings": review["labels"],
        "sides": review["sides"],
        "boxes": [
            {"finding": box["finding"], "path": paths[box["file"]], "box": box["box"]}
            for box in review["boxes"]
            if box["file"] in paths
        ],
        "report": review["findings"],
        "impression": review["impression"],
    }


def _review_row(study: Row, review: dict[str, Any]) -> tuple[object, ...]:
    patient, verdicts = patient_of(study), review["verdicts"]
    return (
        study["id"],
        review["reviewer"],
        _time(review["saved"]),
        ";".join(name for name, is_there in verdicts.items() if is_there),
        ";".join(name for name, is_there in verdicts.items() if not is_there),
        review["findings"],
        review["impression"],
        patient.id,
        readable_name(patient.name),
        study["accession_number"],
        iso_date(study["date"]),
        ";".join(f"{name}={side}" for name, side in review["sides"].items()),
        ";".join(f"{one['name']}={one['value']:.2f}" for one in review["measurements"]),
        int(review["revision"] != study["revision"]),
    )


def _time(seconds: float | None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else ""
