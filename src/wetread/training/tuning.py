"""Tuning an encoder on every task at once."""

import re
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray

from wetread.domain import Floats, Pixels
from wetread.model.part import Head
from wetread.training import loop
from wetread.training.batches import TuningSet
from wetread.training.distillation import relabel_guesses, teacher_features
from wetread.training.encoders.network import TorchEncoder
from wetread.training.encoders.shallow import Autoencoder
from wetread.training.examples import NOT_RADIOLOGY, Examples
from wetread.training.recipe import Recipe
from wetread.training.sampling import balancing_weights
from wetread.training.tagger import Tagger
from wetread.training.targets import Targets, word_targets

_NOT_RADIOLOGY_SHOWN = 0.3
_LATERAL_SHOWN = 0.8
_SIDE = re.compile(r"\b(left|right)\b", re.IGNORECASE)


def tune_encoder(
    encoder: TorchEncoder,
    *,
    pixels: Pixels,
    examples: Examples,
    targets: Mapping[str, Targets],
    concept_names: Mapping[str, str],
    recipe: Recipe,
    run: loop.Run,
) -> tuple[dict[str, Head], loop.History]:
    """The heads that it was tuned with, and each epoch's losses. With teachers, doubtful `targets` are filled in."""
    tuning, teacher_rows = recipe.tuning, np.zeros((len(examples.rows), 0), np.float32)
    if tuning.teachers:
        teacher_rows = teacher_features(tuning.teachers, examples, run.progress).astype(np.float32)
        for task in targets.keys() & {"classes", "concepts"}:
            relabel_guesses(targets[task], teacher_rows, examples, recipe.heads.least_modality_confidence)

    is_frontal, is_lateral = (np.asarray(targets[view].weights.any(axis=1)) for view in ("frontal", "lateral"))
    share = tuning.finding_share
    kinds = [examples.sites == NOT_RADIOLOGY, is_lateral, is_frontal]
    shown = np.select(kinds, [_NOT_RADIOLOGY_SHOWN, _LATERAL_SHOWN * share, share], 1.0)
    side_matters = is_frontal | _has_side(examples, targets["concepts"], concept_names, in_text=recipe.writer.is_neural)
    tuning_set = TuningSet(
        recipe=recipe,
        pixels=pixels,
        targets={**targets, **({"words": word_targets(examples)} if tuning.words else {})},
        teacher_features=teacher_rows,
        is_validation=examples.is_validation,
        shown=shown * _balance(targets, examples, tuning.balance),
        keep_whole=is_frontal | is_lateral,
        may_flip=~side_matters if tuning.flips == "safe" else np.full(len(shown), tuning.flips == "all"),
    )
    torch.manual_seed(recipe.seed)
    if recipe.encoder.name == "autoencoder":
        return {}, loop.train(Autoencoder(encoder), tuning_set, tuning, run)
    tagger = Tagger(encoder, tuning_set, recipe)
    history = loop.train(tagger, tuning_set, tuning, run, fast=tagger.biases())
    return {task: tagger.head(task) for task in tagger.heads if task in targets}, history


def _has_side(examples: Examples, concepts: Targets, names: Mapping[str, str], *, in_text: bool) -> NDArray[np.bool_]:
    sided = {cui for cui in concepts.labels if _SIDE.search(names.get(cui, ""))}
    cases = (row.case for row in examples.rows)
    return np.array(
        [bool(sided.intersection(case.concepts or ()) or (in_text and _SIDE.search(case.text))) for case in cases]
    )


def _balance(targets: Mapping[str, Targets], examples: Examples, strength: float) -> Floats:
    weights, fitted = np.ones(len(examples.rows)), ~examples.is_validation
    if strength:
        found = np.hstack([targets[task].values[fitted] > 0.5 for task in ("concepts", "frontal")])
        weights[fitted] = balancing_weights([np.flatnonzero(row).tolist() for row in found], strength)
    return weights
