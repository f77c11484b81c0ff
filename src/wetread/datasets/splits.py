"""Splits by patient or article.

A group's place follows from a hash of its name alone. So it stays put when the collection grows or is reordered,
and a fold held back from an encoder is also held back from every head that is later fitted on that encoder.
"""

import csv
import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wetread.datasets.collection import Case, Collection, Split
from wetread.storage.outputs import output_file
from wetread.storage.tables import read_table, spreadsheet_safe

VALID_SHARE = 0.1
TEST_SHARE = 0.1
HELD_BACK_SHARE = 0.2


def group_position(group: str) -> float:
    """A fixed number from 0 to 1 for each group, evenly spread."""
    return int.from_bytes(hashlib.sha256(group.encode(errors="replace")).digest()[:8]) / 2**64


def complete_splits(collection: Collection) -> None:
    """Give every case a split, taking a missing valid or test split out of the training cases."""
    given = {case.split for case in collection.cases}
    missing: set[Split] = {"train", "valid", "test"}
    missing -= given
    group_splits = {case.group: case.split for case in collection.cases if case.split}

    def split_of(case: Case) -> Split:
        split = case.split or group_splits.get(case.group)
        if split not in (None, "train"):
            return split
        position = group_position(case.group)
        if position < VALID_SHARE and "valid" in missing:
            return "valid"
        return "test" if position >= 1 - TEST_SHARE and "test" in missing else "train"

    completed = [replace(case, split=split_of(case)) for case in collection.cases]
    moved = Counter(new.split for old, new in zip(collection.cases, completed, strict=True) if old.split != new.split)
    collection.cases = completed
    collection.made_splits = tuple(split for split in moved if split)


def is_held_back(case: Case) -> bool:
    """Whether a case is kept from fitting, for calibration and thresholds.

    A valid split has too few cases of most findings to support a threshold, so those get a larger fold.
    """
    in_larger_fold = bool(case.findings) and group_position(case.group) < HELD_BACK_SHARE
    return case.split == "valid" or (case.split == "train" and in_larger_fold)


def splits_path(bundle: Path) -> Path:
    """The split names patients, so it lies beside a bundle and not in it."""
    folder = bundle.resolve()
    return folder.with_name(f"{folder.name}.splits.csv")


def fitted_groups(path: Path) -> set[str]:
    rows = read_table(path, {"group": (), "split": (), "held_back": ()}) if path.is_file() else []
    return {row["group"] for row in rows if (row["split"], row["held_back"]) == ("train", "0")}


def save_splits(collections: Iterable[Collection], path: Path) -> None:
    with output_file(path, "splits", private=True) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "group", "split", "held_back"])
        writer.writerows(
            [spreadsheet_safe(case.id), spreadsheet_safe(case.group), case.split, int(is_held_back(case))]
            for collection in collections
            for case in collection.cases
        )
