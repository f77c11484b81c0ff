"""`wetread label`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

import wetread.api
from wetread.cli.options import Columns, Deidentify, Output, Phrases, VocabularyFile


def label(
    file: Annotated[
        Path, typer.Argument(help="A table or JSONL of reports, one report's text file, or a folder of them.")
    ],
    format_name: Annotated[Literal["jsonl", "csv", "chexpert"], typer.Option("--format")] = "jsonl",
    output: Output = None,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
    deidentify: Deidentify = False,
    unrecognised: Annotated[
        bool, typer.Option("--unrecognised", help="List the 50 commonest sentences in which nothing was recognised.")
    ] = False,
) -> None:
    """Find findings and UMLS concepts in reports and captions."""
    wetread.api.label_to(
        file,
        output,
        format=format_name,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
        deidentify=deidentify,
        unrecognised=unrecognised,
    )
