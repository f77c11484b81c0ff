"""Saving a review. Every version is kept, and none silently replaces another."""

import json

from wetread.domain import ConflictError, UsageError
from wetread.serve.messages import NewReview
from wetread.serve.store import Store
from wetread.serve.verdicts import contradiction, implied
from wetread.vocabulary import Vocabulary


def save_review(store: Store, key: str, review: NewReview, vocabulary: Vocabulary) -> int:
    """Save a review and return its version. Saving the latest version again unchanged adds none.

    Raises:
        ConflictError: If someone else has saved, or files have arrived, since the reader opened the study.
        UsageError: If the verdicts name an unknown finding or contradict each other.
    """
    with store.transaction():
        study, latest = store.studies.get(key), store.reviews.latest(key)
        if study["revision"] != study["read_revision"]:
            raise ConflictError("More images are arriving. The study can be saved once they have been read")
        if study["status"] != "read":
            raise UsageError("no image of this study could be read, so it cannot be reviewed")
        latest_version = latest["version"] if latest else 0
        if latest and NewReview.model_validate(latest | {"version": latest_version - 1}) == review:
            return int(latest_version)  # A request that was repeated, as after a lost reply.
        if review.version != latest_version:
            who = (latest and latest["reviewer"]) or "Someone"
            raise ConflictError(f"{who} saved this study after you opened it")
        if review.revision != study["revision"]:
            raise ConflictError("More images arrived, and the study was read again after you opened it")
        reading = json.loads(study["reading"])
        known = {*vocabulary.findings, *(finding["name"] for finding in reading["findings"])}
        _check(review, known | set(latest["verdicts"] if latest else ()), set(reading["files"]), vocabulary)
        store.reviews.add(key, latest_version + 1, review.model_dump(), implied(review.verdicts, vocabulary))
    return int(latest_version) + 1


def _check(review: NewReview, known: set[str], files: set[str], vocabulary: Vocabulary) -> None:
    if unknown := sorted(review.verdicts.keys() - known):
        raise UsageError(f"the model's vocabulary has no finding '{unknown[0][:40]}'")
    if problem := contradiction(review.verdicts, vocabulary):
        raise UsageError(problem)
    for name in (*review.sides, *(box.finding for box in review.boxes)):
        if not review.verdicts.get(name):
            raise UsageError(f"'{name[:40]}' has a side or a box, but is not accepted")
    if not files.issuperset([*(box.file for box in review.boxes), *(one.file for one in review.measurements)]):
        raise UsageError("a box or a measurement names a file that the study does not have")
