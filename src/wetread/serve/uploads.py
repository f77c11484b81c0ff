"""Files from a request. A file's name is only ever a label, and never a path on this disk."""

import secrets
import shutil
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from wetread.domain import NotFoundError, UsageError
from wetread.imaging.listing import Named
from wetread.serve.store import Store
from wetread.serve.store.studies import image_suffix

_MAX_FILES = 5000
_MAX_IDLE_SECONDS = 3600
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
UPLOAD_SCHEMA = {
    "parameters": [
        {
            "name": "X-Filename",
            "in": "header",
            "schema": {"type": "string"},
            "description": "The file's name, when the body is one file and not a form. NIfTI is known by it.",
        }
    ],
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": {"type": "object", "properties": {"files": _FILES}}},
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        },
    },
}


@asynccontextmanager
async def uploaded(request: Request, store: Store) -> AsyncIterator[list[Named]]:
    """Give the request's files, and delete what is left of them afterwards."""
    with store.scratch() as folder:
        yield _with_distinct_names(await _received(request, folder))


@dataclass
class _Batch:
    cleanup: ExitStack
    folder: Path
    files: list[Named] = field(default_factory=list)
    touched: float = field(default_factory=time.monotonic)


class Batches:
    """Uploads that come in several requests."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: dict[str, _Batch] = {}

    def start(self) -> str:
        self.remove_idle()
        cleanup, name = ExitStack(), secrets.token_hex(12)
        self._open[name] = _Batch(cleanup, cleanup.enter_context(self._store.scratch()))
        return name

    async def receive(self, name: str, request: Request) -> None:
        batch = self._get(name)
        (folder := batch.folder / secrets.token_hex(8)).mkdir()
        batch.files += await _received(request, folder)
        batch.touched = time.monotonic()

    @contextmanager
    def taken(self, name: str) -> Iterator[list[Named]]:
        """Close an upload and give its files, which are deleted afterwards."""
        batch = self._get(name)
        del self._open[name]
        with batch.cleanup:
            yield _with_distinct_names(batch.files)

    def cancel(self, name: str) -> None:
        if batch := self._open.pop(name, None):
            batch.cleanup.close()

    def remove_idle(self) -> None:
        for name, batch in list(self._open.items()):
            if time.monotonic() - batch.touched > _MAX_IDLE_SECONDS:
                self.cancel(name)

    def _get(self, name: str) -> _Batch:
        if name not in self._open:
            raise NotFoundError("there is no such upload; the server may have been restarted")
        return self._open[name]


async def _received(request: Request, folder: Path) -> list[Named]:
    """Save the parts of a form, or else the whole body as one file, which the `X-Filename` header names."""
    if not request.headers.get("content-type", "").startswith("multipart/"):
        name = request.headers.get("x-filename", "image")
        with (path := folder / f"0{image_suffix(name)}").open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return [Named(name, path)]
    async with request.form(max_files=_MAX_FILES) as form:
        parts = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        if not parts:
            raise UsageError("the request holds no file")
        is_small = sum(part.size or 0 for part in parts) < 2**20  # Then a thread would cost more than the copy.
        return _saved(parts, folder) if is_small else await run_in_threadpool(_saved, parts, folder)


def _saved(parts: list[UploadFile], folder: Path) -> list[Named]:
    files = []
    for number, part in enumerate(parts):
        name = part.filename or "image"
        with (path := folder / f"{number}{image_suffix(name)}").open("wb") as file:
            shutil.copyfileobj(part.file, file)
        files.append(Named(name, path))
    return files


def _with_distinct_names(files: list[Named]) -> list[Named]:
    by_name: dict[str, Path] = {}
    for number, (name, path) in enumerate(files):
        by_name[f"{number}/{name}" if name in by_name else name] = path
    return [Named(*file) for file in by_name.items()]
