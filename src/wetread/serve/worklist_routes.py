"""The worklist: its studies, their pictures, and their reviews."""

import asyncio
import io
import json
from sqlite3 import Row
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from wetread.domain import Evidence, NotFoundError
from wetread.export.pictures import encoded, frame_picture, overlay
from wetread.imaging.listing import StudySources, find_studies
from wetread.imaging.windows import check_window_name
from wetread.search.finder import Hit
from wetread.serve import reviews
from wetread.serve.reading_routes import Count
from wetread.serve.service import Service
from wetread.serve.uploads import UPLOAD_SCHEMA, uploaded
from wetread.vocabulary import chest

_VIEWER_SIDE, _OVERLAY_SIDE = 2048, 1024
Text = Annotated[str, Field(max_length=20_000)]


class Review(BaseModel):
    version: int = Field(description="Of the review that you started from, or 0.")
    revision: int = Field(description="Of the reading that you saw.")
    reviewer: Annotated[str, Field(max_length=100)] = ""
    verdicts: dict[str, bool] = Field(description="By finding: true if it is there, false if it is not.")
    findings: Text
    impression: Text = ""


def worklist_routes(service: Service) -> APIRouter:
    router, store = APIRouter(prefix="/api"), service.store

    def take(study: StudySources) -> dict[str, Any]:
        if all(source.problem for source in study.sources):
            problem = study.sources[0].problem
            return {"id": study.id, "key": None, "reason": problem.reason if problem else None}
        service.read_stored(key := store.add(study, "upload"))
        return {"id": study.id, "key": key, "reason": None}

    def read_study(key: str) -> Row:
        row = store.study(key)
        if not row["reading"]:
            raise NotFoundError("the study has not been read yet")
        return row

    @router.post("/studies", openapi_extra=UPLOAD_SCHEMA)
    async def add_studies(request: Request) -> list[dict[str, Any]]:
        """Send files to the worklist. Each study gets a `key`, or a `reason` if it holds no image."""
        run = asyncio.get_running_loop().run_in_executor
        async with uploaded(request, store) as files:
            studies = await run(service.pool, find_studies, files)
            return await asyncio.gather(*(run(service.pool, take, study) for study in studies))

    @router.get("/studies")
    def worklist() -> list[dict[str, Any]]:
        """Unreviewed studies first, and of those the likeliest to be abnormal."""
        return store.worklist()

    @router.get("/studies/{key}")
    def study(key: str) -> dict[str, Any]:
        """A study's reading with its evidence, its pictures, and its latest review."""
        row = read_study(key)
        return {
            "key": key,
            "title": json.loads(row["summary"])["title"],
            "revision": row["read_revision"],
            "reading": json.loads(row["reading"]),
            "pictures": _pictures(row),
            "includes": chest().children,
            "review": reviews.latest_review(store, key),
        }

    @router.delete("/studies/{key}", status_code=204)
    def discard(key: str) -> None:
        """Remove a study's images. Its reviews stay."""
        store.discard(store.study(key)["key"])

    @router.get("/studies/{key}/pictures/{number}", response_class=Response)
    def picture(key: str, number: int, window: str = "auto") -> Response:
        """A JPEG of one of a study's pictures. `X-Source-Size` gives the width and height that evidence refers to."""
        check_window_name(window)
        pictures = _pictures(read_study(key))
        if not 0 <= number < len(pictures):
            raise NotFoundError("there is no such picture")
        drawn, size = frame_picture(
            store.paths(key)[pictures[number]["file"]], pictures[number]["frame"], _VIEWER_SIDE, window
        )
        return Response(
            encoded(drawn, "JPEG", 95), media_type="image/jpeg", headers={"x-source-size": f"{size[0]} {size[1]}"}
        )

    @router.get("/studies/{key}/overlays/{label}", response_class=Response)
    def label_overlay(key: str, label: str) -> Response:
        """A JPEG with the heat map of a finding, by name, or of a concept, by CUI."""
        reading, paths = json.loads(read_study(key)["reading"]), store.paths(key)
        labels = {**{c["cui"]: c for c in reading["concepts"]}, **{f["name"]: f for f in reading["findings"]}}
        if not paths or "evidence" not in labels.get(label, ()):
            raise NotFoundError("there is no evidence for that label")
        evidence = Evidence(**labels[label]["evidence"])
        drawn = overlay(
            *frame_picture(paths[evidence.file], evidence.frame, _OVERLAY_SIDE), [(labels[label]["name"], evidence)]
        )
        return Response(encoded(drawn, "JPEG"), media_type="image/jpeg")

    @router.get("/studies/{key}/similar")
    def similar(key: str, count: Count = 6) -> list[Hit]:
        """The nearest cases of the index, if the server has one."""
        return service.similar_to_stored(key, count)

    @router.put("/studies/{key}/review", responses={409: {"description": "It changed after you opened it."}})
    def review(key: str, review: Review) -> dict[str, int]:
        """Save a review, and get its version."""
        return {"version": reviews.save_review(store, key, **review.model_dump())}

    @router.get("/reviews.csv", response_class=Response)
    def reviews_table() -> Response:
        """Each study's latest review, for a spreadsheet."""
        reviews.write_reviews_csv(store, table := io.StringIO())
        return Response(table.getvalue().encode("utf-8-sig"), media_type="text/csv")

    return router


def _pictures(study: Row) -> list[dict[str, Any]]:
    return list(json.loads(study["pictures"])) if study["has_images"] else []
