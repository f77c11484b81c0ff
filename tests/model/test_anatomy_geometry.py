"""Masks, borders and hanging, on drawn shapes whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from scipy import ndimage

from wetread.domain import Evidence, Frame
from wetread.model.anatomy.cropping import film_box
from wetread.model.anatomy.hanging import Hanging
from wetread.model.anatomy.masks import Masks, largest_region

HANGINGS = [Hanging(turns, mirrored) for turns in range(4) for mirrored in (False, True)]
RIGHT, LEFT, HEART = (20, 30, 89, 160), (110, 30, 179, 160), (72, 95, 151, 160)


def drawn(right=RIGHT, left=LEFT, heart=HEART, stray=None):
    labels = Image.new("L", (200, 200))
    for label, box in ((1, right), (2, left), (3, heart), (3, stray)):
        if box:
            ImageDraw.Draw(labels).ellipse(box, label)
    return Masks.from_labels(np.asarray(labels))


@given(arrays(bool, (9, 11), fill=st.nothing()))
def test_the_largest_region_is_scipys(mask):
    regions, _ = ndimage.label(mask)
    found = largest_region(mask)
    assert found.sum() == np.bincount(regions[mask], minlength=1).max()
    assert len(np.unique(regions[found])) == mask.any()


def test_the_ratio_is_the_hearts_width_over_the_lungs():
    masks = drawn()
    heart, chest = masks.ratio_lines()
    assert masks.has_plausible_heart
    assert masks.cardiothoracic_ratio == pytest.approx(80 / 160)
    assert (heart.left, heart.right, chest.left, chest.right) == (0.36, 0.76, 0.1, 0.9)
    assert heart.top == heart.bottom == pytest.approx(0.64, abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        {"heart": None},
        {"heart": (72, 20, 151, 160)},
        {"heart": (72, 95, 151, 199)},
        {"heart": (90, 110, 115, 160)},
        {"stray": (80, 165, 130, 199)},
        {"left": None},
        {"left": (110, 30, 150, 70)},
        {"right": LEFT, "left": RIGHT},
    ],
)
def test_implausible_masks_are_recognised(change):
    assert not drawn(**change).has_plausible_heart


def test_an_outline_encloses_its_organ():
    for organ in vars(drawn()).values():
        filled = Image.new("1", (200, 200))
        ImageDraw.Draw(filled).polygon([(200 * x - 0.5, 200 * y - 0.5) for x, y in organ.outline()], 1)
        assert (np.asarray(filled) ^ organ.mask).sum() < 0.06 * organ.mask.sum()


@pytest.mark.parametrize("hanging", HANGINGS)
def test_evidence_maps_back_to_the_same_pixels(hanging):
    source = np.arange(12 * 17).reshape(12, 17).astype(np.uint8)
    hung = hanging.apply(source)
    heat = hung[1:8, 2:11].tolist()
    seen = Evidence(file="", frame=0, peak=(4, 7), box=(3, 5, 6, 3), extent=(2, 1, 9, 7), heat=heat)

    mapped = hanging.source_evidence(seen, hung.shape[::-1])

    def within(x, y, width, height):
        return source[y : y + height, x : x + width]

    assert source[mapped.peak[::-1]] == hung[7, 4]
    assert set(within(*mapped.box).flat) == set(hung[5:8, 3:9].flat)
    assert within(*mapped.extent).tolist() == mapped.heat


@pytest.mark.parametrize("hanging", HANGINGS)
def test_a_correction_tells_a_viewer_how_to_hang_the_film(hanging):
    source = np.arange(6, dtype=np.uint8).reshape(2, 3)
    correction = hanging.correction(Frame(file=""))
    shown = Image.fromarray(source).rotate(-correction.rotation, expand=True)
    shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if correction.mirrored else shown
    assert np.array_equal(shown, hanging.apply(source))


def bordered(level, grain, films=((40, 30),)):
    random = np.random.default_rng(0)
    pixels = random.normal(level, grain, (200, 300)).clip(0, 255).astype(np.uint8)
    for x, y in films:
        pixels[y : y + 120, x : x + 100] = random.integers(40, 200, (120, 100))
    picture = Image.fromarray(pixels)
    ImageDraw.Draw(picture).text((2, 2), "PORTABLE", 255 - level)
    ImageDraw.Draw(picture).text((290, 186), "L", 255 - level)
    return np.asarray(picture)


@pytest.mark.parametrize(("level", "grain"), [(0, 0), (255, 0), (12, 4), (240, 4), (128, 2)])
def test_a_film_is_found_inside_a_grainy_border_with_markers(level, grain):
    assert film_box(bordered(level, grain)) == (40, 30, 140, 150)


def test_a_second_panel_is_not_taken_for_a_marker():
    left, _, right, _ = film_box(bordered(255, 0, films=((40, 30), (160, 30))))
    assert left <= 40
    assert right >= 260
