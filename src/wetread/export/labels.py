"""Labelled reports as JSON lines and tables."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

import msgspec

from wetread.domain.labels import Labels
from wetread.storage.tables import spreadsheet_safe


def write_jsonl(reports: Iterable[Labels], output: TextIO) -> None:
    for labels in reports:
        output.write(msgspec.json.encode(labels).decode() + "\n")


def write_csv(reports: Iterable[Labels], findings: Sequence[str], output: TextIO) -> None:
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["ID", "CUIs", "Denied CUIs", *findings])
    for labels in reports:
        states = {finding.name: finding.state for finding in labels.findings}
        linked = ";".join(concept.cui for concept in labels.concepts)
        denied = ";".join(concept.cui for concept in labels.concepts if concept.state == "absent")
        writer.writerow(
            [*map(spreadsheet_safe, (labels.id, linked, denied)), *(states.get(name, "") for name in findings)]
        )
