"""The technique note: why a study cannot clear anything."""

from collections.abc import Mapping, Sequence

from wetread.domain import Image, Study
from wetread.domain.concepts import CHEST, XRAY
from wetread.imaging.prepare import content_box
from wetread.imaging.quality import faults_of
from wetread.model.classifier import chest_view_of
from wetread.model.concept_choice import Description
from wetread.model.member import Member, StudyPrediction
from wetread.model.series import Series
from wetread.model.writing.wording import listed

_DISGUISING = ("blurred", "noisy")
_MIN_FACET = 0.4


def note_for(
    study: Study,
    members: Sequence[Member],
    predictions: Sequence[StudyPrediction],
    described: Mapping[Series, Description],
) -> str | None:
    """Return what limits the study, for any member of the model."""
    limits = []
    if any(member.finding_names and member.manifest.findings.for_chest_films for member in members):
        films = next((p.films for p in predictions if p.member.manifest.findings.for_chest_films), {})
        encoder, film = members[0].classifier.encoder, "a film" if len(described) > 1 else "the film"
        judged = [series for group in films.values() for series in group]
        if faults := [fault for s in judged for fault in faults_of(s.images[0].pixels, s.encoded(encoder)[0].content)]:
            limits.append(f"{film} is {listed(faults)}")
        # It may show what the others do not.
        if any(_is_unassessed_chest_film(*pair) for pair in described.items()):
            limits.append(f"{film} could not be assessed, as it does not look like a whole, upright chest")
        if films and "frontal" not in films:
            limits.append("there is no frontal view")
    if predictions:
        limits += study.limitations
        if any(file.failed for file in study.skipped):
            limits.append("a file could not be read")
    return f"Limited study: {'; '.join(limits)}. Findings may be missed." if limits else None


def declined_note(images: Sequence[Image]) -> str | None:
    """A radiograph that is poor enough is no longer known for one."""
    faults = [f for image in images for f in faults_of(image.pixels, content_box(image.pixels)) if f in _DISGUISING]
    return f"Limited study: if this is a radiograph, it is too {listed(faults)} to read." if faults else None


def _is_unassessed_chest_film(series: Series, description: Description) -> bool:
    facets = {concept.cui for concept in description.facets.values() if concept.probability >= _MIN_FACET}
    return {XRAY, CHEST} <= facets and not (chest_view_of(series) or series.acquisition.is_animal)
