"""A comparison of recipes as a table for spreadsheets, a table in Markdown, and a page with plots."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wetread.evaluation import presentation
from wetread.evaluation.comparison import compared_keys
from wetread.evaluation.page.charts import ticks
from wetread.evaluation.page.rendering import render
from wetread.storage.outputs import output_file
from wetread.storage.tables import write_csv

Rows = Sequence[dict[str, Any]]

RESULT_FILES = ("results.csv", "results.md", "results.html")
_COSTS = {"parameters": "Parameters", "training_seconds": "Training, s", "studies_per_second": "Studies/s"}
_CAPTION = (
    "Scores are means over seeds, with 95% intervals by patient. Each p is from a paired test against the first row. "
    "Training time leaves out features that were already cached. For research, not diagnosis."
)


def markdown_table(rows: Rows) -> str:
    """Return the table, and any notes on it."""
    table = _table(rows)
    lines = [table.headings, ["---"] * len(table.headings), *table.rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n\n".join(["\n".join(f"| {' | '.join(line)} |" for line in cells), *_notes(rows)])


def write_comparison(rows: Rows, scope: str, folder: Path) -> None:
    """Write `RESULT_FILES`. `scope` says which cases were scored, as in "on the valid split"."""
    headings = list(dict.fromkeys(key for row in rows for key in row))
    with output_file(folder / "results.csv", "compare") as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [headings, *([row.get(key) for key in headings] for row in rows)])
    plotted = [key for key in (*compared_keys(rows), *_COSTS) if any(row.get(key) is not None for row in rows)]
    plots = [_plot(rows, key) for key in plotted]
    page = render("comparison.html", scope=scope, notes=_notes(rows), table=_table(rows), plots=plots)
    for name, text in (("results.md", markdown_table(rows) + "\n"), ("results.html", page)):
        with output_file(folder / name, "compare") as draft:
            draft.write_text(text, encoding="utf-8")


def _table(rows: Rows) -> presentation.Table:
    keys, lines = compared_keys(rows), []
    for row in rows:
        if row["error"]:
            lines.append([row["name"], f"failed: {row['error']}"])
        else:
            scores = (
                f"{presentation.with_interval(row, key)} {presentation.p_value(row, key)}".strip() for key in keys
            )
            lines.append([row["name"], *scores, *(_cost(row[key]) for key in _COSTS)])
    return presentation.Table("", ["Recipe", *map(presentation.title, keys), *_COSTS.values()], lines, _CAPTION)


def _cost(value: float | None) -> str:
    return presentation.NO_VALUE if value is None else f"{value:,.0f}"


def _notes(rows: Rows) -> list[str]:
    keys = ("truth", "left_out", "seen")
    notes = (f"{presentation.title(key)}: {row[f'{key}_note']}" for row in rows for key in keys if f"{key}_note" in row)
    return list(dict.fromkeys(notes))


def _plot(rows: Rows, key: str) -> dict[str, Any]:
    """Return each recipe's value and interval, and the axis's ticks, as shares of the plot's width."""
    is_cost = key in _COSTS
    spans: dict[str, tuple[Any, ...]] = {
        row["name"]: (0 if is_cost else row.get(f"{key}_low", row[key]), row[key], row.get(f"{key}_high", row[key]))
        for row in rows
        if row.get(key) is not None
    }
    edges = [edge for span in spans.values() for edge in span]
    axis = ticks(min(edges), max(edges))

    def share(value: float) -> float:
        return round((value - axis[0]) / (axis[-1] - axis[0]), 4)

    return {
        "title": _COSTS.get(key) or presentation.title(key),
        "ticks": [(f"{tick / 1e6:g}M" if tick >= 1e6 else f"{tick:g}", share(tick)) for tick in axis],
        "marks": [
            (name, f"{span[1]:,.0f}" if is_cost else f"{span[1]:.3f}", list(map(share, span)))
            for name, span in spans.items()
        ],
    }
