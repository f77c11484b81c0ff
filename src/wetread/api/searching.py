"""Indexing and searching an archive."""

from __future__ import annotations

from collections import Counter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.api.arguments import Location
from wetread.api.models import load
from wetread.domain import UsageError
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.search.finder import Index


def index(
    *inputs: Location,
    output: Location,
    model: Location | None = None,
    prune: bool = False,
    device: Device = "auto",
    engine: str = "local",
    quiet: bool = False,
) -> dict[str, int]:
    """Add the new and changed studies among these to an index. Gives how many had each outcome."""
    from wetread.engines.running import run_on
    from wetread.pacs.inputs import with_remote_studies
    from wetread.search.archive import archived
    from wetread.search.index import IndexFolder, entry_of
    from wetread.system.progress import Progress

    items = list(
        {
            item.key: item
            for item in archived([Path(i) if isinstance(i, str | PathLike) else i for i in with_remote_studies(inputs)])
        }.values()
    )
    if not items:
        raise UsageError("found no image to index")
    folder = IndexFolder(Path(output), create=True, model=Path(model) if model else None)
    tally = Counter(dict.fromkeys(("added", "unchanged", "declined", "failed"), 0))
    if stale := list(folder.stale(items, tally)):
        entries = run_on(engine, entry_of, stale, load(folder.bundle, device=device))
        folder.add(Progress(quiet=quiet).track(entries, len(stale), "Indexing"), tally)
    removed = {"removed": folder.keep_only({item.key for item in items})} if prune else {}
    folder.database.close()
    return {**tally, **removed}


def load_index(folder: Location) -> Index:
    """An index, to search with `.like(image)` or `.text(words)`."""
    from wetread.search.finder import Index

    return Index(Path(folder))
