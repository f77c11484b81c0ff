"""Surveying a picture with the segmenter: how to hang it, where the chest is, and what cannot be put right."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from wetread.domain import Pixels
from wetread.imaging.prepare import Box
from wetread.model.anatomy.cropping import FILM_MARGINS, area, around_lungs, film_box
from wetread.model.anatomy.hanging import Hanging
from wetread.model.anatomy.masks import Extent, Masks
from wetread.model.anatomy.segmenter import ASKEW, Segmentation

SEVERAL_PANELS = "the picture has several panels, which should be read one at a time"
NOT_UPRIGHT = "the film is turned, askew or negative, and could not be put right"
PARTIAL = "the film does not show the whole chest"
REVERSED = "the heart points to the right, so the film may be mirrored"

_LIKELY, _SURE, _CERTAIN = 0.5, 0.8, 0.95
_MAX_OTHER = 0.15
"""Overruling the image classifier takes confidence: a dog's thorax looks rather like a turned lateral film."""
_MIN_CHEST_SHARE = 0.55
"""A chest that fills less of its picture is looked at again, closer."""
_MASK_SIZE = 192


@dataclass(frozen=True, eq=False)
class Survey:
    """What the segmenter found in a picture. Boxes are in the pixels of the hung picture."""

    film: Box
    """The picture without its border. The masks cover this."""
    hanging: Hanging = field(default_factory=Hanging)
    masks: Masks | None = None
    """None unless it is a frontal film with plausible lungs."""
    child: float = 0
    """The probability that a frontal film is a child's."""
    limitations: tuple[str, ...] = ()

    @property
    def lungs(self) -> Extent | None:
        return self.masks.lungs.inside(Extent(*self.film)) if self.masks else None

    @property
    def crop(self) -> Box:
        """The chest, or the whole film where the lungs were not found."""
        return around_lungs(self.lungs, self.film) if self.lungs else self.film


def survey(
    grey: Pixels, segment: Callable[[Pixels], Segmentation], *, mirrored: bool = False, is_chest: bool = False
) -> Survey | None:
    """Survey a picture, or return None if it is no chest film.

    An upright film that fills its picture takes one run of the network. Any correction is checked by another.

    Args:
        grey: The picture as it is stored. Its pixels tell whether it is turned or negative.
        segment: Runs the network.
        mirrored: Whether the header says that it is mirrored. Pixels cannot tell that from dextrocardia.
        is_chest: Whether it is already known to be a chest film.
    """

    def look(pixels: Pixels, box: Box) -> Segmentation:
        return segment(pixels[box[1] : box[3], box[0] : box[2]])

    film = film_box(grey)
    seen = look(grey, film)
    if seen.layout["panels"] >= _SURE:
        return Survey(film, limitations=(SEVERAL_PANELS,))
    if seen.layout["other"] > _MAX_OTHER and not is_chest:
        return None
    if hanging := _proposed_hanging(seen, mirrored):
        hung = hanging.apply(grey)
        hung_film = film_box(hung)
        again = look(hung, hung_film)
        if _upright(again) < _LIKELY:
            return Survey(film, limitations=(NOT_UPRIGHT,))
        grey, film, seen = hung, hung_film, again
    elif _upright(seen) < 1 - _SURE:
        return Survey(film, limitations=(NOT_UPRIGHT,))

    found = _interpreted(seen, film, hanging)
    if found.lungs and area(closer := around_lungs(found.lungs, film, FILM_MARGINS)) < _MIN_CHEST_SHARE * area(film):
        refined = _interpreted(look(grey, closer), closer, hanging)
        if refined.masks:
            return replace(refined, child=(found.child + refined.child) / 2)
    return found


def _upright(seen: Segmentation) -> float:
    return min(float(seen.turn[0]), 1 - seen.negative)


def _proposed_hanging(seen: Segmentation, mirrored: bool) -> Hanging:
    turn = int(seen.turn.argmax())
    if turn == ASKEW:
        return Hanging()
    is_frontal = seen.layout["frontal"] > seen.layout["lateral"]
    return Hanging(-turn % 4, mirrored=mirrored and is_frontal, inverted=seen.negative >= _LIKELY)


def _interpreted(seen: Segmentation, film: Box, hanging: Hanging) -> Survey:
    if seen.layout["lateral"] >= _LIKELY:
        return Survey(film, hanging)
    if seen.layout["partial"] >= _SURE:
        return Survey(film, hanging, limitations=(PARTIAL,))
    masks = Masks.from_logits(seen.organs, _MASK_SIZE)
    limitations = (REVERSED,) if seen.mirrored >= _CERTAIN else ()
    return Survey(film, hanging, masks if masks.has_plausible_lungs else None, seen.child, limitations)
