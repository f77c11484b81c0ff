"""The Python interface. Imports wait until a call needs them, so that `import wetread` costs next to nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wetread.domain import OperatingPoint, Reading, UsageError
from wetread.domain.devices import Device
from wetread.domain.errors import needing

if TYPE_CHECKING:
    from wetread.domain.labels import Labels
    from wetread.evaluation.runs import RunSource
    from wetread.imaging.listing import Input
    from wetread.model.reader import Model
    from wetread.pacs.sending import Receipt
    from wetread.search.finder import Index

    Models: TypeAlias = "Model | Location | Sequence[Location] | None"

Location = str | PathLike[str]


def load(model: Location | Sequence[Location] | None = None, *, device: Device = "auto") -> Model:
    """The model in a bundle folder, the ensemble of several, or the starter, which `starter` also names.

    >>> sorted(load().manifest.findings.rules)[:2]
    ['aortic_change', 'atelectasis']
    """
    from wetread.model.bundle import STARTER, load_bundle
    from wetread.model.reader import Model

    if not model:
        return _starter(device)
    folders = [model] if isinstance(model, str | PathLike) else model
    return Model(
        *(load_bundle(STARTER if str(f) == "starter" and not Path(f).exists() else Path(f)) for f in folders),
        device=device,
    )


@cache
def _starter(device: Device) -> Model:
    from wetread.model.bundle import STARTER

    return load(STARTER, device=device)


def read(
    *inputs: Input | Sequence[Input],
    model: Models = None,
    per_image: bool = False,
    operating_point: OperatingPoint = "cautious",
    explain: bool = False,
    raw: bool = False,
    template: Location | None = None,
    age: int | str | None = None,
    sex: str | None = None,
    indication: str | None = None,
    device: Device = "auto",
) -> list[Reading]:
    """One reading per study among these paths, DICOMweb addresses, pydicom datasets, PIL images and arrays.

    >>> from pydicom import examples
    >>> (reading,) = read(examples.ct)
    >>> reading.modality.name
    'X-Ray Computed Tomography'
    """
    from wetread.pacs.inputs import with_remote_studies

    return _loaded(model, device).read(
        *with_remote_studies(inputs),
        per_image=per_image,
        operating_point=operating_point,
        explain=explain,
        raw=raw,
        template=template,
        age=age,
        sex=sex,
        indication=indication,
    )


def train(
    *data: Location,
    output: Location,
    recipe: Location = "heads",
    encoder: str | None = None,
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: Device = "auto",
    phrases: Sequence[Location] = (),
    quiet: bool = False,
) -> Model:
    """Train on one or more collections, write the bundle to `output`, and give the new model.

    `settings` override the recipe's, by dotted key.
    """
    with needing("train"):
        from wetread.system.progress import Progress
        from wetread.training import run
        from wetread.training.recipe import load_recipe

        given = {
            key: value for key, value in (("encoder.name", encoder), ("tuning.epochs", epochs)) if value is not None
        }
        chosen = load_recipe(Path(recipe), {**(settings or {}), **given})
        run.train(_paths(data), Path(output), chosen, _paths(phrases), Progress(quiet=quiet), device)
    return load(output)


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
            recipes=_paths(recipes),
            settings=dict(settings or {}),
            sweep=sweep,
            seeds=seeds,
            split=split,
            options=Options(operating_point=operating_point, raw=raw),
            device=device,
        )
        contenders = comparing.compare(Path(data), plan, Path(output), _paths(phrases), Progress(quiet=quiet))
        rows = comparison_rows(list(contenders))
    write_comparison(rows, split, Path(output))
    return rows


def calibrate(
    data: Location,
    *,
    output: Location,
    model: Location | None = None,
    phrases: Sequence[Location] = (),
    quiet: bool = False,
) -> Model:
    """Refit a model's probabilities and thresholds on a collection, write the bundle, and give the new model."""
    from wetread.model.bundle import STARTER
    from wetread.system.progress import Progress
    from wetread.training import recalibration

    recalibration.calibrate(Path(data), Path(model or STARTER), Path(output), _paths(phrases), Progress(quiet=quiet))
    return load(output)


