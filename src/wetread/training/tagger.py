"""An encoder with a head for every task, as the training loop takes it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from wetread.model.bundle import Head
from wetread.training.batches import Batch, Lessons
from wetread.training.encoders import TorchEncoder
from wetread.training.linear import prior_logits
from wetread.training.recipe import Recipe

# Most concepts and words are rare and cannot be seen; at full weight the encoder would learn them by heart.
_TASK_WEIGHTS = {"triage": 1.5, "concepts": 0.3, "frontal": 1.0, "lateral": 1.0, "words": 0.05}
_DROPOUT = 0.3


class Tagger(nn.Module):
    def __init__(self, encoder: TorchEncoder, lessons: Lessons, recipe: Recipe) -> None:
        super().__init__()
        width = encoder.width(recipe.encoder.size)
        self.encoder = encoder
        self.norm = nn.BatchNorm1d(width, affine=False, eps=1e-3)
        self.heads = nn.ModuleDict()
        for task, targets in lessons.targets.items():
            if targets.labels:
                fitted = targets.only(~lessons.held_back)
                self.heads[task] = head = nn.Linear(width, len(targets.labels))
                nn.init.zeros_(head.weight)
                head.bias.data = prior_logits(torch.from_numpy(fitted.values), torch.from_numpy(fitted.weights))
        self.student = nn.Linear(width, lessons.taught.shape[1]) if lessons.taught.size else None
        self._distillation_weight = recipe.tuning.distillation_weight
        # The first layers find edges in any picture, and take most of the time to train.
        layers = [layer for layer in encoder.modules() if list(layer.parameters(recurse=False))]
        self._frozen = layers[: round(len(layers) * recipe.tuning.frozen_share) if recipe.encoder.pretrained else 0]
        for layer in self._frozen:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)

    def train(self, mode: bool = True) -> "Tagger":
        super().train(mode)
        for layer in self._frozen:
            layer.training = False
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each task's loss, summed over the batch."""
        # Features of unit variance, scaled down so that the heads can share the encoder's learning rate.
        features = self.norm(self.encoder(batch.pixels)) * self._feature_scale
        dropped = functional.dropout(features, _DROPOUT, self.training)
        losses = {
            task: _TASK_WEIGHTS[task]
            * functional.binary_cross_entropy_with_logits(
                head(dropped), batch.values[task], batch.weights[task], reduction="sum"
            )
            for task, head in self.heads.items()
        }
        if self.student is not None and self.training:
            unlikeness = 1 - functional.cosine_similarity(self.student(features), batch.taught)
            losses["teachers"] = self._distillation_weight * (unlikeness * batch.taught.any(dim=1)).sum()
        return losses

    @property
    def _feature_scale(self) -> float:
        return float(10 / math.sqrt(self.norm.num_features))

    def biases(self) -> list[nn.Parameter]:
        """The heads' features are centred, so each bias alone must travel to its label's mean logit, which is far."""
        return [parameter for parameter in self.heads.parameters() if parameter.ndim == 1]

    def head(self, task: str) -> Head:
        """A head that takes the encoder's features as they come."""
        linear, mean, variance = self.heads[task], self.norm.running_mean, self.norm.running_var
        assert isinstance(linear, nn.Linear) and mean is not None and variance is not None
        weight = (linear.weight.detach() * self._feature_scale / (variance + self.norm.eps).sqrt()).T
        return Head(weight.numpy(), (linear.bias.detach() - mean @ weight).numpy())
