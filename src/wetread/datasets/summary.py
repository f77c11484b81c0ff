"""What is in a collection, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wetread.datasets.collection import SPLITS, Case, Collection
from wetread.datasets.leaks import file_digests, find_leaks
from wetread.datasets.splits import in_validation_set
from wetread.domain.concepts import FACET_NAMES

_COUNTED_ATTRIBUTES = ("site", "manufacturer", "view", "sex")
_SAMPLE_BYTES = 4096

Pseudonym = Callable[[str], str]


def case_rows(collection: Collection, pseudonym: Pseudonym | None = None) -> list[dict[str, Any]]:
    """Return a row per case. A finding is 1, 0, or None if it is unknown."""
    cases, name_for = collection.cases, pseudonym or str
    findings = list(dict.fromkeys(name for case in cases for name in case.findings))
    attributes = [_attributes(case, pseudonym) for case in cases]
    attribute_names = list(dict.fromkeys(name for values in attributes for name in values))
    rows = []
    for case, values in zip(cases, attributes, strict=True):
        row: dict[str, Any] = {"id": name_for(case.id), "patient": name_for(case.group), "split": case.split}
        if pseudonym is None:
            row |= {"path": [str(image.path) for image in case.images], "report": case.report}
        row |= {name: int(case.findings[name]) if name in case.findings else None for name in findings}
        if case.concepts is not None:
            row["cuis"] = ";".join(sorted(case.concepts))
        rows.append(row | {name: values.get(name) for name in attribute_names if name not in row})
    return rows


def summarise(collection: Collection, pseudonym: Pseudonym | None = None) -> dict[str, Any]:
    """Return the counts, label frequencies, dropped rows and leaks, with any id under its pseudonym."""
    name_for = pseudonym or str
    cases, names = collection.cases, FACET_NAMES | collection.concept_names
    concepts = Counter(cui for case in cases for cui in sorted(case.concepts or ()))
    known = Counter(name for case in cases for name in case.findings)
    present = Counter(name for case in cases for name, found in case.findings.items() if found)
    values = [_attributes(case, pseudonym) for case in cases]
    attributes = {name: Counter(row[name] for row in values if name in row) for name in _COUNTED_ATTRIBUTES}
    return {
        "layout": collection.layout,
        "cases": len(cases),
        "images": sum(len(case.images) for case in cases),
        "with_text": sum(bool(case.report) for case in cases),
        "with_addendum": sum(bool(case.addendum) for case in cases),
        "without_labels": sum(not case.findings and case.concepts is None for case in cases),
        "labelled_from_text": collection.labelled_from_text,
        "splits": {split: _split_counts(collection, split) for split in SPLITS},
        "concepts": [{"cui": cui, "name": names.get(cui), "cases": count} for cui, count in concepts.most_common()],
        "findings": [
            {"name": name, "cases": present[name], "known": known[name]}
            for name in sorted(known, key=lambda name: -present[name])
        ],
        "classes": [list(group) for group in collection.vocabulary.exclusive],
        "attributes": {name: dict(counts.most_common()) for name, counts in attributes.items() if counts},
        "dropped": [{"id": name_for(row.id), "reason": row.reason} for row in collection.dropped],
        "unmatched_rows": [name_for(row.id) for row in collection.dropped if row.unmatched == "row"],
        "unmatched_studies": [name_for(row.id) for row in collection.dropped if row.unmatched == "study"],
        "missing_images": list(map(name_for, collection.missing_images)),
        "columns": collection.columns,
        "unused_columns": collection.unused_columns,
        "leaks": [
            {"kind": leak.kind, "splits": leak.splits, "ids": [name_for(case.id) for case in leak.cases]}
            for leak in find_leaks(cases, file_digests(_may_share_a_file(cases)))
        ],
    }


def _split_counts(collection: Collection, split: str) -> dict[str, Any]:
    members = collection.split(split)
    return {
        "cases": len(members),
        "images": sum(len(case.images) for case in members),
        "groups": len({case.group for case in members}),
        "held_back": sum(map(in_validation_set, members)),
        "made": split in collection.made_splits,
    }


def _may_share_a_file(cases: Sequence[Case]) -> list[Case]:
    """Return the cases with a file that is as long as another's and starts alike. To hash an archive takes hours."""
    alike: dict[object, list[Case]] = defaultdict(list)
    for case in cases:
        for image in case.images:
            alike[_size_and_start(image.path)].append(case)
    return [case for same in alike.values() if len(same) > 1 for case in same]


def _size_and_start(path: Path) -> tuple[int, int] | None:
    try:
        with path.open("rb") as file:
            return path.stat().st_size, hash(file.read(_SAMPLE_BYTES))
    except OSError:  # Such as a folder, which is then hashed whole.
        return None


def _attributes(case: Case, pseudonym: Pseudonym | None) -> Mapping[str, str]:
    if pseudonym is None:
        return case.attributes
    coded = {name: value for name in ("sex", "view") if (value := case.attributes.get(name))}
    return coded | {name: pseudonym(value) for name in ("site", "manufacturer") if (value := case.attributes.get(name))}
