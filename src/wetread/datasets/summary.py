"""What is in a collection, and what is wrong with it."""

from collections import Counter
from typing import Any

from wetread.datasets.collection import SPLITS, Collection
from wetread.datasets.leaks import file_digests, find_leaks
from wetread.datasets.splits import is_held_back
from wetread.domain.concepts import FACET_NAMES


def summarise(collection: Collection) -> dict[str, Any]:
    cases, names = collection.cases, FACET_NAMES | collection.concept_names
    concepts = Counter(cui for case in cases for cui in sorted(case.concepts or ()))
    known = Counter(name for case in cases for name in case.findings)
    present = Counter(name for case in cases for name, found in case.findings.items() if found)
    return {
        "layout": collection.layout,
        "cases": len(cases),
        "images": sum(len(case.images) for case in cases),
        "with_text": sum(bool(case.text) for case in cases),
        "labelled_from_text": collection.labelled_from_text,
        "splits": {
            split: {
                "cases": len(members),
                "images": sum(len(case.images) for case in members),
                "groups": len({case.group for case in members}),
                "held_back": sum(map(is_held_back, members)),
                "made": split in collection.made_splits,
            }
            for split in SPLITS
            for members in [collection.split(split)]
        },
        "concepts": [{"cui": cui, "name": names.get(cui), "cases": count} for cui, count in concepts.most_common()],
        "findings": [
            {"name": name, "cases": present[name], "known": known[name]}
            for name in sorted(known, key=lambda name: -present[name])
        ],
        "dropped": [{"id": row.id, "reason": row.reason} for row in collection.dropped],
        "missing_images": collection.missing_images,
        "unused_columns": collection.unused_columns,
        "leaks": [
            {"kind": leak.kind, "splits": leak.splits, "ids": [case.id for case in leak.cases]}
            for leak in find_leaks(cases, file_digests(cases))
        ],
    }
