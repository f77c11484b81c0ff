"""Labelled reports as JSON lines and tables."""

from collections.abc import Iterable, Sequence
from typing import TextIO

import msgspec

from wetread.domain.labels import Labels
from wetread.storage import tables


def write_jsonl(reports: Iterable[Labels], output: TextIO) -> None:
    for labels in reports:
        output.write(msgspec.json.encode(labels).decode() + "\n")


def write_csv(reports: Iterable[Labels], findings: Sequence[str], output: TextIO) -> None:
    tables.write_csv(output, [["ID", "CUIs", "Denied CUIs", *findings]])
    for labels in reports:
        states = {finding.name: finding.state for finding in labels.findings}
        linked = ";".join(concept.cui for concept in labels.concepts)
        denied = ";".join(concept.cui for concept in labels.concepts if concept.state == "absent")
        tables.write_csv(output, [[labels.id, linked, denied, *(states.get(name, "") for name in findings)]])
