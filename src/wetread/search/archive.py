"""The studies under some paths, with the reports and labels that lie beside them."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wetread.datasets import Case
from wetread.datasets.layouts import sidecars
from wetread.datasets.loading import recognised
from wetread.imaging.listing import StudySources, find_studies, study_at
from wetread.storage.folders import walk_files
from wetread.storage.tables import TABLE_SUFFIXES

_MOST_LOOSE_VIEWS = 4


@dataclass(frozen=True)
class Archived:
    study: StudySources
    key: str
    """The same whenever the study is met again."""
    signature: str
    """Another whenever its files or its report change."""
    report: str = ""
    findings: Mapping[str, bool] = field(default_factory=dict)


def archived(paths: Sequence[Path | StudySources]) -> Iterator[Archived]:
    loose = []
    for path in paths:
        if isinstance(path, StudySources):
            yield of_study(path)
            continue
        is_listing = path.is_dir() or (path.is_file() and path.suffix.lower() in (*TABLE_SUFFIXES, ".jsonl"))
        collection = recognised(path) if is_listing else None
        if not collection or not collection.cases:
            loose.append(path)
            continue
        cases = [case for case in collection.cases if collection.layout != sidecars.LAYOUT or _is_one_study(case)]
        yield from map(_of_case, cases)
        listed = {image.path for case in cases for image in case.images}
        files = (
            (file for file in walk_files(path) if file.suffix.lower() not in TABLE_SUFFIXES) if path.is_dir() else ()
        )
        loose += [file for file in files if listed.isdisjoint((file, *file.parents))]
    for study in find_studies(loose) if loose else ():
        if any(not source.problem or source.problem.failed for source in study.sources):
            yield of_study(study)


def of_study(study: StudySources, report: str = "", findings: Mapping[str, bool] | None = None) -> Archived:
    contents = [(os.path.realpath(item[0]), item[1]) if isinstance(item, tuple) else item for item in study.contents()]
    key, signature = (
        hashlib.sha256(repr(marks).encode()).hexdigest()[:32]
        for marks in (study.identity(), (sorted(contents), report, sorted((findings or {}).items())))
    )
    return Archived(study, key, signature, report, findings or {})


def _is_one_study(case: Case) -> bool:
    """A folder of many studies can hold one text file too, which is then no report."""
    return len(case.images) <= _MOST_LOOSE_VIEWS or len(find_studies([image.path for image in case.images])) == 1


def _of_case(case: Case) -> Archived:
    report = " ".join(dict.fromkeys(filter(None, (case.text, case.impression))))
    return of_study(study_at(case.id, [image.path for image in case.images]), report, case.findings)
