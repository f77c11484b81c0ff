"""Learning from boxes where to point, on a frozen encoder."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from wetread.domain import Floats
from wetread.imaging.listing import study_at
from wetread.imaging.studies import load_study
from wetread.model import explaining
from wetread.model.bundle import Head
from wetread.model.encoder import Encoder
from wetread.model.explaining import GRID
from wetread.system.parallel import ordered_map
from wetread.training.examples import File
from wetread.vocabulary import chest

_LEAST_BOXES = 20
_MOST_IMAGES = 5000
_SHARED_PENALTY, _OWN_PENALTY = 15.0, 40.0
_PRIOR_FLOOR = 0.02
_ITERATIONS = 60


class Boxed(NamedTuple):
    """One finding on one image."""

    name: str
    group: str
    details: Floats
    class_map: Floats
    inside: Floats
    """(GRID, GRID): how much of each cell the boxes cover."""


class Pointer(NamedTuple):
    """One finding's column of the `locator` and `places` heads."""

    looks: Floats
    trust: float
    place: Floats


def pointers_of(names: Sequence[str], heads: Mapping[str, Head]) -> dict[str, Pointer]:
    return {
        name: Pointer(heads["locator"].weight[:, at], float(heads["locator"].bias[at]), heads["places"].weight[:, at])
        for at, name in enumerate(names)
    }


def heads_of(pointers: Mapping[str, Pointer]) -> dict[str, Head]:
    if not pointers:
        return {}
    looks, trust, places = map(np.array, zip(*pointers.values(), strict=True))
    return {"locator": Head(looks.T, trust), "places": Head(places.T, np.zeros(len(pointers)))}


def boxed_findings(files: Sequence[File], encoder: Encoder, head: Head, names: Sequence[str]) -> list[Boxed]:
    def look(file: File) -> list[Boxed]:
        image = load_study(study_at(file.case.id, [file.path]), encoder.detail).images[0]
        sight = encoder(image.pixels)
        assert sight.details is not None
        maps, (rows, columns) = explaining.class_maps(sight, head.weight), image.pixels.shape
        left, top, right, bottom = sight.content
        across, down = np.linspace(left, right, GRID + 1) / columns, np.linspace(top, bottom, GRID + 1) / rows
        inside: dict[str, Floats] = {}
        for box in file.boxes:
            cover = np.outer(_overlap(down, box.y, box.height), _overlap(across, box.x, box.width))
            family = (box.finding, chest().parents.get(box.finding, box.finding))
            inside |= {name: np.maximum(inside.get(name, 0), cover) for name in family}
        return [
            Boxed(name, file.case.group, sight.details, maps[names.index(name)], cover)
            for name, cover in inside.items()
            if name in names and cover.any()
        ]

    chosen = [file for file in files if file.boxes][:_MOST_IMAGES] if encoder.has_regions else []
    return [boxed for found in ordered_map(look, chosen) for boxed in found]


def fit_locator(boxed: Sequence[Boxed]) -> dict[str, Pointer]:
    """For the findings that have boxes from enough patients."""
    patients = {name: {box.group for box in boxed if box.name == name} for name in sorted({box.name for box in boxed})}
    names = [name for name, groups in patients.items() if len(groups) >= _LEAST_BOXES]
    boxed = [box for box in boxed if box.name in names]
    if not names:
        return {}
    kinds = torch.tensor([names.index(box.name) for box in boxed])
    details, inside = (
        torch.tensor(np.array(part), dtype=torch.float32)
        for part in zip(*((b.details, b.inside) for b in boxed), strict=True)
    )
    class_maps = explaining.standard(np.array([box.class_map for box in boxed]))
    maps = torch.tensor(explaining.enlarged(class_maps), dtype=torch.float32)
    spread = details.std(dim=(0, 2, 3))
    scale = (spread + spread.mean() + 1e-6) * len(spread) ** 0.5 / 10
    usual = torch.stack([inside[kinds == kind].mean(dim=0) for kind in range(len(names))])
    usual = (torch.nn.functional.avg_pool2d(usual, 5, 1, 2) + _PRIOR_FLOOR).log()
    rows, columns = (torch.tensor(explaining.upsampling(side)) for side in details.shape[2:])

    shared, own = torch.zeros(len(scale), requires_grad=True), torch.zeros(len(names), len(scale), requires_grad=True)
    trust, habit = (torch.ones(1, requires_grad=True) for _ in range(2))
    optimiser = torch.optim.LBFGS([shared, own, trust, habit], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        # Plain indexing would sum its gradients in whatever order the threads finish.
        looks = torch.einsum("nc,nchw->nhw", ((shared + own) / scale).index_select(0, kinds), details)
        chances = (rows @ looks @ columns.T + trust * maps + habit * usual[kinds]).flatten(1).log_softmax(dim=1)
        total = -((chances * inside.flatten(1)).sum(dim=1) / inside.sum(dim=(1, 2))).sum()
        total = total + (_SHARED_PENALTY * shared.square().sum() + _OWN_PENALTY * own.square().sum()) / 2
        total.backward()
        return total.detach()

    optimiser.step(loss)
    weights, places = (((shared + own) / scale).detach().numpy(), (habit * usual).detach().flatten(1).numpy())
    return {name: Pointer(weights[at], trust.item(), places[at]) for at, name in enumerate(names)}


def _overlap(edges: Floats, start: float, length: float) -> Floats:
    return np.diff(edges.clip(start, start + length)) / np.diff(edges)
