"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wetread.domain import UsageError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a temporary path that replaces `path` if the block succeeds. For a user's output, use `output_file`."""
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device cannot be swapped.
        return
    target = resolved(path)
    draft = _beside(target, "partial")
    try:
        with write_errors(path):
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
    """Give a temporary folder that replaces `path` if the block succeeds. Call `check_output_folder` first."""
    target = resolved(path)
    draft, previous = _beside(target, "partial"), _beside(target, "previous")
    try:
        with write_errors(path):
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
    """Move a file whose content is already synced, so that a power cut cannot undo it."""
    made = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    file.replace(target)
    if os.name != "posix":  # Windows cannot sync a folder.
        return
    for folder in [target.parent, *(folder.parent for folder in made)]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def resolved(path: Path) -> Path:
    """Return the absolute path with links followed. It need not exist."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise UsageError(f"cannot use {path}: its symbolic links form a loop") from error
    return Path(os.path.realpath(path))


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.{role}")


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError`, such as a full disk, into a message that names the output."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror or error}") from error
