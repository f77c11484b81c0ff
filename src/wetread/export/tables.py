"""Readings for programs and spreadsheets."""

import csv
from collections.abc import Iterable
from typing import TextIO

from wetread.domain import Reading
from wetread.domain.imageclef import MOST_CUIS
from wetread.storage.tables import spreadsheet_safe

_STATES = ("present", "indeterminate", "absent")


def write_jsonl(readings: Iterable[Reading], output: TextIO) -> None:
    for reading in readings:
        output.write(reading.to_json() + "\n")


def write_csv(readings: Iterable[Reading], output: TextIO) -> None:
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(
        [
            "id",
            "status",
            "reason",
            "cuis",
            "concepts",
            "caption",
            *_STATES,
            "findings",
            "impression",
            "files",
            "technique",
            "report",
        ]
    )
    for reading in readings:
        cells = [
            reading.id,
            reading.status,
            reading.reason or "",
            _cuis(reading),
            ";".join(concept.name for concept in reading.concepts),
            reading.caption or "",
            *(";".join(finding.name for finding in reading.findings if finding.state == state) for state in _STATES),
            reading.report.findings if reading.report else "",
            reading.report.impression if reading.report else "",
            ";".join(reading.files),
            reading.technique or "",
            reading.report.text.replace("\n", " ") if reading.report else "",
        ]
        writer.writerow(map(spreadsheet_safe, cells))


def write_imageclef_concepts(readings: Iterable[Reading], output: TextIO) -> None:
    _write_submission("CUIs", ((reading.id, _cuis(reading)) for reading in readings), output)


def write_imageclef_captions(readings: Iterable[Reading], output: TextIO) -> None:
    _write_submission(
        "Caption", ((reading.id, " ".join((reading.caption or "").split())) for reading in readings), output
    )


def _write_submission(column: str, rows: Iterable[tuple[str, str]], output: TextIO) -> None:
    """Ids stay exactly as they are, for the scorer; one that was not read keeps its row."""
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["ID", column])
    writer.writerows(rows)


def _cuis(reading: Reading) -> str:
    return ";".join(concept.cui for concept in reading.concepts[:MOST_CUIS])
