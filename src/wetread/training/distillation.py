"""Distillation from larger frozen encoders: their features become targets, and correct doubtful modality labels."""

from collections.abc import Sequence

import numpy as np
import torch

from wetread.calibration import sigmoid
from wetread.domain import Floats, Pixels
from wetread.domain.concepts import FACETS, is_facet
from wetread.imaging.prepare import PREPROCESSING, detail_needed, prepare
from wetread.system.progress import Progress
from wetread.training.encoders import load_encoder
from wetread.training.examples import Examples
from wetread.training.features import encode
from wetread.training.linear import fit_head
from wetread.training.recipe import EncoderRecipe
from wetread.training.targets import Targets, tagged

_TEACHER_SIZE = 224
_PENALTY = 0.15


def teacher_features(names: Sequence[str], examples: Examples, progress: Progress) -> Floats:
    """Every teacher's features side by side, standardised over the fitted rows so that each teacher counts alike."""
    parts = []
    for name in names:
        features = _features(name, examples, progress)
        fitted = features[~examples.is_validation]
        parts.append((features - fitted.mean(axis=0)) / (fitted.std(axis=0) + 1e-6) / features.shape[1] ** 0.5)
    return np.hstack(parts)


def _features(name: str, examples: Examples, progress: Progress) -> Floats:
    teacher = load_encoder(EncoderRecipe(name, _TEACHER_SIZE)).eval()
    # Emulated bfloat16 is far slower than full precision.
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()

    def run(pixels: Pixels) -> Floats:
        torch.set_num_threads(1)
        with torch.inference_mode(), torch.autocast("cpu", enabled=has_bfloat16):
            features: Floats = (
                teacher(torch.tensor(prepare(pixels, _TEACHER_SIZE))[None, None] / 255)[0].float().numpy()
            )
        return features

    threads = torch.get_num_threads()
    try:
        key = f"{name} {_TEACHER_SIZE} {PREPROCESSING}"
        return encode(examples.files, run, key=key, detail=detail_needed(_TEACHER_SIZE), progress=progress)[1]
    finally:
        torch.set_num_threads(threads)


def relabel_guesses(targets: Targets, features: Floats, examples: Examples, min_confidence: float) -> None:
    """Fill in the masked modality, region and view of figures whose caption never named a modality.

    A head fitted to the sure figures judges the picture, and the caption's guess weighs in by its confidence.
    """
    confidence = np.array([row.case.modality_confidence for row in examples.rows])
    guesses = np.flatnonzero((confidence < min_confidence) & ~examples.is_validation)
    columns = [column for column, label in enumerate(targets.labels) if is_facet(label)]
    if not guesses.size or not columns:
        return
    labels = [targets.labels[column] for column in columns]
    sure = Targets(labels, targets.values[:, columns], targets.weights[:, columns]).only(~examples.is_validation)
    opinion = sigmoid(fit_head(features, sure, _PENALTY)(features[guesses]))
    modalities = [place for place, label in enumerate(labels) if label in FACETS["modality"]]
    for row, probabilities in zip(guesses, opinion, strict=True):
        guess, trust = tagged(examples.rows[row].case, "modality"), confidence[row]
        prior = [trust if labels[place] == guess else (1 - trust) / 3 for place in modalities]
        probabilities[modalities] *= prior
        probabilities[modalities] /= probabilities[modalities].sum()
        masked = targets.weights[row, columns] == 0
        targets.values[row, np.compress(masked, columns)] = probabilities[masked]
        targets.weights[row, np.compress(masked, columns)] = 0.7
