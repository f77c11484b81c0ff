"""Training several recipes on the same cases and seeds, and scoring them side by side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from pathlib import Path
from statistics import fmean
from time import monotonic
from typing import Any

import msgspec

from wetread.calibration import Seen
from wetread.datasets import Case, Collection, LoadOptions
from wetread.datasets.columns import TableSource
from wetread.datasets.leaks import overlap_with
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import cross_validation_folds, splits_path
from wetread.domain import CollectionError, UsageError
from wetread.evaluation import references as truth
from wetread.evaluation.comparison import Contender, Trial, comparison_rows
from wetread.evaluation.evaluating import read_cases
from wetread.evaluation.run_records import item_of, item_of_reading
from wetread.evaluation.scoring import Settings, score_items
from wetread.model.bundle import load_bundle
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.system.progress import Progress
from wetread.training.recipe import Recipe, load_recipe, parse_value
from wetread.training.run import load_for_training
from wetread.training.trials import Runner


@dataclass(frozen=True, kw_only=True)
class Plan:
    recipes: Sequence[str | Path]
    models: Mapping[str, Model] = field(default_factory=dict)
    """Finished models by name, which are scored as they are."""
    settings: dict[str, Any] = field(default_factory=dict)
    sweep: str | None = None
    seeds: int = 1
    split: str | None = None
    folds: int | None = None
    options: Options = field(default_factory=Options)
    loading: LoadOptions = field(default_factory=LoadOptions)
    device: str = "cpu"
    deidentify: bool = False

    def __post_init__(self) -> None:
        if self.seeds < 1:
            raise UsageError("there must be at least one seed")
        if not self.recipes and (self.sweep or self.settings or self.folds or self.seeds > 1):
            raise UsageError("--sweep, --set, --seeds and --folds are for training: name a --recipe too")
        if self.recipes and self.folds is None and self.scored_split not in ("valid", "test"):
            raise UsageError("recipes are scored on the valid or the test split, or with --folds on all the others")
        if self.folds is not None and self.folds < 2:
            raise UsageError("cross-validation takes at least two folds")
        if self.folds and self.split and self.scored_split != truth.ALL:
            raise UsageError("--folds scores every case outside the test split, or with `--split all` every case")

    @property
    def scored_split(self) -> str:
        return truth.split_name(self.split or "valid")

    @property
    def scope(self) -> str:
        if self.folds:
            return f"by cross-validation in {self.folds} folds"
        return "on every split" if self.scored_split == truth.ALL else f"on the {self.scored_split} split"

    def entries(self) -> dict[str, Recipe]:
        """Return each recipe with each value of the sweep, by name."""
        key, _, values = (self.sweep or "").partition("=")
        if self.sweep and not values.strip():
            raise UsageError("a sweep is a key and its values, such as encoder.size=128,224")
        swept: dict[str, dict[str, Any]] = {"": {}}
        if values:
            swept = {f" {value}": {key.strip(): parse_value(value)} for value in map(str.strip, values.split(","))}
        entries = [
            (f"{Path(name).stem}{label}", load_recipe(name, self.settings | setting))
            for name in self.recipes
            for label, setting in swept.items()
        ]
        if len({_folder_name(name) for name, _ in entries}) < len(entries):
            raise UsageError("two of the recipes or values to compare have the same name")
        return dict(entries)


def compare(data: TableSource, plan: Plan, folder: Path, progress: Progress) -> list[dict[str, Any]]:
    """Return a row of scores for each model and recipe. A recipe that fails does not stop the rest."""
    entries, collection = plan.entries(), _collection(data, plan, progress)
    rounds, about = _rounds(collection, list(entries.values()), plan, progress)
    cases = [case for _, scored in rounds for case in scored]
    settings = Settings(
        protocol=truth.usual_protocol(collection), vocabulary=collection.vocabulary, phrases=plan.loading.phrases
    )
    references, settings = (
        truth.references_of(cases, settings.vocabulary),
        truth.settings_for(collection, cases, settings),
    )
    label = "fold" if plan.folds else plan.scored_split
    runners = [
        Runner(own, scored, label, plan.options, plan.loading, plan.device, plan.deidentify, progress)
        for own, scored in rounds
    ]

    def trial(name: str, recipe: Recipe) -> Trial:
        outcomes = []
        for number, runner in enumerate(runners, start=1):
            place = f"{_folder_name(name)}-{recipe.seed}" + (f"-fold-{number}" if plan.folds else "")
            progress.say(
                f"== {name}, seed {recipe.seed}" + (f", fold {number} of {len(runners)}" if plan.folds else "")
            )
            outcomes.append(runner.outcome(recipe, folder / "runs" / place))
        predictions = [item_of(reading) for outcome in outcomes for reading in outcome.readings]
        return Trial(
            card=score_items(references, predictions, settings),
            parameters=outcomes[0].parameters,
            training_seconds=fmean(outcome.training_seconds for outcome in outcomes),
            studies_per_second=len(cases) / sum(outcome.reading_seconds for outcome in outcomes),
        )

    contenders = []
    for name, model in plan.models.items():
        progress.say(f"== {name}")
        started = monotonic()
        readings = read_cases(model, cases, plan.options, progress)
        rate = len(cases) / (monotonic() - started)
        card = score_items(references, list(map(item_of_reading, readings)), settings)
        contenders.append(Contender(name, (Trial(card, None, None, rate),)))
    for name, recipe in entries.items():
        seeded = [msgspec.structs.replace(recipe, seed=recipe.seed + step) for step in range(plan.seeds)]
        try:
            contenders.append(Contender(name, tuple(trial(name, each) for each in seeded)))
        except UsageError as error:
            contenders.append(Contender(name, error=str(error)))
    return comparison_rows(contenders, about | truth.truth_statement(cases))


def _collection(data: TableSource, plan: Plan, progress: Progress) -> Collection:
    if plan.recipes:
        return load_for_training(data, plan.loading, progress)
    vocabulary = plan.loading.vocabulary or next(iter(plan.models.values())).vocabulary
    return load_collection(data, replace(plan.loading, vocabulary=vocabulary), progress)


def _rounds(
    collection: Collection, recipes: Sequence[Recipe], plan: Plan, progress: Progress
) -> tuple[list[tuple[Collection, list[Case]]], dict[str, Any]]:
    """Return each collection to train on with the cases to score, and what the result says of cases left out.

    All are scored on the same cases, so those that any model or starting model has seen are left out for all.
    """
    if plan.folds is None:
        rounds = [(collection, truth.cases_of(collection, plan.scored_split))]
    else:
        folds = cross_validation_folds(collection, plan.folds, with_test=plan.scored_split == truth.ALL)
        rounds = [(fold, fold.split("test")) for fold in folds]
    cases = [case for _, scored in rounds for case in scored]
    bases = {recipe.base_folder for recipe in recipes if recipe.builds_on_base}
    seen = reduce(or_, [*(load_bundle(base).seen for base in bases), *(m.seen for m in plan.models.values())], Seen())
    folders = [*bases, *(folder for model in plan.models.values() for folder in model.folders)]
    overlap = overlap_with(seen, cases, progress, others=collection.cases, splits=list(map(splits_path, folders)))
    # As in `eval`, cases that only set thresholds may be chosen on, but give no final figure.
    is_final = plan.folds is None and plan.scored_split != "valid"
    dropped = {case.key for case in (*overlap.fitted, *(overlap.calibrated if is_final else ()))}
    rounds = [(own, kept) for own, scored in rounds if (kept := [case for case in scored if case.key not in dropped])]
    if not rounds:
        raise CollectionError("a model, or one that a recipe starts from, has seen every case that would be scored")
    about: dict[str, Any] = {"left_out": len(dropped)}
    if dropped:
        about["left_out_note"] = (
            f"{len(dropped)} of {len(cases)} cases, which a model or a recipe's starting model has seen"
        )
    if plan.models and overlap.calibrated and not is_final:
        about["seen_note"] = f"a model's thresholds were set on {len(overlap.calibrated)} of these cases"
    return rounds, about


def _folder_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")
