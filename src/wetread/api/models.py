"""Loading a model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from wetread.api.arguments import Location
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.model.reader import Model

    Models: TypeAlias = "Model | Location | Sequence[Location] | None"


def load(model: Location | Sequence[Location] | None = None, *, device: Device = "auto") -> Model:
    """The model in a bundle folder, the ensemble of several, or the starter, which `starter` also names.

    >>> sorted(load().manifest.findings.rules)[:2]
    ['aortic_change', 'atelectasis']
    """
    from wetread.model.bundle import STARTER, load_bundle
    from wetread.model.reader import Model

    if not model:
        return _starter(device)
    folders = [model] if isinstance(model, str | PathLike) else model
    return Model(
        *(load_bundle(STARTER if str(f) == "starter" and not Path(f).exists() else Path(f)) for f in folders),
        device=device,
    )


@cache
def _starter(device: Device) -> Model:
    from wetread.model.bundle import STARTER

    return load(STARTER, device=device)


def as_model(model: Models, device: Device = "auto") -> Model:
    return load(model, device=device) if model is None or isinstance(model, PathLike | Sequence) else model
