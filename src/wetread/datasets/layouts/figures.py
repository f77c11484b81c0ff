"""ROCO, ROCOv2 and ImageCLEFmedical 2019 to 2026: journal figures, with files of concepts and of captions.

File names, headers and separators change from year to year, so a file is known by what it holds. Its split is
named by the file, a folder above it, or each id.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from wetread.datasets import label_files
from wetread.datasets.collection import Case, CaseImage, Collection, Split
from wetread.datasets.inventory import Inventory, image_key, split_named_in
from wetread.datasets.label_files import CUI, headed_rows, headerless_rows, holds_only_cuis, parse_cuis
from wetread.domain import Acquisition, TableError, concepts
from wetread.storage.tables import Row, find_table, read_table
from wetread.storage.text import UnreadableTextError

_TABLES = r".*\.(csv|tsv|txt|xlsx)"
_LABEL_FILE_NAME = re.compile(r"concept|caption|report|cui|label|run|train|val|test|DR[A-Z]{2}", re.IGNORECASE)
_OTHER_FILE_NAME = re.compile(r"manual|licen[sc]e|notes|readme|keywords|semtypes|dlinks|splits", re.IGNORECASE)
_MODALITY_FOLDERS_2020 = {
    "DRAN": concepts.ANGIOGRAM,
    "DRCT": concepts.CT,
    "DRMR": concepts.MRI,
    "DRPE": concepts.PET,
    "DRUS": concepts.ULTRASOUND,
    "DRXR": concepts.XRAY,
}
_ARTICLE = re.compile(r"PMC\d+")


@dataclass
class _Figure:
    concepts: frozenset[str] | None = None
    caption: str | None = None
    file_name: str = ""
    is_radiology: bool = True


def load(inventory: Inventory) -> Collection | None:
    collection = Collection(layout="ROCO" if inventory.named(r"cuis\.txt|dlinks\.txt") else "ROCOv2 or ImageCLEF")
    figures: dict[tuple[str, Split | None], _Figure] = defaultdict(_Figure)
    for path in inventory.named(_TABLES):
        if path.suffix == ".txt" and (path.stem.lower() in inventory.images or "report" in path.stem.lower()):
            continue  # One image's or study's own report.
        if _LABEL_FILE_NAME.search(path.stem) and not _OTHER_FILE_NAME.search(path.stem):
            try:
                _read_label_file(path, inventory, figures, collection)
            except UnreadableTextError as error:
                collection.drop(path.name, error.reason)
    if not figures:
        return None
    articles, linked_names = _articles(inventory)
    confidence = _modality_confidence(inventory)
    manual = {
        row["id"]: parse_cuis(row["value"], row)
        for path in inventory.named(r".*manual.*\.(csv|tsv|xlsx)")
        for row in headed_rows(path, label_files.CONCEPTS_COLUMN) or []
    }
    for (name, split), figure in figures.items():
        if not figure.is_radiology:
            collection.drop(name, "filed as non-radiology")
            continue
        image = inventory.image(name, split) or inventory.image(figure.file_name or linked_names.get(name, name), split)
        modality = _MODALITY_FOLDERS_2020.get(image.parent.name.upper()) if image else None
        named_article = _ARTICLE.search(image.name) if image else None
        case = Case(
            id=name,
            group=articles.get(name) or (named_article[0] if named_article else name),
            images=(CaseImage(image, Acquisition(modality=modality)),) if image else (),
            split=split or (inventory.split_of(image) if image else None),
            concepts=figure.concepts,
            manual_concepts=manual.get(name),
            text=figure.caption or "",
            modality_confidence=confidence.get(name, 1.0),
        )
        collection.add(case)
    return collection


def _read_label_file(
    path: Path, inventory: Inventory, figures: dict[tuple[str, Split | None], _Figure], collection: Collection
) -> None:
    concept_rows = headed_rows(path, label_files.CONCEPTS_COLUMN)
    caption_rows = headed_rows(path, label_files.CAPTION_COLUMN)
    if concept_rows is None and caption_rows is None and path.suffix.lower() != ".xlsx":
        rows = headerless_rows(path)
        if _mostly([bool(CUI.fullmatch(row["id"])) for row in rows]):
            collection.concept_names |= {row["id"].upper(): row["value"].strip('"') for row in rows}
        elif _mostly([holds_only_cuis(row["value"]) for row in rows if row["value"]]):
            concept_rows = rows
        elif "caption" in path.stem.lower():
            caption_rows = [row for row in rows if row["value"]]
    file_split = inventory.split_of(path)
    # ImageCLEF 2026 calls train and valid together its development set, and tells them apart by id.
    is_development_set = file_split == "valid" and "val" not in inventory.relative(path).lower()

    def figure_of(row: Row) -> _Figure:
        id_split = split_named_in(row["id"])
        figure = figures[row["id"], (id_split or file_split) if is_development_set else (file_split or id_split)]
        figure.file_name = figure.file_name or row["name"]
        figure.is_radiology = path.parent.name != "non-radiology"
        return figure

    for row in concept_rows or []:
        figure, cuis = figure_of(row), parse_cuis(row["value"], row)
        if figure.concepts is None:
            figure.concepts = cuis
        elif figure.concepts == cuis:
            collection.drop(row["id"], "repeated row")
        else:
            raise TableError(f"{row.place}: {row['id']} was already given other concepts")
    for row in caption_rows or []:
        figure = figure_of(row)
        if figure.caption is None:
            figure.caption = row["value"]
        else:
            collection.drop(row["id"], "repeated caption")


def _mostly(checks: list[bool]) -> bool:
    return bool(checks) and 2 * sum(checks) >= len(checks)


def _articles(inventory: Inventory) -> tuple[dict[str, str], dict[str, str]]:
    """Each figure's article and, for ROCO, the name under which its download script saves the image."""
    articles: dict[str, str] = {}
    file_names = {}
    for path in inventory.named(r".*licen[sc]e.*\.(csv|tsv|xlsx)"):
        articles |= {row["id"]: row["pmcid"] for row in find_table(path, {"id": (), "pmcid": ()}) or []}
    for path in inventory.named(r"dlinks\.txt"):
        for row in headerless_rows(path):
            if article := _ARTICLE.search(row["value"]):
                articles[row["id"]] = article[0]
                file_names[row["id"]] = image_key(f"{article[0]}_{row['value'].split()[-1]}")
    return articles, file_names


def _modality_confidence(inventory: Inventory) -> dict[str, float]:
    path = inventory.first_named(r"label_notes\.(csv|tsv|xlsx)")
    confidence = {}
    for row in read_table(path, {"id": (), "modalityconfidence": ("modality_confidence",)}) if path else []:
        try:
            confidence[row["id"]] = float(row["modalityconfidence"].replace(",", ".") or 1)
        except ValueError as error:
            raise TableError(f"{row.place}: the confidence '{row['modalityconfidence']}' is not a number") from error
    return confidence
