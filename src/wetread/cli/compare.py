"""`wetread compare`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import Columns, Data, Deidentify, Device, Phrases, Point, Raw, Set, VocabularyFile
from wetread.cli.output import say
from wetread.export.text import printable


def compare(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the bundles and the results.")],
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", help="Give one for each. Default: heads, without --model.")
    ] = None,
    models: Annotated[
        list[Path] | None, typer.Option("--model", help="A bundle or an outside model's TOML file, to score as it is.")
    ] = None,
    sweep: Annotated[str | None, typer.Option(metavar="KEY=A,B", help="Try each of these values of one key.")] = None,
    settings: Set = None,
    seeds: Annotated[int, typer.Option(help="How many seeds to train each with.")] = 1,
    split: Annotated[str | None, typer.Option(help="Default: valid. Keep test for a final figure.")] = None,
    folds: Annotated[int | None, typer.Option(help="Cross-validate by patient, outside the test split.")] = None,
    operating_point: Point = "balanced",
    raw: Raw = False,
    deidentify: Deidentify = False,
    device: Device = "auto",
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
) -> None:
    """Train recipes on the same split and seeds, and score them side by side. Repeat the command to resume."""
    from wetread.evaluation.page.comparison import markdown_table
    from wetread.training.recipe import parse_settings

    rows = wetread.api.compare(
        data,
        output=output,
        recipes=recipes or (),
        models=models or (),
        sweep=sweep,
        settings=parse_settings(settings or ()),
        seeds=seeds,
        split=split,
        folds=folds,
        operating_point=operating_point,
        raw=raw,
        deidentify=deidentify,
        device=device,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
    )
    print("\n".join(map(printable, markdown_table(rows).split("\n"))))
    say(f"wrote results.csv, results.md and results.html in {output}")
    if any(row["error"] for row in rows):
        raise typer.Exit(1)
