"""Labelled reports as JSON lines and tables."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TextIO

import msgspec
from msgspec.structs import replace

from wetread.domain.labels import Labels
from wetread.storage import tables
from wetread.storage.in_memory import data_frame


class LabelledReports(list[Labels]):
    """The labels of each report, as a list that can also give a table."""

    def __init__(self, labels: Iterable[Labels], keys: Sequence[Hashable], findings: Sequence[str]) -> None:
        super().__init__(labels)
        self._keys, self._findings = keys, findings

    def __repr__(self) -> str:
        return f"LabelledReports({len(self)} reports)"

    def to_table(self) -> list[dict[str, Any]]:
        """Return a row per report, with the columns of `--format csv`. A finding that is not mentioned is None."""
        return [dict(zip(_headings(self._findings), _cells(labels, self._findings), strict=True)) for labels in self]

    def to_pandas(self) -> Any:
        """Return that table as a DataFrame with the index of the input, so that it joins back. It needs pandas."""
        return data_frame(self.to_table(), self._keys)


def write_jsonl(reports: Iterable[Labels], output: TextIO) -> None:
    for labels in reports:
        output.write(msgspec.json.encode(labels).decode() + "\n")


def write_csv(reports: Iterable[Labels], findings: Sequence[str], output: TextIO) -> None:
    tables.write_csv(output, [_headings(findings)])
    tables.write_csv(output, (_cells(labels, findings) for labels in reports))


def write_sentences(counted: Iterable[tuple[str, int]], format_name: str, output: TextIO) -> None:
    """Write sentences, each with the number of reports that have it, as `csv` or `jsonl`."""
    if format_name == "csv":
        tables.write_csv(output, [("reports", "sentence"), *((count, sentence) for sentence, count in counted)])
    else:
        for sentence, count in counted:
            output.write(msgspec.json.encode({"reports": count, "sentence": sentence}).decode() + "\n")


def deidentified(labels: Labels, pseudonym: Callable[[str], str]) -> Labels:
    """Return the labels with a pseudonym for their id, and without any of the report's words."""
    findings = tuple(replace(mention, text="", cue=None) for mention in labels.findings)
    return replace(labels, id=pseudonym(labels.id), findings=findings)


def _headings(findings: Sequence[str]) -> list[str]:
    return ["ID", "CUIs", "Denied CUIs", *findings]


def _cells(labels: Labels, findings: Sequence[str]) -> list[str | None]:
    states = {finding.name: finding.state for finding in labels.findings}
    linked = ";".join(concept.cui for concept in labels.concepts)
    denied = ";".join(concept.cui for concept in labels.concepts if concept.state == "absent")
    return [labels.id, linked, denied, *map(states.get, findings)]
