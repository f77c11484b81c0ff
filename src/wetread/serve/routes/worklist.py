"""The worklist: listing, adding and removing studies."""

import asyncio
import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from wetread.domain import NotFoundError, PriorityLevel
from wetread.imaging.listing import Named, StudySources, find_studies
from wetread.serve.entries import entries
from wetread.serve.messages import Added, Changes, Entry, FindingChoice
from wetread.serve.service import Service
from wetread.serve.store import listing
from wetread.serve.uploads import UPLOAD_SCHEMA, Batches, uploaded


def worklist_routes(service: Service) -> APIRouter:
    router, store = APIRouter(prefix="/api"), service.store
    batches, run_id = Batches(store), secrets.token_hex(4)

    def add_study(study: StudySources) -> Added:
        problems = [source.problem for source in study.sources if source.problem]
        if len(problems) == len(study.sources) and not any(problem.failed for problem in problems):
            return Added(id=study.id, key=None, reason=problems[0].reason, unreadable=[])  # Such as a text file.
        row = service.add(study)
        reading = json.loads(row["reading"])
        if row["status"] != "read":
            return Added(id=study.id, key=None, reason=reading["reason"], unreadable=[])
        unreadable = [f"{file['file']}: {file['reason']}" for file in reading["skipped"] if file["failed"]]
        return Added(id=study.id, key=row["key"], reason=None, unreadable=unreadable)

    async def add_files(files: Sequence[Named]) -> list[Added]:
        run = asyncio.get_running_loop().run_in_executor
        studies = await run(service.pool, find_studies, files)
        # Every study must be done with the files before a failure lets them be deleted.
        results = await asyncio.gather(*(run(service.pool, add_study, one) for one in studies), return_exceptions=True)
        await run_in_threadpool(service.read_waiting_uploads)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return [result for result in results if isinstance(result, Added)]

    @router.post("/studies", openapi_extra=UPLOAD_SCHEMA)
    async def add_studies(request: Request) -> list[Added]:
        """Add files to the worklist, and read them. A study that cannot be read is listed apart, and gets no `key`."""
        async with uploaded(request, store) as files:
            return await add_files(files)

    @router.post("/uploads")
    def start_upload() -> str:
        """Start an upload in parts, and get its id. Nothing is listed until it is finished, so no study is partial."""
        return batches.start()

    @router.put("/uploads/{upload}", openapi_extra=UPLOAD_SCHEMA, status_code=204)
    async def upload_part(upload: str, request: Request) -> None:
        """Send some of an upload's files."""
        await batches.receive(upload, request)

    @router.post("/uploads/{upload}/finish")
    async def finish_upload(upload: str) -> list[Added]:
        """Add an upload's files to the worklist, as `POST /api/studies` does."""
        with batches.taken(upload) as files:
            return await add_files(files)

    @router.delete("/uploads/{upload}", status_code=204)
    def cancel_upload(upload: str) -> None:
        """Delete an unfinished upload. One that is idle for an hour is deleted too."""
        batches.cancel(upload)

    @router.get("/studies")
    def worklist(
        response: Response,
        text: Annotated[str, Query(max_length=200, description="Words of a name, ID or accession number.")] = "",
        show: listing.Shown = "all",
        level: PriorityLevel | None = None,
        finding: str = "",
        since: Annotated[date | None, Query(description="The earliest study date.")] = None,
        until: date | None = None,
        sort: listing.Order = "priority",
        reader: Annotated[str, Query(description="Whose reviews `overwritten` means.")] = "",
        pinned: Annotated[str, Query(description="A key, which is placed as if it were unreviewed.")] = "",
        locate: Annotated[str, Query(description="A key, whose index comes back in `X-Index`, or -1.")] = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int | None, Query(ge=0)] = None,
    ) -> list[Entry]:
        """List studies: by default the unreviewed first, by priority. `X-Total-Count` counts all that match."""
        filters = listing.Query(text=text, show=show, level=level, finding=finding, since=since, until=until)
        keys = store.listing.keys(replace(filters, sort=sort, reader=reader, pinned=pinned))
        response.headers["x-total-count"] = str(len(keys))
        response.headers["x-index"] = str(keys.index(locate) if locate in keys else -1)
        return entries(service, keys[offset:][:limit])

    @router.get("/changes")
    def changes(token: str = "", reader: str = "") -> Changes | None:
        """Ask whether the worklist has changed. Null if `token` is still the current one."""
        batches.remove_idle()
        current = f"{run_id}-{store.change_count()}"
        return (
            None if token == current else Changes(token=current, counts=store.listing.counts(service.settings, reader))
        )

    @router.post("/outdated/read")
    def read_outdated() -> int:
        """Read again every unreviewed study that another model or other options read, and get their number."""
        keys = store.listing.outdated(service.settings)
        for key in keys:  # One at a time, so that readers' requests get their turn.
            with suppress(NotFoundError):
                service.pool.submit(service.read_stored, key).result()
        return len(keys)

    @router.get("/findings")
    def findings() -> list[FindingChoice]:
        """List the findings that a review can name, and how they relate."""
        vocabulary = service.vocabulary
        return [
            FindingChoice(
                name=name,
                includes=list(vocabulary.children.get(name, ())),
                is_sum=entry.sum_of_children,
                same_as=entry.stand_in,
                excludes=[other for group in vocabulary.exclusive if name in group for other in group if other != name],
                has_side=entry.side,
            )
            for name, entry in vocabulary.findings.items()
        ]

    return router