def label(
    reports: str | Sequence[str] | Mapping[str, str] | PathLike[str], *, phrases: Sequence[Location] = ()
) -> list[Labels]:
    """The findings and concepts in one text, in several, in a mapping of ids to texts, or in the file at a `Path`.

    >>> (labels,) = label("Small left effusion. No pneumothorax.")
    >>> [(finding.name, finding.state, finding.side) for finding in labels.findings]
    [('pleural_effusion', 'present', 'left'), ('pneumothorax', 'absent', None)]
    """
    from wetread.language.labeller import Labeller, default_labeller

    if isinstance(reports, PathLike):
        from wetread.evaluation.runs import load_texts

        reports = load_texts(Path(reports))
    if not isinstance(reports, Mapping):
        reports = {
            str(number): text for number, text in enumerate([reports] if isinstance(reports, str) else reports, start=1)
        }
    labeller = Labeller(_paths(phrases)) if phrases else default_labeller()
    return [labeller.label(text, name) for name, text in reports.items()]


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
    phrases: Sequence[Location] = (),
    device: Device = "auto",
    quiet: bool = False,
) -> dict[str, Any]:
    """A model's scores on a split, with those of the best constant answer and of shuffled images."""
    from wetread.datasets.loading import load_collection
    from wetread.evaluation import evaluating
    from wetread.evaluation.scoring import Settings, metric_list
    from wetread.model.options import Options
    from wetread.storage.atomic import whole_file
    from wetread.system.progress import Progress

    loaded, collection = _loaded(model, device), load_collection(Path(data), _paths(phrases))
    settings = Settings(
        protocol=protocol or evaluating.usual_protocol(collection),
        metrics=metric_list(metrics),
        wordnet=Path(wordnet) if wordnet else None,
    )
    options = Options(operating_point=operating_point, raw=raw)
    evaluation = evaluating.evaluate(loaded, collection, settings, split, options, Progress(quiet=quiet))
    if html:
        from wetread.evaluation.page import render_page

        with whole_file(Path(html)) as draft:
            draft.write_text(render_page(evaluation, loaded.manifest), encoding="utf-8", errors="backslashreplace")
    return evaluation.scores


def index(
    *inputs: Location,
    output: Location,
    model: Location | None = None,
    prune: bool = False,
    device: Device = "auto",
    engine: str = "local",
    quiet: bool = False,
) -> dict[str, int]:
    """Add the new and changed studies among these to an index. Gives how many had each outcome."""
    from wetread.engines.running import run_on
    from wetread.pacs.inputs import with_remote_studies
    from wetread.search.archive import archived
    from wetread.search.index import IndexFolder, entry_of
    from wetread.system.progress import Progress

    items = list(
        {
            item.key: item
            for item in archived([Path(i) if isinstance(i, str | PathLike) else i for i in with_remote_studies(inputs)])
        }.values()
    )
    if not items:
        raise UsageError("found no image to index")
    folder = IndexFolder(Path(output), create=True, model=Path(model) if model else None)
    tally = Counter(dict.fromkeys(("added", "unchanged", "declined", "failed"), 0))
    if stale := list(folder.stale(items, tally)):
        entries = run_on(engine, entry_of, stale, load(folder.bundle, device=device))
        folder.add(Progress(quiet=quiet).track(entries, len(stale), "Indexing"), tally)
    removed = {"removed": folder.keep_only({item.key for item in items})} if prune else {}
    folder.database.close()
    return {**tally, **removed}


def load_index(folder: Location) -> Index:
    """An index, to search with `.like(image)` or `.text(words)`."""
    from wetread.search.finder import Index

    return Index(Path(folder))


def send(*objects: Location, to: str, ae_title: str = "WETREAD") -> list[Receipt]:
    """Deliver DICOM files, or folders of them. Each receipt has the `file`, and its `problem` or None."""
    from wetread.storage.folders import walk_files

    with needing("pacs"):
        from wetread.pacs.sending import Destination
    destination = Destination(to, ae_title)
    if missing := [path for path in _paths(objects) if not path.exists()]:
        raise UsageError(f"{missing[0]}: no such file or folder")
    if not (files := [file for path in _paths(objects) for file in (walk_files(path) if path.is_dir() else [path])]):
        raise UsageError("found no files to send")
    return list(destination.send(list(dict.fromkeys(files))))


def _loaded(model: Models, device: Device = "auto") -> Model:
    return load(model, device=device) if model is None or isinstance(model, PathLike | Sequence) else model


def _paths(locations: Sequence[Location]) -> list[Path]:
    return [Path(location) for location in locations]
