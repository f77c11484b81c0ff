"""Training a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Headings, Location, as_paths, load_options
from wetread.api.models import load
from wetread.domain.devices import Device
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.model.reader import Model


def train(
    *data: Location,
    output: Location,
    recipe: Location = "heads",
    encoder: str | None = None,
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: Device = "auto",
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    quiet: bool = False,
) -> Model:
    """Train on one or more collections, write the bundle to `output`, and give the new model.

    `settings` override the recipe's, by dotted key.
    """
    with needing("train"):
        from wetread.system.progress import Progress
        from wetread.training import run
        from wetread.training.recipe import load_recipe

        given = {
            key: value for key, value in (("encoder.name", encoder), ("tuning.epochs", epochs)) if value is not None
        }
        chosen = load_recipe(Path(recipe), {**(settings or {}), **given})
        run.train(
            as_paths(data),
            Path(output),
            chosen,
            load_options(columns, vocabulary, phrases),
            Progress(quiet=quiet),
            device,
        )
    return load(output)
