"""`wetread eval`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import (
    AsJson,
    Columns,
    Data,
    Device,
    Metrics,
    ModelFolders,
    Phrases,
    Point,
    Raw,
    VocabularyFile,
    WordNet,
)
from wetread.cli.output import print_scores
from wetread.storage.outputs import check_output


def evaluate(
    data: Data,
    model: ModelFolders = None,
    split: Annotated[str, typer.Option(help="train, valid or test.")] = "test",
    html: Annotated[
        Path | None, typer.Option(help="Also write a self-contained page. It holds images and text.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="imageclef, r2gen or coco. Default: the collection's usual one.")
    ] = None,
    operating_point: Point = "cautious",
    raw: Raw = False,
    metrics: Metrics = None,
    wordnet: WordNet = None,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Run a model on a split and score it, beside the best constant answer and shuffled images."""
    check_output(html, "eval", [data])
    result = wetread.api.evaluate(
        data,
        model=model,
        split=split,
        html=html,
        protocol=protocol,
        operating_point=operating_point,
        raw=raw,
        metrics=metrics,
        wordnet=wordnet,
        device=device,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
    )
    print_scores(result, as_json=as_json)
    if result["failed"]:
        raise typer.Exit(1)
