"""Training the segmenter in rounds. After each, it labels the unmarked films for the next to learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wetread.datasets import Case
from wetread.domain import CollectionError, Floats, UsageError
from wetread.model.anatomy.segmenter import INPUT, OUTPUTS, network_input
from wetread.training import loop
from wetread.training.exporting import export_graph, store_halved
from wetread.training.recipe import SegmenterRecipe
from wetread.training.segmenter import targets
from wetread.training.segmenter.films import Film, Pool, Pools, load_pools
from wetread.training.segmenter.network import Exported, Network, Objective
from wetread.training.segmenter.samples import Sample, Sampler

_FRONTAL: tuple[Pool, ...] = ("hearts", "lungs", "adults", "children", "children_elsewhere")
# How often each kind of sample is drawn from each pool.
_MIXTURE: dict[str, dict[Pool, float]] = {
    "upright": {"hearts": 6, "lungs": 3.5, "adults": 7, "children": 1.7, "children_elsewhere": 1.5, "laterals": 1},
    "mishung": {
        "hearts": 0.3,
        "lungs": 0.7,
        "adults": 2.8,
        "children": 0.3,
        "children_elsewhere": 0.5,
        "laterals": 1.7,
    },
    "other": {"others": 3},
    "partial": {"adults": 0.8},
    "panels": {"lungs": 0.3, "adults": 0.7},
}
_VALIDATION_BATCHES = 12


class TrainedSegmenter(NamedTuple):
    graph: bytes
    history: loop.History
    fitted: Pools
    validation: Pools


def train_segmenter(
    fit_cases: Sequence[Sequence[Case]],
    validation_cases: Sequence[Sequence[Case]],
    recipe: SegmenterRecipe,
    runs: Sequence[loop.Run],
) -> TrainedSegmenter:
    """Train the network and export it. The folds hold a list of cases for each collection; each round has a run."""
    run = runs[0]
    children = Path(recipe.children).resolve() if recipe.children else None
    if children and not children.is_dir():
        raise UsageError(f"the recipe's segmenter.children folder, {recipe.children}, does not exist")
    side = recipe.size * 6 // 5  # Larger than the input, so that zooming in loses no detail.
    fitted, validation = (
        load_pools(cases, side, limit, children, run.progress)
        for cases, limit in ((fit_cases, recipe.max_films), (validation_cases, recipe.max_films // 4 + 1))
    )
    if "hearts" not in fitted:
        raise CollectionError("the segmenter needs training films with masks of both lungs and the heart")
    run.progress.say(", ".join(f"{len(films)} {pool.replace('_', ' ')}" for pool, films in fitted.items()) + ".")

    torch.manual_seed(run.seed)
    network = Network(recipe.backbone, pretrained=recipe.pretrained).to(memory_format=torch.channels_last)
    history: loop.History = []
    for number, unseeded in enumerate(runs):
        run.progress.say(f"Round {number + 1} of {recipe.rounds}.")
        pools = _self_labelled(network, fitted, recipe.size, run) if number else fitted
        this_round = replace(unseeded, seed=run.seed + number)
        history += loop.train(
            Objective(network), _Loader(pools, validation, recipe, this_round.seed), recipe, this_round
        )
    return TrainedSegmenter(_exported(network, recipe.size), history, fitted, validation)


class _Loader:
    def __init__(self, pools: Pools, validation: Pools, recipe: SegmenterRecipe, seed: int) -> None:
        self._pools, self._validation, self._recipe, self._seed = pools, validation, recipe, seed

    def steps(self) -> int:
        return self._recipe.steps

    def epoch(self, number: int, share: slice) -> Iterator[tuple[Tensor, ...]]:
        count = len(range(self._recipe.batch_size)[share])
        return self._batches(self._pools, self.steps(), count, Random(f"{self._seed} {number} {share.start}"))

    def validation_batches(self) -> Iterator[tuple[Tensor, ...]]:
        batches = min(_VALIDATION_BATCHES, self.steps()) if self._validation else 0
        return self._batches(self._validation, batches, self._recipe.batch_size, Random(0))

    def _batches(self, pools: Pools, batches: int, count: int, random: Random) -> Iterator[tuple[Tensor, ...]]:
        sampler = Sampler(self._recipe.size, random)
        weights = {(kind, pool): weight for kind, shares in _MIXTURE.items() for pool, weight in shares.items()}
        draws = [draw for draw in weights if draw[1] in pools]

        def sample(kind: str, pool: Pool) -> Sample:
            film = random.choice(pools[pool])
            if kind == "panels":
                neighbours = pools[
                    random.choice([pool, *(other for other in ("laterals", "others") if other in pools)])
                ]
                return sampler.panels(film, random.choices(neighbours, k=5))
            makers = {"upright": sampler.upright, "mishung": sampler.mishung, "partial": sampler.partial}
            return makers.get(kind, sampler.other)(film)

        for _ in range(batches):
            samples = [sample(*draw) for draw in random.choices(draws, [weights[draw] for draw in draws], k=count)]
            pixels, pixel_targets, classes = (torch.from_numpy(np.array(part)) for part in zip(*samples, strict=True))
            yield pixels[:, None], pixel_targets, classes


def _self_labelled(network: Network, pools: Pools, size: int, run: loop.Run) -> Pools:
    """The pools, with the network's own masks wherever those are plausible and no full mask was drawn."""
    labelled = dict(pools)
    network.to(run.worker.device)
    for pool in (pool for pool in _FRONTAL[1:] if pool in pools):
        films, count = [], 0
        for film in run.progress.track(pools[pool], len(pools[pool]), "Labelling"):
            target = targets.from_prediction(_organ_probabilities(network, film, size, run.worker.device), film.target)
            films.append(film if target is None else replace(film, target=target))
            count += target is not None
        labelled[pool] = films
        run.progress.say(f"Plausible masks for {count} of {len(films)} {pool.replace('_', ' ')}.")
    return labelled


@torch.no_grad()
def _organ_probabilities(network: Network, film: Film, size: int, device: torch.device) -> Floats:
    """Averaged over two sizes, which gives better masks than the network's own at either."""
    logits = []
    for side in (size, film.picture.width):
        pixels = torch.from_numpy(network_input(film.picture, side))[None, None].to(device)
        logits.append(functional.interpolate(network(pixels).organs, film.picture.size, mode="bilinear")[0])
    return torch.stack(logits).mean(0).softmax(0).cpu().numpy()


def _exported(network: Network, size: int) -> bytes:
    plain = Exported(network.to(memory_format=torch.contiguous_format))
    model = export_graph(plain, (torch.zeros(1, 1, size, size),), [INPUT], OUTPUTS, None)
    store_halved(model.graph)
    return bytes(model.SerializeToString())
