"""The cardiothoracic ratio and the organs' outlines, placed in the source's pixels."""

from wetread.domain import Image
from wetread.domain.reading import Measurement, Outline
from wetread.model.anatomy.hanging import Point
from wetread.model.anatomy.masks import ORGANS, Extent
from wetread.model.anatomy.survey import Survey

RATIO = "cardiothoracic_ratio"


def ratio_on_source(hung: Image, survey: Survey) -> Measurement | None:
    """Return the ratio with the heart's line and the chest's, or None if the masks cannot be trusted."""
    if not survey.masks or not survey.masks.has_plausible_heart:
        return None
    lines = tuple(
        (*_source_point(hung, survey, line.left, line.top), *_source_point(hung, survey, line.right, line.bottom))
        for line in survey.masks.ratio_lines()
    )
    value = round(survey.masks.cardiothoracic_ratio, 3)
    return Measurement(name=RATIO, value=value, file=hung.source.file, frame=hung.source.frame, lines=lines)


def outlines_on_source(hung: Image, survey: Survey) -> list[Outline]:
    """Return the outlines of the lungs and the heart, as far as their masks are plausible."""
    if not survey.masks:
        return []
    return [
        Outline(
            name=name,
            file=hung.source.file,
            frame=hung.source.frame,
            points=tuple(_source_point(hung, survey, *point) for point in getattr(survey.masks, name).outline()),
        )
        for name in ORGANS
        if name != "heart" or survey.masks.has_plausible_heart
    ]


def _source_point(hung: Image, survey: Survey, across: float, down: float) -> Point:
    """From fractions of the masks, through the hung and perhaps reduced pixels, to the source."""
    (rows, columns), (width, height) = hung.pixels.shape, hung.source_size
    x, y = Extent(*survey.film).point(across, down)
    point = min(round(x * width / columns), width - 1), min(round(y * height / rows), height - 1)
    return survey.hanging.source_point(point, (width, height))
