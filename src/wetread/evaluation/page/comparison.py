"""A comparison as a table for spreadsheets, a table in Markdown, and a page with plots."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wetread.evaluation import presentation
from wetread.evaluation.comparison import compared_keys
from wetread.evaluation.page import environment
from wetread.storage.outputs import output_file
from wetread.storage.tables import spreadsheet_safe

Rows = Sequence[dict[str, Any]]
_COSTS = {"parameters": "Parameters", "training_seconds": "Training, s", "studies_per_second": "Studies/s"}


def markdown_table(rows: Rows) -> str:
    keys = compared_keys(rows)
    lines = [["Recipe", *map(presentation.title, keys), *_COSTS.values()], ["---"] * (1 + len(keys) + len(_COSTS))]
    for row in rows:
        cells = [*(_with_interval(row, key) for key in keys), *(f"{row.get(key, 0):,.0f}" for key in _COSTS)]
        lines.append([row["name"], *([f"failed: {row['error']}"] if row["error"] else cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def write_comparison(rows: Rows, split: str, folder: Path) -> None:
    with output_file(folder / "results.csv", "compare") as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(row | {"name": spreadsheet_safe(row["name"])} for row in rows)
    scored = [row for row in rows if not row["error"]]
    page = (
        environment()
        .get_template("comparison.html")
        .render(
            rows=rows,
            split=split,
            keys=compared_keys(rows),
            costs=_COSTS,
            plots=[_plot(scored, key) for key in [*compared_keys(rows), *_COSTS] if scored],
            title=presentation.title,
            with_interval=_with_interval,
        )
    )
    for name, text in (("results.md", markdown_table(rows) + "\n"), ("results.html", page)):
        with output_file(folder / name, "compare") as draft:
            draft.write_text(text, encoding="utf-8")


def _with_interval(row: dict[str, Any], key: str) -> str:
    if row.get(key) is None:
        return ""
    return f"{row[key]:.3f}" + (
        f" ({row[f'{key}_low']:.3f} to {row[f'{key}_high']:.3f})" if f"{key}_low" in row else ""
    )


def _plot(rows: Rows, key: str) -> dict[str, Any]:
    """Each system's value and interval, as shares of the plot's width. Costs are drawn from zero."""
    spans: dict[str, list[Any]] = {
        row["name"]: [
            0 if key in _COSTS else row.get(f"{key}_low", row[key]),
            row[key],
            row.get(f"{key}_high", row[key]),
        ]
        for row in rows
        if row.get(key) is not None
    }
    low, high = min(span[0] for span in spans.values()), max(span[2] for span in spans.values())
    marks = [
        (
            name,
            f"{span[1]:,.0f}" if key in _COSTS else f"{span[1]:.3f}",
            [(edge - low) / (high - low or 1) for edge in span],
        )
        for name, span in spans.items()
    ]
    return {"title": _COSTS.get(key) or presentation.title(key), "marks": marks}
