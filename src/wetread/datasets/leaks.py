"""Patients, articles and pictures that sit in more than one split."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wetread.datasets.collection import SPLITS, Case, Split
from wetread.storage.folders import walk_files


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
