"""Printing scores in the terminal."""

import json
from typing import TYPE_CHECKING, Literal

from wetread.export.text import printable
from wetread.storage.outputs import results_to

if TYPE_CHECKING:
    from rich.console import Console

    from wetread.evaluation.presentation import Table
    from wetread.evaluation.results import Scores

_WIDTH_OF_A_FILE = 1000
_GAP = 2


def print_scores(result: "Scores", *, as_json: bool) -> None:
    if as_json:
        with results_to(None) as output:
            print(json.dumps(result), file=output)
        return
    from wetread.evaluation import presentation

    console = plain_console()
    for line in (presentation.about(result), *presentation.statements(result)):
        console.print(printable(line))
    print_table(console, presentation.overall_table(result, presentation.all_keys(result)))
    for table in presentation.detail_tables(result):
        print_table(console, table)
    console.print()
    for name, note in presentation.method_notes(result).items():
        console.print(printable(f"{name}: {note}"), style="dim")


def plain_console() -> "Console":
    """Return a console that prints text as it is, and wraps lines only in a terminal."""
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_FILE
    return console


def print_table(console: "Console", table: "Table") -> None:
    """Print a table. One that is wider than the console goes in parts, each with the first column."""
    import rich.table

    console.print()
    if table.title:
        console.print(printable(table.title), style="bold")
    for number, columns in enumerate(_parts(table, console.width)):
        drawn = rich.table.Table(box=None, pad_edge=False)
        for column, width in columns.items():
            justify: Literal["left", "right"] = "right" if column else "left"
            drawn.add_column(printable(table.headings[column]), justify=justify, width=width, overflow="fold")
        for row in table.rows:
            drawn.add_row(*(printable(row[column]) for column in columns))
        if number:
            console.print()
        console.print(drawn)
    if table.caption:
        console.print(printable(table.caption), style="dim")


def _parts(table: "Table", limit: int) -> list[dict[int, int]]:
    """Return the width of each column of each part. A heading may take several lines, and a cell only one."""
    cells = [
        max((len(printable(row[column])) for row in table.rows), default=0) for column in range(len(table.headings))
    ]
    widths = [max(cell, len(printable(heading))) for cell, heading in zip(cells, table.headings, strict=True)]
    if sum(widths) + _GAP * (len(widths) - 1) > limit:
        longest_words = (max(map(len, heading.split()), default=0) for heading in table.headings)
        widths = list(map(max, cells, longest_words))
    parts = [{0: widths[0]}]
    for column, width in enumerate(widths[1:], start=1):
        if len(parts[-1]) > 1 and sum(parts[-1].values()) + _GAP * len(parts[-1]) + width > limit:
            parts.append({0: widths[0]})
        parts[-1][column] = width
    return parts
