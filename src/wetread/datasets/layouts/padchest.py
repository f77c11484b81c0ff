"""PadChest: one table, with a row per image. Its reports are stemmed Spanish, so only its labels are used."""

import re
from collections import defaultdict

from wetread.datasets.collection import Case, Collection
from wetread.datasets.inventory import Inventory
from wetread.datasets.label_files import CUI
from wetread.datasets.layouts.chest_labels import chest_film, demographics
from wetread.storage.tables import Row, read_table
from wetread.vocabulary import chest

_LABELS = {
    "cardiomegaly": "cardiomegaly",
    "enlarged_cardiomediastinum": "mediastinal enlargement",
    "aortic_change": "aortic (elongation|atheromatosis|button enlargement)",
    "hernia": "hernia",
    "lung_opacity": "increased density",
    "infiltration": "infiltrates|(alveolar|interstitial|ground glass) pattern|air bronchogram|miliary|consolidation",
    "consolidation": "consolidation",
    "pneumonia": "pneumonia",
    "atelectasis": "atelectasis",
    "edema": "pulmonary edema|vascular redistribution|hilar congestion|kerley lines",
    "fibrosis": "pulmonary fibrosis",
    "hyperinflation": "air trapping|hyperinflated lung|copd signs",
    "emphysema": "^emphysema",
    "low_lung_volumes": "hypoexpansion",
    "nodule_or_mass": "lung metastasis",
    "nodule": "^(multiple )?nodule",
    "mass": "^(pulmonary )?mass",
    "granuloma": "granuloma",
    "pleural_effusion": "(pleural|fissural) effusion|hydropneumothorax|empyema|ha?emothorax",
    "pneumothorax": "pneumothorax",
    "pleural_thickening": "pleural thickening|pleural plaques",
    "fracture": "fracture",
    "degenerative_change": "degenerative changes",
    "support_devices": "catheter|tube$|pacemaker|device|^dai$|artificial .*valve|endoprosthesis",
}
_RELATED_LABELS = {
    "cardiomegaly": "heart insufficiency|pericardial effusion",
    "enlarged_cardiomediastinum": "mediastinal mass|mediastinic lipomatosis|goiter|aortic aneurysm|cardiomegaly",
    "aortic_change": "aortic (aneurysm|endoprosthesis)",
    "lung_opacity": "atelectasis|pulmonary edema|respiratory distress|abscess|lepidic",
    "infiltration": "pneumonia|pulmonary edema|respiratory distress|increased density",
    "consolidation": "alveolar pattern|air bronchogram|pneumonia",
    "atelectasis": "volume loss",
    "edema": "heart insufficiency|pulmonary venous hypertension",
    "fibrosis": "fibrotic band|reticular interstitial",
    "hyperinflation": "flattened diaphragm",
    "emphysema": "bullas|copd signs",
    "nodule": "granuloma|lung metastasis|miliary",
    "mass": "(pleural|mediastinal) mass|lung metastasis",
    "nodule_or_mass": "granuloma|(pleural|mediastinal) mass|miliary",
    "pleural_effusion": "costophrenic angle blunting",
    "pleural_thickening": "costophrenic angle blunting|fissure thickening",
    "fracture": "vertebral (anterior )?compression",
}
"""Labels that may or may not mean the finding, and so leave it unknown."""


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
        case = Case(
            id=study,
            group=f"padchest:{rows[0]['patientid']}",
            images=images,
            findings=chest().with_parents(_findings("\n".join(labels))),
            age=_age(rows[0]),
            attributes=demographics("", rows[0]["patientsex_dicom"], rows[0]["projection"]),
            concepts=frozenset(cui.upper() for row in rows for cui in CUI.findall(row["labelcuis"])),
        )
        collection.add(case)
    return collection


def _findings(labels: str) -> dict[str, bool]:
    related = {name for name, pattern in _RELATED_LABELS.items() if re.search(pattern, labels, re.MULTILINE)}
    states = {name: bool(re.search(pattern, labels, re.MULTILINE)) for name, pattern in _LABELS.items()}
    return {name: is_true for name, is_true in states.items() if is_true or name not in related}


def _age(row: Row) -> float | None:
    year, born = row["studydate_dicom"][:4], row["patientbirth"][:4]
    return float(int(year) - int(born)) if year.isdecimal() and born.isdecimal() else None
