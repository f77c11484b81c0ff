"""A predictor that wraps someone else's image model.

A bundle records only which model it was. The model itself comes from the user's own TOML file or Python object.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image as Pil

from wetread.calibration import logit
from wetread.domain import BundleError, Evidence, Floats, Pixels, UsageError
from wetread.imaging.prepare import Box
from wetread.model import heat_maps
from wetread.model.encoder import EncoderOutput
from wetread.model.part import LoadContext, Part, PartId, PartSettings
from wetread.model.predictors.base import Prediction
from wetread.model.series import Series

_FULL_SIZE = 1_000_000
_OCCLUSION_GRID = 6
_OCCLUSION_SIDE = 768


class ClassMaps(NamedTuple):
    maps: Floats
    """(labels, rows, columns): how much each cell speaks for each label."""
    content: Box
    """The part of the image that the maps cover."""


class ImageModel:
    """An image classifier that does its own resizing and scaling. Several threads may call it at once.

    Attributes:
        labels: Its own name for each output.
        identity: A hash of its weights and settings, which ties a calibration to it.
    """

    labels: Sequence[str]
    identity: str

    def probabilities(self, pixels: Pixels) -> Floats:
        """Return a probability for each label, from a grey image at its full size with values from 0 to 255."""
        raise NotImplementedError

    def class_maps(self, pixels: Pixels, outputs: Sequence[int]) -> ClassMaps:
        """Return a map for each of these outputs. This default hides one cell at a time, and so is slow."""
        small = Pil.fromarray(pixels)
        small.thumbnail((_OCCLUSION_SIDE, _OCCLUSION_SIDE))
        whole = np.asarray(small)
        row_edges, column_edges = (np.linspace(0, side, _OCCLUSION_GRID + 1).astype(int) for side in whole.shape)
        before = logit(self.probabilities(whole))[list(outputs)]
        maps = np.zeros((len(outputs), _OCCLUSION_GRID, _OCCLUSION_GRID))
        for row, column in np.ndindex(maps.shape[1:]):
            hidden = whole.copy()
            hidden[slice(*row_edges[row : row + 2]), slice(*column_edges[column : column + 2])] = whole.mean()
            maps[:, row, column] = before - logit(self.probabilities(hidden))[list(outputs)]
        return ClassMaps(maps, (0, 0, pixels.shape[1], pixels.shape[0]))


class OutsideSettings(PartSettings, frozen=True, kw_only=True, tag="outside-model"):
    id: PartId = "outside"
    outputs: dict[str, int]
    """The index of each finding among the model's outputs."""
    identity: str
    cache_key: str = ""
    """Set for a model whose `identity` does not cover its weights, so that its results are not taken from a cache."""

    def load(self, part: Part, context: LoadContext) -> "OutsidePredictor":
        if not isinstance(part.attached, ImageModel):
            raise BundleError("this bundle calibrates an outside model; give that model's TOML file beside it")
        return OutsidePredictor(part.attached, self.outputs)


class OutsidePredictor:
    detail = _FULL_SIZE
    """Its model does its own resizing, so images are decoded at full size."""

    def __init__(self, model: ImageModel, outputs: dict[str, int]) -> None:
        self._model, self._outputs = model, outputs

    def predict(self, series: Series, view: str) -> Prediction:
        logits = logit(checked_probabilities(self._model, series.images[0].pixels))
        return Prediction(scores={name: float(logits[index]) for name, index in self._outputs.items()}, is_whole=True)

    def explain(self, series: Series, view: str, findings: Sequence[str]) -> dict[str, Evidence]:
        names, image = [name for name in findings if name in self._outputs], series.images[0]
        if not names:
            return {}
        maps, content = self._model.class_maps(image.pixels, [self._outputs[name] for name in names])
        output = EncoderOutput(np.zeros(0), maps, content, maps)
        return dict(zip(names, heat_maps.evidence_of(heat_maps.plain_heat(maps), image, output), strict=True))


def checked_probabilities(model: ImageModel, pixels: Pixels) -> Floats:
    """Run a model, and refuse an answer that is not one probability for each label."""
    probabilities = np.asarray(model.probabilities(pixels), np.float64).ravel()
    if len(probabilities) != len(model.labels):
        raise UsageError(f"the outside model gives {len(probabilities)} values, but has {len(model.labels)} labels")
    # NaN fails both comparisons.
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise UsageError("the outside model gives values that are not probabilities; are they logits?")
    return probabilities
