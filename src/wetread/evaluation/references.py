"""A collection's cases as the references to score against."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wetread.datasets import SPLITS, Case, Collection
from wetread.domain import CollectionError, UsageError
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.protocols import Protocol
from wetread.evaluation.scoring import Settings
from wetread.vocabulary import Vocabulary

ALL = "all"
_CLAIMS = {True: Claim("present"), False: Claim("absent"), None: Claim(None)}


def split_name(given: str) -> str:
    """Return `train`, `valid`, `test` or `all`, for any of their spellings."""
    from wetread.datasets.inventory import split_named_in  # It brings in the image decoders.

    name = ALL if given.strip().lower() == ALL else split_named_in(given)
    if name is None:
        raise UsageError(f"unknown split '{given}'; choose from {', '.join((*SPLITS, ALL))}")
    return name


def cases_of(collection: Collection, split: str) -> list[Case]:
    cases = collection.cases if split == ALL else collection.split(split)
    if not collection.cases:
        raise CollectionError("the collection has no usable case; `wetread inspect` shows what was dropped")
    if not cases:
        raise CollectionError(f"the collection has no case in its {split} split; `--split all` takes every case")
    return cases


def usual_protocol(collection: Collection) -> Protocol:
    if collection.layout.startswith("IU X-Ray"):
        return "r2gen"
    return "coco" if any(case.findings for case in collection.cases) else "imageclef"


def settings_for(collection: Collection, cases: Sequence[Case], settings: Settings) -> Settings:
    """Fill in what the collection provides: its training split, its manual concepts and its images."""
    manual = [Item(case.id, concepts=case.manual_concepts) for case in cases]
    return replace(
        settings,
        training=settings.training or references_of(collection.split("train"), settings.vocabulary) or None,
        manual=settings.manual or (manual if any(item.concepts for item in manual) else None),
        images=settings.images or {case.id: case.images[0].path for case in cases},
    )


def references_of(cases: Sequence[Case], vocabulary: Vocabulary) -> list[Item]:
    names = list(dict.fromkeys(name for case in cases for name in case.findings))
    return [
        Item(
            case.id,
            concepts=case.concepts,
            caption=case.text or None,
            findings={name: _claim(case, name) for name in names} or None,
            measurements=_measurements(case, vocabulary),
            patient=case.group,
        )
        for case in cases
    ]


def _claim(case: Case, name: str) -> Claim:
    claim = _CLAIMS[case.findings.get(name)]
    if qualifiers := case.qualifiers.get(name):
        return claim._replace(side=qualifiers.side, zone=qualifiers.zone, severity=qualifiers.severity)
    return claim


def _measurements(case: Case, vocabulary: Vocabulary) -> dict[str, float]:
    measurements = {}
    for name in vocabulary.measurements:
        with suppress(ValueError):  # An empty cell, or one such as "not measurable".
            measurements[name] = float(case.attributes.get(name, "").replace(",", "."))
    return measurements


def truth_statement(cases: Sequence[Case]) -> dict[str, str]:
    """Return the keys of a result that say so when the truth is the labeller's."""
    labelled = sum(case.labelled_from_text for case in cases)
    if not labelled:
        return {}
    note = (
        f"for {labelled} of {len(cases)} cases, it is what wetread's labeller read in their reports, not a "
        "radiologist's labels. The labeller misreads some reports, and a finding that a report does not mention "
        "counts as absent, so these scores measure agreement with the reports."
    )
    return {"truth": "labeller", "truth_note": note}


def under_case_ids(predictions: Sequence[Item], cases: Sequence[Case]) -> list[Item]:
    """Give each reading of a case's file that case's id, as `read` names studies by their paths or UIDs."""
    ids = {case.id for case in cases}
    if all(item.id in ids or not item.file for item in predictions):
        return list(predictions)
    owners = {image.path.resolve(): case.id for case in cases for image in case.images}
    renamed = [
        replace(item, id=owners.get(Path(item.file).resolve(), item.id)) if item.file and item.id not in ids else item
        for item in predictions
    ]
    if len({item.id for item in renamed}) < len(renamed):
        raise UsageError("several readings are of one case's images; read each case's images as one study")
    return renamed
