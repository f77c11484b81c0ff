"""`wetread train`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import BundleOutput, Phrases
from wetread.cli.output import print_bundle


def train(
    data: Annotated[list[Path], typer.Argument(help="Collections' folders, or your own CSV or JSONL files.")],
    output: BundleOutput,
    recipe: Annotated[str, typer.Option(help="heads, finetune, starter or a TOML file.")] = "heads",
    encoder: Annotated[str | None, typer.Option(help="A timm or transformers model, by name or folder.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Epochs of tuning the encoder.")] = None,
    phrases: Phrases = None,
) -> None:
    """Train a model, calibrate it on held-back cases, and write its bundle."""
    model = wetread.api.train(
        *data, output=output, recipe=recipe, encoder=encoder, epochs=epochs, phrases=phrases or ()
    )
    print_bundle(model.manifest, output)
