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
    from wetread.checking.pairing import Pair
    from wetread.checking.results import Checks
    from wetread.datasets import LoadOptions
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
        writer: An outside writer's TOML file or name, or a function; see `load`.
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
    from wetread.checking.results import Checks
    from wetread.checking.second_read import Ranked, counts_of, explained, rank
    from wetread.language.labeller import Labeller
    from wetread.storage.outputs import check_output, results_to
    from wetread.storage.pseudonyms import Pseudonyms
    from wetread.system.progress import Progress
    from wetread.vocabulary import load_vocabulary

    if format not in FORMATS:
        raise UsageError(f"unknown format '{format}'; choose from {', '.join(FORMATS)}")
    if top is not None and top < 1:
        raise UsageError("--top must be at least 1")
    options, path = load_options(columns, vocabulary, phrases), None if output is None else Path(output)
    named = [Path(given) for given in (data, reports) if isinstance(given, str | PathLike)]
    check_output(path, "check", [*named, *options.files])
    pseudonyms = Pseudonyms() if deidentify else None
    loaded = as_model(model, device, writer)
    if not loaded.finding_names:
        raise UsageError("this model has no findings, so it cannot check a report")
    known = load_vocabulary(options.vocabulary or loaded.vocabulary).with_findings(loaded.finding_names)
    left_out: Counter[str] = Counter()
    progress = Progress(quiet=quiet)
    pairs = _pairs(data, reports, split, replace(options, vocabulary=known), left_out, progress)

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


def _pairs(
    data: Data, reports: Any, split: str, options: LoadOptions, left_out: Counter[str], progress: Progress
) -> list[Pair]:
    from dataclasses import replace

    from wetread.checking.pairing import cases_at, own_reports, with_drafts
    from wetread.datasets import SPLITS
    from wetread.datasets.loading import load_collection

    if split not in ("all", *SPLITS):
        raise UsageError(f"unknown split '{split}'; choose all, {', '.join(SPLITS)}")
    source = as_source(data)
    if reports is not None and split == "all" and isinstance(source, Path):
        cases = cases_at(source)
    else:
        collection = load_collection(source, options if reports is None else replace(options, columns={}), progress)
        cases = collection.cases if split == "all" else collection.split(split)
        left_out.update(dropped.reason for dropped in collection.dropped)
    if reports is None:
        if not any(case.report for case in cases):
            raise UsageError(
                'found no reports to check. Name their column with --column report="HEADING", or give --reports'
            )
        return own_reports(cases)
    pairs = with_drafts(cases, _drafts(reports, options.columns), left_out)
    if not pairs:
        raise UsageError("no report's id is the id, accession number, study UID or file name of one study")
    return pairs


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
