"""Calibrating a model on a site's data."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.api.arguments import Headings, Location, load_options
from wetread.api.models import load

if TYPE_CHECKING:
    from wetread.model.reader import Model


def calibrate(
    data: Location,
    *,
    output: Location,
    model: Location | None = None,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    quiet: bool = False,
) -> Model:
    """Refit a model's probabilities and thresholds on a collection, write the bundle, and give the new model."""
    from wetread.model.bundle import STARTER
    from wetread.system.progress import Progress
    from wetread.training import recalibration

    recalibration.calibrate(
        Path(data),
        Path(model or STARTER),
        Path(output),
        load_options(columns, vocabulary, phrases),
        Progress(quiet=quiet),
    )
    return load(output)
