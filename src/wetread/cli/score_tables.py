"""Printing scores in the terminal."""

import json
from typing import TYPE_CHECKING

from wetread.export.text import printable
from wetread.storage.outputs import results_to

if TYPE_CHECKING:
    from rich.console import Console

    from wetread.evaluation.presentation import Table
    from wetread.evaluation.results import Scores

_WIDTH_OF_A_FILE = 1000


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
    import rich.table

    drawn = rich.table.Table(box=None, pad_edge=False)
    for column, heading in enumerate(table.headings):
        drawn.add_column(printable(heading), justify="right" if column else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(printable, row))
    console.print()
    if table.title:
        console.print(printable(table.title), style="bold")
    console.print(drawn)
    if table.caption:
        console.print(printable(table.caption), style="dim")
