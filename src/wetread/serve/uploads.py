"""Files from a request, as studies. A file's name is only ever a label."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from wetread.domain import UsageError
from wetread.imaging.listing import Named
from wetread.serve.store import Store, image_suffix

MOST_FILES = 5000
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
UPLOAD_SCHEMA = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {"schema": {"type": "object", "properties": {"files": _FILES}}},
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        },
    }
}


@asynccontextmanager
async def uploaded(request: Request, store: Store) -> AsyncIterator[list[Named]]:
    """The parts of a form, or the whole body as one file, named by the `X-Filename` header."""
    with store.scratch() as folder:
        if request.headers.get("content-type", "").startswith("multipart/"):
            async with request.form(max_files=MOST_FILES) as form:
                parts = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
                is_small = sum(part.size or 0 for part in parts) < 2**20
                files = _saved(parts, folder) if is_small else await run_in_threadpool(_saved, parts, folder)
        else:
            name = request.headers.get("x-filename", "image")
            files = [Named(name, folder / f"0{image_suffix(name)}")]
            with files[0].path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        if not files:
            raise UsageError("the request holds no file")
        yield files


def _saved(parts: list[UploadFile], folder: Path) -> list[Named]:
    files: dict[str, Named] = {}
    for number, part in enumerate(parts):
        given = part.filename or "image"
        name = f"{number}/{given}" if given in files else given
        files[name] = Named(name, folder / f"{number}{image_suffix(given)}")
        with files[name].path.open("wb") as file:
            shutil.copyfileobj(part.file, file)
    return list(files.values())
