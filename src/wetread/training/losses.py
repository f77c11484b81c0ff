"""Losses over labels, each summed over the batch."""

import torch
from torch import Tensor
from torch.nn import functional

from wetread.training.recipe import Loss

_NEGATIVE_FOCUS, _NEGATIVE_MARGIN = 4, 0.05  # as in Ridnik et al. 2021
_TEMPERATURE = 0.1


def label_loss(logits: Tensor, values: Tensor, weights: Tensor, kind: Loss = "cross-entropy") -> Tensor:
    """The asymmetric loss all but ignores easy negatives, of which rare labels have thousands."""
    if kind == "cross-entropy":
        return functional.binary_cross_entropy_with_logits(logits, values, weights, reduction="sum")
    shifted = (logits.sigmoid() - _NEGATIVE_MARGIN).clamp(min=0)
    negative = shifted**_NEGATIVE_FOCUS * torch.log1p(-shifted)
    return -(weights * (values * functional.logsigmoid(logits) + (1 - values) * negative)).sum()


def contrastive_loss(features: Tensor, labels: Tensor) -> Tensor:
    """Draws together the images of a batch by how many labels they share."""
    itself = torch.eye(len(features), dtype=torch.bool, device=features.device)
    shared = labels @ labels.T
    overlap = (shared / (labels.sum(dim=1) + labels.sum(dim=1)[:, None] - shared + 1e-6)).masked_fill(itself, 0)
    directions = functional.normalize(features)
    likeness = (directions @ directions.T / _TEMPERATURE).masked_fill(itself, -1e4).log_softmax(dim=1)
    return -(functional.normalize(overlap, p=1) * likeness).sum()
