"""Calibrating a model on a site's data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.api.arguments import Data, Headings, Location, as_source, load_options
from wetread.api.models import as_model, load
from wetread.domain import UsageError

if TYPE_CHECKING:
    from wetread.api.models import Models
    from wetread.calibration.changes import RuleChange
    from wetread.model.reader import Model


def calibrate(
    data: Data,
    *,
    output: Location,
    model: Models = None,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    on_changes: Callable[[list[RuleChange]], object] | None = None,
    quiet: bool = False,
) -> Model:
    """Refit a model's probabilities and thresholds on labelled cases outside their test split. The weights stay.

    Args:
        data: A collection's folder or table, or a DataFrame.
        output: The folder for the bundle. It never replaces a model with other weights.
        model: A name, a bundle's folder or a loaded model. Default: the model in `output`, or else the starter.
        columns: The table's heading for each role, such as `{"report": "Report Text"}`.
        vocabulary: A TOML file that defines the labels' findings. Default: the model's.
        phrases: Your own phrases for the labeller.
        on_changes: Is called with each finding's figures before and after, and the patients that it still needs.
        quiet: Show no progress.

    Returns:
        The calibrated model.

    Example:
        `calibrate("my-export", output="site-model", on_changes=print)`
    """
    from wetread.model.bundle import is_bundle, load_bundle
    from wetread.system.progress import Progress
    from wetread.training import recalibration

    folder, progress = Path(output), Progress(quiet=quiet)
    if model is None and is_bundle(folder):
        progress.say("Calibrating the model that is already in the output folder.")
        model = folder
    bundle, *others = as_model(model, "cpu").bundles
    if others:
        raise UsageError("an ensemble cannot be calibrated as a whole; calibrate each of its members")
    if bundle.folder and not bundle.attached:
        bundle = load_bundle(bundle.folder, trainable=True)
    loading = load_options(columns, vocabulary, phrases)
    changes = recalibration.calibrate(as_source(data), bundle, folder, loading, progress)
    if on_changes:
        on_changes(changes)
    return load(output)
