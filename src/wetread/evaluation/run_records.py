"""Items from JSON: readings, labelled reports, and plain records such as R2Gen's."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wetread.datasets import SPLITS
from wetread.datasets.label_files import parse_cuis
from wetread.domain import Reading, TableError
from wetread.domain.labels import Labels
from wetread.evaluation.items import Claim, Item
from wetread.storage.in_memory import is_missing
from wetread.storage.tables import column_name
from wetread.storage.text import read_json


def json_items(path: Path, split: str | None) -> Iterable[Item]:
    from wetread.datasets.inventory import split_named_in  # It brings in the image decoders.

    content = read_json(path)
    if not isinstance(content, list | dict):
        raise TableError(f"{path}: not a JSON list of records, or an object of splits")
    if isinstance(content, dict):
        wanted = {split_named_in(split)} if split else set(SPLITS)
        parts = [
            part for name, part in content.items() if name == "annotations" or split_named_in(name) in wanted - {None}
        ]
        if not parts or not all(isinstance(part, list) for part in parts):
            raise TableError(f"{path}: there is no list of records under '{split or 'train'}'")
        content = [record for part in parts for record in part]
    return (checked_item(record, f"{path}, record {number}") for number, record in enumerate(content, start=1))


def checked_item(record: Mapping[str, Any], place: str) -> Item:
    try:
        return item_of(record, place)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TableError(f"{place}: not a record with an id and concepts, findings or text") from error


def item_of_reading(reading: Reading) -> Item:
    return item_of(reading.to_dict())


def item_of_labels(labels: Labels) -> Item:
    findings = {finding.name: _claim({**_fields(finding), "probability": None}) for finding in labels.findings}
    return Item(str(labels.id), concepts=frozenset(labels.positive_cuis), findings=findings)


def _fields(finding: object) -> dict[str, Any]:
    return {name: getattr(finding, name, None) for name in Claim._fields}


def item_of(record: Mapping[str, Any], place: str = "") -> Item:
    """Return the item of a reading's JSON, a line of `wetread label`, or a plain record."""
    record = {column_name(key): None if is_missing(value) else value for key, value in record.items()}
    item = Item(str(record["image_id"] if "image_id" in record else record["id"]))
    concepts = record.get("concepts", record.get("cuis"))
    if isinstance(concepts, list) and concepts and isinstance(concepts[0], dict):
        item.concept_probabilities = {entry["cui"].upper(): float(entry["probability"]) for entry in concepts}
        item.concepts = frozenset(item.concept_probabilities)
    elif concepts is not None:
        item.concepts = parse_cuis(concepts if isinstance(concepts, str) else ";".join(concepts), place)
    if isinstance(suggestions := record.get("suggestions"), list):
        item.suggestions = frozenset(entry["cui"].upper() for entry in suggestions)
    report, findings = record.get("report", record.get("text")), record.get("findings")
    if isinstance(findings, list):
        item.findings = {entry["name"]: _claim(entry) for entry in findings}
    elif findings is not None:
        report = {"findings": findings, "impression": record.get("impression")}
    if isinstance(report, dict):
        item.report, item.impression = str(report["findings"]), str(report.get("impression") or "")
    elif report is not None:
        item.report = str(report)
    if "caption" in record:
        item.caption = str(record["caption"] or "")
    if isinstance(priority := record.get("priority"), dict):
        item.priority = Claim(priority["level"], _optional_float(priority.get("probability")))
    if isinstance(measurements := record.get("measurements"), list):
        item.measurements = {entry["name"]: float(entry["value"]) for entry in reversed(measurements)}
    if isinstance(files := record.get("files"), list) and files:
        item.file = str(files[0])
    if isinstance(patient := record.get("patient", record.get("subject_id")), str | int):
        item.patient = str(patient)
    return item


def _claim(entry: Mapping[str, Any]) -> Claim:
    probability, flagged = _optional_float(entry.get("probability")), bool(entry.get("flagged"))
    return Claim(entry["state"], probability, flagged, entry.get("side"), entry.get("zone"), entry.get("severity"))


def _optional_float(value: Any) -> float | None:
    return None if value is None else float(value)
