"""From collections and a recipe to a bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch

from wetread.datasets import Collection
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import save_splits, splits_path
from wetread.domain import CollectionError, UsageError
from wetread.imaging.prepare import PREPROCESSING
from wetread.language.linking import concept_names
from wetread.model import bundle as bundles
from wetread.model.bundle import Bundle, Head, check_destination, load_bundle, save_bundle
from wetread.model.manifest import DataInfo, EncoderInfo, Manifest, Triage
from wetread.model.triage import TRIAGE_LABELS, impressions_of
from wetread.storage.progress import Progress
from wetread.training import loop, thresholds
from wetread.training.cache import checkpoint_path
from wetread.training.examples import Examples, decode_pixels, encode_regions, encode_with, usable_files
from wetread.training.linear import fit_head
from wetread.training.recipe import STARTER_ENCODER, Recipe
from wetread.training.scope import finding_scope, lateral_rows
from wetread.training.targets import LEAST_GROUPS, Targets, concept_targets, finding_targets, triage_targets
from wetread.training.writers.fitting import WriterParts, add_neural, fit_grounded
from wetread.training.writers.texts import written_cases

_LICENCE = "Non-commercial research only. Not for diagnosis. The licences of its training data also apply."
_LEAST_RADIOLOGY = 0.5


@dataclass
class _Parts:
    """A bundle in the making."""

    encoder: EncoderInfo
    files: dict[str, bytes]
    heads: dict[str, Head] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)


def train(data: Sequence[Path], output: Path, recipe: Recipe, phrases: Sequence[Path], progress: Progress) -> Manifest:
    check_destination(output)
    if not data:
        raise UsageError("name at least one collection to train on")
    collections = [_loaded(path, phrases, progress) for path in data]
    files = usable_files(collections, recipe.not_radiology, progress)
    uses_starter = recipe.encoder.name == STARTER_ENCODER
    keeps_encoder = uses_starter and not recipe.tuning.epochs
    # Unless the recipe teaches triage itself, the starter's goes along: every bundle must decline a photograph.
    starter = None if recipe.not_radiology else load_bundle(trainable=keeps_encoder)
    names = concept_names() | {
        cui: name for collection in collections for cui, name in collection.concept_names.items()
    }

    pixels = impressions = None
    if starter:
        examples, features = encode_with(files, starter.files[bundles.ENCODER], starter.manifest.encoder, progress)
        files, impressions = list(examples.files), impressions_of(starter.heads["triage"](features), TRIAGE_LABELS)
    if recipe.tuning.epochs:
        examples, pixels = decode_pixels(files, recipe.stored_size, progress)
    scope = finding_scope(examples, impressions)
    is_lateral = lateral_rows(examples, impressions, scope)
    targets = _targets(examples, is_lateral, recipe)
    fingerprints = [examples.fingerprint(site) for site in np.unique(examples.sites)]
    runs = {
        stage: loop.Run(recipe.seed, checkpoint_path(stage, recipe, fingerprints), progress)
        for stage in ("encoder", "writer")
    }

    if starter and keeps_encoder:
        parts = _Parts(starter.manifest.encoder, dict(starter.files))
    else:
        parts = _new_encoder(recipe, pixels, examples, targets, names, runs["encoder"])
    graph, sights = parts.files[bundles.ENCODER], None
    if recipe.writer.is_neural:
        examples, features, sights = encode_regions(examples.files, graph, parts.encoder, recipe.writer.grid, progress)
    elif not (starter and keeps_encoder):
        examples, features = encode_with(examples.files, graph, parts.encoder, progress)
    if starter:
        parts.heads["triage"] = starter.heads["triage"]
        parts.files |= {} if keeps_encoder else {bundles.TRIAGE_ENCODER: starter.files[bundles.ENCODER]}
    impressions = impressions or impressions_of(parts.heads["triage"](features), TRIAGE_LABELS)

    progress.say("Fitting heads.")
    penalties = {"concepts": recipe.heads.concept_penalty} | dict.fromkeys(
        ("frontal", "lateral"), recipe.heads.finding_penalty
    )
    for task, penalty in penalties.items():
        parts.heads[task] = fit_head(features, targets[task].only(~examples.held_back), penalty)

    progress.say("Calibrating on the held-back cases.")
    logits = {task: features @ parts.heads[task].weight + parts.heads[task].bias for task in penalties}
    vocabulary = thresholds.calibrate_concepts(logits["concepts"], targets["concepts"], examples, names)
    uncalibrated = msgspec.structs.replace(scope, rules=thresholds.first_rules(targets, examples))
    findings, finding_figures = thresholds.calibrate_findings(logits, impressions, uncalibrated, examples)
    writer, written = WriterParts(), written_cases(examples, is_lateral)
    if written and recipe.writer.kind != "plain":
        progress.say("Learning the collection's wording.")
        writer = fit_grounded(written, features, logits, vocabulary, findings)
    if sights is not None:
        if recipe.writer.from_labels or not written:
            written = written_cases(examples, is_lateral, from_labels=True)
        add_neural(writer, written, sights, logits, parts.heads, recipe.writer, runs["writer"])
    usual = starter.manifest.triage.least_radiology if starter else _LEAST_RADIOLOGY
    least_radiology = thresholds.radiology_threshold(impressions, examples, usual)
    manifest = Manifest(
        licence=_LICENCE,
        recipe=recipe.without_paths(),
        encoder=parts.encoder,
        triage=Triage(
            labels=list(TRIAGE_LABELS),
            least_radiology=least_radiology,
            encoder=starter.manifest.encoder if starter and not keeps_encoder else None,
        ),
        vocabulary=vocabulary,
        findings=findings,
        writing=writer.writing,
        gives_back_text=recipe.writer.is_neural,
        data=[_data_info(collection, site, examples) for site, collection in enumerate(collections)],
        inherited=starter.manifest.data if starter and uses_starter else [],
        validation={
            **thresholds.concept_figures(logits["concepts"], impressions, vocabulary, examples),
            **thresholds.triage_figures(impressions, examples, least_radiology),
            **finding_figures,
            **writer.figures,
        },
        history=parts.history or writer.history,
    )
    save_splits(collections, splits_path(output))
    save_bundle(Bundle(manifest, parts.heads | writer.heads, parts.files | writer.files), output)
    for run in runs.values():
        run.checkpoint.unlink(missing_ok=True)
    return manifest


def _loaded(path: Path, phrases: Sequence[Path], progress: Progress) -> Collection:
    collection = load_collection(path, phrases)
    dropped = f", {len(collection.dropped)} rows dropped (see `wetread inspect`)" if collection.dropped else ""
    progress.say(f"{collection.layout}: {len(collection.cases)} cases{dropped}.")
    if collection.labelled_from_text:
        progress.say(f"It has no labels, so its {collection.labelled_from_text} were read from its text.")
    return collection


def _targets(examples: Examples, is_lateral: "np.typing.NDArray[np.bool_]", recipe: Recipe) -> dict[str, Targets]:
    least_confidence, findings = recipe.heads.least_modality_confidence, finding_targets(examples)
    targets = {
        "concepts": concept_targets(examples, least_confidence),
        "frontal": findings.only(~is_lateral),
        "lateral": findings.only(is_lateral),
    }
    if not targets["concepts"].labels and not findings.labels:
        raise CollectionError(
            f"there is nothing to learn: no concept or finding occurs in {LEAST_GROUPS} or more "
            "of the patients or articles that are left for fitting"
        )
    return targets | ({"triage": triage_targets(examples, least_confidence)} if recipe.not_radiology else {})


def _new_encoder(
    recipe: Recipe,
    pixels: "np.typing.NDArray[np.uint8] | None",
    examples: Examples,
    targets: Mapping[str, Targets],
    names: Mapping[str, str],
    run: loop.Run,
) -> _Parts:
    # timm and the exporter take seconds to import, which fitting heads alone can do without.
    from wetread.training.encoders import load_encoder
    from wetread.training.exporting import export_encoder
    from wetread.training.tuning import tune_encoder

    torch.manual_seed(recipe.seed)
    encoder, size = load_encoder(recipe.encoder), recipe.encoder.size
    encoder.width(size)
    parts = _Parts(EncoderInfo(name=encoder.name, size=size, preprocessing=PREPROCESSING), {})
    if pixels is not None:
        network, parts.history = tune_encoder(
            encoder,
            pixels=pixels,
            examples=examples,
            targets=targets,
            concept_names=names,
            recipe=recipe,
            run=run,
        )
        # The other heads score better when fitted afresh. Triage must keep what the spoilt and augmented images taught.
        parts.heads = {"triage": network.head("triage")} if "triage" in targets else {}
    run.progress.say("Exporting the encoder.")
    parts.files = {
        bundles.ENCODER: export_encoder(encoder, size),
        bundles.TRAINABLE_ENCODER: encoder.trainable_weights(),
    }
    return parts


def _data_info(collection: Collection, site: int, examples: Examples) -> DataInfo:
    folds = {
        id(row.case): held for row, held in zip(examples.rows, examples.held_back, strict=True) if row.site == site
    }
    held_back = int(sum(folds.values()))
    return DataInfo(
        layout=collection.layout,
        fitted=len(folds) - held_back,
        held_back=held_back,
        fingerprint=examples.fingerprint(site),
    )
