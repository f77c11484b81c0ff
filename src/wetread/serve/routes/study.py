"""One study of the worklist: its reading, its pictures and its reviews."""

import io
import json
from sqlite3 import Row
from typing import TYPE_CHECKING

import msgspec
from fastapi import APIRouter, Response

from wetread.domain import NotFoundError, Reading, UsageError
from wetread.export.identity import iso_date
from wetread.export.pictures import encoded, frame_picture, overlay
from wetread.search.finder import Hit
from wetread.serve import drafting, pictures
from wetread.serve.entries import entries
from wetread.serve.exporting import write_reviews_csv
from wetread.serve.messages import Draft, JudgedText, Judgement, NewReview, Review, Saved, SecondRead, Study
from wetread.serve.reviews import save_review
from wetread.serve.routes.reading import Count
from wetread.serve.service import Service
from wetread.serve.store.rows import patient_of

if TYPE_CHECKING:
    from wetread.serve.delivery import Delivery

_OVERLAY_SIDE = 1024


def study_routes(service: Service, delivery: "Delivery | None") -> APIRouter:
    router, store = APIRouter(prefix="/api"), service.store

    def read_row(key: str) -> Row:
        row = store.studies.get(key)
        if not row["reading"]:
            raise NotFoundError("the study has not been read yet")
        return row

    def reading_of(key: str) -> Reading:
        return msgspec.convert(json.loads(read_row(key)["reading"]), Reading)

    @router.get("/studies/{key}")
    def study(key: str) -> Study:
        """Get a study's reading with its evidence, its pictures, and its latest review."""
        with store.transaction():
            row, review = read_row(key), store.reviews.latest(key)
            entry, *others = entries(service, [key, *store.listing.same_patient(row)])
        patient, second_read = patient_of(row), None
        if row["disagreement"] is not None:
            report = "\n".join(dict.fromkeys(filter(None, (row["reference"], row["reference_impression"]))))
            second_read = SecondRead(report=report, disagreements=json.loads(row["disagreements"]))
        return Study(
            **dict(entry),
            title=entry.summary.title,
            birth_date=iso_date(patient.birth_date),
            sex=patient.sex,
            revision=row["read_revision"],
            is_receiving=row["revision"] > row["read_revision"],
            reading=json.loads(row["reading"]),
            pictures=json.loads(row["pictures"]) if row["has_images"] else [],
            review=Review(**review) if review else None,
            others=others,
            second_read=second_read,
        )

    @router.post("/studies/{key}/read")
    def read_again(key: str) -> Study:
        """Read an unreviewed study again if it is outdated, and get it."""
        if (row := read_row(key))["revision"] == row["read_revision"]:
            service.read_stored(key)
        return study(key)

    @router.delete("/studies/{key}", status_code=204)
    def remove(key: str, keep_reviews: bool = False) -> None:
        """Remove a study with its images, reviews, votes and unsent results. `keep_reviews` removes only the images."""
        service.remove(key, keep_reviews=keep_reviews)

    @router.get("/studies/{key}/pictures/{number}", response_class=Response)
    def picture(
        key: str, number: int, window: str = "auto", side: pictures.LongestSide = 2048, revision: int | None = None
    ) -> Response:
        """Get a JPEG of a study's picture. `X-Source-Size` gives the width and height that evidence refers to."""
        return pictures.jpeg(*pictures.stored(store, key, number, revision), side, window)

    @router.get("/studies/{key}/pictures/{number}/values", response_class=Response)
    def values(key: str, number: int, side: pictures.LongestSide = 2048, revision: int | None = None) -> Response:
        """Get a grey picture's 16-bit levels: all high bytes, then all low bytes.

        `X-Values` is JSON with their `size`. A level stands for the value `lowest` + level * `step`.
        """
        return pictures.values(*pictures.stored(store, key, number, revision), side)

    @router.get("/studies/{key}/overlays/{label}", response_class=Response)
    def label_overlay(key: str, label: str) -> Response:
        """Get a JPEG with the heat map of a finding, by name, or of a concept, by CUI."""
        reading, paths = reading_of(key), store.studies.paths(key)
        marks = {concept.cui: (concept.name, concept.evidence) for concept in reading.concepts}
        marks |= {finding.name: (finding.name, finding.evidence) for finding in reading.findings}
        name, evidence = marks.get(label, ("", None))
        if not evidence or evidence.file not in paths:
            raise NotFoundError("there is no evidence for that label")
        drawn = overlay(*frame_picture(paths[evidence.file], evidence.frame, _OVERLAY_SIDE), [(name, evidence)])
        return Response(encoded(drawn, "JPEG"), media_type="image/jpeg")

    @router.get("/studies/{key}/similar")
    def similar(key: str, count: Count = 6) -> list[Hit]:
        """Get the nearest other cases of the index, if the server has one."""
        return service.similar_to_stored(key, count)

    @router.post("/studies/{key}/draft")
    def draft(key: str, judgement: Judgement) -> Draft:
        """Get the draft as it reads with these verdicts. Nothing is saved."""
        return drafting.draft_for(reading_of(key), judgement, service.vocabulary, service.options.template)

    @router.post("/disagreements")
    def disagreements(review: JudgedText) -> list[str]:
        """Get a sentence for each point on which a text and some verdicts disagree."""
        return drafting.disagreements(review, service.vocabulary)

    @router.put("/studies/{key}/review", responses={409: {"description": "It changed after you opened it."}})
    def review(key: str, review: NewReview) -> Saved:
        """Save a review, and get its version."""
        return Saved(version=save_review(store, key, review, service.vocabulary))

    @router.get("/studies/{key}/reviews")
    def versions(key: str) -> list[Review]:
        """Get every version of a study's review, the latest first. To restore one, save it again."""
        read_row(key)
        return [Review(**version) for version in store.reviews.versions(key)]

    @router.post("/studies/{key}/reviews/{version}/send", status_code=202, response_class=Response)
    def send(key: str, version: int) -> None:
        """Queue the latest review's text for the PACS, as a report that supersedes the last one."""
        if delivery is None:
            raise UsageError("the server has nowhere to send it; start it with --send-to")
        with service.lock(key):
            delivery.queue_review(key, version, reading_of(key))

    @router.get("/reviews.csv", response_class=Response)
    def reviews_table() -> Response:
        """Get each study's latest review, for a spreadsheet."""
        write_reviews_csv(store, table := io.StringIO())
        return Response(table.getvalue().encode("utf-8-sig"), media_type="text/csv")

    return router
