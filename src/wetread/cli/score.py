"""`wetread score`"""

from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import AsJson, Metrics, WordNet
from wetread.cli.output import print_scores
from wetread.domain import UsageError
from wetread.export.text import printable


def score(
    references: Annotated[Path, typer.Argument(help="The truth: ID,CUIs or ID,Caption, among other forms.")],
    predictions: Annotated[Path | None, typer.Argument(help="A system's output.")] = None,
    protocol: Annotated[str, typer.Option(help="imageclef, r2gen or coco.")] = "imageclef",
    train: Annotated[
        Path | None, typer.Option(help="The training labels or reports, for r2gen's vocabulary and top-K.")
    ] = None,
    manual: Annotated[
        Path | None, typer.Option(help="For the secondary F1. Default: *_manual beside the references.")
    ] = None,
    against: Annotated[Path | None, typer.Option(help="A second system's output, for a paired test.")] = None,
    split: Annotated[str, typer.Option(help="Which split to take from a file that holds several.")] = "test",
    top_k: Annotated[int, typer.Option(help="How many of the commonest concepts the top-K F1 keeps.")] = 20,
    metrics: Metrics = None,
    wordnet: WordNet = None,
    images: Annotated[Path | None, typer.Option(help="A folder of images named by id, for similarity.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only validate an ImageCLEF submission, the last file named.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score any system's concepts, findings or text against references."""
    if check:
        _check(predictions or references, references if predictions else None)
        return
    if predictions is None:
        raise UsageError("name the predictions after the references")
    result = wetread.api.score(
        references,
        predictions,
        protocol=protocol,
        train=train,
        manual=manual,
        against=against,
        split=split,
        top_k=top_k,
        metrics=metrics,
        wordnet=wordnet,
        images=images,
    )
    print_scores(result, as_json=as_json)


def _check(submission: Path, references: Path | None) -> None:
    from wetread.evaluation.runs import official_ids
    from wetread.evaluation.submission import submission_problems

    problems = submission_problems(submission, official_ids(references) if references else None)
    if problems:
        print("\n".join(map(printable, problems)))
        raise typer.Exit(1)
    print("The submission is valid." + ("" if references else " Name the references first to check its ids too."))
