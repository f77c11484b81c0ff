"""Pairing each study with the report to check: its own, or another system's."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wetread.datasets import Case, CaseImage
from wetread.datasets.headers import Headers, apply_headers, image_headers, patient_key
from wetread.datasets.layouts import hospital
from wetread.datasets.loading import recognised
from wetread.domain import CollectionError, Patient, UsageError
from wetread.imaging.listing import StudySources, find_studies
from wetread.storage.folders import IMAGE_SUFFIX


class Pair(NamedTuple):
    case: Case
    report: str
    lacks_prior: bool = False
    """Whether the report is a draft whose writer had no earlier study of the patient to compare with."""


def own_reports(cases: Sequence[Case]) -> list[Pair]:
    if not any(case.report for case in cases):
        raise UsageError(
            'found no reports to check. Name their column with --column report="HEADING", or give --reports'
        )
    return [Pair(case, case.report) for case in cases]


def with_drafts(cases: Sequence[Case], drafts: Mapping[str, str], left_out: Counter[str]) -> list[Pair]:
    """Match drafts to cases by id, or else by accession number, study UID or an image's name. Count what is left."""
    by_id: dict[str, list[Case]] = defaultdict(list)
    by_alias: dict[str, list[Case]] = defaultdict(list)
    first_dates: dict[str, str] = {}
    for case in cases:
        by_id[case.id].append(case)
        for alias in _aliases(case):
            by_alias[alias].append(case)
        if date := case.attribute("date"):
            first_dates[case.group] = min(date, first_dates.get(case.group, date))
    # Excel drops the leading zeros of whatever looks like a number.
    without_zeros: dict[str, list[Case]] = defaultdict(list)
    for alias, named in by_alias.items():
        without_zeros[alias.lstrip("0")] += named
    pairs = []
    for name, text in drafts.items():
        matches = by_id.get(name) or by_alias.get(name.casefold()) or without_zeros.get(name.casefold().lstrip("0"), [])
        if len(matches) != 1:
            left_out["the report's id matches " + ("several studies" if matches else "no study")] += 1
            continue
        (case,) = matches
        has_prior = (case.attribute("date") or "") > first_dates.get(case.group, "")
        pairs.append(Pair(replace(case, id=name), text, lacks_prior=not has_prior))
    if not pairs:
        raise UsageError("no report's id is the id, accession number, study UID or file name of one study")
    left_out["the study is not among the reports"] += len(cases) - len({pair.case.images for pair in pairs})
    return pairs


def cases_at(path: Path) -> list[Case]:
    """Return the studies at a path, with or without reports: a collection's cases, or else those that `read` finds."""
    if not path.exists():
        raise CollectionError(f"{path}: no such file or folder")
    collection = None
    with suppress(CollectionError):  # The drafts may lie beside the images, as one table too many.
        collection = recognised(path)
    # An export's studies need no row in its own table to have a draft.
    if collection and collection.cases and (collection.layout != hospital.LAYOUT or not path.is_dir()):
        apply_headers(collection, Headers())
        return collection.cases
    studies = find_studies([path])
    return [_case_of(s) for s in studies if any(not source.problem or source.problem.failed for source in s.sources)]


def _case_of(study: StudySources) -> Case:
    headers = image_headers(study.sources)
    attributes = {
        "accession": next((header.accession_number for header in headers if header.accession_number), ""),
        "date": next((header.date for header in headers if header.date), ""),
    }
    return Case(
        id=study.id,
        group=patient_key(Patient.merged(header.patient for header in headers)) or study.id,
        images=tuple(CaseImage(Path(source.name)) for source in study.sources),
        attributes=attributes,
    )


def _aliases(case: Case) -> set[str]:
    files = [image.path.name for image in case.images]
    names = [case.id, case.attribute("accession"), case.attribute("study_uid"), *files]
    return {name.casefold() for name in (*names, *(IMAGE_SUFFIX.sub("", file) for file in files)) if name}
