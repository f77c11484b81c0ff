"""Scoring the output of any number of systems against one set of references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from wetread.datasets import Collection, LoadOptions
from wetread.domain import CollectionError, TableError, UsageError
from wetread.evaluation import references as truth
from wetread.evaluation.items import Item, aligned
from wetread.evaluation.results import Scores, case_rows, scores_of
from wetread.evaluation.runs import RunSource, as_run, companions
from wetread.evaluation.scorecard import Scorecard
from wetread.evaluation.scoring import Settings, score_items

Runs = Mapping[str, Sequence[Item]]


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """References, and each system's predictions in the same order."""

    references: Sequence[Item]
    runs: Runs
    settings: Settings
    about: dict[str, Any] = field(default_factory=dict)
    """What the result says of the references."""


def system_names(sources: Sequence[object], *, by_number: bool = False) -> list[str]:
    """Name systems by their files, with the folder if that is needed to tell them apart; otherwise by number."""
    numbered = [f"system {number}" for number in range(1, len(sources) + 1)]
    paths = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    if by_number or len(paths) < len(sources):
        return numbered
    choices = [path.name for path in paths], [f"{path.parent.name}/{path.name}" for path in paths]
    return next((names for names in choices if len(set(names)) == len(names)), numbered)


def load_benchmark(
    source: RunSource, runs: Runs, settings: Settings, *, split: str | None, protocol: str | None, loading: LoadOptions
) -> Benchmark:
    """Load references that are a collection, or else a run, and match each system's predictions to them."""
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path and (path.is_dir() or loading.columns):
        return _of_collection(_load_collection(path, loading), runs, settings, split, protocol)
    try:
        return _of_run(source, runs, replace(settings, protocol=protocol or settings.protocol), split or "test")
    except TableError as as_run_error:
        # A collection's table has a row for each image, or holds every split, or has no ids.
        if path is None or not path.is_file():
            raise
        try:
            collection = _load_collection(path, loading)
        except (CollectionError, TableError):
            raise as_run_error from None
        if not collection.cases:
            raise
    return _of_collection(collection, runs, settings, split, protocol)


def _load_collection(path: Path, loading: LoadOptions) -> Collection:
    from wetread.datasets.loading import load_collection  # Slow to import, and most runs need no collection.

    return load_collection(path, loading)


def _of_run(source: RunSource, runs: Runs, settings: Settings, split: str) -> Benchmark:
    vocabulary, chosen = settings.vocabulary, None if split == truth.ALL else split
    references = as_run(source, vocabulary, chosen)
    training, manual = companions(source)
    if training and not settings.training:
        settings = replace(settings, training=as_run(training, vocabulary, "train"))
    if manual and not settings.manual:
        settings = replace(settings, manual=as_run(manual, vocabulary, chosen))
    return _matched(references, runs, settings, {})


def _of_collection(
    collection: Collection, runs: Runs, settings: Settings, split: str | None, protocol: str | None
) -> Benchmark:
    runs = {name: truth.under_case_ids(run, collection.cases) for name, run in runs.items()}
    is_whole = all(len(run) == len(collection.cases) for run in runs.values())
    split = truth.split_name(split or (truth.ALL if is_whole else "test"))
    cases = truth.cases_of(collection, split)
    others = {case.id for case in collection.cases} - {case.id for case in cases}
    runs = {name: [item for item in run if item.id not in others] or run for name, run in runs.items()}
    settings = replace(
        settings, protocol=protocol or truth.usual_protocol(collection), vocabulary=collection.vocabulary
    )
    about = {"layout": collection.layout, "split": split, **truth.truth_statement(cases)}
    references = truth.references_of(cases, settings.vocabulary)
    return _matched(references, runs, truth.settings_for(collection, cases, settings), about)


def _matched(references: Sequence[Item], runs: Runs, settings: Settings, about: dict[str, Any]) -> Benchmark:
    if settings.manual:
        settings = replace(settings, manual=aligned(references, settings.manual, "the manual concepts"))
    matched = {name: aligned(references, run, name) for name, run in runs.items()}
    return Benchmark(references=references, runs=matched, settings=settings, about=about)


def score_systems(benchmark: Benchmark, *, against_last: bool) -> Scores:
    """Score each system. One system gives its flat scores; several give a list of those under `systems`.

    Each system is tested against the first, or against the last if that is only there to be compared with.
    """
    settings, references = benchmark.settings, benchmark.references
    cards = {name: _scored(name, references, run, settings) for name, run in benchmark.runs.items()}
    baseline = list(cards)[-1 if against_last else 0]
    shown = list(cards)[:-1] if against_last else list(cards)
    about = {"protocol": settings.protocol, **benchmark.about}
    systems = []
    for name in shown:
        scores = scores_of(cards[name], **about) if len(shown) == 1 else scores_of(cards[name], system=name, **about)
        if name != baseline:
            scores.update(cards[name].paired_test(cards[baseline]), against=baseline)
        scores.make_cases = partial(case_rows, cards[name], references, benchmark.runs[name])
        systems.append(scores)
    if len(systems) == 1:
        return systems[0]
    result = Scores({**about, "items": len(references), "against": baseline, "systems": systems})
    result.make_cases = lambda: [{"system": scores["system"], **row} for scores in systems for row in scores.cases]
    return result


def _scored(name: str, references: Sequence[Item], run: Sequence[Item], settings: Settings) -> Scorecard:
    card = score_items(references, run, settings)
    if not card.measures and not card.plain:
        raise UsageError(f"{name} and the references have nothing to compare: both need concepts, findings or text")
    return card
