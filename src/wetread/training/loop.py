"""The one training loop, for encoders and writers alike."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

import torch
from torch import nn
from torch.utils._pytree import tree_map

from wetread.storage.atomic import whole_file
from wetread.system.progress import Progress
from wetread.training.devices import Worker
from wetread.training.recipe import Schedule

_WARM_UP_SHARE = 0.05
_PLATEAU_FACTOR = 0.1
_FAST_RATE = 20

History = list[dict[str, float]]
State = dict[str, torch.Tensor]


class Loader(Protocol):
    """What a network learns from. A batch is a tuple whose first item has a row per case."""

    def steps(self) -> int: ...

    def epoch(self, number: int, share: slice) -> Iterator[Any]:
        """This worker's share of each batch."""

    def validation_batches(self) -> Iterator[Any]:
        """A fixed sample of the validation cases."""


@dataclass(frozen=True)
class Run:
    seed: int
    checkpoint: Path
    progress: Progress
    worker: Worker


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Denormal numbers slow a CPU step several times over. The caller's own setting is put back afterwards."""
    was_flushing = (torch.tensor(1e-30) * 1e-10).item() == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@_flushing_denormals()
def train(
    network: nn.Module,
    loader: Loader,
    schedule: Schedule,
    run: Run,
    fast: Sequence[nn.Parameter] = (),
    average_from: int = 0,
) -> History:
    """Train a network that gives its losses summed over a batch. It saves after each epoch, and resumes.

    `fast` parameters learn at a far higher rate. With `average_from`, the network ends as the mean of its weights
    after that epoch and each later one (Izmailov et al. 2018), and the rate falls only to half, so that they differ.
    """
    worker = run.worker
    stepping: nn.Module = network.to(worker.device)
    if worker.count > 1:
        stepping = nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)
    optimiser = torch.optim.AdamW(_parameter_groups(network, schedule, fast), fused=True)
    history: History = []
    best = None
    if run.checkpoint.exists():
        saved = torch.load(run.checkpoint, worker.device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        history, best = saved["history"], saved["best"]
        run.progress.say(f"Resuming after epoch {len(history)}.")

    steps = loader.steps()
    while (epoch := len(history)) < schedule.epochs and not 0 < schedule.stop_after <= _flat_epochs(history):
        started, total = monotonic(), torch.zeros(())
        torch.manual_seed(run.seed * 100_003 + epoch)
        network.train()
        batches, precision = loader.epoch(epoch, slice(worker.rank, None, worker.count)), worker.autocast(network)
        for step, batch in enumerate(run.progress.track(batches, steps, f"Epoch {epoch + 1}")):
            done = (epoch + (step + 0.5) / steps) / schedule.epochs
            rate = _rate(schedule, done / 2 if average_from else done, history)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate
            optimiser.zero_grad()
            with precision:
                loss = torch.stack([part.float() for part in stepping(_moved(batch, worker)).values()]).sum() / len(
                    batch[0]
                )
            loss.backward()
            optimiser.step()
            total = loss.detach() + total
        losses = _agreed(
            {"loss": float(total) / steps, **_validation_loss(network, loader.validation_batches(), worker)}, worker
        )
        history.append({name: round(value, 4) for name, value in losses.items()})
        if 0 < average_from <= len(history):
            best = running_mean(best, network.state_dict(), len(history) - average_from + 1)
        elif schedule.stop_after and not _flat_epochs(history):
            best = copy.deepcopy(network.state_dict())
        if worker.rank == 0:
            with whole_file(run.checkpoint) as draft:
                states = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
                torch.save({**states, "history": history, "best": best}, draft)
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in losses.items())
        run.progress.say(f"Epoch {epoch + 1} of {schedule.epochs}: {shown} ({monotonic() - started:.0f} s)")
    if best:
        network.load_state_dict(best)
    network.cpu().eval()
    return history


def running_mean(mean: State | None, latest: State, count: int) -> State:
    """The mean of `count` sets of weights, from the mean of the earlier ones and the latest."""
    if mean is None:
        return copy.deepcopy(latest)
    return {name: mean[name].lerp(new, 1 / count) if new.is_floating_point() else new for name, new in latest.items()}


def _moved(batch: Any, worker: Worker) -> Any:
    return tree_map(lambda tensor: tensor.to(worker.device, non_blocking=True), batch)


def _agreed(losses: dict[str, float], worker: Worker) -> dict[str, float]:
    """The first worker's, so that all of them slow down and stop together."""
    box = [losses]
    if worker.count > 1:
        torch.distributed.broadcast_object_list(box)
    return box[0]


def _parameter_groups(network: nn.Module, schedule: Schedule, fast: Sequence[nn.Parameter]) -> list[dict[str, Any]]:
    others = [tensor for tensor in network.parameters() if tensor.requires_grad and tensor not in set(fast)]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    return [
        {"params": [tensor for tensor in others if tensor.ndim > 1], "peak": rate, "weight_decay": decay},
        {"params": [tensor for tensor in others if tensor.ndim <= 1], "peak": rate, "weight_decay": 0.0},
        {"params": list(fast), "peak": rate * _FAST_RATE, "weight_decay": 0.0},
    ]


def _rate(schedule: Schedule, done: float, history: History) -> float:
    if not schedule.slow_after:
        return min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
    flats = (_flat_epochs(history[: epoch + 1]) for epoch in range(len(history)))
    return _PLATEAU_FACTOR ** sum(flat > 0 and flat % schedule.slow_after == 0 for flat in flats)


def _flat_epochs(history: History) -> int:
    """How many epochs have passed since the lowest validation loss."""
    losses = [sum(loss for name, loss in epoch.items() if name != "loss") or epoch["loss"] for epoch in history]
    return len(losses) - 1 - losses.index(min(losses)) if losses else 0


@torch.no_grad()
def _validation_loss(network: nn.Module, batches: Iterable[Any], worker: Worker) -> dict[str, float]:
    network.eval()
    totals: dict[str, float] = defaultdict(float)
    cases = 0
    for batch in batches:
        cases += len(batch[0])
        with worker.autocast(network):
            losses = network(_moved(batch, worker))
        for task, loss in losses.items():
            totals[f"validation_{task}"] += loss.item()
    return {task: total / cases for task, total in totals.items()}
