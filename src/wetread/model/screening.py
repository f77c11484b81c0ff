"""Sorting a study's images into those that can be read and those that are declined."""

from collections.abc import Sequence
from dataclasses import replace

from wetread.domain import Reading, Skipped, Study
from wetread.model import technique
from wetread.model.classifier import chest_view_of
from wetread.model.member import Member
from wetread.model.series import Series, split_into_series

_NOT_RADIOLOGY = "not a radiology image: it looks like a photograph, a document or a graphic"


def classified(study: Study, members: Sequence[Member]) -> tuple[Study, list[Series]]:
    """Return the study with its declined files among the skipped, and the series that are radiology.

    The first series stands for the study: its frontal chest film, or else its fullest series.
    """
    accepted, skipped = [], list(study.skipped)
    # The first member classifies. If it cannot hang a film, another may, whose encoder expects the crop.
    lead, hangers = members[0], next((member.hangers for member in members if member.hangers), [])
    for unclassified in split_into_series(study.images):
        series = lead.classify(unclassified, hangers)
        if lead.classifier.is_radiology(series):
            accepted.append(series)
        else:
            files = dict.fromkeys(image.source.file for image in series.images)
            skipped += [Skipped(file=file, reason=_NOT_RADIOLOGY) for file in files]
    accepted.sort(key=_rank)
    return replace(study, skipped=tuple(skipped)), accepted


def unread(study: Study) -> Reading:
    """The reading of a study in which no image could be read."""
    cause = next((file for file in study.skipped if file.failed), study.skipped[-1])
    return Reading(
        id=study.id,
        files=study.files,
        status="failed" if cause.failed else "declined",
        reason=cause.reason,
        technique=technique.declined_note(study.images),
        skipped=study.skipped,
    )


def _rank(series: Series) -> tuple[int, int]:
    return ("frontal", "lateral", None).index(chest_view_of(series)), -len(series.images)
