"""The segmenter's network and its loss."""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from wetread.model.anatomy.masks import ORGANS
from wetread.model.anatomy.segmenter import ASKEW, LAYOUTS

UNKNOWN = -1
"""A target that gives no loss."""

_CLASSES = 1 + len(ORGANS)
_HEAD_SIZES = (len(LAYOUTS), ASKEW + 1, 2, 2, 2)
_DECODER_WIDTH, _HEAD_WIDTH = 32, 192
_EXTENT_WEIGHT, _HEAD_WEIGHT = 0.5, 0.08


class Output(NamedTuple):
    organs: Tensor
    layout: Tensor
    turn: Tensor
    negative: Tensor
    child: Tensor
    mirrored: Tensor


def _convolution(inputs: int, outputs: int, kernel: int, groups: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Network(nn.Module):
    """A timm backbone, a thin feature pyramid for the organs, and a pooled head for the questions about the picture."""

    def __init__(self, backbone: str, *, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            backbone, pretrained=pretrained, features_only=True, in_chans=1, out_indices=(1, 2, 3, 4)
        )
        channels = self.backbone.feature_info.channels()
        self.laterals = nn.ModuleList(nn.Conv2d(count, _DECODER_WIDTH, 1) for count in channels)
        # The finest level has the most pixels, so it gets the cheaper, depthwise convolution.
        self.smoothing = nn.ModuleList(
            _convolution(_DECODER_WIDTH, _DECODER_WIDTH, 3, groups) for groups in (_DECODER_WIDTH, 1, 1)
        )
        self.organs = nn.Conv2d(_DECODER_WIDTH, _CLASSES, 1)
        self.head = nn.Sequential(
            nn.Linear(channels[-1], _HEAD_WIDTH), nn.ReLU(), nn.Dropout(0.1), nn.Linear(_HEAD_WIDTH, sum(_HEAD_SIZES))
        )

    def forward(self, pixels: Tensor, outlined: Tensor | None = None) -> Output:
        """With `outlined`, the organs are computed only for the pictures that it selects."""
        levels = self.backbone(pixels)
        answers = self.head(levels[-1].mean((2, 3))).split(_HEAD_SIZES, dim=1)
        if outlined is not None:
            levels = [level[outlined] for level in levels]
        merged = self.laterals[-1](levels[-1])
        for level in reversed(range(len(self.smoothing))):
            enlarged = functional.interpolate(merged, size=levels[level].shape[-2:], mode="bilinear")
            merged = self.smoothing[level](enlarged + self.laterals[level](levels[level]))
        return Output(self.organs(merged), *answers)


class Exported(nn.Module):
    """The network as a bundle holds it: the heads give probabilities."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        organs, *heads = self.network(pixels)
        layout, turn, negative, child, mirrored = (logits.softmax(1) for logits in heads)
        return organs, layout, turn, negative[:, 1], child[:, 1], mirrored[:, 1]


class Objective(nn.Module):
    """The network with its losses, as the training loop takes it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: tuple[Tensor, Tensor, Tensor]) -> dict[str, Tensor]:
        """Sum each loss over a batch of pixels, pixel targets, and classes with a column for each head."""
        pixels, pixel_targets, classes = batch
        outlined = pixel_targets.flatten(1).bool().any(1)
        organs, *heads = self.network(pixels.contiguous(memory_format=torch.channels_last), outlined)
        losses = {"organs": organ_loss(organs.float(), pixel_targets[outlined])}
        for name, logits, wanted in zip(Output._fields[1:], heads, classes.T, strict=True):
            total = functional.cross_entropy(
                logits.float(), wanted, ignore_index=UNKNOWN, label_smoothing=0.005, reduction="sum"
            )
            losses[name] = _HEAD_WEIGHT * total / (wanted != UNKNOWN).sum().clamp(min=1)
        return {name: loss * len(pixels) for name, loss in losses.items()}


def organ_loss(logits: Tensor, pixel_targets: Tensor) -> Tensor:
    """One loss for full masks, masks without a heart and boxes, as `targets.py` encodes them.

    Each pixel must take one of the classes that it is allowed. Each organ of known extent must also reach every row
    and column of that extent and no other, which makes a box tight and sharpens the widths that the ratio uses.
    """
    if not len(logits):
        return logits.sum()
    enlarged = functional.interpolate(logits.contiguous(), size=pixel_targets.shape[-2:], mode="bilinear")
    probabilities = enlarged.softmax(1)
    bits = (pixel_targets[:, None] >> torch.arange(2 * _CLASSES - 1, device=logits.device)[:, None, None].byte()) & 1
    allowed, extents = bits[:, :_CLASSES].float(), bits[:, _CLASSES:].float()
    total = -((probabilities * allowed).sum(1) + 1e-6).log().mean()
    known = extents.amax((2, 3))
    for axis in (2, 3):
        reached, wanted = probabilities[:, 1:].amax(axis), extents.amax(axis)
        dice = 2 * (reached * wanted).sum(2) / (reached.square().sum(2) + wanted.sum(2) + 1e-6)
        total = total + _EXTENT_WEIGHT * ((1 - dice) * known).sum() / known.sum().clamp(min=1)
    return total
