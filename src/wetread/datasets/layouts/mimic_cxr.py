"""MIMIC-CXR, in its JPEG or its DICOM edition: tables of images, labels and splits, and a text file for each study."""

from collections import defaultdict

from wetread.datasets.collection import Case, Collection
from wetread.datasets.inventory import Inventory, split_named_in
from wetread.datasets.layouts.chest_labels import CHEXPERT_LABELS, chest_film, chexpert_findings
from wetread.domain import TableError
from wetread.language.sections import split_sections
from wetread.storage.tables import Row, read_table, read_text

_TABLE = r"\.(csv|tsv|xlsx|csv\.gz)"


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
        paths = {row["dicom_id"]: inventory.image(row["dicom_id"]) for row in rows}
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
            text=sections.get("findings") or sections.get("impression") or sections.get("body", ""),
            impression=sections.get("impression", ""),
        )
        collection.add(case)
    return collection


def _sections(report: str) -> dict[str, str]:
    """Each on one line. Published scores on this collection are of the Findings alone."""
    words: dict[str, list[str]] = defaultdict(list)
    for section in split_sections(report):
        words[section.name] += report[section.sentences[0][0] : section.sentences[-1][1]].split()
    return {name: " ".join(found) for name, found in words.items()}
