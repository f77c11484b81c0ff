"""Batches of augmented films, with their labels and the places of their findings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from wetread.domain import Floats, Pixels
from wetread.training.augmentation import augment_films
from wetread.training.sampling import draw_rows
from wetread.training.targets import Targets

_MAX_VALIDATED = 300


class FilmBatch(NamedTuple):
    pixels: Tensor
    values: dict[str, Tensor]
    weights: dict[str, Tensor]
    sources: Tensor
    extents: Tensor
    frames: Tensor
    """(films, 2, 3): from the augmented pixels to the crop in which `extents` lie."""
    own_share: Tensor
    """For each film, how much of its pixels are its own. The rest are those of the film before it in the batch."""


@dataclass(frozen=True, kw_only=True)
class FilmLoader:
    """Everything that tuning learns from, a row per film."""

    pixels: Pixels
    targets: Mapping[str, Targets]
    sources: NDArray[np.intp]
    """A number for each set of films that has its own prevalences."""
    extents: Floats
    """(films, findings, 4): left, top, right and bottom of where each finding lies, from -1 to 1, or else NaN."""
    is_validation: NDArray[np.bool_]
    repeats: Floats
    """How often, on average, an epoch shows each film."""
    sizes: Sequence[int]
    """The side of the images in each epoch."""
    batch_size: int
    mixup: float = 0
    """The parameter of the beta distribution by which pairs of films are blended (Zhang et al. 2018), or 0."""

    def steps(self) -> int:
        return max(1, round(float(self.repeats[~self.is_validation].sum())) // self.batch_size)

    def epoch(self, number: int, share: slice) -> Iterator[FilmBatch]:
        fitted = np.flatnonzero(~self.is_validation)
        order = fitted[draw_rows(self.repeats[fitted], self.steps() * self.batch_size)]
        for rows in np.split(order, self.steps()):
            batch = self._batch(rows[share])
            pixels, frames = augment_films(batch.pixels, self.sizes[number])
            if self.mixup:
                drawn = torch.distributions.Beta(self.mixup, self.mixup).sample((len(pixels),))
                batch = batch._replace(own_share=torch.maximum(drawn, 1 - drawn))
                pixels = torch.lerp(pixels.roll(1, dims=0), pixels, batch.own_share.view(-1, 1, 1, 1))
            yield batch._replace(pixels=pixels, frames=frames)

    def validation_batches(self) -> Iterator[FilmBatch]:
        """A fixed, unaugmented sample of the validation films."""
        rows = np.flatnonzero(self.is_validation)
        sample = rows[:: len(rows) // _MAX_VALIDATED + 1]
        for start in range(0, len(sample), self.batch_size):
            batch = self._batch(sample[start : start + self.batch_size])
            pixels = functional.interpolate(batch.pixels, self.sizes[-1], mode="bilinear", antialias=True)
            yield batch._replace(pixels=pixels)

    def _batch(self, rows: NDArray[np.intp]) -> FilmBatch:
        return FilmBatch(
            pixels=torch.from_numpy(self.pixels[rows])[:, None] / 255,
            values={task: torch.from_numpy(targets.values[rows]) for task, targets in self.targets.items()},
            weights={task: torch.from_numpy(targets.weights[rows]) for task, targets in self.targets.items()},
            sources=torch.from_numpy(self.sources[rows]),
            extents=torch.from_numpy(self.extents[rows]),
            frames=torch.eye(2, 3).expand(len(rows), 2, 3),
            own_share=torch.ones(len(rows)),
        )
