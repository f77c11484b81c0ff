"""From collections and a recipe to a bundle."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from wetread.datasets import Collection, LoadOptions
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import save_splits, splits_path
from wetread.domain import CollectionError, Floats, UsageError
from wetread.language.linking import concept_names
from wetread.model import bundle as bundles
from wetread.model.bundle import Bundle, Head, check_destination, load_bundle, save_bundle
from wetread.model.concept_scorer import concept_logits
from wetread.model.encoder import Encoder
from wetread.model.manifest import DataInfo, Findings, Manifest, Mixture, Triage
from wetread.model.neighbours import Neighbours
from wetread.model.triage import TRIAGE_LABELS, Impression, impressions_of
from wetread.system.progress import Progress
from wetread.training import heads as fitting
from wetread.training import loop, thresholds
from wetread.training.cache import checkpoint_path
from wetread.training.devices import Worker, joined
from wetread.training.encoding import EncoderParts, NewEncoder, lent_encoder
from wetread.training.examples import Examples, File, decode_pixels, encode_regions, encode_with, usable_files
from wetread.training.locating import boxed_findings, fit_locator, heads_of
from wetread.training.recipe import Recipe
from wetread.training.scope import finding_scope, lateral_rows
from wetread.training.targets import Targets, all_targets
from wetread.training.writers.fitting import fit_writer
from wetread.training.writers.texts import written_cases

_LICENCE = "Non-commercial research only. Not for diagnosis. The licences of its training data also apply."
_LEAST_RADIOLOGY = 0.5

Encoded = TypeVar("Encoded")


@dataclass
class _Encoded:
    """The examples as the finished encoder sees them, and what is wanted of each."""

    examples: Examples
    targets: dict[str, Targets]
    scope: Findings
    is_lateral: NDArray[np.bool_]
    encoder: EncoderParts
    features: Floats
    sights: "Floats | None"
    impressions: Sequence[Impression]
    triage: Triage
    heads: dict[str, Head]
    files: dict[str, bytes] = field(default_factory=dict)


class Training:
    def __init__(
        self, data: Sequence[Path], recipe: Recipe, loading: LoadOptions, progress: Progress, worker: Worker
    ) -> None:
        if not data:
            raise UsageError("name at least one collection to train on")
        self._recipe, self._progress, self._worker = recipe, progress, worker
        self._collections = [_loaded(path, loading, progress) for path in data]
        self._names = concept_names() | {cui: name for c in self._collections for cui, name in c.concept_names.items()}
        self._device = "auto" if worker.device.type == "cuda" and worker.count == 1 else "cpu"
        """For ONNX Runtime, which may lack CUDA where PyTorch has it."""
        self._checkpoints: list[Path] = []

    def write(self, output: Path) -> None:
        bundle = self._fit(self._encode())
        if self._worker.rank == 0:
            save_splits(self._collections, splits_path(output))
            save_bundle(bundle, output)
            for checkpoint in self._checkpoints:
                checkpoint.unlink(missing_ok=True)
        self._worker.wait()

    def _run(self, stage: str, examples: Examples) -> loop.Run:
        fingerprints = [examples.fingerprint(site) for site in np.unique(examples.sites)]
        self._checkpoints.append(checkpoint_path(stage, self._recipe, fingerprints))
        return loop.Run(self._recipe.seed, self._checkpoints[-1], self._progress, self._worker)

    def _encoded(self, encode: Callable[..., Encoded], files: Sequence[File], *encoder: object) -> Encoded:
        """Workers first fill the cache with a share each."""
        worker = self._worker
        if worker.count > 1:
            with suppress(CollectionError):  # A share may hold nothing readable.
                encode(files[worker.rank :: worker.count], *encoder, self._progress, self._device)
            worker.wait()
        return encode(files, *encoder, self._progress, self._device)

    def _encode(self) -> _Encoded:
        recipe, progress = self._recipe, self._progress
        lent = lent_encoder(recipe.encoder)
        source = lent if lent and not recipe.tuning.epochs and recipe.encoder.pretrained else NewEncoder(recipe, lent)
        files = usable_files(self._collections, recipe.not_radiology, progress)
        # Unless the recipe teaches triage itself, the starter's goes along: every bundle must decline a photograph.
        starter = None if recipe.not_radiology else load_bundle()
        pixels = impressions = None
        if starter:
            examples, features = self._encoded(
                encode_with, files, starter.files[bundles.ENCODER], starter.manifest.encoder
            )
            files, impressions = list(examples.files), impressions_of(starter.heads["triage"](features), TRIAGE_LABELS)
        if recipe.tuning.epochs:
            examples, pixels = decode_pixels(files, replace(source.info, size=recipe.stored_size), progress)
        scope = finding_scope(examples, impressions)
        is_lateral = lateral_rows(examples, impressions, scope)
        targets = all_targets(examples, is_lateral, recipe)
        if isinstance(source, NewEncoder):
            source = source.finished(pixels, examples, targets, self._names, self._run("encoder", examples))

        graph, info, sights = source.files[bundles.ENCODER], source.info, None
        shares_triage = not starter or (graph, info) == (starter.files[bundles.ENCODER], starter.manifest.encoder)
        if recipe.writer.is_neural:
            _, features, sights = self._encoded(encode_regions, examples.files, graph, info, recipe.writer.grid)
        elif not (starter and shares_triage):
            _, features = self._encoded(encode_with, examples.files, graph, info)
        triage_head = (starter or source).heads["triage"]
        impressions = impressions or impressions_of(triage_head(features), TRIAGE_LABELS)
        usual = starter.manifest.triage.least_radiology if starter else _LEAST_RADIOLOGY
        triage = Triage(
            labels=list(TRIAGE_LABELS), least_radiology=thresholds.radiology_threshold(impressions, examples, usual)
        )
        encoded = _Encoded(
            examples, targets, scope, is_lateral, source, features, sights, impressions, triage, {"triage": triage_head}
        )
        if starter and not shares_triage:
            encoded.triage = replace(triage, encoder=starter.manifest.encoder)
            encoded.files[bundles.TRIAGE_ENCODER] = starter.files[bundles.ENCODER]
        return encoded

    def _fit(self, seen: _Encoded) -> Bundle:
        recipe, examples, features, heads = self._recipe, seen.examples, seen.features, seen.heads
        self._progress.say("Fitting heads.")
        findings = replace(seen.scope, rules=thresholds.first_rules(seen.targets, examples))
        mixture = self._fit_heads(seen, findings)
        if mixture.neighbours:
            written = written_cases(examples, seen.is_lateral)
            seen.files[bundles.NEIGHBOURS] = fitting.keep_neighbours(
                features, seen.targets["concepts"], examples, written
            )
        neighbours = Neighbours(seen.files[bundles.NEIGHBOURS]) if mixture.neighbours else None

        self._progress.say("Calibrating on the held-back cases.")
        logits = {view: heads[view](features) for view in ("frontal", "lateral")}
        logits["concepts"] = concept_logits(features, heads, mixture, neighbours)
        vocabulary = thresholds.calibrate_concepts(
            logits["concepts"], seen.targets["concepts"], examples, self._names, recipe.heads.choose
        )
        findings, finding_figures = thresholds.calibrate_findings(logits, seen.impressions, findings, examples)
        run = self._run("writer", examples)
        writer = fit_writer(
            examples, seen.is_lateral, features, seen.sights, logits, heads, vocabulary, findings, recipe.writer, run
        )
        manifest = Manifest(
            licence=_LICENCE,
            recipe=recipe.without_paths(),
            encoder=seen.encoder.info,
            triage=seen.triage,
            vocabulary=vocabulary,
            mixture=mixture,
            findings=replace(findings, located=self._fit_locator(seen, list(findings.rules))),
            writing=writer.writing,
            gives_back_text=recipe.writer.is_neural or bool(neighbours),
            data=[_data_info(collection, site, examples) for site, collection in enumerate(self._collections)],
            inherited=seen.encoder.inherited,
            validation={
                **thresholds.concept_figures(logits["concepts"], seen.impressions, vocabulary, examples),
                **thresholds.triage_figures(seen.impressions, examples, seen.triage.least_radiology),
                **finding_figures,
                **writer.figures,
            },
            history=seen.encoder.history or writer.history,
        )
        return Bundle(manifest, heads | writer.heads, seen.encoder.files | seen.files | writer.files)

    def _fit_heads(self, seen: _Encoded, findings: Findings) -> Mixture:
        recipe, given = self._recipe.heads, (seen.features, seen.targets, seen.examples)
        seen.heads |= fitting.fit_heads(*given, recipe)
        # Heads fitted afresh mostly score better than those that the encoder was tuned with.
        seen.heads |= {} if recipe.refit else seen.encoder.heads
        if recipe.views == "together":
            seen.heads |= fitting.fit_views_together(*given, seen.is_lateral, findings.rules, recipe)
        modalities: list[str] = []
        if recipe.specialist_weight:
            modalities, specialists = fitting.fit_specialists(
                seen.features, seen.targets["concepts"], seen.examples, recipe
            )
            seen.heads |= specialists
        return fitting.mixture_of(recipe, modalities, for_text=self._recipe.writer.kind == "neighbour")

    def _fit_locator(self, seen: _Encoded, names: list[str]) -> list[str]:
        examples = seen.examples
        files = [
            file
            for file, unfit in zip(examples.rows, examples.held_back | seen.is_lateral, strict=True)
            if file.boxes and not unfit
        ]
        lent = seen.encoder.pointers if seen.scope.for_chest_films else {}
        pointers = {name: pointer for name, pointer in lent.items() if name in names}
        if files:
            self._progress.say("Learning from the boxes where to point.")
            encoder = Encoder(seen.encoder.files[bundles.ENCODER], seen.encoder.info)
            pointers |= fit_locator(boxed_findings(files, encoder, seen.heads["frontal"], names))
        seen.heads |= heads_of(pointers)
        return list(pointers)


def train(
    data: Sequence[Path], output: Path, recipe: Recipe, loading: LoadOptions, progress: Progress, device: str
) -> None:
    check_destination(output)
    with joined(device) as worker:
        schedules = [recipe.tuning] * bool(recipe.tuning.epochs) + [recipe.writer] * recipe.writer.is_neural
        if any(schedule.batch_size < 2 * worker.count for schedule in schedules):
            raise UsageError(
                f"a batch is shared among {worker.count} workers, so batch_size must be {2 * worker.count} or more"
            )
        if worker.count > 1 and not worker.rank:
            progress.say(f"Training on {worker.count} workers.")
        Training(data, recipe, loading, Progress(quiet=True) if worker.rank else progress, worker).write(output)


def _loaded(path: Path, loading: LoadOptions, progress: Progress) -> Collection:
    collection = load_collection(path, loading)
    dropped = f", {len(collection.dropped)} rows dropped (see `wetread inspect`)" if collection.dropped else ""
    progress.say(f"{collection.layout}: {len(collection.cases)} cases{dropped}.")
    if collection.labelled_from_text:
        progress.say(f"It has no labels, so its {collection.labelled_from_text} were read from its text.")
    return collection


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
