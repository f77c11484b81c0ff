"""CheXpert: a table for each split, and images under `patient*/study*/`."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from wetread.datasets.collection import Case, Collection, Split
from wetread.datasets.inventory import Inventory, image_key, split_named_in
from wetread.datasets.layouts.chest_labels import CHEXPERT_LABELS, chest_film, chexpert_findings, demographics
from wetread.domain import Clinical
from wetread.storage.tables import Row, Table, find_table
from wetread.storage.text import UnreadableTextError

_FILM = re.compile(r"(?P<patient>patient\d+)[/\\](?P<study>study\d+)[/\\](?P<file>[^/\\]+)$")


def is_own(table: Table) -> bool:
    """Whether a table with a `path` column is one of CheXpert's, whatever its file is called."""
    return table.headings.keys() >= set(CHEXPERT_LABELS) and any(_FILM.search(row["path"]) for row in table.rows[:1])


def load(inventory: Inventory) -> Collection | None:
    tables = _tables(inventory)
    if not tables:
        return None
    # The paths start with the name of whichever edition was downloaded, so only their ends are compared.
    paths = {(*path.parts[-3:-1], key): path for key, same in inventory.images.items() for path in same}
    collection, seen = Collection(layout="CheXpert"), set()
    for table, rows in tables.items():
        studies: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        for row in rows:
            if film := _FILM.search(row["path"]):
                studies[film["patient"], film["study"]][image_key(film["file"])] = row
            else:
                collection.drop(row["path"], "not a path of CheXpert's")
        for study, films in studies.items():
            if study in seen:
                collection.drop("/".join(study), "also in another table")
                continue
            seen.add(study)
            found = {key: paths[(*study, key)] for key in films if (*study, key) in paths}
            collection.missing_images += [row["path"] for key, row in films.items() if found and key not in found]
            images = (
                chest_film(path, "lateral" if "lateral" in key else films[key]["ap_pa"]) for key, path in found.items()
            )
            first = next(iter(films.values()))
            case = Case(
                id="/".join(study),
                group=f"chexpert:{study[0]}",
                images=tuple(images),
                split=_split(table, first, inventory),
                findings=chexpert_findings(first),
                age=Clinical.found(first["age"], "", "").age_years,
                attributes=demographics(first["age"], first["sex"], first["ap_pa"]),
            )
            collection.add(case)
    return collection


def _tables(inventory: Inventory) -> dict[Path, list[Row]]:
    """Return one table for each split. Of several labellers' tables, the original has the shortest name."""
    names = r".*" if len(inventory.label_files) == 1 else r"(train|val|test).*"
    tables: dict[Path, list[Row]] = {}
    for table in sorted(inventory.named(names + r"\.(csv|tsv|xlsx)"), key=lambda path: len(path.stem)):
        if any(
            other.parent == table.parent and inventory.split_of(other) == inventory.split_of(table) for other in tables
        ):
            continue
        with suppress(UnreadableTextError):
            rows = find_table(table, dict.fromkeys(("path", *CHEXPERT_LABELS), ()))
            if rows and _FILM.search(rows[0]["path"]):
                tables[table] = rows
    return tables


def _split(table: Path, row: Row, inventory: Inventory) -> Split | None:
    return inventory.split_of(table) or split_named_in(row["path"])
