"""Recognising a collection's layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from wetread.datasets.collection import Collection
from wetread.datasets.inventory import Inventory
from wetread.datasets.layouts import (
    chestxray14,
    chexpert,
    figures,
    iu_xray,
    mimic_cxr,
    padchest,
    pairs,
    plain,
    sidecars,
)
from wetread.datasets.options import LoadOptions
from wetread.datasets.splits import complete_splits
from wetread.datasets.text_labels import label_from_text
from wetread.domain import CollectionError
from wetread.language.labeller import Labeller

_PUBLISHED_LAYOUTS = (chestxray14.load, iu_xray.load, figures.load, pairs.load, sidecars.load)
# Their tables have a `path` column, and would pass for a user's own.
_LOOKALIKE_LAYOUTS = (chexpert.load, mimic_cxr.load, padchest.load)


def load_collection(path: Path, options: LoadOptions | None = None) -> Collection:
    """The collection in a folder or a table, with every case in a split."""
    options = options or LoadOptions()
    if not path.exists():
        raise CollectionError(f"{path}: no such file or folder")
    collection = recognised(path)
    if collection is None:
        raise CollectionError(
            f"{path}: not a known layout. Expected ROCO, ROCOv2, ImageCLEF, IU X-Ray, ChestX-ray14, CheXpert, "
            "MIMIC-CXR, PadChest, images with captions or .txt reports, or a CSV or JSONL with a 'path' column"
        )
    if not any(case.findings or case.concepts for case in collection.cases):
        label_from_text(collection, Labeller(options.phrases))
    complete_splits(collection)
    return collection


def recognised(path: Path) -> Collection | None:
    """The collection as it is written, if the layout is known."""
    return _from_folder(path) if path.is_dir() else _from_file(path)


def _from_file(path: Path) -> Collection | None:
    own_table = plain.load(path)
    if own_table and own_table.cases and "frontal_lateral" not in own_table.unused_columns:
        return own_table
    return _published(Inventory(path.parent, labels=path), (*_LOOKALIKE_LAYOUTS, *_PUBLISHED_LAYOUTS)) or own_table


def _from_folder(folder: Path) -> Collection | None:
    inventory = Inventory(folder)
    if published := _published(inventory, _LOOKALIKE_LAYOUTS):
        return published
    own_tables = {
        table: collection
        for table in inventory.named(r"(?!indiana_|data_entry).*\.(csv|tsv|xlsx|jsonl)")
        if table.parent == folder and (collection := plain.load(table)) and collection.cases
    }
    if len(own_tables) == 1:
        return next(iter(own_tables.values()))
    if own_tables:
        return _one_table_per_split(inventory, own_tables)
    return _published(inventory, _PUBLISHED_LAYOUTS)


def _one_table_per_split(inventory: Inventory, tables: dict[Path, Collection]) -> Collection:
    splits = [inventory.split_of(table) for table in tables]
    if None in splits or len(set(splits)) < len(splits):
        names = ", ".join(table.name for table in tables)
        raise CollectionError(f"{inventory.root} holds several tables of images ({names}); name the one to use")
    merged = Collection(layout="plain tables")
    for split, part in zip(splits, tables.values(), strict=True):
        merged.cases += [replace(case, split=case.split or split) for case in part.cases]
        merged.dropped += part.dropped
        merged.missing_images += part.missing_images
        merged.unused_columns += [name for name in part.unused_columns if name not in merged.unused_columns]
    return merged


def _published(inventory: Inventory, layouts: Sequence[Callable[[Inventory], Collection | None]]) -> Collection | None:
    return next((collection for load in layouts if (collection := load(inventory))), None)
