"""PadChest: one table, with a row per image. Its reports are stemmed Spanish, so only its labels are used."""

import re
from collections import defaultdict

from wetread.datasets.collection import Case, Collection
from wetread.datasets.inventory import Inventory
from wetread.datasets.label_files import CUI
from wetread.datasets.layouts.chest_labels import chest_film
from wetread.storage.tables import Row, read_table
from wetread.vocabulary import chest

_LABELS = {
    "cardiomegaly": "cardiomegaly",
    "enlarged_cardiomediastinum": "mediastinal enlargement",
    "aortic_change": "aortic (elongation|atheromatosis)",
    "hernia": "hernia",
    "lung_opacity": "alveolar pattern|ground glass pattern|increased density|air bronchogram|miliary opacities",
    "infiltration": "infiltrates",
    "consolidation": "consolidation",
    "pneumonia": "pneumonia",
    "atelectasis": "atelectasis",
    "edema": "pulmonary edema|vascular redistribution|hilar congestion",
    "fibrosis": "pulmonary fibrosis",
    "hyperinflation": "air trapping|hyperinflated lung|copd signs",
    "emphysema": "^emphysema",
    "low_lung_volumes": "hypoexpansion",
    "nodule_or_mass": "lung metastasis",
    "nodule": "^(multiple )?nodule",
    "mass": "^(pulmonary )?mass",
    "granuloma": "granuloma",
    "pleural_effusion": "pleural effusion|hydropneumothorax",
    "pneumothorax": "pneumothorax",
    "pleural_thickening": "pleural thickening",
    "fracture": "fracture",
    "degenerative_change": "degenerative changes",
    "support_devices": "catheter|tube$|pacemaker|device|^dai$|artificial .*valve|endoprosthesis",
}
_PATTERNS = {name: re.compile(pattern, re.MULTILINE) for name, pattern in _LABELS.items()}


def load(inventory: Inventory) -> Collection | None:
    table = inventory.first_named(r"padchest_chest_x_ray_images_labels.*\.(csv|tsv|xlsx|csv\.gz)")
    if table is None:
        return None
    studies: dict[str, list[Row]] = defaultdict(list)
    for row in read_table(table, dict.fromkeys(("imageid", "studyid", "patientid", "labels"), ())):
        studies[row["studyid"]].append(row)
    collection = Collection(layout="PadChest")
    for study, rows in studies.items():
        labels = {label.strip().lower() for row in rows for label in re.findall(r"'([^']*)'", row["labels"])}
        # "Unchanged" alone says nothing of what the film shows.
        if "exclude" in labels or not labels - {"", "unchanged", "suboptimal study"}:
            collection.drop(study, "excluded by its authors, or without a finding label")
            continue
        paths = [(row, inventory.image(row["imageid"])) for row in rows]
        images = tuple(chest_film(path, row["projection"]) for row, path in paths if path)
        collection.missing_images += [row["imageid"] for row, path in paths if images and not path]
        text = "\n".join(labels)
        findings = {name: bool(pattern.search(text)) for name, pattern in _PATTERNS.items()}
        case = Case(
            id=study,
            group=f"padchest:{rows[0]['patientid']}",
            images=images,
            findings=chest().with_parents(findings),
            concepts=frozenset(cui.upper() for row in rows for cui in CUI.findall(row["labelcuis"])),
        )
        collection.add(case)
    return collection
