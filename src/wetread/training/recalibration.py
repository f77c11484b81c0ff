"""Refitting a model's probabilities and thresholds on a site's own data. The weights stay, and torch is not needed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wetread.calibration import CaseSet, Seen
from wetread.calibration.changes import RuleChange, rule_changes
from wetread.datasets import Case, Collection, LoadOptions
from wetread.datasets.columns import TableSource
from wetread.datasets.leaks import identify, overlap_with
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import save_splits, splits_path
from wetread.domain import CollectionError, UsageError
from wetread.model.bundle import STARTER, Bundle, check_destination, is_bundle, load_bundle, save_bundle
from wetread.model.manifest import DataInfo
from wetread.model.member import Member
from wetread.model.predictors.outside import OutsideSettings
from wetread.storage.atomic import resolved
from wetread.storage.outputs import check_output
from wetread.system.progress import Progress
from wetread.training.examples import files_of, fingerprint
from wetread.training.features import observe
from wetread.training.validating import calibrated


def calibrate(
    data: TableSource, bundle: Bundle, output: Path, loading: LoadOptions, progress: Progress
) -> list[RuleChange]:
    """Calibrate on every case outside the test split that the model was not fitted on, and write the new bundle."""
    inputs = [*([data] if isinstance(data, Path) else []), *loading.files]
    _check_destination(bundle, output, inputs)
    member = Member(bundle)
    collection = load_collection(data, replace(loading, vocabulary=loading.vocabulary or member.vocabulary), progress)
    splits = [splits_path(bundle.folder)] if bundle.folder else []
    cases = _usable_cases(collection, bundle.seen, splits, progress)
    files = files_of([collection], cases)
    observed = observe(files, member, progress)
    observed.examples.is_validation = np.ones(len(observed.examples.rows), bool)
    result = calibrated(bundle, observed)
    before, after = bundle.manifest, result.bundle.manifest
    if not result.rules.rule_outs and after.parts == before.parts:
        raise CollectionError(
            "there is nothing to calibrate: no case that the model gives findings for has a label for one of them, "
            "and fewer than 30 have labels for its concepts"
        )
    info = DataInfo(layout=collection.layout, fitted=0, validation=len(cases), fingerprint=fingerprint(files))
    seen = bundle.seen | Seen(calibrated=CaseSet.of(identify(cases, progress)))
    used = replace(collection, cases=[replace(case, split="valid") for case in cases])
    save_splits([used], splits_path(output), splits)
    save_bundle(replace(result.bundle.with_manifest(calibrated_on=info), seen=seen), output)
    return rule_changes(before.findings.rules, result.rules, result.validation)


def _check_destination(bundle: Bundle, output: Path, inputs: Sequence[Path]) -> None:
    """Refuse to replace anything but this model, or another calibration of the same weights."""
    check_destination(output, inputs)
    check_output(splits_path(output), "splits", inputs)
    if resolved(output) == resolved(STARTER):
        raise UsageError("the starter cannot be replaced; choose a new folder")
    if is_bundle(output) and not _has_same_weights(load_bundle(output, trainable=True), bundle):
        raise UsageError(
            f"{output} holds another model, which would be lost. Choose a new folder, or leave out --model to "
            "calibrate that one"
        )


def _has_same_weights(first: Bundle, second: Bundle) -> bool:
    def weights(bundle: Bundle) -> dict[tuple[str, str], list[bytes]]:
        return {
            (part, name): [array.tobytes() for array in head]
            for part, heads in bundle.heads.items()
            for name, head in heads.items()
        }

    def outside_models(bundle: Bundle) -> list[str]:
        return [part.identity for part in bundle.manifest.parts_of(OutsideSettings)]

    return first.files == second.files and all(each(first) == each(second) for each in (weights, outside_models))


def _usable_cases(collection: Collection, seen: Seen, splits: Sequence[Path], progress: Progress) -> list[Case]:
    candidates = [case for case in collection.cases if case.split != "test"]
    if not candidates:
        raise CollectionError("there is no case outside the test split; `wetread inspect` shows what there is")
    overlap = overlap_with(seen, candidates, progress, others=collection.cases, splits=splits)
    if len(overlap.fitted) == len(candidates):
        raise CollectionError(f"the model was trained on all {len(candidates)} cases or their patients; use other data")
    if overlap.fitted:
        progress.say(f"Left out {len(overlap.fitted)} cases, because the model was trained on them or their patients.")
    if collection.labelled_from_text:
        progress.say(f"The {collection.labelled_from_text} to calibrate on are the labeller's reading of the reports.")
    return [*overlap.calibrated, *overlap.unseen]
