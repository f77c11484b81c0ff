"""Labelling reports and captions."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from wetread.api.arguments import Headings, Location, load_options
from wetread.domain import UsageError

if TYPE_CHECKING:
    from wetread.datasets import LoadOptions
    from wetread.domain.labels import Labels
    from wetread.export.labels import LabelledReports
    from wetread.language.labeller import Labeller

Reports = Location | Mapping[Any, Any] | Iterable[Any]
LabelFormat = Literal["jsonl", "csv", "chexpert"]

_EXPECTED = "a report's text, a file's path, or a list, mapping, Series or DataFrame of reports"
_FILE_NAME = re.compile(r".*\.(csv|tsv|xlsx?|jsonl?|txt|gz)", re.IGNORECASE)


class _Report(NamedTuple):
    key: Hashable
    """Its index in what the caller passed."""
    id: str
    text: str


def label(
    reports: Reports,
    *,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    deidentify: bool = False,
) -> LabelledReports:
    """Find the findings and UMLS concepts in reports or captions.

    Args:
        reports: One text; the path of a table, a text file or a folder; or a list, generator, mapping, Series or
            DataFrame. A missing value is an empty report.
        columns: The heading for a role, such as `{"report": "Befund"}`, if it is not a usual one.
        vocabulary: A TOML file that defines the findings. The default is the chest's.
        phrases: Files of your own phrases.
        deidentify: Give keyed pseudonyms for ids, and leave out the words that were matched.

    Returns:
        A list with the labels of each report, in order. Its `to_pandas()` gives a table with the input's index.

    >>> (labels,) = label("Small left effusion. No pneumothorax.")
    >>> [(finding.name, finding.state, finding.side) for finding in labels.findings]
    [('pleural_effusion', 'present', 'left'), ('pneumothorax', 'absent', None)]
    """
    from wetread.export.labels import LabelledReports

    options = load_options(columns, vocabulary, phrases)
    listed, labeller = _listed(reports, options), _labeller(options)
    labels = list(_labelled(listed, labeller, deidentify=deidentify))
    index = [found.id for found in labels] if deidentify else [report.key for report in listed]
    return LabelledReports(labels, index, list(labeller.vocabulary.findings))


def label_to(
    reports: Reports,
    output: Location | None,
    *,
    format: LabelFormat = "jsonl",
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    deidentify: bool = False,
    unrecognised: bool = False,
) -> None:
    """Label reports and write each result as it comes, as `wetread label` does.

    Args:
        reports: As for `label`.
        output: The file, which appears whole or not at all. None is standard output.
        format: `jsonl`, `csv`, or `chexpert` for the CheXpert labeller's columns.
        columns: As for `label`.
        vocabulary: As for `label`.
        phrases: As for `label`.
        deidentify: As for `label`. In the `chexpert` format, pseudonyms take the place of the reports.
        unrecognised: Write what `unrecognised_sentences` returns, in place of the labels.

    >>> label_to({"a7": "No pneumothorax."}, None, format="csv")  # doctest: +ELLIPSIS
    ID,CUIs,Denied CUIs,cardiomegaly,...
    a7,...,absent,...
    """
    from wetread.datasets.reports import report_files
    from wetread.export import labels as writers
    from wetread.language.chexpert import CHEXPERT_COLUMNS, chexpert_row
    from wetread.storage.outputs import check_output, results_to
    from wetread.storage.tables import write_csv

    if format not in ("jsonl", "csv", "chexpert"):
        raise UsageError(f"the format must be jsonl, csv or chexpert, not '{format}'")
    if unrecognised and (deidentify or format == "chexpert"):
        raise UsageError("--unrecognised lists report text, as jsonl or csv, and cannot be de-identified")
    options, path = load_options(columns, vocabulary, phrases), _as_path(reports)
    target = None if output is None else Path(output)
    check_output(target, "label", [*(report_files(path) if path else ()), *options.files])
    listed, labeller = _listed(reports, options), _labeller(options)
    if format == "chexpert" and labeller.vocabulary.region != "chest":
        raise UsageError("the chexpert format has only chest findings; with this vocabulary, use csv or jsonl")
    labelled = _labelled(listed, labeller, deidentify=deidentify)
    with results_to(target, "label") as results:
        if unrecognised:
            writers.write_sentences(labeller.unrecognised(report.text for report in listed), format, results)
        elif format == "jsonl":
            writers.write_jsonl(labelled, results)
        elif format == "csv":
            writers.write_csv(labelled, list(labeller.vocabulary.findings), results)
        else:
            write_csv(results, [["ID" if deidentify else "Reports", *CHEXPERT_COLUMNS]])
            pairs = zip(listed, labelled, strict=True)
            write_csv(results, ([found.id if deidentify else one.text, *chexpert_row(found)] for one, found in pairs))


def unrecognised_sentences(
    reports: Reports,
    *,
    limit: int | None = 50,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
) -> list[tuple[str, int]]:
    """List the commonest sentences in which the labeller recognises nothing, to show which phrases to add.

    Args:
        reports: As for `label`.
        limit: How many sentences to return; None for all.
        columns: As for `label`.
        vocabulary: As for `label`.
        phrases: As for `label`.

    Returns:
        Each sentence with the number of reports that have it, the commonest first.

    >>> unrecognised_sentences(["Zebra sign. No effusion.", "Zebra sign."])
    [('Zebra sign.', 2)]
    """
    options = load_options(columns, vocabulary, phrases)
    return _labeller(options).unrecognised((report.text for report in _listed(reports, options)), limit)


def _labeller(options: LoadOptions) -> Labeller:
    from wetread.language.labeller import Labeller, default_labeller
    from wetread.vocabulary import load_vocabulary

    vocabulary = load_vocabulary("chest" if options.vocabulary is None else options.vocabulary)
    return Labeller(options.phrases, vocabulary) if options.phrases else default_labeller(vocabulary)


def _labelled(reports: Iterable[_Report], labeller: Labeller, *, deidentify: bool) -> Iterator[Labels]:
    labelled = (labeller.label(report.text, report.id) for report in reports)
    if not deidentify:
        return labelled
    from wetread.export.labels import deidentified
    from wetread.storage.pseudonyms import Pseudonyms

    pseudonym = Pseudonyms()
    return (deidentified(labels, pseudonym) for labels in labelled)


def _as_path(reports: object) -> Path | None:
    """Return the file or folder that the argument names, or None if it is the reports themselves."""
    from wetread.datasets.reports import report_files

    if isinstance(reports, os.PathLike):
        return Path(reports)
    if not isinstance(reports, str):
        return None
    is_folder = reports.strip(".") and os.path.isdir(reports) and report_files(Path(reports))  # noqa: PTH112
    return Path(reports) if is_folder or _FILE_NAME.fullmatch(reports) else None


def _listed(reports: Any, options: LoadOptions) -> list[_Report]:
    from wetread.datasets.reports import load_reports, reports_by_row
    from wetread.storage.in_memory import as_records, indexed, is_missing

    if path := _as_path(reports):
        return [_Report(name, name, text) for name, text in load_reports(path, options.columns).items()]
    if isinstance(reports, Iterator):
        reports = list(reports)
    if records := as_records(reports):
        # An index of row numbers gives way to the table's own ids.
        rows = zip(records.index, reports_by_row(records, options.columns), strict=True)
        return [_Report(key, name if name and isinstance(key, int) else str(key), text) for key, (name, text) in rows]
    pairs = indexed(
        [reports] if isinstance(reports, str) or (reports is not None and is_missing(reports)) else reports, _EXPECTED
    )
    for key, text in pairs:
        if not isinstance(text, str | None):
            raise UsageError(f"expected {_EXPECTED}, but the item at {key} is a {type(text).__name__}")
    return [_Report(key, str(key), text or "") for key, text in pairs]
