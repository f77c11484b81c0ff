"""Training a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Data, Headings, Location, as_source, load_options
from wetread.api.models import load
from wetread.domain.devices import Device
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.model.reader import Model


def train(
    *data: Data,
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
    """Train a model on one or more collections, calibrate it, and write its bundle.

    Args:
        data: Each a collection's folder or table, or a DataFrame with a `path` column and labels or reports.
        output: The folder for the bundle. It may be new, empty, or hold an earlier bundle.
        recipe: A name from `wetread recipes`, or a TOML file. The default adapts the starter.
        encoder: The recipe's `encoder.name`: a timm or transformers model, or another bundle's folder.
        epochs: The recipe's `tuning.epochs`. With 0 the encoder stays frozen.
        settings: Values for any other keys of the recipe, such as `{"heads.top_concepts": 20}`.
        device: `auto`, `cpu` or `cuda`.
        columns: The table's heading for each role, such as `{"report": "Report Text"}`.
        vocabulary: A TOML file that defines the findings. Default: the chest's, for chest films.
        phrases: Your own phrases for the labeller.
        quiet: Show no progress.

    Returns:
        The new model. Its metrics on the validation set are in `manifest.validation`.

    Example:
        `train("my-export", output="site-model").read("film.dcm")`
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
            [as_source(each) for each in data],
            Path(output),
            chosen,
            load_options(columns, vocabulary, phrases),
            Progress(quiet=quiet),
            device,
        )
    return load(output)
