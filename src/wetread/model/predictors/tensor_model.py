"""An outside network that takes a plain tensor, and so must be told how to make one from an image."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from PIL import Image as Pil

from wetread.calibration import sigmoid
from wetread.domain import Floats, Pixels, UsageError
from wetread.imaging.prepare import Box
from wetread.model.predictors.outside import ClassMaps, ImageModel

Side = Annotated[int, Meta(ge=16, le=4096)]


class TensorFormat(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a network takes and gives. Resizing is torchvision's, on a PIL image."""

    labels: Annotated[list[str], Meta(min_length=1)]
    size: Side = 224
    resize: Literal["squeeze", "crop", "pad"] = "squeeze"
    crop_from: Side | None = None
    """With `crop`: the length to which the shorter side is resized first. The default is `size`."""
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"
    channels: Literal[1, 3] = 3
    channels_last: bool = False
    mean: float | list[float] = 0.0
    std: float | list[float] = 1.0
    """Both apply to pixels from 0 to 1."""
    output: Literal["logits", "probabilities"] = "logits"
    exclusive: bool = False
    """Whether exactly one label is true of an image, so that logits get a softmax."""

    def __post_init__(self) -> None:
        if {np.size(self.mean), np.size(self.std)} - {1, self.channels}:
            raise ValueError(f"mean and std need one value, or one for each of the {self.channels} channels")
        if not np.all(self.std):
            raise ValueError("std cannot be 0")
        if self.crop_from and (self.resize != "crop" or self.crop_from < self.size):
            raise ValueError('crop_from needs resize = "crop", and cannot be less than size')

    def tensor(self, pixels: Pixels) -> tuple[Floats, Box]:
        """Return a batch of one image, and the part of `pixels` that it covers."""
        picture, content = self._resized(Pil.fromarray(pixels))
        grey = np.asarray(picture, np.float32)[None, :, :, None] / 255
        scaled = (grey.repeat(self.channels, axis=3) - np.asarray(self.mean)) / np.asarray(self.std)
        return np.ascontiguousarray(scaled if self.channels_last else scaled.transpose(0, 3, 1, 2), np.float32), content

    def _resized(self, picture: Pil.Image) -> tuple[Pil.Image, Box]:
        (width, height), size, method = picture.size, self.size, Pil.Resampling[self.interpolation.upper()]
        if self.resize == "squeeze":
            return picture.resize((size, size), method), (0, 0, width, height)
        if self.resize == "pad":
            side = max(width, height)
            left, top = (width - side + 1) // 2, (height - side + 1) // 2
            square = (left, top, left + side, top + side)
            return picture.crop(square).resize((size, size), method), square
        short = self.crop_from or size
        resized = picture.resize((short * width // min(width, height), short * height // min(width, height)), method)
        left, top = round((resized.width - size) / 2), round((resized.height - size) / 2)
        return resized.crop((left, top, left + size, top + size)), centre_box(picture.size, size / short)


class TensorModel(ImageModel):
    def __init__(self, tensor_format: TensorFormat, identity: str) -> None:
        self.format, self.labels, self.identity = tensor_format, tensor_format.labels, identity

    def run(self, tensor: Floats) -> Sequence[Floats]:
        """Return all of the network's outputs for a batch."""
        raise NotImplementedError

    def probabilities(self, pixels: Pixels) -> Floats:
        outputs = self.run(self.format.tensor(pixels)[0])
        scores = next((output for output in outputs if output.size == len(self.labels)), None)
        if scores is None:
            shapes = ", ".join(str(output.shape) for output in outputs)
            raise UsageError(
                f"the outside model has {len(self.labels)} labels, but its outputs have the shapes {shapes}"
            )
        if self.format.output == "probabilities":
            return scores.ravel()
        return softmax(scores.ravel()) if self.format.exclusive else sigmoid(scores.ravel())

    def class_maps(self, pixels: Pixels, outputs: Sequence[int]) -> ClassMaps:
        """Use the network's own maps, if it has an output of (images, labels, rows, columns)."""
        tensor, content = self.format.tensor(pixels)
        for output in self.run(tensor):
            if output.ndim == 4 and output.shape[1] == len(self.labels) and min(output.shape[2:]) > 1:
                return _within(ClassMaps(output[0, list(outputs)], content), pixels)
        return super().class_maps(pixels, outputs)


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits.astype(np.float64) - logits.max())
    probabilities: Floats = weights / weights.sum()
    return probabilities


def centre_box(size: tuple[int, int], share: float = 1.0) -> Box:
    """The central square of an image of this width and height, whose side is a share of the shorter side."""
    (width, height), side = size, round(min(size) * share)
    left, top = width // 2 - side // 2, height // 2 - side // 2
    return left, top, left + side, top + side


def _within(maps: ClassMaps, pixels: Pixels) -> ClassMaps:
    """Cut off the cells of a padded square that lie outside the image."""
    left, top, right, bottom = maps.content
    if left >= 0 and top >= 0:
        return maps
    rows, columns = maps.maps.shape[1:]
    skip_rows, skip_columns = -top * rows // (bottom - top), -left * columns // (right - left)
    inner = maps.maps[:, skip_rows : rows - skip_rows, skip_columns : columns - skip_columns]
    return ClassMaps(inner, (0, 0, pixels.shape[1], pixels.shape[0]))
