"""Reading without keeping anything, and searching the index."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from wetread.domain import Clinical, NotFoundError, OperatingPoint, Reading
from wetread.export.pictures import data_address, label_overlays
from wetread.imaging.listing import Named, StudySources, find_studies
from wetread.search.finder import Hit, Index
from wetread.serve import pictures
from wetread.serve.service import Service
from wetread.serve.uploads import UPLOAD_SCHEMA, uploaded

Count = Annotated[int, Query(ge=0, le=100)]
_OVERLAY_SIDE = 512
_MAX_VIEWS = 4  # More files than this are slices, of which the middle one shows most.


def reading_routes(service: Service) -> APIRouter:
    router = APIRouter()

    def index() -> Index:
        if service.index is None:
            raise NotFoundError("the server has no index; start it with --index")
        return service.index

    @router.post("/api/read", openapi_extra=UPLOAD_SCHEMA, responses={200: {"model": list[Reading]}})
    async def read(
        request: Request,
        explain: bool = False,
        overlays: bool = False,
        similar: Count = 0,
        per_image: bool = False,
        operating_point: OperatingPoint | None = None,
    ) -> Response:
        """Send files, and get a reading per study. Nothing is kept.

        With `overlays`, each has `overlays`: a JPEG data URL for each present finding or, if it has no findings,
        each concept. With `similar`, each has that many `similar` cases of the index.
        """
        point = operating_point or service.options.operating_point
        options = replace(service.options, explain=explain or overlays, operating_point=point, clinical=Clinical())
        service.model.check(options)
        if similar:
            index()

        def answer(study: StudySources, files: list[Named]) -> str:
            examined = service.model.examine(study, options)
            extras: dict[str, Any] = {}
            if overlays:
                drawn = label_overlays(examined.reading, dict(files).__getitem__, _OVERLAY_SIDE)
                extras["overlays"] = {name: data_address(picture, "JPEG") for name, picture in drawn}
            if similar:
                extras["similar"] = [vars(hit) for hit in service.similar(study, examined, similar)]
            return json.dumps(examined.reading.to_dict() | extras) if extras else examined.reading.to_json()

        run = asyncio.get_running_loop().run_in_executor
        async with uploaded(request, service.store) as files:
            if len(files) == 1:
                answers = [await run(service.pool, lambda: answer(find_studies(files)[0], files))]
            else:
                studies = await run(service.pool, lambda: find_studies(files, per_image=per_image))
                answers = await asyncio.gather(*(run(service.pool, answer, study, files) for study in studies))
        return Response(f"[{','.join(answers)}]", media_type="application/json")

    @router.get("/api/search")
    def search(text: Annotated[str, Query(max_length=500)], count: Count = 10) -> list[Hit]:
        """Find cases of the index by words."""
        return index().text(text, count)

    @router.get("/api/index/{key}/thumbnail", response_class=Response)
    def thumbnail(key: str) -> Response:
        """Get a small JPEG of a case of the index."""
        if not (content := index().thumbnail(key)):
            raise NotFoundError("there is no such case")
        return Response(content, media_type="image/jpeg")

    @router.get("/api/index/{key}/picture", response_class=Response)
    def picture(key: str, side: pictures.LongestSide = 2048) -> Response:
        """Get a JPEG of a case of the index at full size, if its file is still where it was indexed."""
        files = [Path(file) for file in index().files(key) if Path(file).is_file()]
        if not files:
            raise NotFoundError("the case's files are no longer where they were indexed")
        return pictures.jpeg(files[len(files) // 2 if len(files) > _MAX_VIEWS else 0], None, side)

    return router
