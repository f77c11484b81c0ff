"""Items from JSON: readings, labelled reports, and plain records such as R2Gen's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from wetread.datasets import SPLITS
from wetread.datasets.inventory import split_named_in
from wetread.datasets.label_files import (
    parse_cuis,
)
from wetread.domain import TableError
from wetread.evaluation.items import Claim, Item
from wetread.storage.tables import column_name, read_text


def json_items(path: Path, split: str | None) -> Iterable[Item]:
    try:
        content = msgspec.json.decode(read_text(path), type=list[dict[str, Any]] | dict[str, Any])
    except msgspec.DecodeError as error:
        raise TableError(f"{path}: not a JSON list of records, or an object of splits ({error})") from error
    if isinstance(content, dict):
        wanted = {split_named_in(split)} if split else set(SPLITS)
        parts = [
            part for name, part in content.items() if name == "annotations" or split_named_in(name) in wanted - {None}
        ]
        if not parts or not all(isinstance(part, list) for part in parts):
            raise TableError(f"{path}: there is no list of records under '{split or 'train'}'")
        content = [record for part in parts for record in part]
    return (checked_item(record, f"{path}, record {number}") for number, record in enumerate(content, start=1))


def checked_item(record: dict[str, Any], place: str) -> Item:
    try:
        return item_of(record, place)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TableError(f"{place}: not a record with an id and concepts, findings or text") from error


def item_of(record: dict[str, Any], place: str = "") -> Item:
    """From a reading, a line of `wetread label`, or a plain record."""
    record = {column_name(key): value for key, value in record.items()}
    item = Item(str(record["image_id"] if "image_id" in record else record["id"]))
    concepts = record.get("concepts", record.get("cuis"))
    if isinstance(concepts, list) and concepts and isinstance(concepts[0], dict):
        item.concept_probabilities = {entry["cui"].upper(): float(entry["probability"]) for entry in concepts}
        item.concepts = frozenset(item.concept_probabilities)
    elif concepts is not None:
        item.concepts = parse_cuis(concepts if isinstance(concepts, str) else ";".join(concepts), place)
    report, findings = record.get("report", record.get("text")), record.get("findings")
    if isinstance(findings, list):
        item.findings = {
            entry["name"]: Claim(entry["state"], _optional_float(entry.get("probability"))) for entry in findings
        }
    elif findings is not None:
        report = {"findings": findings, "impression": record.get("impression")}
    if isinstance(report, dict):
        item.report, item.impression = str(report["findings"]), str(report.get("impression") or "")
    elif report is not None:
        item.report = str(report)
    if "caption" in record:
        item.caption = str(record["caption"] or "")
    return item


def _optional_float(value: Any) -> float | None:
    return None if value is None else float(value)
