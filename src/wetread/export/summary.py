"""A collection's summary as text."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from wetread.export.text import printable

_LABELS_SHOWN = 30
_EXAMPLES_SHOWN = 5


def summary_text(facts: Mapping[str, Any]) -> str:
    console = Console(file=(output := io.StringIO()), width=200, color_system=None, force_jupyter=False)
    for part in (*_overview(facts), *_labels(facts), *_problems(facts)):
        console.print(Text(printable(part)) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _overview(facts: Mapping[str, Any]) -> Iterator[str | Table]:
    yield f"{facts['layout']}: {facts['cases']} cases, {facts['images']} images, {facts['with_text']} with text"
    if facts["with_addendum"]:
        yield f"Reports with an addendum: {facts['with_addendum']}"
    if facts["labelled_from_text"]:
        yield f"Its {facts['labelled_from_text']} are model-labelled, from its text."
    if facts["without_labels"]:
        yield f"Cases without labels: {facts['without_labels']}"
    if facts["columns"]:
        yield "Columns: " + ", ".join(f'{role}="{heading}"' for role, heading in facts["columns"].items())
    if facts["unused_columns"]:
        yield f"Other columns, which are not labels: {', '.join(facts['unused_columns'])}"
    for name, counts in facts["attributes"].items():
        yield f"{name.capitalize()}: {_some([f'{value} ({count})' for value, count in counts.items()])}"
    yield ""
    splits = facts["splits"]
    rows = ([name, s["cases"], s["images"], s["groups"], s["held_back"]] for name, s in splits.items())
    yield _table(["Split", "Cases", "Images", "Patients or articles", "For validation"], rows)
    if made := [name for name, split in splits.items() if split["made"]]:
        yield f"Split here, by patient or article: {', '.join(made)}"


def _labels(facts: Mapping[str, Any]) -> Iterator[str | Table]:
    if facts["findings"]:
        yield ""
        rows = (
            [row["name"], row["cases"], row["known"], f"{row['cases'] / row['known']:.1%}"] for row in facts["findings"]
        )
        yield _table(["Finding", "Positive", "Known", "Prevalence"], rows)
    for group in facts["classes"]:
        yield f"Classes that exclude each other: {', '.join(group)}"
    if concepts := facts["concepts"]:
        yield ""
        yield f"Concepts: {len(concepts)}" + (
            f", the {_LABELS_SHOWN} commonest" if len(concepts) > _LABELS_SHOWN else ""
        )
        rows = (
            [f"{row['cui']}  {row['name'] or ''}", row["cases"], f"{row['cases'] / facts['cases']:.1%}"]
            for row in concepts[:_LABELS_SHOWN]
        )
        yield _table(["Concept", "Cases", "Share"], rows)


def _problems(facts: Mapping[str, Any]) -> Iterator[str]:
    yield ""
    yield f"Dropped rows: {len(facts['dropped'])}"
    by_reason = defaultdict(list)
    for row in facts["dropped"]:
        by_reason[row["reason"]].append(row["id"])
    yield from (f"  {len(ids)}  {reason}: {_some(ids)}" for reason, ids in by_reason.items())
    if any(len(ids) > _EXAMPLES_SHOWN for ids in by_reason.values()):
        yield "  --json lists them all."
    if missing := facts["missing_images"]:
        yield f"Images named but missing, in cases that were kept: {len(missing)} ({_some(missing)})"
    yield f"Leaks between splits: {len(facts['leaks'])}"
    for leak in facts["leaks"][:_LABELS_SHOWN]:
        shared = "patient or article" if leak["kind"] == "group" else "picture"
        yield f"  one {shared} in {' and '.join(leak['splits'])}: {_some(leak['ids'])}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Return a table of a name and then numbers."""
    table = Table(headings[0], *(Column(name, justify="right") for name in headings[1:]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    return table


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_EXAMPLES_SHOWN]) + (", ..." if len(names) > _EXAMPLES_SHOWN else "")
