"""The Python interface. Imports wait until a call needs them, so that `import wetread` costs next to nothing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.domain import MissingExtraError, OperatingPoint, Reading

if TYPE_CHECKING:
    from wetread.imaging.listing import Input
    from wetread.model.reader import Model

_TRAIN_EXTRA = frozenset({"onnx", "onnxscript", "timm", "torch", "torchvision", "transformers"})


def load(model: str | PathLike[str] | None = None) -> Model:
    """The model in a bundle folder, or the starter.

    >>> sorted(load().manifest.findings.rules)[:2]
    ['aortic_change', 'atelectasis']
    """
    from wetread.model.bundle import load_bundle
    from wetread.model.reader import Model

    return _starter() if model is None else Model(load_bundle(Path(model)))


@cache
def _starter() -> Model:
    from wetread.model.bundle import STARTER

    return load(STARTER)


def read(
    *inputs: Input | Sequence[Input],
    model: Model | str | PathLike[str] | None = None,
    per_image: bool = False,
    operating_point: OperatingPoint = "cautious",
) -> list[Reading]:
    """One reading per study among these files, folders, `id,path` tables, pydicom datasets, PIL images and arrays.

    >>> from pydicom import examples
    >>> (reading,) = read(examples.ct)
    >>> reading.modality.name
    'X-Ray Computed Tomography'
    """
    loaded = load(model) if model is None or isinstance(model, str | PathLike) else model
    return loaded.read(*inputs, per_image=per_image, operating_point=operating_point)


def train(
    *data: str | PathLike[str],
    output: str | PathLike[str],
    recipe: str | PathLike[str] = "heads",
    encoder: str | None = None,
    epochs: int | None = None,
    quiet: bool = False,
) -> Model:
    """Train on one or more collections, write the bundle to `output`, and give the new model."""
    try:
        from wetread.training import run
        from wetread.training.progress import Progress
        from wetread.training.recipe import load_recipe

        settings = load_recipe(Path(recipe), encoder=encoder, epochs=epochs)
        run.train([Path(path) for path in data], Path(output), settings, Progress(quiet=quiet))
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        raise MissingExtraError("train", error.name) from error
    return load(output)
