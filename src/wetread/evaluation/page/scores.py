"""The page of `wetread score`, and the parts that the page of `wetread eval` shares with it."""

from collections.abc import Mapping, Sequence
from typing import Any

from wetread.evaluation import presentation
from wetread.evaluation.finding_table import FindingTable
from wetread.evaluation.items import Item
from wetread.evaluation.page.charts import roc_charts
from wetread.evaluation.page.rendering import render
from wetread.evaluation.results import Scores
from wetread.evaluation.scoring import finding_table


def render_scores(result: Scores, references: Sequence[Item], runs: Mapping[str, Sequence[Item]]) -> str:
    tables = {name: table for name, run in runs.items() if (table := finding_table(references, run))}
    return render("scores.html", **shared_values(result, tables))


def shared_values(result: Scores, tables: Mapping[str, FindingTable]) -> dict[str, Any]:
    keys = presentation.all_keys(result)
    headline = [key for key in keys if any(key in presentation.headline_keys(each) for each in result.systems)]
    return {
        "result": result,
        "about": presentation.about(result),
        "statements": presentation.statements(result),
        "headline": presentation.overall_table(result, headline),
        "others": presentation.overall_table(result, [key for key in keys if key not in headline]),
        "notes": presentation.method_notes(result),
        "details": list(presentation.detail_tables(result)),
        "roc_charts": roc_charts(tables),
    }
