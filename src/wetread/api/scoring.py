"""Scoring any system's output, and evaluating a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.api.arguments import Data, Headings, Location, as_source, load_options
from wetread.api.models import as_model
from wetread.domain import OperatingPoint, UsageError
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.api.models import Models, WriterSource
    from wetread.evaluation.results import Scores
    from wetread.evaluation.runs import RunSource
    from wetread.evaluation.scoring import Metrics


def score(
    references: RunSource,
    predictions: RunSource,
    *more_predictions: RunSource,
    protocol: str | None = None,
    train: RunSource | None = None,
    manual: RunSource | None = None,
    against: RunSource | None = None,
    split: str | None = None,
    top_k: int = 20,
    metrics: Metrics = None,
    wordnet: Location | None = None,
    images: Location | None = None,
    html: Location | None = None,
    cases: Location | None = None,
    deidentify: bool = False,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
) -> Scores:
    """Score the concepts, findings or text of one or more systems against references.

    A run is a file, a DataFrame, or a mapping, Series, list or generator of readings, labels, texts or sets of CUIs.
    Items are matched by id or index; those of a plain list, by position.

    Args:
        references: The truth: a run, or a collection's folder or table.
        predictions: A system's run.
        more_predictions: Further systems' runs. Each is tested against the first.
        protocol: `imageclef`, `r2gen` or `coco`. Default: a collection's usual one, or else `imageclef`.
        train: The training labels or reports, for the top-K concepts and for `r2gen`'s rare words.
        manual: ImageCLEF's manual concepts, for the secondary F1.
        against: A run that is not shown itself, to test each system against.
        split: The split of references that have several, or `all`. Default: `test`, unless every case is predicted.
        top_k: How many of the commonest concepts the top-K F1 keeps.
        metrics: The text scores, such as `"bleu,rouge"`. A list may also hold functions of a reference and a draft.
        wordnet: A folder of WordNet's files, for METEOR's synonyms.
        images: A folder of images named by id, for `similarity`.
        html: A file for a self-contained page.
        cases: A CSV file for each case's scores.
        deidentify: Give pseudonyms for ids, and numbers for the systems' file names.
        columns: A collection's heading for each role, such as `{"report": "Report Text"}`.
        vocabulary: A TOML file that defines the findings. Default: the chest's.
        phrases: Your own phrases for the labeller.

    Returns:
        A flat dictionary of scores, with `.findings` and `.cases` as rows. `.systems` has one for each system.

    >>> score({"a": {"C01", "C02"}, "b": {"C03"}}, {"a": {"C01", "C02"}, "b": set()})["f1"]
    0.5
    >>> score(["Small effusion.", "Clear lungs."], ["There is an effusion.", "No effusion."])["clinical_f1"]
    1.0
    """
    from wetread.evaluation import systems
    from wetread.evaluation.runs import as_run, images_by_id
    from wetread.evaluation.scoring import Settings
    from wetread.vocabulary import load_vocabulary

    loading = load_options(columns, vocabulary, phrases)
    sources = [predictions, *more_predictions, *([] if against is None else [against])]
    _check_outputs("score", html, cases, [references, *sources, train, manual, *loading.files])
    findings = load_vocabulary(loading.vocabulary or "chest")
    settings = Settings(
        protocol=protocol or "imageclef",
        training=None if train is None else as_run(train, findings, "train"),
        manual=None if manual is None else as_run(manual, findings, split or "test"),
        top_k=top_k,
        wordnet=Path(wordnet) if wordnet else None,
        images=images_by_id(Path(images)) if images else {},
        vocabulary=findings,
        phrases=loading.phrases,
    ).with_metrics(metrics)
    names = systems.system_names(sources, by_number=deidentify)
    runs = {name: as_run(source, findings, split or "test") for name, source in zip(names, sources, strict=True)}
    benchmark = systems.load_benchmark(references, runs, settings, split=split, protocol=protocol, loading=loading)
    result = systems.score_systems(benchmark, against_last=against is not None)
    if html:
        from wetread.evaluation.page.scores import render_scores

        _write_page(render_scores(result, benchmark.references, benchmark.runs), Path(html), "score")
    _finish_cases(result, cases, "score", deidentify=deidentify)
    return result


def evaluate(
    data: Data,
    *,
    model: Models = None,
    writer: WriterSource = None,
    split: str = "test",
    by: str | Sequence[str] = (),
    html: Location | None = None,
    cases: Location | None = None,
    deidentify: bool = False,
    include_seen: bool = False,
    protocol: str | None = None,
    operating_point: OperatingPoint = "cautious",
    raw: bool = False,
    metrics: Metrics = None,
    wordnet: Location | None = None,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    device: Device = "auto",
    quiet: bool = False,
) -> Scores:
    """Run a model on the cases that it has not seen, and score it beside a constant answer and shuffled images.

    Args:
        data: A collection's folder or table, or a DataFrame or rows with a `path` column and labels or reports.
        model: A name, a bundle's folder, a loaded model, or several as an ensemble. Default: the starter.
        writer: An outside writer's TOML file or name, or a function; see `load`.
        split: `train`, `valid`, `test`, or `all` for an audit.
        by: Columns or DICOM keywords whose subgroups are scored apart, such as `["sex", "Manufacturer"]`.
        html: A file for a self-contained page. It shows some cases' images and text, unless `deidentify`.
        cases: A CSV file for each case's scores.
        deidentify: Give pseudonyms for ids and for subgroups other than sex, age and view, and show no case.
        include_seen: Also score the cases that the model was trained on.
        protocol: `imageclef`, `r2gen` or `coco`. Default: the collection's usual one.
        operating_point: `cautious`, or `balanced` for benchmarks.
        raw: Score a neural writer's text unchecked.
        metrics: The text scores, such as `"bleu,rouge"`. A list may also hold functions of a reference and a draft.
        wordnet: A folder of WordNet's files, for METEOR's synonyms.
        columns: The table's heading for each role, such as `{"report": "Report Text"}`.
        vocabulary: A TOML file that defines the findings. Default: the model's.
        phrases: Your own phrases for the labeller.
        device: `auto`, `cpu` or `cuda`.
        quiet: Show no progress.

    Returns:
        A flat dictionary of scores, with `.findings` and `.cases` as rows, `.confusion`, and `.groups[column][value]`.

    >>> from pydicom.examples import get_path
    >>> evaluate([{"path": get_path("ct"), "cuis": "C0040405"}], split="all", quiet=True)["modality_accuracy"]
    1.0
    """
    from wetread.datasets.loading import load_collection
    from wetread.evaluation import evaluating, references
    from wetread.evaluation.scoring import Settings
    from wetread.evaluation.subgroups import subgroups, under_pseudonyms
    from wetread.model.options import Options
    from wetread.system.progress import Progress

    loading, progress, split = (
        load_options(columns, vocabulary, phrases),
        Progress(quiet=quiet),
        references.split_name(split),
    )
    _check_outputs("eval", html, cases, [data, *loading.files])
    options, loaded = Options.given(operating_point=operating_point, raw=raw), as_model(model, device, writer)
    collection = load_collection(
        as_source(data), replace(loading, vocabulary=loading.vocabulary or loaded.vocabulary), progress
    )
    settings = Settings(
        protocol=protocol or references.usual_protocol(collection),
        wordnet=Path(wordnet) if wordnet else None,
        vocabulary=collection.vocabulary,
        phrases=loading.phrases,
    ).with_metrics(metrics)
    selection = evaluating.unseen_cases(loaded, collection, split, progress, include_seen=include_seen)
    groups = {column: subgroups(selection.cases, column) for column in ([by] if isinstance(by, str) else by)}
    if deidentify:
        groups = {column: under_pseudonyms(column, members) for column, members in groups.items()}
    evaluation = evaluating.evaluate(loaded, collection, selection, settings, options, groups, progress)
    if html:
        from wetread.evaluation.page.evaluation import render_evaluation

        _write_page(render_evaluation(evaluation, loaded, with_cases=not deidentify), Path(html), "eval")
    _finish_cases(evaluation.scores, cases, "eval", deidentify=deidentify)
    return evaluation.scores


def _check_outputs(command: str, html: Location | None, cases: Location | None, sources: Sequence[object]) -> None:
    from wetread.storage.atomic import resolved
    from wetread.storage.outputs import check_output

    if html and cases and resolved(Path(html)) == resolved(Path(cases)):
        raise UsageError("the page and the table of cases need different names")
    inputs = [Path(source) for source in sources if isinstance(source, str | PathLike)]
    for output in filter(None, (html, cases)):
        check_output(Path(output), command, inputs)


def _write_page(page: str, path: Path, command: str) -> None:
    from wetread.storage.outputs import output_file

    with output_file(path, command) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _finish_cases(result: Scores, path: Location | None, command: str, *, deidentify: bool) -> None:
    """Give the cases pseudonyms if asked, and write their table if asked."""
    from wetread.storage.outputs import output_file
    from wetread.storage.pseudonyms import Pseudonyms
    from wetread.storage.tables import write_csv

    if deidentify:
        pseudonym = Pseudonyms()
        # The joint table first, as it is made from each system's own rows.
        for scores in (result, *result.get("systems", ())):
            scores.cases = [row | {"id": pseudonym(row["id"])} for row in scores.cases]
    if path:
        headings = list(dict.fromkeys(key for row in result.cases for key in row))
        with (
            output_file(Path(path), command) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            write_csv(file, [headings, *([row.get(key) for key in headings] for row in result.cases)])
