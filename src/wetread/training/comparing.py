"""Training several recipes on one split and the same seeds, and scoring them side by side."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

import msgspec
import onnx

from wetread.datasets import Case, Collection, LoadOptions
from wetread.datasets.leaks import file_digests
from wetread.datasets.loading import load_collection
from wetread.domain import UsageError
from wetread.evaluation import evaluating
from wetread.evaluation.comparison import Contender, Trial
from wetread.evaluation.run_records import item_of
from wetread.evaluation.scoring import Settings, score_items
from wetread.model import bundle as bundles
from wetread.model.bundle import Bundle, load_bundle
from wetread.model.classifier import ClassifierSettings
from wetread.model.encoder import EncoderInfo
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.storage.atomic import whole_file
from wetread.system.progress import Progress
from wetread.training import run
from wetread.training.recipe import Recipe, load_recipe, parse_value

Record = TypeVar("Record")


class _Trained(msgspec.Struct):
    fingerprint: str
    seconds: float


class _Read(msgspec.Struct):
    fingerprint: str
    seconds: float
    readings: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    recipes: Sequence[str | Path]
    settings: dict[str, Any] = field(default_factory=dict)
    sweep: str | None = None
    seeds: int = 1
    split: str = "valid"
    options: Options = field(default_factory=Options)
    device: str = "cpu"

    def entries(self) -> dict[str, Recipe]:
        key, _, values = (self.sweep or "").partition("=")
        if self.sweep and not values.strip():
            raise UsageError("a sweep is a key and its values, such as encoder.size=128,224")
        swept = {
            f" {value.strip()}": {key.strip(): parse_value(value.strip())} for value in values.split(",") if values
        }
        entries = [
            (f"{Path(name).stem}{label}", load_recipe(name, self.settings | setting))
            for name in self.recipes
            for label, setting in (swept or {"": {}}).items()
        ]
        if len({_folder_name(name) for name, _ in entries}) < len(entries):
            raise UsageError("two of the recipes or values to compare have the same name")
        if self.seeds < 1:
            raise UsageError("there must be at least one seed")
        return dict(entries)


def compare(data: Path, plan: Plan, folder: Path, loading: LoadOptions, progress: Progress) -> Iterator[Contender]:
    """A run whose recipe and data are unchanged is not done again. One that fails does not stop the rest."""
    entries, collection = plan.entries(), load_collection(data, loading)
    cases, content = evaluating.cases_of(collection, plan.split), _fingerprint(collection)
    references = evaluating.references_of(cases)
    settings = evaluating.settings_for(collection, cases, Settings(protocol=evaluating.usual_protocol(collection)))
    for name, recipe in entries.items():
        contender = Contender(name)
        for seed in range(recipe.seed, recipe.seed + plan.seeds):
            progress.say(f"== {name}, seed {seed}")
            seeded, place = msgspec.structs.replace(recipe, seed=seed), folder / "runs" / f"{_folder_name(name)}-{seed}"
            try:
                training = _train_once(data, seeded, place, content, loading, plan.device, progress)
            except UsageError as error:
                contender = Contender(name, error=str(error))
                break
            bundle = load_bundle(place / "model")
            reading = _read_once(bundle, cases, plan, place, training.fingerprint, progress)
            card = score_items(references, list(map(item_of, reading.readings)), settings)
            trial = Trial(card, _parameters(bundle), training.seconds, len(cases) / reading.seconds)
            contender = replace(contender, trials=(*contender.trials, trial))
        yield contender


def _folder_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")


def _fingerprint(collection: Collection) -> str:
    digests = file_digests(collection.cases)
    rows = [
        (case.id, case.split, sorted(case.concepts or ()), sorted(case.findings.items()), case.text, images)
        for case in collection.cases
        for images in [[digests.get(image.path) for image in case.images]]
    ]
    return _digest(rows)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _train_once(
    data: Path, recipe: Recipe, place: Path, content: str, loading: LoadOptions, device: str, progress: Progress
) -> _Trained:
    base = bundles.read_manifest(recipe.base_folder).checksums
    fingerprint, record = _digest(recipe, content, base), place / "trained.json"
    done = msgspec.json.decode(record.read_bytes(), type=_Trained) if record.is_file() else None
    if done and done.fingerprint == fingerprint and (place / "model").is_dir():
        return done
    record.unlink(missing_ok=True)
    started = monotonic()
    run.train([data], place / "model", recipe, loading, progress, device)
    return _saved(_Trained(fingerprint, monotonic() - started), record)


def _read_once(
    bundle: Bundle, cases: Sequence[Case], plan: Plan, place: Path, trained: str, progress: Progress
) -> _Read:
    options = plan.options
    record = place / f"{plan.split}-{options.operating_point}{'-raw' * options.raw}.json"
    done = msgspec.json.decode(record.read_bytes(), type=_Read) if record.is_file() else None
    if done and done.fingerprint == trained:
        return done
    model, started = Model(bundle, device=plan.device), monotonic()
    readings = evaluating.read_cases(model, cases, options, progress)
    return _saved(_Read(trained, monotonic() - started, [reading.to_dict() for reading in readings]), record)


def _saved(record: Record, path: Path) -> Record:
    with whole_file(path) as draft:
        draft.write_bytes(msgspec.json.encode(record))
    return record


def _parameters(bundle: Bundle) -> int:
    """Count the weights of all but the image classifier, which every model has."""
    parts = [part for part in bundle.parts.values() if not isinstance(part.settings, ClassifierSettings | EncoderInfo)]
    parts += [bundle.parts[name] for name in {name for part in parts for name in part.settings.encoder_ids()}]
    graphs = (content for part in parts for name, content in part.files.items() if name.endswith(".onnx"))
    weights = (tensor for graph in graphs for tensor in onnx.load_from_string(graph).graph.initializer)
    heads = (head for part in parts for head in part.heads.values())
    return sum(onnx.numpy_helper.to_array(tensor).size for tensor in weights) + sum(head.weight.size for head in heads)
