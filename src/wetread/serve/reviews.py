"""Readers' verdicts and edited text. Every save is kept, and none silently replaces another."""

import csv
import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from wetread.domain import ConflictError, UsageError
from wetread.serve.store import Store
from wetread.storage.atomic import whole_folder
from wetread.storage.tables import spreadsheet_safe
from wetread.vocabulary import chest

_TABLE = "reviews.jsonl"


def latest_review(store: Store, key: str) -> dict[str, Any] | None:
    row = store.database.row("SELECT * FROM reviews WHERE study = ? ORDER BY version DESC LIMIT 1", key)
    return {**row, "verdicts": json.loads(row["verdicts"])} if row else None


def save_review(
    store: Store,
    key: str,
    *,
    version: int,
    revision: int,
    reviewer: str,
    verdicts: dict[str, bool],
    findings: str,
    impression: str,
) -> int:
    """`version` is that of the review which the reader started from, and `revision` that of the reading."""
    with store.database.transaction():
        study, latest = store.study(key), latest_review(store, key)
        if version != (latest["version"] if latest else 0):
            who = (latest and latest["reviewer"]) or "Someone"
            raise ConflictError(f"{who} saved this study after you opened it")
        if revision != study["read_revision"]:
            raise ConflictError("More images arrived, and the study was read again after you opened it")
        known = {finding["name"] for finding in json.loads(study["reading"])["findings"]}
        if unknown := sorted(verdicts.keys() - known):
            raise UsageError(f"this study's reading has no finding '{unknown[0][:40]}'")
        for broader, narrower in chest().children.items():
            if verdicts.get(broader) is False and (kept := [name for name in narrower if verdicts.get(name)]):
                raise UsageError(f"{kept[0]} is accepted, but {broader}, which includes it, is rejected")
        row = key, version + 1, revision, reviewer, time.time(), json.dumps(verdicts), findings, impression
        store.database.rows("INSERT INTO reviews VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
    return version + 1


def _reviewed(store: Store) -> Iterator[tuple[Any, dict[str, Any]]]:
    for (key,) in store.database.rows("SELECT DISTINCT study FROM reviews ORDER BY study"):
        yield store.study(key), latest_review(store, key) or {}


def write_reviews_csv(store: Store, output: TextIO) -> None:
    writer = csv.writer(output)
    writer.writerow(["id", "reviewer", "saved", "accepted", "rejected", "findings", "impression"])
    for study, review in _reviewed(store):
        names = (
            ";".join(name for name, kept in review["verdicts"].items() if kept == wanted) for wanted in (True, False)
        )
        saved = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(review["saved"]))
        cells = study["id"], review["reviewer"], saved, *names, review["findings"], review["impression"]
        writer.writerow(map(spreadsheet_safe, cells))


def export_collection(store: Store, folder: Path) -> tuple[int, int]:
    """The reviewed studies as a collection. Gives how many were written, and how many had lost their images."""
    if folder.exists() and not (
        folder.is_dir() and {path.name for path in folder.iterdir()} in (set(), {_TABLE, "images"})
    ):
        raise UsageError(f"{folder} exists and holds more than exported reviews; choose a new folder")
    reviewed = list(_reviewed(store))
    usable = [(study, review) for study, review in reviewed if study["has_images"]]
    if not usable:
        raise UsageError("there is no reviewed study with images to export")
    with whole_folder(folder) as draft:
        draft.chmod(0o700)
        (draft / "images").mkdir()
        lines = [json.dumps(_exported(store, study, review, draft)) + "\n" for study, review in usable]
        (draft / _TABLE).write_text("".join(lines), encoding="utf-8")
    return len(usable), len(reviewed) - len(usable)


def _exported(store: Store, study: Any, review: dict[str, Any], folder: Path) -> dict[str, Any]:
    paths, reading = store.paths(study["key"]), json.loads(study["reading"])
    used = [paths[name] for name in dict.fromkeys(frame["file"] for frame in reading["frames"])] or list(paths.values())
    for path in used:
        shutil.copyfile(path, folder / "images" / path.name)
    verdicts = chest().with_parents(review["verdicts"])
    for broader, narrower in chest().children.items():
        verdicts |= dict.fromkeys(narrower, False) if verdicts.get(broader) is False else {}
    return {
        "id": study["key"],
        "source": study["id"],
        "patient": hashlib.sha256((study["patient"] or study["key"]).encode()).hexdigest()[:24],
        "path": [f"images/{path.name}" for path in used],
        "findings": verdicts,
        "report": review["findings"],
        "impression": review["impression"],
    }
