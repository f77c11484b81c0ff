"""A folder per class, such as `benign/` and `malignant/`, with or without `train/` and `test/` above them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wetread.datasets.collection import Case, CaseImage, Collection, Split
from wetread.datasets.headers import image_headers
from wetread.datasets.inventory import Inventory, split_named_in
from wetread.imaging.sources import Source
from wetread.storage.folders import IMAGE_SUFFIX
from wetread.vocabulary import snake_case

_SPLIT_FOLDER = re.compile(r"(train(ing)?|val(id|idation)?|dev|test(ing)?)([ _-]?(set|data|images))?", re.IGNORECASE)
_NOT_A_CLASS = re.compile(r".*\d{3}.*|(p|pt|pat|patient|s|st|study|se|series|case|subject|sub)_?\d+|images?|masks?")
_MASK = re.compile(r"(^|[/_ -])masks?(_\d+)?(/|$)", re.IGNORECASE)
_PATIENT_PREFIX = re.compile(r"(person|patient|subject|case)[_-]?\d+", re.IGNORECASE)
# A few subfolders of a class are its subtypes. Many are its patients.
_MIN_PATIENT_FOLDERS = 10


class _Filed(NamedTuple):
    source: Source
    name: str
    split: Split | None
    label: str
    subfolder: str


def load(inventory: Inventory) -> Collection | None:
    collection = Collection(layout="folder per class")
    filed = _filed_images(inventory, collection)
    classes = sorted({image.label for image in filed})
    if len(classes) < 2 or any(map(_NOT_A_CLASS.fullmatch, classes)) or _are_patients(filed, classes):
        return None
    collection.classes = tuple(classes)
    has_patient_folders = len({image.subfolder for image in filed} - {""}) >= _MIN_PATIENT_FOLDERS
    studies: dict[tuple[object, ...], list[_Filed]] = defaultdict(list)
    for image in filed:
        header = image.source.header
        study = (header.study, header.patient.id) if header and header.study else image.source.name
        studies[image.split, image.label, study].append(image)
    for images in studies.values():
        first = images[0]
        prefix = _PATIENT_PREFIX.match(Path(first.name).name)
        patient = (first.subfolder if has_patient_folders else "") or (prefix[0].lower() if prefix else "")
        case = Case(
            id=first.name,
            group=patient or first.name,
            images=tuple(CaseImage(Path(image.source.name)) for image in images),
            split=first.split,
            findings={name: name == first.label for name in classes},
        )
        collection.add(case)
    return collection


def _filed_images(inventory: Inventory, collection: Collection) -> list[_Filed]:
    images = []
    for source in inventory.image_sources():
        name = IMAGE_SUFFIX.sub("", inventory.relative(Path(source.name)))
        if _MASK.search(name):
            collection.drop(name, "named as a mask")
        else:
            images.append((source, name, name.split("/")[:-1]))
    # Archives often unpack into a folder of their own name.
    depth = 0
    while len(tops := {folders[depth] for _, _, folders in images if folders[depth:]}) == 1:
        if any(map(_SPLIT_FOLDER.fullmatch, tops)):
            break
        depth += 1
    has_splits = any(map(_SPLIT_FOLDER.fullmatch, tops))
    filed = []
    for source, name, all_folders in images:
        folders, split = all_folders[depth:], None
        if has_splits and folders and _SPLIT_FOLDER.fullmatch(folders[0]):
            split = split_named_in(folders.pop(0))
        if not folders or (has_splits and split is None):
            collection.drop(name, "not in a class's folder")
        else:
            filed.append(_Filed(source, name, split, snake_case(folders[0]), "/".join(folders[1:2])))
    return filed


def _are_patients(filed: Sequence[_Filed], classes: Sequence[str]) -> bool:
    """Whether each folder holds one patient's DICOM files, as in an export that has no labels."""
    pairs = {(image.label, header.patient.id) for image in filed for header in image_headers([image.source])}
    return len(pairs) == len({patient for _, patient in pairs}) == len(classes)
