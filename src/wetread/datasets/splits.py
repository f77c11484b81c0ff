"""Splits by patient or article.

A group's split depends only on a hash of its name. So it does not change when the collection grows or is reordered,
and an encoder's validation set is also that of every head that is later fitted on the encoder.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wetread.datasets.collection import Case, Collection, Split
from wetread.domain import CollectionError
from wetread.storage.atomic import resolved
from wetread.storage.outputs import output_file
from wetread.storage.tables import read_table, write_csv

VALID_SHARE = 0.1
TEST_SHARE = 0.1
VALIDATION_SHARE = 0.2
_HEADINGS = ("id", "group", "split", "held_back")


def group_position(group: str) -> float:
    """Return a fixed number from 0 to 1 for each group, evenly spread."""
    return int.from_bytes(hashlib.sha256(group.encode(errors="replace")).digest()[:8]) / 2**64


def complete_splits(collection: Collection) -> None:
    """Give every case a split, taking a missing valid or test split out of the training cases."""
    given = {case.split for case in collection.cases}
    missing: set[Split] = {"train", "valid", "test"} if collection.wants_test_split else {"train", "valid"}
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


def cross_validation_folds(collection: Collection, count: int, *, with_test: bool) -> list[Collection]:
    """Return `count` copies of a collection, in each of which another share of the patients is the test split.

    The collection's own test split, and the patients in it, are in none of them unless `with_test`.
    """
    tested = set() if with_test else {case.group for case in collection.split("test")}
    cases = [case for case in collection.cases if case.group not in tested]
    # Another hash than the splits', so that every fold leaves a validation set.
    groups = sorted({case.group for case in cases}, key=lambda group: group_position(f"fold {group}"))
    if len(groups) < count:
        raise CollectionError(f"{len(groups)} patients cannot be divided into {count} folds")
    folds = []
    for number in range(count):
        own = set(groups[number::count])
        members = [replace(case, split="test" if case.group in own else "train") for case in cases]
        folds.append(replace(collection, cases=members))
        complete_splits(folds[-1])
    return folds


def in_validation_set(case: Case) -> bool:
    """Whether a case is in the validation set, which sets probabilities and thresholds and is not fitted on.

    A valid split has too few cases of most findings for a threshold, so some training cases with findings join it.
    """
    in_larger_fold = bool(case.findings) and group_position(case.group) < VALIDATION_SHARE
    return case.split == "valid" or (case.split == "train" and in_larger_fold)


def splits_path(bundle: Path) -> Path:
    """Return where a bundle's splits file is. It names patients, so it lies beside the bundle and not in it."""
    folder = resolved(bundle)
    return folder.with_name(f"{folder.name}.splits.csv")


class SeenPatients(NamedTuple):
    fitted: set[str]
    calibrated: set[str]


def seen_patients(files: Iterable[Path], *, has_pictures: bool) -> SeenPatients:
    """Return the patients that these splits files say a model was fitted and calibrated on.

    A case with no known patient is a group of its own, named by its id. Ids such as `1` recur in unrelated
    collections, so they count only for a bundle that has no record of its pictures.
    """
    seen = SeenPatients(set(), set())
    for case_id, group, split, held_back in _saved_rows(files):
        if split != "test" and not (has_pictures and group == case_id):
            (seen.calibrated if held_back == "1" else seen.fitted).update((group, group.removeprefix("'")))
    return seen


def save_splits(
    collections: Iterable[Collection], path: Path, inherited: Iterable[Path] = (), pseudonym: Callable[[str], str] = str
) -> None:
    """Write each case's split, for its owner alone, after the rows of the `inherited` splits files."""
    rows = _saved_rows(inherited)
    rows += [
        (pseudonym(case.id), pseudonym(case.group), case.split or "", str(int(in_validation_set(case))))
        for collection in collections
        for case in collection.cases
    ]
    with output_file(path, "splits", private=True) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [_HEADINGS, *dict.fromkeys(rows)])


def _saved_rows(files: Iterable[Path]) -> list[tuple[str, ...]]:
    return [
        tuple(row[heading] for heading in _HEADINGS)
        for file in files
        if file.is_file()
        for row in read_table(file, dict.fromkeys(_HEADINGS, ()))
    ]
