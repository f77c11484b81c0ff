"""Fitting the locator, which sharpens heat maps, to bounding boxes on a frozen encoder."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace

from wetread.domain import Floats
from wetread.model import heat_maps
from wetread.model.encoder import Encoder
from wetread.model.heat_maps import GRID
from wetread.model.member import Member
from wetread.model.part import Head, Part
from wetread.model.predictors.finding_heads import FindingHeadsSettings
from wetread.model.series import Series
from wetread.system.parallel import ordered_map
from wetread.training.examples import File
from wetread.vocabulary import Vocabulary

_MIN_BOXES = 20
_MAX_IMAGES = 5000
_SHARED_PENALTY, _OWN_PENALTY = 15.0, 40.0
_PRIOR_FLOOR = 0.02
_ITERATIONS = 60


class Boxed(NamedTuple):
    """One finding on one image."""

    name: str
    group: str
    fine_map: Floats
    class_map: Floats
    inside: Floats
    """(GRID, GRID): how much of each cell the boxes cover."""


class LocatorColumn(NamedTuple):
    """One finding's column of the `locator` and `places` heads."""

    weight: Floats
    map_weight: float
    prior: Floats


def columns_of(names: Sequence[str], heads: Mapping[str, Head]) -> dict[str, LocatorColumn]:
    return {
        name: LocatorColumn(
            heads["locator"].weight[:, at], float(heads["locator"].bias[at]), heads["places"].weight[:, at]
        )
        for at, name in enumerate(names)
    }


def heads_of(columns: Mapping[str, LocatorColumn]) -> dict[str, Head]:
    if not columns:
        return {}
    weight, map_weight, places = map(np.array, zip(*columns.values(), strict=True))
    return {"locator": Head(weight.T, map_weight), "places": Head(places.T, np.zeros(len(columns)))}


def with_locator(part: Part, files: Sequence[File], member: Member, encoder: Encoder) -> Part:
    """Return finding heads with a locator for each finding that these frontal films give enough boxes of.

    Args:
        part: The heads. A locator that they have stays, unless there are enough boxes for a new one.
        files: Fitted films. Those without boxes are passed over.
        member: A model that hangs and crops the films as reading will.
        encoder: The heads' encoder.
    """
    settings = part.settings
    assert isinstance(settings, FindingHeadsSettings)
    boxed = boxed_findings(files, member, encoder, part.heads["frontal"], settings.findings, member.vocabulary)
    columns = columns_of(settings.located, part.heads) | fit_locator(boxed)
    return Part(replace(settings, located=tuple(columns)), {**part.heads, **heads_of(columns)}, part.files)


def boxed_findings(
    files: Sequence[File], member: Member, encoder: Encoder, head: Head, names: Sequence[str], vocabulary: Vocabulary
) -> list[Boxed]:
    def look(file: File) -> list[Boxed]:
        image = file.load(max(encoder.detail, member.detail))[0]
        series = member.classify(Series([image]))
        if series.images[0] is not image:
            return []  # Its boxes were drawn before it was turned.
        output = series.encoded(encoder)[0]
        maps, (rows, columns) = heat_maps.class_maps(output, head.weight), image.pixels.shape
        left, top, right, bottom = output.content
        across, down = np.linspace(left, right, GRID + 1) / columns, np.linspace(top, bottom, GRID + 1) / rows
        inside: dict[str, Floats] = {}
        for box in file.boxes:
            cover = np.outer(_overlap(down, box.y, box.height), _overlap(across, box.x, box.width))
            family = (box.finding, vocabulary.parents.get(box.finding, box.finding))
            inside |= {name: np.maximum(inside.get(name, 0), cover) for name in family}
        return [
            Boxed(name, file.case.group, output.fine_map, maps[names.index(name)], cover)
            for name, cover in inside.items()
            if name in names and cover.any()
        ]

    chosen = [file for file in files if file.boxes][:_MAX_IMAGES]
    return [boxed for found in ordered_map(look, chosen) for boxed in found]


def fit_locator(boxed: Sequence[Boxed]) -> dict[str, LocatorColumn]:
    """Fit a locator for each finding that has boxes from enough patients."""
    patients = {name: {box.group for box in boxed if box.name == name} for name in sorted({box.name for box in boxed})}
    names = [name for name, groups in patients.items() if len(groups) >= _MIN_BOXES]
    boxed = [box for box in boxed if box.name in names]
    if not names:
        return {}
    kinds = torch.tensor([names.index(box.name) for box in boxed])
    fine_map, inside = (
        torch.tensor(np.array(part), dtype=torch.float32)
        for part in zip(*((b.fine_map, b.inside) for b in boxed), strict=True)
    )
    class_maps = heat_maps.standard(np.array([box.class_map for box in boxed]))
    maps = torch.tensor(heat_maps.enlarged(class_maps), dtype=torch.float32)
    spread = fine_map.std(dim=(0, 2, 3))
    scale = (spread + spread.mean() + 1e-6) * len(spread) ** 0.5 / 10
    usual = torch.stack([inside[kinds == kind].mean(dim=0) for kind in range(len(names))])
    usual = (torch.nn.functional.avg_pool2d(usual, 5, 1, 2) + _PRIOR_FLOOR).log()
    rows, columns = (torch.tensor(heat_maps.upsampling(side)) for side in fine_map.shape[2:])

    shared, own = torch.zeros(len(scale), requires_grad=True), torch.zeros(len(names), len(scale), requires_grad=True)
    map_weight, prior_weight = (torch.ones(1, requires_grad=True) for _ in range(2))
    optimiser = torch.optim.LBFGS(
        [shared, own, map_weight, prior_weight], max_iter=_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        # Plain indexing would sum its gradients in whatever order the threads finish.
        weight = torch.einsum("nc,nchw->nhw", ((shared + own) / scale).index_select(0, kinds), fine_map)
        log_probabilities = (
            (rows @ weight @ columns.T + map_weight * maps + prior_weight * usual[kinds]).flatten(1).log_softmax(dim=1)
        )
        total = -((log_probabilities * inside.flatten(1)).sum(dim=1) / inside.sum(dim=(1, 2))).sum()
        total = total + (_SHARED_PENALTY * shared.square().sum() + _OWN_PENALTY * own.square().sum()) / 2
        total.backward()
        return total.detach()

    optimiser.step(loss)
    weights, places = (((shared + own) / scale).detach().numpy(), (prior_weight * usual).detach().flatten(1).numpy())
    return {name: LocatorColumn(weights[at], map_weight.item(), places[at]) for at, name in enumerate(names)}


def _overlap(edges: Floats, start: float, length: float) -> Floats:
    return np.diff(edges.clip(start, start + length)) / np.diff(edges)
