"""Refitting a model's probabilities and thresholds on a site's own data. The weights stay, and torch is not needed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from wetread.datasets import Collection, LoadOptions
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import seen_patients, splits_path
from wetread.domain import CollectionError
from wetread.model import bundle as bundles
from wetread.model.bundle import check_destination, load_bundle, save_bundle
from wetread.model.concept_scorer import concept_logits
from wetread.model.manifest import DataInfo, Manifest
from wetread.model.neighbours import Neighbours
from wetread.model.triage import impressions_of
from wetread.system.progress import Progress
from wetread.training import thresholds
from wetread.training.examples import Examples, File, encode_with, usable_files
from wetread.training.targets import Targets

_PUBLIC_COLLECTIONS = ("IU X-Ray", "ChestX-ray14", "ROCO", "CheXpert", "MIMIC-CXR", "PadChest")
_LEAST_CONCEPT_CASES = 30


def calibrate(data: Path, model: Path, output: Path, loading: LoadOptions, progress: Progress) -> Manifest:
    check_destination(output)
    bundle = load_bundle(model, trainable=True)
    manifest, collection = bundle.manifest, load_collection(data, loading)
    files = usable_files([collection], None, progress)
    examples, features = encode_with(files, bundle.files[bundles.ENCODER], manifest.encoder, progress)
    triage_features = features
    if manifest.triage.encoder:
        _, triage_features = encode_with(
            examples.files, bundle.files[bundles.TRIAGE_ENCODER], manifest.triage.encoder, progress
        )
    impressions = impressions_of(bundle.heads["triage"](triage_features), manifest.triage.labels)
    fingerprint = examples.fingerprint(0)
    examples.held_back = _unseen(
        examples, fingerprint, collection, manifest, seen_patients([splits_path(model)], has_pictures=False).fitted
    )
    if left_out := int((~examples.held_back).sum()):
        progress.say(f"Left out {left_out} images that the model may have been fitted to.")

    logits = {task: bundle.heads[task](features) for task in ("frontal", "lateral")}
    neighbours = Neighbours(bundle.files[bundles.NEIGHBOURS]) if manifest.mixture.neighbours else None
    logits["concepts"] = concept_logits(features, bundle.heads, manifest.mixture, neighbours)
    findings, figures = thresholds.calibrate_findings(logits, impressions, manifest.findings, examples)
    vocabulary, targets = manifest.vocabulary, _concept_targets(examples.rows, list(manifest.vocabulary.names))
    if (targets.weights.any(axis=1) & examples.held_back).sum() >= _LEAST_CONCEPT_CASES:
        vocabulary = thresholds.calibrate_concepts(
            logits["concepts"], targets, examples, vocabulary.names, vocabulary.choose
        )
        figures |= thresholds.concept_figures(logits["concepts"], impressions, vocabulary, examples)
    if findings == manifest.findings and vocabulary == manifest.vocabulary:
        raise CollectionError(
            "there is nothing to calibrate: no unseen case has a label for the model's findings, "
            f"and fewer than {_LEAST_CONCEPT_CASES} have one for its concepts"
        )
    cases = len({id(row.case) for row, used in zip(examples.rows, examples.held_back, strict=True) if used})
    manifest = structs.replace(
        manifest,
        vocabulary=vocabulary,
        findings=findings,
        calibrated_on=DataInfo(layout=collection.layout, fitted=0, held_back=cases, fingerprint=fingerprint),
        validation=figures,
    )
    save_bundle(replace(bundle, manifest=manifest), output)
    return manifest


def _unseen(
    examples: Examples, fingerprint: str, collection: Collection, manifest: Manifest, fitted: set[str]
) -> "np.typing.NDArray[np.bool_]":
    """All of a new collection; but of one that the model was trained on, only the fold that training held back."""
    seen = [*manifest.data, *manifest.inherited]
    is_public = any(
        collection.layout.startswith(name) and part.layout.startswith(name)
        for name in _PUBLIC_COLLECTIONS
        for part in seen
    )
    if is_public or fingerprint in {part.fingerprint for part in seen}:
        return examples.held_back
    return np.array([row.case.group not in fitted for row in examples.rows])


def _concept_targets(rows: Sequence[File], cuis: list[str]) -> Targets:
    used = {cui for row in rows for cui in row.case.concepts or ()}.intersection(cuis)
    return Targets.known(
        cuis, [{} if row.case.concepts is None else {cui: cui in row.case.concepts for cui in used} for row in rows]
    )
