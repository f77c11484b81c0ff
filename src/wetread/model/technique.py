"""The technique note: why a study cannot rule any finding out."""

from collections.abc import Mapping, Sequence

from wetread.domain import Image, Study
from wetread.domain.clinical import Clinical
from wetread.domain.concepts import CHEST, XRAY
from wetread.imaging.prepare import content_box
from wetread.imaging.quality import faults_of
from wetread.model.classifier import chest_view_of
from wetread.model.concept_choice import Description
from wetread.model.member import Member, StudyPrediction
from wetread.model.series import Series
from wetread.model.writing.wording import listed

ADULT_AGE = 18
IS_CHILD = "the patient is a child, and the model is made for adults"
LOOKS_LIKE_CHILD = "the film looks like a child's, and the model is made for adults"

_DISGUISING = ("blurred", "noisy")
_MIN_FACET = 0.4


def note_for(
    study: Study,
    members: Sequence[Member],
    predictions: Sequence[StudyPrediction],
    described: Mapping[Series, Description],
    child: str | None = None,
) -> str | None:
    """Return what limits the study, for any member of the model. `child` is from `child_limitation`."""
    limits = [child] if child else []
    if any(member.finding_names and member.manifest.findings.for_chest_films for member in members):
        films = next((p.films for p in predictions if p.member.manifest.findings.for_chest_films), {})
        encoder, film = members[0].classifier.encoder, "a film" if len(described) > 1 else "the film"
        judged = [series for group in films.values() for series in group]
        if faults := [fault for s in judged for fault in faults_of(s.images[0].pixels, s.encoded(encoder)[0].content)]:
            limits.append(f"{film} is {listed(faults)}")
        limits += dict.fromkeys(limit for series in described for limit in series.limitations)
        # It may show what the others do not.
        if any(_is_unassessed_chest_film(*pair) for pair in described.items() if not pair[0].limitations):
            limits.append(f"{film} could not be assessed, as it does not look like a whole, upright chest")
        if films and "frontal" not in films:
            limits.append("there is no frontal view")
    if predictions:
        limits += study.limitations
        if any(file.failed for file in study.skipped):
            limits.append("a file could not be read")
    return f"Limited study: {'; '.join(limits)}. Findings may be missed." if limits else None


def child_limitation(clinical: Clinical, predictions: Sequence[StudyPrediction]) -> str | None:
    """Return the note's clause for a child's chest film. A known age decides; without one, the pixels do."""
    of_chest = [each for each in predictions if each.member.manifest.findings.for_chest_films]
    if not of_chest:
        return None
    if clinical.age_years is not None:
        return IS_CHILD if clinical.age_years < ADULT_AGE else None
    return LOOKS_LIKE_CHILD if any(film.looks_like_child for film in of_chest[0].films.get("frontal", ())) else None


def declined_note(images: Sequence[Image]) -> str | None:
    """Return a note for declined images that may be radiographs too poor to be recognised."""
    faults = [f for image in images for f in faults_of(image.pixels, content_box(image.pixels)) if f in _DISGUISING]
    return f"Limited study: if this is a radiograph, it is too {listed(faults)} to read." if faults else None


def _is_unassessed_chest_film(series: Series, description: Description) -> bool:
    facets = {concept.cui for concept in description.facets.values() if concept.probability >= _MIN_FACET}
    return {XRAY, CHEST} <= facets and not (chest_view_of(series) or series.acquisition.is_animal)
