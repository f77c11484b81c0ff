"""Fitting a linear head to fixed features: penalised logistic regression, which has one optimum."""

import numpy as np
import torch

from wetread.domain import Floats
from wetread.model.bundle import Head
from wetread.training.losses import label_loss
from wetread.training.recipe import Loss
from wetread.training.targets import Targets

_ITERATIONS = 80


def fit_head(features: Floats, targets: Targets, penalty: float, kind: Loss = "cross-entropy") -> Head:
    rows = targets.weights.any(axis=1)
    if not rows.any():
        return Head(
            np.zeros((features.shape[1], len(targets.labels)), np.float32), np.zeros(len(targets.labels), np.float32)
        )
    mean, scale = standardising(features[rows])
    inputs = torch.from_numpy(((features[rows] - mean) / scale).astype(np.float32))
    values, weights = torch.from_numpy(targets.values[rows]), torch.from_numpy(targets.weights[rows])

    weight = torch.zeros(inputs.shape[1], values.shape[1], requires_grad=True)
    bias = prior_logits(values, weights).requires_grad_()
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = label_loss(inputs @ weight + bias, values, weights, kind)
        total = total + penalty / 2 * weight.square().sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    unscaled = weight.detach().numpy() / scale[:, None]
    return Head(unscaled, bias.detach().numpy() - mean @ unscaled)


def standardising(features: Floats) -> tuple[Floats, Floats]:
    """A mean and a scale for rows of about unit length, which gives a penalty one meaning for every encoder."""
    spread = features.std(axis=0)
    # Nearly dead features stay small.
    return features.mean(axis=0), (spread + 0.1 * spread.mean() + 1e-6) * features.shape[1] ** 0.5


def prior_logits(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return torch.logit(((values * weights).sum(dim=0) + 0.5) / (weights.sum(dim=0) + 1))
