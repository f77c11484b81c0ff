"""`wetread train`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.output import say


def train(
    data: Annotated[list[Path], typer.Argument(help="Collections' folders, or your own CSV or JSONL files.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the bundle.")],
    recipe: Annotated[str, typer.Option(help="heads, finetune, starter or a TOML file.")] = "heads",
    encoder: Annotated[str | None, typer.Option(help="A timm or transformers model, by name or folder.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Epochs of tuning the encoder.")] = None,
) -> None:
    """Train a model, calibrate it on held-back cases, and write its bundle."""
    manifest = wetread.api.train(*data, output=output, recipe=recipe, encoder=encoder, epochs=epochs).manifest
    rules = manifest.findings.rules
    print(f"{len(manifest.vocabulary.names)} concepts, {len(rules)} findings")
    print(f"On {sum(part.held_back for part in manifest.data)} held-back cases:")
    for name, value in manifest.validation.items():
        if not name.startswith("auc_"):
            print(f"  {name.replace('_', ' '):24}{value:.3f}")
    if unproven := [
        name for name, rule in rules.items() if all(d.absent_below is None for d in rule.decisions.values())
    ]:
        print(f"Too few held-back cases to ever call absent: {', '.join(unproven)}")
    say(f"wrote {output}")
