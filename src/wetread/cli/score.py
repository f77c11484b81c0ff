"""`wetread score`"""

import gc
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import AsJson, CasesFile, Columns, Deidentify, Metrics, Phrases, VocabularyFile, WordNet
from wetread.cli.score_tables import print_scores
from wetread.domain import UsageError
from wetread.export.text import printable


def score(
    context: typer.Context,
    references: Annotated[
        Path, typer.Argument(help="The truth: a collection, or a file such as ID,CUIs or ID,Caption.")
    ],
    predictions: Annotated[list[Path] | None, typer.Argument(help="Each system's output.")] = None,
    protocol: Annotated[
        str | None, typer.Option(help="imageclef, r2gen or coco. Default: a collection's usual one, or imageclef.")
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="The training labels or reports, for r2gen's vocabulary and top-K.")
    ] = None,
    manual: Annotated[
        Path | None, typer.Option(help="For the secondary F1. Default: *_manual beside the references.")
    ] = None,
    against: Annotated[Path | None, typer.Option(help="A second system's output, for a paired test.")] = None,
    split: Annotated[
        str | None, typer.Option(help="The split of references that have several, or all. Default: test.")
    ] = None,
    top_k: Annotated[int, typer.Option(help="How many of the commonest concepts the top-K F1 keeps.")] = 20,
    metrics: Metrics = None,
    wordnet: WordNet = None,
    images: Annotated[Path | None, typer.Option(help="A folder of images named by id, for similarity.")] = None,
    html: Annotated[Path | None, typer.Option(help="Also write a self-contained page.")] = None,
    cases: CasesFile = None,
    deidentify: Deidentify = False,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only validate an ImageCLEF submission, the last file named.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score any systems' concepts, findings or text against references."""
    if check:
        if predictions and len(predictions) > 1:
            raise UsageError("--check takes one submission at a time")
        _check(predictions[0] if predictions else references, references if predictions else None)
        return
    if not predictions:
        raise UsageError("name the predictions after the references")
    # Scoring makes millions of small objects and no cycles, so collecting garbage would only cost time.
    gc.disable()
    context.call_on_close(gc.enable)
    result = wetread.api.score(
        references,
        *predictions,
        protocol=protocol,
        train=train,
        manual=manual,
        against=against,
        split=split,
        top_k=top_k,
        metrics=metrics,
        wordnet=wordnet,
        images=images,
        html=html,
        cases=cases,
        deidentify=deidentify,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
    )
    print_scores(result, as_json=as_json)


def _check(submission: Path, references: Path | None) -> None:
    from wetread.evaluation.submission import ids_in_order, submission_problems

    problems = submission_problems(submission, ids_in_order(references) if references else None)
    if problems:
        print("\n".join(map(printable, problems)))
        raise typer.Exit(1)
    hint = "" if references else " Name the references first to check its ids too."
    print(f"The submission is valid.{hint}")
