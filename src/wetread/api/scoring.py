"""Scoring runs, models and recipes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Headings, Location, as_paths, load_options
from wetread.api.models import as_model
from wetread.domain import OperatingPoint
from wetread.domain.devices import Device
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.api.models import Models
    from wetread.evaluation.runs import RunSource


def score(
    references: RunSource,
    predictions: RunSource,
    *,
    protocol: str = "imageclef",
    train: RunSource | None = None,
    manual: RunSource | None = None,
    against: RunSource | None = None,
    split: str = "test",
    top_k: int = 20,
    metrics: str | Sequence[str] | None = None,
    wordnet: Location | None = None,
    images: Location | None = None,
) -> dict[str, Any]:
    """One flat dictionary of scores. A run is a file, readings, or a mapping of ids to texts or to sets of CUIs.

    >>> score({"a": {"C01", "C02"}, "b": {"C03"}}, {"a": {"C01", "C02"}, "b": set()})["f1"]
    0.5
    """
    from wetread.evaluation.runs import as_run, companions, images_by_id
    from wetread.evaluation.scoring import Settings, metric_list, score_runs

    truth = as_run(references, split)
    own_train, own_manual = companions(references)
    train, manual = train or own_train, manual or own_manual
    settings = Settings(
        protocol=protocol,
        metrics=metric_list(metrics),
        training=as_run(train, "train") if train else None,
        manual=as_run(manual, split) if manual else None,
        top_k=top_k,
        wordnet=Path(wordnet) if wordnet else None,
        images=images_by_id(Path(images)) if images else {},
    )
    return score_runs(truth, as_run(predictions, split), as_run(against, split) if against else None, settings)


def evaluate(
    data: Location,
    *,
    model: Models = None,
    split: str = "test",
    html: Location | None = None,
    protocol: str | None = None,
    operating_point: OperatingPoint = "cautious",
    raw: bool = False,
    metrics: str | Sequence[str] | None = None,
    wordnet: Location | None = None,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    device: Device = "auto",
    quiet: bool = False,
) -> dict[str, Any]:
    """A model's scores on a split, with those of the best constant answer and of shuffled images."""
    from wetread.datasets.loading import load_collection
    from wetread.evaluation import evaluating
    from wetread.evaluation.scoring import Settings, metric_list
    from wetread.model.options import Options
    from wetread.storage.outputs import output_file
    from wetread.system.progress import Progress

    loaded, collection = (
        as_model(model, device),
        load_collection(Path(data), load_options(columns, vocabulary, phrases)),
    )
    settings = Settings(
        protocol=protocol or evaluating.usual_protocol(collection),
        metrics=metric_list(metrics),
        wordnet=Path(wordnet) if wordnet else None,
    )
    options = Options(operating_point=operating_point, raw=raw)
    evaluation = evaluating.evaluate(loaded, collection, settings, split, options, Progress(quiet=quiet))
    if html:
        from wetread.evaluation.page import render_page

        with output_file(Path(html), "eval") as draft:
            draft.write_text(render_page(evaluation, loaded.manifest), encoding="utf-8", errors="backslashreplace")
    return evaluation.scores


def compare(
    data: Location,
    *,
    output: Location,
    recipes: Sequence[Location] = ("heads",),
    sweep: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 1,
    split: str = "valid",
    operating_point: OperatingPoint = "balanced",
    raw: bool = False,
    device: Device = "auto",
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    quiet: bool = False,
) -> list[dict[str, Any]]:
    """Train each recipe, or each value of a sweep such as `encoder.size=128,224`, and give a row of scores for each."""
    with needing("train"):
        from wetread.evaluation.comparison import comparison_rows
        from wetread.evaluation.page.comparison import write_comparison
        from wetread.model.options import Options
        from wetread.system.progress import Progress
        from wetread.training import comparing

        plan = comparing.Plan(
            recipes=as_paths(recipes),
            settings=dict(settings or {}),
            sweep=sweep,
            seeds=seeds,
            split=split,
            options=Options(operating_point=operating_point, raw=raw),
            device=device,
        )
        contenders = comparing.compare(
            Path(data), plan, Path(output), load_options(columns, vocabulary, phrases), Progress(quiet=quiet)
        )
        rows = comparison_rows(list(contenders))
    write_comparison(rows, split, Path(output))
    return rows
