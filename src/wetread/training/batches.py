"""Batches of augmented pixels with their targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from wetread.domain import Floats, Pixels
from wetread.model.classifier import CHEST_FRONTAL, CHEST_LATERAL, RADIOLOGY
from wetread.training.augmentation import augment, spoil
from wetread.training.recipe import Recipe
from wetread.training.sampling import draw_rows
from wetread.training.targets import Targets

_SPOILT_SHARE = 0.045
_GROWING_SHARE = 0.7
_MAX_CHECKED = 600


class Batch(NamedTuple):
    pixels: Tensor
    values: dict[str, Tensor]
    weights: dict[str, Tensor]
    teacher_features: Tensor
    """The teachers' features, or zeros where they do not apply."""


@dataclass(frozen=True, kw_only=True)
class TuningSet:
    """Everything that tuning learns from, a row per image."""

    recipe: Recipe
    pixels: Pixels
    targets: Mapping[str, Targets]
    teacher_features: Floats
    is_validation: NDArray[np.bool_]
    shown: Floats
    """How often, on average, an epoch shows each row."""
    keep_whole: NDArray[np.bool_]
    may_flip: NDArray[np.bool_]

    def epoch_length(self) -> int:
        return max(2, round(float(self.shown[~self.is_validation].sum())))

    def epoch(self, number: int, share: slice) -> Iterator[Batch]:
        size = self._size_at(number)
        fitted = np.flatnonzero(~self.is_validation)
        order = fitted[draw_rows(self.shown[fitted], self.epoch_length())]
        for rows in (whole[share] for whole in np.array_split(order, self.steps())):
            batch = self._batch(rows)
            if "classes" in self.targets:
                self._spoil_some_chest_films(batch)
            keep_whole, may_flip = torch.from_numpy(self.keep_whole[rows]), torch.from_numpy(self.may_flip[rows])
            pixels = augment(
                batch.pixels, size, keep_whole=keep_whole, may_flip=may_flip, kind=self.recipe.tuning.augmentation
            )
            yield Batch(pixels, batch.values, batch.weights, batch.teacher_features)

    def steps(self) -> int:
        return max(1, self.epoch_length() // self.recipe.tuning.batch_size)

    def validation_batches(self) -> Iterator[Batch]:
        """A fixed, unaugmented sample of the validation rows."""
        is_validation = np.flatnonzero(self.is_validation)
        sample = is_validation[:: len(is_validation) // _MAX_CHECKED + 1]
        for start in range(0, len(sample), 8):
            batch = self._batch(sample[start : start + 8])
            pixels = functional.interpolate(batch.pixels, self.recipe.encoder.size, mode="bilinear", antialias=True)
            yield Batch(pixels, batch.values, batch.weights, batch.teacher_features)

    def _size_at(self, epoch: int) -> int:
        """Early epochs on small images cost far less and teach nearly as much."""
        final, tuning = self.recipe.encoder.size, self.recipe.tuning
        start, grown = tuning.start_size or final, (epoch + 1) / (tuning.epochs * _GROWING_SHARE)
        return final if grown >= 1 else start + int((final - start) * grown) // 32 * 32

    def _batch(self, rows: NDArray[np.intp]) -> Batch:
        return Batch(
            torch.from_numpy(self.pixels[rows])[:, None] / 255,
            {task: torch.from_numpy(targets.values[rows]) for task, targets in self.targets.items()},
            {task: torch.from_numpy(targets.weights[rows]) for task, targets in self.targets.items()},
            torch.from_numpy(self.teacher_features[rows]),
        )

    def _spoil_some_chest_films(self, batch: Batch) -> None:
        radiology, *chest = map(self.targets["classes"].labels.index, (RADIOLOGY, CHEST_FRONTAL, CHEST_LATERAL))
        is_chest = batch.values["classes"][:, chest].any(dim=1)
        for row in torch.nonzero(is_chest & (torch.rand(len(is_chest)) < _SPOILT_SHARE)).ravel().tolist():
            batch.pixels[row] = spoil(batch.pixels[row])
            for tensor in (*batch.weights.values(), batch.teacher_features):
                tensor[row] = 0
            batch.weights["classes"][row, [radiology, *chest]] = 1
            batch.values["classes"][row, chest] = 0
