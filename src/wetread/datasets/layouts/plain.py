"""A user's own table with a `path` column: a row per image, with any labels and reports."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wetread.datasets.collection import CaseImage, Collection
from wetread.datasets.columns import id_roles
from wetread.datasets.layouts.chest_labels import VIEWS
from wetread.datasets.study_rows import agreed_value
from wetread.datasets.table_cases import TableCases, boxes_in
from wetread.domain import Acquisition
from wetread.storage.tables import Row, Table, local_path
from wetread.vocabulary import Vocabulary


def load(table: Table, vocabulary: Vocabulary) -> Collection:
    cases = TableCases(table, vocabulary, "plain table")
    studies: dict[str, list[Row]] = defaultdict(list)
    roles = id_roles(table)
    for row in table.rows:
        studies[next((row[role] for role in roles if row[role]), f"line {row.line}")].append(row)
    for study, rows in studies.items():
        images = _images(study, rows, cases.collection)
        cases.collection.add(cases.case(study, rows, images, agreed_value(rows, "patient")))
    return cases.collection


def _images(study: str, rows: Sequence[Row], collection: Collection) -> list[CaseImage]:
    images: dict[Path, CaseImage] = {}
    missing, seen = [], []
    for row in rows:
        path = local_path(row["path"], row.file)
        if row.cells in seen:
            collection.drop(study, "repeated row")
        elif row["path"] and os.path.exists(path):  # noqa: PTH110 - It does not raise for a cell that is no path.
            images.setdefault(path, CaseImage(path, Acquisition(view=VIEWS.get(row["view"].lower())), boxes_in(row)))
        elif row["path"]:
            missing.append(row["path"])
        seen.append(row.cells)
    if images:
        collection.missing_images += missing
    return list(images.values())
