"""What the page's line charts show. The template draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wetread.evaluation.finding_table import FindingTable
from wetread.evaluation.labels import roc_auc, roc_curve

_MIN_CASES_PER_POINT = 10
_MAX_CURVE_POINTS = 200


@dataclass(frozen=True, kw_only=True)
class Chart:
    title: str
    caption: str
    x_label: str
    y_label: str
    x_ticks: Sequence[float]
    y_ticks: Sequence[float]
    series: Mapping[str, Sequence[tuple[float, float]]]
    has_diagonal: bool = False
    marks: Mapping[str, Sequence[tuple[float, float]]] | None = None
    """The points to draw on each series, if not all of its own."""


def reliability_chart(bins: Mapping[str, Sequence[tuple[float, float, int]]]) -> Chart | None:
    series = {
        name: [(claimed, seen) for claimed, seen, count in points if count >= _MIN_CASES_PER_POINT]
        for name, points in bins.items()
    }
    if not any(series.values()):
        return None
    return Chart(
        title="Reliability",
        caption=f"The diagonal is perfect calibration. Bins under {_MIN_CASES_PER_POINT} cases are left out.",
        x_label="Stated probability",
        y_label="Share that was true",
        x_ticks=ticks(0, 1),
        y_ticks=ticks(0, 1),
        series=series,
        has_diagonal=True,
    )


def training_chart(history: Sequence[Mapping[str, float]], title: str) -> Chart | None:
    if not history:
        return None
    validation = [sum(loss for name, loss in epoch.items() if name != "loss") for epoch in history]
    series = {"Training": list(enumerate((epoch["loss"] for epoch in history), start=1))}
    if any(validation):
        series["Validation"] = list(enumerate(validation, start=1))
    return Chart(
        title=title,
        caption="Loss per image, summed over tasks. The training loss includes augmentation and any teachers.",
        x_label="Epoch",
        y_label="Loss",
        x_ticks=ticks(0, max(len(history), 5)),
        y_ticks=ticks(0, max(loss for points in series.values() for _, loss in points)),
        series=series,
    )


def roc_charts(tables: Mapping[str, FindingTable]) -> list[Chart]:
    """Return a chart for each finding, the commonest first, with a curve for each system that gives probabilities."""
    if not tables:
        return []
    first, charts = next(iter(tables.values())), []
    for column in sorted(range(len(first.names)), key=lambda column: -first.truth[:, column].sum()):
        known = first.known[:, column]
        truth = first.truth[known, column]
        series, marks = {}, {}
        for system, table in tables.items():
            if table.has_probabilities[column] and (auc := roc_auc(truth, table.scores(column)[known])) is not None:
                label, curve = f"{system}, AUC {auc:.2f}", roc_curve(truth, table.scores(column)[known])
                series[label] = [*curve[:: 1 + len(curve) // _MAX_CURVE_POINTS], curve[-1]]
                calls = table.found[known, column], ~table.denied[known, column]
                marks[label] = [(float(called[~truth].mean()), float(called[truth].mean())) for called in calls]
        if series:
            chart = Chart(
                title=first.names[column],
                caption=f"{truth.sum()} of {len(truth)} cases",
                x_label="1 - specificity",
                y_label="Sensitivity",
                x_ticks=ticks(0, 1),
                y_ticks=ticks(0, 1),
                series=series,
                has_diagonal=True,
                marks=marks,
            )
            charts.append(chart)
    return charts


def ticks(lowest: float, highest: float) -> list[float]:
    """Return two or more round numbers that span a range.

    >>> ticks(0.53, 0.61)
    [0.52, 0.54, 0.56, 0.58, 0.6, 0.62]
    """
    rough = (highest - lowest or abs(highest) or 1) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(lowest / step + 1e-9)
    last = max(first + 1, math.ceil(highest / step - 1e-9))
    return [round(step * count, 12) for count in range(first, last + 1)]
