"""Checking reports against their images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Data, Headings, Location, as_source, load_options
from wetread.api.models import as_model
from wetread.domain import UsageError
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.api.models import Models, WriterSource
    from wetread.checking.results import Checks
    from wetread.datasets import Case, LoadOptions
    from wetread.system.progress import Progress

_STUDIES_ON_A_PAGE = 100


def check(
    data: Data,
    *,
    reports: Any = None,
    model: Models = None,
    writer: WriterSource = None,
    output: Location | None = None,
    format: str = "jsonl",
    split: str = "all",
    top: int | None = None,
    explain: bool = False,
    deidentify: bool = False,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    device: Device = "auto",
    quiet: bool = False,
) -> Checks:
    """Find the studies whose images and report disagree: a missed finding, one that is not seen, or a wrong side.

    Args:
        data: A collection with reports: a folder, a table or a DataFrame. With `reports`, images alone will do.
        reports: Another system's drafts, to check in place of the collection's own reports: a table or folder, a
            DataFrame, or a mapping or Series of ids to texts. Comparisons with a missing prior are marked too.
        model: A model's name or folder, a loaded model, or several for an ensemble. Default: the starter.
        writer: An outside writer, as `load` takes it. It drafts each study, and its drafts are checked as `reports`.
        output: A file to write the checks to as well, or `-` for standard output.
        format: The output's format: `text`, `jsonl`, `csv` or `html`.
        split: `all`, or one split of the collection: `train`, `valid` or `test`.
        top: Keep only this many of the checked studies, the most worrying. Default: all, or 100 for `html`.
        explain: Add each disagreement's heat map. `html` always has them.
        deidentify: Give keyed pseudonyms for ids, and leave out paths, report text and images.
        columns: Your heading for a role, as in `{"report": "Report Text"}`. With `reports`, it describes that table.
        vocabulary: A TOML file of the findings and their phrases. Default: the model's.
        phrases: Files of more phrases for the labeller.
        device: `auto`, `cpu` or `cuda`.
        quiet: Show no progress.

    Returns:
        A list with a check for each study, the most worrying first, and those that could not be checked last.

    >>> from pydicom import examples
    >>> (result,) = check([{"id": "a", "path": examples.get_path("ct"), "report": "Lungs are clear."}], quiet=True)
    >>> result.status, result.reason
    ('unchecked', 'the model has no findings for this kind of image')
    """
    from dataclasses import replace

    from wetread.checking.output import FORMATS, write_checks
    from wetread.checking.pairing import own_reports, with_drafts
    from wetread.checking.results import Checks
    from wetread.checking.second_read import Ranked, counts_of, explained, rank, written_drafts
    from wetread.language.labeller import Labeller
    from wetread.storage.outputs import check_output, results_to
    from wetread.storage.pseudonyms import Pseudonyms
    from wetread.system.progress import Progress
    from wetread.vocabulary import load_vocabulary

    if format not in FORMATS:
        raise UsageError(f"unknown format '{format}'; choose from {', '.join(FORMATS)}")
    if top is not None and top < 1:
        raise UsageError("--top must be at least 1")
    if reports is not None and writer is not None:
        raise UsageError("give either --reports or --writer: each names the drafts to check")
    options, path = load_options(columns, vocabulary, phrases), None if output is None else Path(output)
    named = [Path(given) for given in (data, reports) if isinstance(given, str | PathLike)]
    check_output(path, "check", [*named, *options.files])
    pseudonyms = Pseudonyms() if deidentify else None
    loaded = as_model(model, device)
    if not loaded.finding_names:
        raise UsageError("this model has no findings, so it cannot check a report")
    known = load_vocabulary(options.vocabulary or loaded.vocabulary).with_findings(loaded.finding_names)
    left_out: Counter[str] = Counter()
    progress = Progress(quiet=quiet)
    has_drafts = reports is not None or writer is not None
    cases = _cases(data, split, replace(options, vocabulary=known), has_drafts, left_out, progress)
    if writer is not None:
        pairs = with_drafts(cases, written_drafts(cases, as_model(loaded, device, writer), progress), left_out)
    elif reports is not None:
        pairs = with_drafts(cases, _drafts(reports, options.columns), left_out)
    else:
        pairs = own_reports(cases)

    ranked = rank(pairs, loaded, Labeller(options.phrases, known), progress)
    counts, is_page = counts_of(item.check for item in ranked), path is not None and format == "html"
    if top or is_page:
        checked = [item for item in ranked if item.check.status == "checked"]
        shown = [item for item in checked if item.check.disagreements] if is_page else checked
        ranked = [*shown[: top or _STUDIES_ON_A_PAGE], *ranked[len(checked) :]]
    if explain or (is_page and not deidentify):
        ranked = explained(ranked, loaded)
    if pseudonyms:
        ranked = [Ranked(item.check.deidentified(pseudonyms), report="") for item in ranked]
    if path:
        with results_to(path, "check") as stream:
            write_checks(ranked, counts, format, stream)
    checks = Checks(item.check for item in ranked)
    checks.counts, checks.left_out = counts, +left_out
    return checks


def _cases(
    data: Data, split: str, options: LoadOptions, has_drafts: bool, left_out: Counter[str], progress: Progress
) -> list[Case]:
    from dataclasses import replace

    from wetread.checking.pairing import cases_at
    from wetread.datasets import SPLITS
    from wetread.datasets.loading import load_collection

    if split not in ("all", *SPLITS):
        raise UsageError(f"unknown split '{split}'; choose all, {', '.join(SPLITS)}")
    source = as_source(data)
    if has_drafts and split == "all" and isinstance(source, Path):
        return cases_at(source)
    collection = load_collection(source, replace(options, columns={}) if has_drafts else options, progress)
    left_out.update(dropped.reason for dropped in collection.dropped)
    cases = collection.cases if split == "all" else collection.split(split)
    if not cases:
        raise UsageError("found no study to check" + ("" if split == "all" else f" in the {split} split"))
    return cases


def _drafts(reports: Any, columns: Mapping[str, str]) -> dict[str, str]:
    from wetread.datasets.reports import load_reports
    from wetread.storage.in_memory import as_records, is_missing, is_series

    if source := Path(reports) if isinstance(reports, str | PathLike) else as_records(reports):
        return load_reports(source, columns)
    if not isinstance(reports, Mapping) and not is_series(reports):
        raise UsageError(
            f"expected reports as a file, a DataFrame, a mapping or a Series, not a {type(reports).__name__}"
        )
    return {str(name): "" if is_missing(text) else str(text) for name, text in reports.items()}
