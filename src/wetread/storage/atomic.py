"""Outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wetread.domain import UsageError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well."""
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device cannot be swapped.
        return
    target = path.resolve()
    draft = _beside(target, "partial")
    try:
        with explained(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the place of `path` only if the block ends well."""
    target = path.resolve()
    draft, previous = _beside(target, "partial"), _beside(target, "previous")
    try:
        with explained(path):
            draft.mkdir(parents=True)
            yield draft
            if target.exists():
                target.rename(previous)
            draft.rename(target)
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


def move_durably(file: Path, target: Path) -> None:
    """Moves a file whose content is already synced, so that a power cut cannot undo it."""
    made = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    file.replace(target)
    for folder in [target.parent, *(folder.parent for folder in made)] if os.name == "posix" else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.{role}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror or error}") from error
