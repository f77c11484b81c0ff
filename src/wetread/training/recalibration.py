"""Refitting a model's probabilities and thresholds on a site's own data. The weights stay, and torch is not needed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wetread.calibration import CaseSet, Seen
from wetread.datasets import LoadOptions
from wetread.datasets.leaks import identify, overlap_with
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import splits_path
from wetread.domain import CollectionError
from wetread.model.bundle import check_destination, load_bundle, save_bundle
from wetread.model.manifest import DataInfo, Manifest
from wetread.model.member import Member
from wetread.system.progress import Progress
from wetread.training.examples import files_of, fingerprint
from wetread.training.features import observe
from wetread.training.validating import calibrated


def calibrate(data: Path, model: Path, output: Path, loading: LoadOptions, progress: Progress) -> Manifest:
    check_destination(output)
    bundle, collection = load_bundle(model, trainable=True), load_collection(data, loading)
    candidates = [case for case in collection.cases if case.split != "test"]
    overlap = overlap_with(bundle.seen, candidates, progress, others=collection.cases, splits=[splits_path(model)])
    if overlap.fitted:
        progress.say(f"Left out {len(overlap.fitted)} cases that the model was fitted on.")
    cases = [*overlap.calibrated, *overlap.unseen]
    files = files_of([collection], cases)
    observed = observe(files, Member(bundle), progress)
    observed.examples.is_validation = np.ones(len(observed.examples.rows), bool)
    new = calibrated(bundle, observed).bundle
    if (new.manifest.findings, new.manifest.parts) == (bundle.manifest.findings, bundle.manifest.parts):
        raise CollectionError(
            "there is nothing to calibrate: no unseen case has a label for the model's findings, "
            "and fewer than 30 have one for its concepts"
        )
    info = DataInfo(layout=collection.layout, fitted=0, validation=len(cases), fingerprint=fingerprint(files))
    seen = bundle.seen | Seen(calibrated=CaseSet.of(identify(cases, progress)))
    new = replace(new.with_manifest(calibrated_on=info), seen=seen)
    save_bundle(new, output)
    return new.manifest
