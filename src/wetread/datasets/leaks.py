"""Leaks in a collection: cases that a model has seen, and patients or pictures that are in more than one split."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Literal

from wetread.calibration.leaks import HASH_SIDE, CaseSet, Identity, Seen, picture_hash
from wetread.datasets.collection import SPLITS, Case, Split
from wetread.datasets.splits import in_validation_set, seen_patients
from wetread.imaging.listing import study_at
from wetread.imaging.studies import load_study
from wetread.storage.folders import walk_files
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress

_PUBLIC_GROUP = re.compile(r"(iu|nih|chexpert|mimic|padchest):\w+|PMC\d+")


@dataclass(frozen=True)
class Overlap:
    """Cases sorted by whether a model has seen them, their patient or a copy of one of their pictures."""

    fitted: list[Case]
    calibrated: list[Case]
    unseen: list[Case]


@dataclass(frozen=True)
class Folds:
    """The cases that a training run may use."""

    fit: list[Case]
    validation: list[Case]
    seen: Seen
    """What the new bundle must record, with what it inherited."""


def overlap_with(
    seen: Seen, cases: Sequence[Case], progress: Progress, *, others: Sequence[Case] = (), splits: Sequence[Path] = ()
) -> Overlap:
    """Sort cases by whether a model has seen them.

    Args:
        seen: The model's record.
        cases: Those to sort.
        progress: Shows how far the hashing of pictures is.
        others: The rest of the collection, where a patient may be recognised by another study.
        splits: The splits files beside the model's bundles, which name the patients that a bundle may not.
    """
    patients, keys = {case.group for case in cases}, {case.key for case in cases}
    related = [*cases, *(case for case in others if case.group in patients and case.key not in keys)]
    identities = identify(related, progress)
    named = seen_patients(splits, has_pictures=bool(seen.fitted.pictures))
    fitted = seen.fitted.overlaps(identities, named.fitted)
    calibrated = seen.calibrated.overlaps(identities, named.calibrated) & ~fitted
    return Overlap(*(list(compress(cases, chosen)) for chosen in (fitted, calibrated, ~fitted & ~calibrated)))


def training_folds(cases: Sequence[Case], inherited: Seen, progress: Progress, splits: Sequence[Path] = ()) -> Folds:
    """Return the cases to fit and to validate on, such that no patient or picture is in two folds or in the test split.

    Args:
        cases: Of all the collections, with their test splits.
        inherited: The record of the models that training starts from. What they were fitted on cannot validate.
        progress: Is told how many cases were left out.
        splits: The splits files beside those models.
    """
    identities = dict(zip((case.key for case in cases), identify(cases, progress), strict=True))

    def without(fold: Sequence[Case], later: Sequence[Case]) -> list[Case]:
        pictures = CaseSet.of([identities[case.key] for case in later])
        shared = pictures.overlaps([identities[case.key] for case in fold], {case.group for case in later})
        return list(compress(fold, ~shared))

    test = [case for case in cases if case.split == "test"]
    candidates = [case for case in cases if in_validation_set(case)]
    fit = without(
        [case for case in cases if case.split != "test" and not in_validation_set(case)], [*test, *candidates]
    )
    validation = without(candidates, test)
    if shared := len(cases) - len(test) - len(fit) - len(validation):
        progress.say(f"Left out {shared} cases that share a patient, article or picture with validation or test data.")
    named = seen_patients(splits, has_pictures=bool(inherited.fitted.pictures))
    fitted_before = inherited.fitted.overlaps(list(identities.values()), named.fitted)
    spent = set(compress(identities, fitted_before))
    fresh = [case for case in validation if case.key not in spent]
    if count := len(validation) - len(fresh):
        progress.say(f"Left out {count} validation cases that the starting model was fitted on.")
    own = Seen(*(CaseSet.of([identities[case.key] for case in fold]) for fold in (fit, fresh)))
    return Folds(fit, fresh, inherited | own)


def identify(cases: Sequence[Case], progress: Progress) -> list[Identity]:
    """Return what each case is recognised by. It decodes every image, at a small size."""

    def identity(case: Case) -> Identity:
        pictures = tuple(picture for image in case.images for picture in _picture_hashes(image.path))
        return Identity(case.group, pictures, is_public=bool(_PUBLIC_GROUP.fullmatch(case.group)))

    return list(progress.track(ordered_map(identity, cases), len(cases), "Checking for leaks"))


def _picture_hashes(path: Path) -> tuple[bytes, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return _cached_hashes(path.absolute(), (status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=100_000)
def _cached_hashes(path: Path, _version: tuple[int, int]) -> tuple[bytes, ...]:
    study = load_study(study_at(path.name, [path]), 2 * HASH_SIDE)
    return tuple(picture_hash(image.pixels) for image in study.images)


@dataclass(frozen=True)
class Leak:
    kind: Literal["group", "picture"]
    cases: tuple[Case, ...]

    @property
    def splits(self) -> list[Split]:
        return [split for split in SPLITS if any(case.split == split for case in self.cases)]


def file_digests(cases: Sequence[Case]) -> dict[Path, str]:
    """A hash of each image's bytes. An unreadable file has none."""
    digests = {}
    for path in {image.path for case in cases for image in case.images}:
        digest = hashlib.sha256()
        try:
            for part in walk_files(path) if path.is_dir() else [path]:
                with part.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError:
            continue
        digests[path] = digest.hexdigest()
    return digests


def find_leaks(cases: Sequence[Case], digests: Mapping[Path, str]) -> list[Leak]:
    by_group, by_picture = defaultdict(list), defaultdict(list)
    for case in cases:
        by_group[case.group].append(case)
        for digest in dict.fromkeys(digests[image.path] for image in case.images if image.path in digests):
            by_picture[digest].append(case)
    shared = [Leak("group", tuple(same)) for same in by_group.values()]
    shared += [Leak("picture", tuple(same)) for same in by_picture.values()]
    return [leak for leak in shared if len(leak.splits) > 1]
