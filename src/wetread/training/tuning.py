"""Tuning an encoder on every task at once."""

import re
from collections.abc import Mapping

import numpy as np
import torch

from wetread.domain import Pixels
from wetread.training import loop
from wetread.training.batches import Lessons
from wetread.training.distillation import relabel_guesses, teacher_features
from wetread.training.encoders import TorchEncoder
from wetread.training.examples import NOT_RADIOLOGY, Examples
from wetread.training.recipe import Recipe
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
) -> tuple[Tagger, list[dict[str, float]]]:
    """The tuned network and each epoch's losses. With teachers, doubtful labels in `targets` are filled in."""
    taught = np.zeros((len(examples.rows), 0), np.float32)
    if recipe.tuning.teachers:
        taught = teacher_features(recipe.tuning.teachers, examples, run.progress).astype(np.float32)
        for task in targets.keys() & {"triage", "concepts"}:
            relabel_guesses(targets[task], taught, examples, recipe.heads.least_modality_confidence)

    is_frontal, is_lateral = (np.asarray(targets[view].weights.any(axis=1)) for view in ("frontal", "lateral"))
    sided = {cui for cui in targets["concepts"].labels if _SIDE.search(concept_names.get(cui, ""))}
    has_side = np.array([not sided.isdisjoint(row.case.concepts or ()) for row in examples.rows])
    share = recipe.tuning.finding_share
    lessons = Lessons(
        recipe=recipe,
        pixels=pixels,
        targets={**targets, "words": word_targets(examples)},
        taught=taught,
        held_back=examples.held_back,
        shown=np.select(
            [examples.sites == NOT_RADIOLOGY, is_lateral, is_frontal],
            [_NOT_RADIOLOGY_SHOWN, _LATERAL_SHOWN * share, share],
            1.0,
        ),
        keep_whole=is_frontal | is_lateral,
        may_flip=~(is_frontal | has_side),
    )
    torch.manual_seed(recipe.seed)
    network = Tagger(encoder, lessons, recipe)
    return network, loop.train(network, lessons, recipe.tuning, run, fast=network.biases())
