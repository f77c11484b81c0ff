"""`wetread inspect`"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from wetread.api.arguments import load_options
from wetread.cli.options import AsJson, Data, Phrases
from wetread.cli.output import results_to
from wetread.export.text import printable
from wetread.storage.outputs import check_output

_LABELS_SHOWN = 30
_EXAMPLES_SHOWN = 5


def inspect(
    data: Data,
    as_json: AsJson = False,
    phrases: Phrases = None,
    save_splits: Annotated[Path | None, typer.Option(help="Write each case's split to this CSV.")] = None,
) -> None:
    """Show a collection's counts, label frequencies, dropped rows and leaks between splits."""
    from wetread.datasets import splits
    from wetread.datasets.loading import load_collection
    from wetread.datasets.summary import summarise

    check_output(save_splits, "splits", [data])
    collection = load_collection(data, load_options(None, None, phrases))
    summary = summarise(collection)
    if save_splits:
        splits.save_splits([collection], save_splits)
    with results_to(None) as results:
        print(json.dumps(summary) if as_json else "\n".join(map(printable, _lines(summary))), file=results)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['layout']}: {summary['cases']} cases, {summary['images']} images, {summary['with_text']} with text"
    if summary["labelled_from_text"]:
        yield f"Its {summary['labelled_from_text']} are model-labelled, from its text."
    yield ""
    yield "Split    Cases  Images  Groups  Held back"
    for name, split in summary["splits"].items():
        made = "  (made by patient or article)" if split["made"] else ""
        yield f"{name:6}{split['cases']:8}{split['images']:8}{split['groups']:8}{split['held_back']:11}{made}"
    if summary["findings"]:
        yield from ("", "Findings, among the cases where each is known")
        for row in summary["findings"]:
            yield f"{row['cases']:8} {row['cases'] / row['known']:6.1%}  {row['name']}"
    if concepts := summary["concepts"]:
        yield from (
            "",
            f"Concepts: {len(concepts)}" + (f", the {_LABELS_SHOWN} commonest" if concepts[_LABELS_SHOWN:] else ""),
        )
        for row in concepts[:_LABELS_SHOWN]:
            yield f"{row['cases']:8} {row['cases'] / summary['cases']:6.1%}  {row['cui']}  {row['name'] or ''}"
    yield from ("", f"Dropped rows: {len(summary['dropped'])}")
    by_reason = defaultdict(list)
    for row in summary["dropped"]:
        by_reason[row["reason"]].append(row["id"])
    yield from (f"{len(ids):8}  {reason}: {_some(ids)}" for reason, ids in by_reason.items())
    if missing := summary["missing_images"]:
        yield f"Images named but missing, in cases that were kept: {len(missing)} ({_some(missing)})"
    if summary["unused_columns"]:
        yield f"Columns not used: {', '.join(summary['unused_columns'])}"
    yield f"Leaks between splits: {len(summary['leaks'])}"
    for leak in summary["leaks"][:_LABELS_SHOWN]:
        shared = "patient or article" if leak["kind"] == "group" else "picture"
        yield f"          one {shared} in {' and '.join(leak['splits'])}: {_some(leak['ids'])}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_EXAMPLES_SHOWN]) + (", ..." if names[_EXAMPLES_SHOWN:] else "")
