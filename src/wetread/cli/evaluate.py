"""`wetread eval`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import (
    AsJson,
    CasesFile,
    Columns,
    Data,
    Deidentify,
    Device,
    Metrics,
    ModelFolders,
    Phrases,
    Point,
    Raw,
    VocabularyFile,
    WordNet,
    WriterFile,
)
from wetread.cli.output import say
from wetread.cli.score_tables import print_scores


def evaluate(
    data: Data,
    model: ModelFolders = None,
    writer: WriterFile = None,
    split: Annotated[str, typer.Option(help="train, valid or test; or all, for an audit.")] = "test",
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also score each subgroup of a column or DICOM field.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a self-contained page. It holds images and text.")
    ] = None,
    cases: CasesFile = None,
    deidentify: Deidentify = False,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also score the cases that the model was trained on.")
    ] = False,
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
    """Score a model on cases that it has not seen, beside a constant answer and shuffled images."""
    result = wetread.api.evaluate(
        data,
        model=model,
        writer=writer,
        split=split,
        by=[column.strip() for given in by or () for column in given.split(",")],
        html=html,
        cases=cases,
        deidentify=deidentify,
        include_seen=include_seen,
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
        say(f"{result['failed']} studies could not be read; `wetread read` gives the reason for each")
        raise typer.Exit(1)
