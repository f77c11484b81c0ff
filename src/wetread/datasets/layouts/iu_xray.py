"""IU X-Ray in any mix of its three layouts: Open-i's XML, Kaggle's CSVs and R2Gen's JSON.

The three name their images differently, so everything is joined on the study number.
"""

import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from defusedxml import DefusedXmlException, ElementTree

from wetread.datasets.collection import Case, CaseImage, Collection, Split
from wetread.datasets.inventory import Inventory, image_key, split_named_in
from wetread.datasets.mesh import mesh_findings, mesh_keywords, mesh_qualifiers
from wetread.domain import Acquisition, CollectionError
from wetread.domain.concepts import CHEST, PA, SAGITTAL, XRAY
from wetread.storage.tables import read_table
from wetread.storage.text import read_json

_STUDY_NAME = re.compile(r"(?:cxr)?(\d+)_(?:\d+_)?im-\d+", re.IGNORECASE)
_LARGEST_REPORT_BYTES = 1_000_000
# The collection's frontal films are nearly all PA.
_VIEWS = {"frontal": PA, "lateral": SAGITTAL}


@dataclass
class _Study:
    id: str = ""
    text: str = ""
    impression: str = ""
    terms: list[str] = field(default_factory=list)
    split: Split | None = None
    named_images: set[str] = field(default_factory=set)


class _R2GenEntry(msgspec.Struct):
    id: str
    report: str


def load(inventory: Inventory) -> Collection | None:
    studies: dict[int, _Study] = defaultdict(_Study)
    collection = Collection(layout="")
    # Later sources win: R2Gen's text and split are the ones that published scores use.
    sources = {
        "Kaggle CSVs": _read_kaggle(inventory, studies),
        "Open-i XML": _read_open_i(inventory, studies, collection),
        "R2Gen JSON": _read_r2gen(inventory, studies),
    }
    if not any(sources.values()):
        return None
    collection.layout = f"IU X-Ray ({', '.join(name for name, found in sources.items() if found)})"
    images, views = _images_by_study(inventory), _views(inventory)
    for number, study in sorted(studies.items()):
        paths = images.get(number, {})
        name = study.id or (_study_id(next(iter(paths))) if paths else f"CXR{number}")
        if sources["R2Gen JSON"] and study.split is None:
            collection.drop(name, "not in R2Gen's split")
            continue
        if paths and study.named_images & paths.keys():
            collection.missing_images += sorted(study.named_images - paths.keys())
        case = Case(
            id=name,
            group=f"iu:{number}",
            images=tuple(
                CaseImage(path, Acquisition(modality=XRAY, region=CHEST, view=views.get(key)))
                for key, path in paths.items()
            ),
            split=study.split,
            findings=mesh_findings(study.terms),
            qualifiers=mesh_qualifiers(study.terms),
            text=study.text,
            impression=study.impression,
            keywords=mesh_keywords(study.terms),
        )
        collection.add(case)
    return collection


def _key(name: str) -> str:
    return image_key(name).removeprefix("cxr")


def _study_id(key: str) -> str:
    match = _STUDY_NAME.match(key)
    return f"CXR{match[0].upper() if match else key}"


def _images_by_study(inventory: Inventory) -> dict[int, dict[str, Path]]:
    loose: dict[int, dict[str, Path]] = defaultdict(dict)
    in_folders: dict[int, dict[str, Path]] = defaultdict(dict)
    for key, paths in sorted(inventory.images.items()):
        for path in paths:
            if match := _STUDY_NAME.match(key):
                loose[int(match[1])].setdefault(_key(key), path)
            elif match := _STUDY_NAME.match(path.parent.name):  # R2Gen: <study>/0.png
                in_folders[int(match[1])][f"{_key(path.parent.name)}/{key}"] = path
    return {**in_folders, **loose}


def _views(inventory: Inventory) -> dict[str, str | None]:
    table = inventory.first_named(r"indiana_projections\.(csv|tsv|xlsx)")
    rows = read_table(table, {"filename": (), "projection": ()}) if table else []
    return {_key(row["filename"]): _VIEWS.get(row["projection"].lower()) for row in rows}


def _read_kaggle(inventory: Inventory, studies: dict[int, _Study]) -> bool:
    table = inventory.first_named(r"indiana_reports\.(csv|tsv|xlsx)")
    for row in read_table(table, {"uid": (), "mesh": (), "findings": ()}) if table else []:
        if not row["uid"].isdecimal() or int(row["uid"]) in studies:
            raise CollectionError(f"{row.place}: the uid '{row['uid']}' is repeated, or is not a study number")
        studies[int(row["uid"])] = _Study(
            text=row["findings"] or row["impression"], impression=row["impression"], terms=row["mesh"].split(";")
        )
    return table is not None


def _read_open_i(inventory: Inventory, studies: dict[int, _Study], collection: Collection) -> bool:
    found = False
    for name, content in _xml_files(inventory):
        try:
            root = ElementTree.fromstring(content)
        except (ElementTree.ParseError, DefusedXmlException):
            collection.drop(name, "the XML is damaged")
            continue
        uid = root.find("uId")
        if uid is None or not (number := re.fullmatch(r"CXR(\d+)", uid.get("id", ""))):
            collection.drop(name, "the XML is not an Open-i report")
            continue
        found = True
        sections = {part.get("Label"): (part.text or "").strip() for part in root.iter("AbstractText")}
        studies[int(number[1])] = _Study(
            text=sections.get("FINDINGS") or sections.get("IMPRESSION", ""),
            impression=sections.get("IMPRESSION", ""),
            terms=[term.text or "" for term in root.iterfind("MeSH/major")],
            named_images={_key(image.get("id", "")) for image in root.iter("parentImage")},
        )
    return found


def _xml_files(inventory: Inventory) -> Iterator[tuple[str, bytes]]:
    if unpacked := inventory.named(r"\d+\.xml"):
        yield from ((path.name, path.read_bytes()) for path in unpacked)
    elif path := inventory.first_named(r"NLMCXR_reports\.(tgz|tar)"):
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    if member.name.endswith(".xml") and member.isfile() and (file := archive.extractfile(member)):
                        yield member.name, file.read(_LARGEST_REPORT_BYTES)
        except (tarfile.TarError, EOFError, OSError) as error:
            raise CollectionError(f"{path}: the archive is damaged ({error})") from error


def _read_r2gen(inventory: Inventory, studies: dict[int, _Study]) -> bool:
    path = inventory.first_named(r"annotation\.json")
    if path is None:
        return False
    try:
        splits = msgspec.convert(read_json(path), dict[str, list[_R2GenEntry]])
    except msgspec.ValidationError as error:
        raise CollectionError(f"{path}: not R2Gen's annotation file ({error})") from error
    for split, entries in splits.items():
        for entry in entries:
            match = _STUDY_NAME.match(entry.id)
            if match is None or studies[int(match[1])].split:
                raise CollectionError(f"{path}: '{entry.id}' is repeated, or is not an IU X-Ray study")
            study = studies[int(match[1])]
            study.id, study.text, study.split = entry.id, entry.report, split_named_in(split)
    return True
