"""Comparing recipes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Data, Headings, Location, as_paths, as_source, load_options
from wetread.api.models import as_model
from wetread.domain import OperatingPoint
from wetread.domain.devices import Device
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.api.models import Models, ModelSource


def compare(
    data: Data,
    *,
    output: Location,
    recipes: Sequence[Location] = (),
    models: Sequence[ModelSource] | Mapping[str, Models] = (),
    sweep: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 1,
    split: str | None = None,
    folds: int | None = None,
    operating_point: OperatingPoint = "balanced",
    raw: bool = False,
    deidentify: bool = False,
    device: Device = "auto",
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    quiet: bool = False,
) -> list[dict[str, Any]]:
    """Train recipes on the same cases and seeds, and score them side by side. Call it again to resume.

    Args:
        data: A collection's folder or table, or a DataFrame.
        output: The folder for the bundles, and for `results.csv`, `results.md` and `results.html`.
        recipes: Names or TOML files. Default: `heads`, unless there are `models`.
        models: Finished models to score as they are, before the recipes: a list, or a mapping of names to models.
        sweep: A key and the values to try with each recipe, such as `encoder.size=128,224`.
        settings: Overrides for every recipe, by dotted key.
        seeds: How many seeds to train each with.
        split: The split to score: `valid` by default, or `test`. `all` is for `folds`, or for `models` alone.
        folds: Cross-validate by patient in so many folds, over every case outside the test split.
        operating_point: `balanced` or `cautious`.
        raw: Score a neural writer's text unchecked.
        deidentify: Keep each run's readings under pseudonyms, and keep no splits file. The results never name a case.
        device: `auto`, `cpu` or `cuda`.
        columns: The table's heading for each role, such as `{"report": "Report Text"}`.
        vocabulary: A TOML file that defines the findings.
        phrases: Your own phrases for the labeller.
        quiet: Show no progress.

    Returns:
        A row of scores for each recipe and value. One that could not be trained has its reason under `error`.

    Example:
        `compare("my-collection", output="comparison", recipes=["heads", "knn"], folds=5)`
    """
    with needing("train"):
        from wetread.evaluation.page.comparison import RESULT_FILES, write_comparison
        from wetread.model.options import Options
        from wetread.storage.outputs import check_output
        from wetread.system.progress import Progress
        from wetread.training import comparing

        folder, source = Path(output), as_source(data)
        for name in RESULT_FILES:
            check_output(folder / name, "compare", [source] if isinstance(source, Path) else [])
        plan = comparing.Plan(
            recipes=as_paths(recipes or ([] if models else ["heads"])),
            models={name: as_model(model, device) for name, model in _named(models).items()},
            settings=dict(settings or {}),
            sweep=sweep,
            seeds=seeds,
            split=split,
            folds=folds,
            options=Options.given(operating_point=operating_point, raw=raw),
            loading=load_options(columns, vocabulary, phrases),
            device=device,
            deidentify=deidentify,
        )
        rows = comparing.compare(source, plan, folder, Progress(quiet=quiet))
    write_comparison(rows, plan.scope, folder)
    return rows


def _named(models: Sequence[ModelSource] | Mapping[str, Models]) -> Mapping[str, Models]:
    from wetread.evaluation.systems import system_names

    if isinstance(models, Mapping):
        return models
    listed = list(models) if isinstance(models, list | tuple) else [models]
    return dict(zip(system_names(listed), listed, strict=True))
