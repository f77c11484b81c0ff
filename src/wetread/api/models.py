"""Loading a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from wetread.api.arguments import Location
from wetread.domain import Pixels
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.model.reader import Model
    from wetread.outside.prompting import WriterRequest

    ModelSource: TypeAlias = "Model | Location | Callable[[Pixels], Any]"
    Models: TypeAlias = "ModelSource | Sequence[ModelSource] | None"
    WriterSource: TypeAlias = "Location | Callable[[WriterRequest], str] | None"


def load(model: Models = None, *, writer: WriterSource = None, device: Device = "auto") -> Model:
    """Load a model once, to use many times.

    Args:
        model: `starter`, a bundle's folder, an outside model's TOML file or name, a function from a grey image to
            `{label: probability}`, or a loaded model. A list of these is an ensemble. Default: the starter.
        writer: An outside writer's TOML file or name, or a function from a `WriterRequest` to text.
        device: `auto`, `cpu` or `cuda`.

    Returns:
        The model, which every `model=` argument takes.

    >>> "pneumothorax" in load().finding_names
    True
    >>> load(lambda pixels: {"Effusion": 0.5}).finding_names
    ['pleural_effusion']
    """
    if not model and writer is None:
        return _starter(device)
    from wetread.model.reader import Model
    from wetread.outside.loading import load_bundles

    sources = model if isinstance(model, list | tuple) else [model] if model else []
    lead, *others = load_bundles(sources or [_starter(device)], device)
    if writer is not None:
        from wetread.outside.writers import with_writer

        lead = with_writer(lead, writer, device)
    return Model(lead, *others, device=device)


@cache
def _starter(device: Device) -> Model:
    from wetread.model.bundle import load_bundle
    from wetread.model.reader import Model

    return Model(load_bundle(), device=device)


def as_model(model: Models, device: Device = "auto", writer: WriterSource = None) -> Model:
    """Return a loaded model as it is, and load anything else."""
    from wetread.model.reader import Model

    return model if isinstance(model, Model) and writer is None else load(model, writer=writer, device=device)
