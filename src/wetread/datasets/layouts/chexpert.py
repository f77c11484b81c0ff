"""CheXpert: a table for each split, and images under `patient*/study*/`."""

import re
from collections import defaultdict

from wetread.datasets.collection import Case, Collection
from wetread.datasets.inventory import Inventory, image_key
from wetread.datasets.layouts.chest_labels import CHEXPERT_LABELS, chest_film, chexpert_findings
from wetread.storage.tables import Row, find_table

_FILM = re.compile(r"(?P<patient>patient\d+)[/\\](?P<study>study\d+)[/\\](?P<file>[^/\\]+)$")


def load(inventory: Inventory) -> Collection | None:
    columns = dict.fromkeys(("path", *CHEXPERT_LABELS), ())
    names = r"(train|valid|val_labels|test_labels|test)\.(csv|tsv|xlsx)"
    tables = {table: rows for table in inventory.named(names) if (rows := find_table(table, columns))}
    if not any(_FILM.search(rows[0]["path"]) for rows in tables.values()):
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
            case = Case(
                id="/".join(study),
                group=f"chexpert:{study[0]}",
                images=tuple(images),
                split=inventory.split_of(table),
                findings=chexpert_findings(next(iter(films.values()))),
            )
            collection.add(case)
    return collection
