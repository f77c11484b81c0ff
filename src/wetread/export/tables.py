"""Readings for programs and spreadsheets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

from wetread.domain import Concept, Finding, Reading
from wetread.domain.imageclef import MOST_CUIS
from wetread.storage import tables
from wetread.storage.in_memory import data_frame

_EMPTY = Reading(id="", files=(), status="declined")


class _Columns(NamedTuple):
    """The columns that depend on the model and the options."""

    header: list[str]
    measurements: list[str]
    findings: list[str]

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> "_Columns":
        header: list[str] = []
        measurements: list[str] = []
        findings: list[str] = []
        for reading in readings:
            vocabulary = reading.context.vocabulary
            header += reading.header
            measurements += [*(vocabulary.measurements if vocabulary else ()), *(m.name for m in reading.measurements)]
            findings += [*reading.context.findings, *(finding.name for finding in reading.findings)]
        return cls(*(list(dict.fromkeys(names)) for names in (header, measurements, findings)))


def table_rows(readings: Iterable[Reading]) -> Iterator[dict[str, Any]]:
    """Yield a flat row for each reading, all with the same keys. A value that does not apply is None.

    A list may mix the readings of several models. A stream gets the columns of its first reading's model.
    """
    if not isinstance(readings, Sequence):
        remaining = iter(readings)
        first = list(islice(remaining, 1))
        columns, readings = _Columns.of(first), chain(first, remaining)
    else:
        columns = _Columns.of(readings)
    return (_row(reading, columns) for reading in readings)


def table_frame(readings: Sequence[Reading]) -> Any:
    """Return the rows as a DataFrame, with the index of the Series or DataFrame that was read, if there was one."""
    index = [reading.context.index for reading in readings]
    return data_frame(list(table_rows(readings)), index if all(label is not None for label in index) else None)


def write_jsonl(readings: Iterable[Reading], output: TextIO) -> None:
    for reading in readings:
        output.write(reading.to_json() + "\n")


def write_csv(readings: Iterable[Reading], output: TextIO) -> None:
    rows = table_rows(readings)
    first = list(islice(rows, 1))
    header = first[0] if first else _row(_EMPTY, _Columns([], [], []))
    tables.write_csv(output, chain([header], (row.values() for row in chain(first, rows))))


def write_imageclef_concepts(readings: Iterable[Reading], output: TextIO) -> None:
    _write_submission("CUIs", ((reading.id, _cuis(reading)) for reading in readings), output)


def write_imageclef_captions(readings: Iterable[Reading], output: TextIO) -> None:
    captions = ((reading.id, " ".join((reading.caption or "").split())) for reading in readings)
    _write_submission("Caption", captions, output)


def _write_submission(column: str, rows: Iterable[tuple[str, str]], output: TextIO) -> None:
    """Ids stay exactly as they are, for the scorer. A study that was not read keeps its row."""
    tables.write_csv(output, chain([("ID", column)], rows), verbatim=True)


def _row(reading: Reading, columns: _Columns) -> dict[str, Any]:
    report, priority, findings = reading.report, reading.priority, reading.findings
    row: dict[str, Any] = {
        "id": reading.id,
        "status": reading.status,
        "reason": reading.reason,
        "cuis": _cuis(reading),
        "concepts": _names(reading.concepts),
        "caption": reading.caption,
        "present": _names(finding for finding in findings if finding.state == "present"),
        "indeterminate": _names(finding for finding in findings if finding.state == "indeterminate"),
        "absent": _names(finding for finding in findings if finding.state == "absent"),
        "findings": report and report.findings,
        "impression": report and report.impression,
        "files": ";".join(reading.files),
        "technique": reading.technique,
        "report": report and report.text.replace("\n", " "),
        "limitations": report and report.limitations,
        "priority": priority and priority.level,
        "priority_probability": priority and priority.probability,
        "flagged": _names(finding for finding in findings if finding.flagged),
        "sides": _qualifiers(findings, "side"),
        "zones": _qualifiers(findings, "zone"),
        "severities": _qualifiers(findings, "severity"),
        "kinds": _qualifiers(findings, "kind"),
        "modality": reading.modality and reading.modality.name,
        "region": reading.region and reading.region.name,
        "view": reading.view and reading.view.name,
        "suggestions": _names(reading.suggestions),
    }
    row |= {keyword: reading.header.get(keyword) for keyword in columns.header}
    values = {measurement.name: measurement.value for measurement in reversed(reading.measurements)}
    row |= {name: values.get(name) for name in columns.measurements}
    probabilities = {finding.name: finding.probability for finding in findings}
    for name in columns.findings:
        row[f"{name}_probability" if name in row else name] = probabilities.get(name)
    return row


def _names(labels: Iterable[Finding | Concept]) -> str:
    return ";".join(label.name for label in labels)


def _qualifiers(findings: Iterable[Finding], field: str) -> str:
    return ";".join(f"{finding.name}={value}" for finding in findings if (value := getattr(finding, field)))


def _cuis(reading: Reading) -> str:
    return ";".join(concept.cui for concept in reading.concepts[:MOST_CUIS])
