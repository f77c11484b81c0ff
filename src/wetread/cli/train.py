"""`wetread train`"""

import os
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.bundle_summary import print_bundle
from wetread.cli.options import BundleOutput, Columns, Device, Phrases, Set, VocabularyFile


def train(
    data: Annotated[list[Path], typer.Argument(help="Collections' folders, or your own CSV or JSONL files.")],
    output: BundleOutput,
    recipe: Annotated[str, typer.Option(help="A name from `wetread recipes`, or a TOML file.")] = "heads",
    encoder: Annotated[str | None, typer.Option(help="A model's name or folder, or another bundle.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Epochs of tuning the encoder.")] = None,
    settings: Set = None,
    device: Device = "auto",
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
) -> None:
    """Train a model, calibrate it on a validation set, and write its bundle."""
    from wetread.system.memory import keep_freed_memory
    from wetread.training.recipe import parse_settings

    keep_freed_memory()
    model = wetread.api.train(
        *data,
        output=output,
        recipe=recipe,
        encoder=encoder,
        epochs=epochs,
        settings=parse_settings(settings or ()),
        device=device,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
    )
    if os.environ.get("RANK", "0") == "0":  # Under a launcher, every worker gets here.
        print_bundle(model.manifest, output)
