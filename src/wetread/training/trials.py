"""One run of a comparison: train a recipe and read the cases to score, unless an earlier run has."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import msgspec
import onnx

from wetread.datasets import Case, Collection, LoadOptions
from wetread.datasets.leaks import file_digests
from wetread.datasets.splits import splits_path
from wetread.domain import UsageError
from wetread.evaluation.evaluating import read_cases
from wetread.export.deidentifying import deidentified
from wetread.model.bundle import Bundle, load_bundle, read_manifest
from wetread.model.classifier import ClassifierSettings
from wetread.model.encoder import EncoderInfo
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.storage.atomic import whole_file
from wetread.storage.pseudonyms import Pseudonyms
from wetread.system.progress import Progress
from wetread.training import run
from wetread.training.recipe import Recipe


class _Record(msgspec.Struct):
    """A finished step. It stands while its fingerprint is unchanged."""

    fingerprint: str
    seconds: float
    readings: list[dict[str, Any]] = []


class Outcome(NamedTuple):
    readings: list[dict[str, Any]]
    parameters: int
    training_seconds: float
    reading_seconds: float


@dataclass(frozen=True)
class Runner:
    collection: Collection
    """To train on."""
    cases: Sequence[Case]
    """To read."""
    label: str
    """What the file of their readings is named after."""
    options: Options
    loading: LoadOptions
    device: str
    deidentify: bool
    progress: Progress

    def outcome(self, recipe: Recipe, folder: Path) -> Outcome:
        training = self._train(recipe, folder)
        if self.deidentify:
            splits_path(folder / "model").unlink(missing_ok=True)
        bundle = load_bundle(folder / "model")
        reading = self._read(bundle, folder, training.fingerprint)
        return Outcome(reading.readings, _parameters(bundle), training.seconds, reading.seconds)

    @cached_property
    def _content(self) -> str:
        digests = file_digests(self.collection.cases)
        rows = [
            (case.id, case.group, case.split, sorted(case.concepts or ()), sorted(case.findings.items()), case.report)
            for case in self.collection.cases
        ]
        images = [digests.get(image.path) for case in self.collection.cases for image in case.images]
        return _digest(rows, images, msgspec.json.encode(self.collection.vocabulary))

    def _train(self, recipe: Recipe, folder: Path) -> _Record:
        path = folder / "trained.json"
        fingerprint = _digest(recipe, self._content, read_manifest(recipe.base_folder).checksums)
        if (done := _finished(path, fingerprint)) and (folder / "model").is_dir():
            return done
        path.unlink(missing_ok=True)
        started = monotonic()
        run.train([self.collection], folder / "model", recipe, self.loading, self.progress, self.device)
        return _saved(_Record(fingerprint, monotonic() - started), path)

    def _read(self, bundle: Bundle, folder: Path, trained: str) -> _Record:
        suffix = "-raw" if self.options.raw else ""
        path = folder / f"{self.label}-{self.options.operating_point}{suffix}.json"
        fingerprint = _digest(trained, [case.id for case in self.cases], self.deidentify)
        if done := _finished(path, fingerprint):
            return done
        model, started = Model(bundle, device=self.device), monotonic()
        readings = read_cases(model, self.cases, self.options, self.progress)
        if self.deidentify:
            pseudonym = Pseudonyms()
            readings = [deidentified(reading, pseudonym) for reading in readings]
        return _saved(_Record(fingerprint, monotonic() - started, [reading.to_dict() for reading in readings]), path)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _finished(path: Path, fingerprint: str) -> _Record | None:
    if not path.is_file():
        return None
    try:
        record = msgspec.json.decode(path.read_bytes(), type=_Record)
    except msgspec.DecodeError as error:
        raise UsageError(
            f"{path} exists, and is not a record of an earlier comparison; choose another folder"
        ) from error
    return record if record.fingerprint == fingerprint else None


def _saved(record: _Record, path: Path) -> _Record:
    with whole_file(path) as draft:
        draft.chmod(0o600)  # Readings name the cases' files.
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
