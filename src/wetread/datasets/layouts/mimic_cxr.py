"""MIMIC-CXR, in its JPEG or its DICOM edition: tables of images, labels and splits, and a text file for each study."""

import re
from collections import defaultdict
from pathlib import Path

from wetread.datasets.collection import Case, Collection
from wetread.datasets.inventory import Inventory, image_key, split_named_in
from wetread.datasets.layouts.chest_labels import CHEXPERT_LABELS, chest_film, chexpert_findings
from wetread.domain import TableError
from wetread.language.sections import REPORTING_SECTIONS, split_sections
from wetread.storage.tables import Row, read_table
from wetread.storage.text import read_text

_TABLE = r"\.(csv|tsv|xlsx|csv\.gz)"
_FINAL_REPORT = re.compile(r"^\s*FINAL REPORT\s*$", re.MULTILINE)
_ADDENDUM = re.compile(r"FINAL ADDENDUM\s*(?:ADDENDUM:?)?(.*?)(?=_{10}|WET READ|\Z)", re.DOTALL)
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")


def load(inventory: Inventory) -> Collection | None:
    def rows_of(pattern: str, *columns: str) -> list[Row]:
        table = inventory.first_named(pattern + _TABLE)
        return read_table(table, dict.fromkeys(columns, ())) if table else []

    ids = ("dicom_id", "study_id", "subject_id")
    splits, metadata = rows_of(r"mimic-cxr-.*-split", *ids, "split"), rows_of(r"mimic-cxr-.*-metadata", *ids)
    studies: dict[str, list[Row]] = defaultdict(list)
    for row in splits or metadata or rows_of("cxr-record-list", *ids):
        studies[row["study_id"]].append(row)
    if not studies:
        return None
    views = {row["dicom_id"]: row["viewposition"] for row in metadata}
    labels = {row["study_id"]: row for row in rows_of(r"mimic-cxr-.*-chexpert", "study_id", *CHEXPERT_LABELS)}
    reports = {path.stem[1:]: path for path in inventory.named(r"s\d+\.txt")}
    collection = Collection(layout="MIMIC-CXR")
    for study, rows in studies.items():
        paths = {row["dicom_id"]: _image(inventory, row["dicom_id"]) for row in rows}
        images = tuple(chest_film(path, views.get(name, "")) for name, path in paths.items() if path)
        collection.missing_images += [name for name, path in paths.items() if images and not path]
        sections = _sections(read_text(reports[study])) if images and study in reports else {}
        split = split_named_in(rows[0]["split"])
        if splits and split is None:
            raise TableError(f"{rows[0].place}: the split '{rows[0]['split']}' is not train, validate or test")
        case = Case(
            id=f"s{study}",
            group=f"mimic:{rows[0]['subject_id']}",
            images=images,
            split=split,
            findings=chexpert_findings(labels[study]) if study in labels else {},
            text=sections.get("findings") or sections.get("impression") or sections.get("last_paragraph", ""),
            impression=sections.get("impression", ""),
            addendum=sections.get("addendum", ""),
        )
        collection.add(case)
    return collection


def _image(inventory: Inventory, dicom_id: str) -> Path | None:
    """Where both editions lie together, take the JPEG, which is far quicker to read."""
    return min(inventory.images.get(image_key(dicom_id), ()), key=lambda path: path.suffix == ".dcm", default=None)


def _sections(file_text: str) -> dict[str, str]:
    """Return the sections of the final report, each on one line. Published scores are of the Findings alone."""
    # Preliminary wet reads and addenda stand above the final report.
    *above, report = _FINAL_REPORT.split(file_text)
    parts: dict[str, list[str]] = defaultdict(list)
    for section in split_sections(report):
        text = report[section.sentences[0][0] : section.sentences[-1][1]]
        parts[section.name].append(text)
        if section.name in REPORTING_SECTIONS:
            parts["last_paragraph"] = _PARAGRAPH_BREAK.split(text)[-1:]
    parts["addendum"] = _ADDENDUM.findall("".join(above))
    return {name: " ".join(" ".join(texts).split()) for name, texts in parts.items()}
