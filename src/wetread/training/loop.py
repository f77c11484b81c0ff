"""The one training loop."""

import ctypes
import math
import platform
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wetread.model.bundle import Head
from wetread.storage.atomic import whole_file
from wetread.storage.progress import Progress
from wetread.training.batches import Batch, Lessons
from wetread.training.encoders import TorchEncoder
from wetread.training.linear import prior_logits
from wetread.training.recipe import Recipe, Tuning

# Most concepts and words are rare and cannot be seen; at full weight the encoder would learn them by heart.
_TASK_WEIGHTS = {"triage": 1.5, "concepts": 0.3, "frontal": 1.0, "lateral": 1.0, "words": 0.05}
_WARM_UP_SHARE = 0.05
_GROWING_SHARE = 0.7
_DROPOUT = 0.3
_HEAD_BIAS_RATE = 20
_CHECKED_IMAGES = 600
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


class Network(nn.Module):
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

    def train(self, mode: bool = True) -> "Network":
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

    def head(self, task: str) -> Head:
        """A head that takes the encoder's features as they come."""
        linear, mean, variance = self.heads[task], self.norm.running_mean, self.norm.running_var
        assert isinstance(linear, nn.Linear) and mean is not None and variance is not None
        weight = (linear.weight.detach() * self._feature_scale / (variance + self.norm.eps).sqrt()).T
        return Head(weight.numpy(), (linear.bias.detach() - mean @ weight).numpy())


def tune(
    network: Network, lessons: Lessons, recipe: Recipe, checkpoint: Path, progress: Progress
) -> list[dict[str, float]]:
    """Train, saving `checkpoint` after each epoch and resuming from it. Gives each epoch's losses."""
    tuning = recipe.tuning
    torch.set_flush_denormal(True)
    _keep_freed_memory()
    optimiser = torch.optim.AdamW(_parameter_groups(network, tuning), fused=True)
    history: list[dict[str, float]] = []
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        history = saved["history"]
        progress.say(f"Resuming after epoch {len(history)}.")

    steps = lessons.steps(tuning.batch_size)
    for epoch in range(len(history), tuning.epochs):
        started, total = monotonic(), 0.0
        torch.manual_seed(recipe.seed * 100_003 + epoch)
        network.train()
        batches = lessons.epoch(tuning.batch_size, _size_at(epoch, recipe))
        for step, batch in enumerate(progress.track(batches, steps, f"Epoch {epoch + 1}"), start=epoch * steps):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _rate_at((step + 0.5) / (steps * tuning.epochs))
            optimiser.zero_grad()
            loss = torch.stack(list(network(batch).values())).sum() / len(batch.pixels)
            loss.backward()
            optimiser.step()
            total += loss.item()
        losses = {
            "loss": total / steps,
            **_held_back_loss(network, lessons.checks(_CHECKED_IMAGES, recipe.encoder.size)),
        }
        history.append({name: round(value, 4) for name, value in losses.items()})
        with whole_file(checkpoint) as draft:
            torch.save(
                {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "history": history}, draft
            )
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in losses.items())
        progress.say(f"Epoch {epoch + 1} of {tuning.epochs}: {shown} ({monotonic() - started:.0f} s)")
    network.eval()
    return history


def _parameter_groups(network: Network, tuning: Tuning) -> list[dict[str, Any]]:
    # The heads' features are centred, so each bias alone must travel to its label's mean logit, which can be far.
    biases = [parameter for parameter in network.heads.parameters() if parameter.ndim == 1]
    others = [
        parameter for parameter in network.parameters() if parameter.requires_grad and parameter not in set(biases)
    ]
    rate = tuning.learning_rate
    return [
        {"params": [tensor for tensor in others if tensor.ndim > 1], "peak": rate, "weight_decay": tuning.weight_decay},
        {"params": [tensor for tensor in others if tensor.ndim <= 1], "peak": rate, "weight_decay": 0.0},
        {"params": biases, "peak": rate * _HEAD_BIAS_RATE, "weight_decay": 0.0},
    ]


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting it in again takes half of every step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _rate_at(done: float) -> float:
    return min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)


def _size_at(epoch: int, recipe: Recipe) -> int:
    """Early epochs on small images cost far less and teach nearly as much."""
    final = recipe.encoder.size
    start, grown = recipe.tuning.start_size or final, (epoch + 1) / (recipe.tuning.epochs * _GROWING_SHARE)
    return final if grown >= 1 else start + int((final - start) * grown) // 32 * 32


@torch.no_grad()
def _held_back_loss(network: Network, batches: Iterable[Batch]) -> dict[str, float]:
    network.eval()
    totals: dict[str, float] = defaultdict(float)
    images = 0
    for batch in batches:
        images += len(batch.pixels)
        for task, loss in network(batch).items():
            totals[f"held_back_{task}"] += loss.item()
    return {task: total / images for task, total in totals.items()}
