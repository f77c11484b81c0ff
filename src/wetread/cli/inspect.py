"""`wetread inspect`"""

import json
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import AsJson, Columns, Data, Deidentify, Phrases, VocabularyFile
from wetread.storage.outputs import results_to


def inspect(
    data: Data,
    as_json: AsJson = False,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
    save_splits: Annotated[Path | None, typer.Option(help="Write each case's split to this CSV.")] = None,
    deidentify: Deidentify = False,
) -> None:
    """Show a collection's counts, label frequencies, what was left out, and leaks between splits."""
    summary = wetread.api.inspect(
        data,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
        save_splits=save_splits,
        deidentify=deidentify,
    )
    with results_to(None) as results:
        print(json.dumps(summary.to_dict()) if as_json else summary, file=results)
