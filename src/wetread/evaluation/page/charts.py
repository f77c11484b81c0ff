"""What the page's line charts show. The template draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_LEAST_CASES_PER_POINT = 10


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


def reliability_chart(bins: Mapping[str, Sequence[tuple[float, float, int]]]) -> Chart | None:
    series = {
        name: [(claimed, seen) for claimed, seen, count in points if count >= _LEAST_CASES_PER_POINT]
        for name, points in bins.items()
    }
    if not any(series.values()):
        return None
    return Chart(
        title="Reliability",
        caption=f"The diagonal is perfect calibration. Bins under {_LEAST_CASES_PER_POINT} cases are left out.",
        x_label="Stated probability",
        y_label="Share that was true",
        x_ticks=_ticks(1),
        y_ticks=_ticks(1),
        series=series,
        has_diagonal=True,
    )


def training_chart(history: Sequence[Mapping[str, float]]) -> Chart | None:
    if not history:
        return None
    held_back = [sum(loss for name, loss in epoch.items() if name != "loss") for epoch in history]
    series = {"Training": list(enumerate((epoch["loss"] for epoch in history), start=1))}
    series |= {"Held back": list(enumerate(held_back, start=1))} if any(held_back) else {}
    return Chart(
        title="Training curves",
        caption="Loss per image, summed over tasks. The training loss includes augmentation and any teachers.",
        x_label="Epoch",
        y_label="Loss",
        x_ticks=_ticks(max(len(history), 5)),
        y_ticks=_ticks(max(loss for points in series.values() for _, loss in points)),
        series=series,
    )


def _ticks(highest: float) -> list[float]:
    """Round numbers from 0 to at least `highest`."""
    rough = max(highest, 1e-6) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * count for count in range(max(1, math.ceil(highest / step - 1e-9)) + 1)]
