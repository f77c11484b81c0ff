"""Training samples for the segmenter: films made to look like other hospitals', and hung wrongly on purpose."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image as Pil
from PIL import ImageDraw, ImageOps

from wetread.domain import Floats, Pixels
from wetread.model.anatomy.segmenter import ASKEW, LAYOUTS, Layout, network_input
from wetread.training.segmenter.films import Film
from wetread.training.segmenter.network import UNKNOWN
from wetread.training.segmenter.targets import BACKGROUND

# A mirror swaps the bits of the two lungs, which are named by their side of the picture.
_MIRRORED_TARGET = [bits & 0b1001001 | (bits & 0b0010010) << 1 | (bits & 0b0100100) >> 1 for bits in range(256)]
_PANEL_GRIDS = ((2, 1), (2, 1), (2, 1), (1, 2), (2, 2), (2, 2), (3, 1), (3, 2))


class Sample(NamedTuple):
    pixels: Floats
    target: Pixels
    """At half the size of `pixels`. All zero where no organ is known."""
    classes: tuple[int, int, int, int, int]
    """The layout, turn, negative, child and mirrored classes."""


class Sampler:
    """Makes random samples of one size."""

    def __init__(self, size: int, random: Random) -> None:
        self._size, self._random = size, random
        self._noise = np.random.default_rng(random.getrandbits(32))

    def upright(self, film: Film) -> Sample:
        """A film as it should hang. Only these teach the organs, the age and mirroring."""
        picture, target = self._framed(film, self._random.gauss(0, 2 if film.has_boxes_only else 5))
        mirrored = self._random.random() < (0.15 if film.layout == "frontal" else 0.5)
        if mirrored:
            picture, target = ImageOps.mirror(picture), target and ImageOps.mirror(target).point(_MIRRORED_TARGET)
        if film.layout != "frontal":
            return self._sample(self._degraded(picture), film.layout, 0, 0)
        child = UNKNOWN if film.is_child is None else int(film.is_child)
        return self._sample(self._degraded(picture), film.layout, 0, 0, child, int(mirrored), target)

    def mishung(self, film: Film) -> Sample:
        """A film that is turned, askew or negative, and perhaps mirrored."""
        random = self._random
        turn = random.choice([0, 0, 1, 1, 2, 2, 3, 3, ASKEW])
        negative = turn == 0 or random.random() < 0.35
        tilt = random.uniform(30, 60) + 90 * random.randrange(4) if turn == ASKEW else random.gauss(0, 5)
        picture = self._degraded(self._framed(film, tilt)[0])
        if random.random() < 0.3:
            picture = ImageOps.mirror(picture)
        picture = picture.rotate(90 * turn)
        return self._sample(ImageOps.invert(picture) if negative else picture, film.layout, turn, int(negative))

    def other(self, film: Film) -> Sample:
        """A picture that is no chest film, whichever way it hangs."""
        picture = self._degraded(self._framed(film, 0)[0]).rotate(self._random.choice([0, 0, 0, 90, 180, 270]))
        return self._sample(ImageOps.invert(picture) if self._random.random() < 0.15 else picture, "other")

    def partial(self, film: Film) -> Sample:
        """About half of a frontal film."""
        side, kept = film.picture.width, film.picture.width * self._random.uniform(0.35, 0.58)
        halves = [
            (0, 0, kept, side),
            (side - kept, 0, side, side),
            (0, 0, side, 0.8 * kept),
            (0, side - kept, side, side),
        ]
        half = film.picture.resize((self._size, self._size), Pil.Resampling.BILINEAR, self._random.choice(halves))
        return self._sample(self._degraded(half), "partial", 0, 0)

    def panels(self, chest: Film, others: list[Film]) -> Sample:
        """A figure of several panels, of which at least one is a chest film."""
        random = self._random
        columns, rows = random.choice(_PANEL_GRIDS)
        films = [chest, *others[: columns * rows - 1]]
        random.shuffle(films)
        figure = Pil.new("L", (self._size, self._size), random.choice([0, 255, 255]))
        width, height, gutter = self._size // columns, self._size // rows, random.choice([0, 0, 1, 2, 5])
        for place, film in enumerate(films):
            panel = film.picture.resize((width - gutter, height - gutter), Pil.Resampling.BILINEAR)
            figure.paste(panel, (place % columns * width, place // columns * height))
        return self._sample(self._degraded(figure), "panels")

    def _sample(
        self,
        picture: Pil.Image,
        layout: Layout,
        turn: int = UNKNOWN,
        negative: int = UNKNOWN,
        child: int = UNKNOWN,
        mirrored: int = UNKNOWN,
        target: Pil.Image | None = None,
    ) -> Sample:
        known = np.asarray(target) if target else np.zeros((self._size // 2, self._size // 2), np.uint8)
        return Sample(
            network_input(picture, self._size), known, (LAYOUTS.index(layout), turn, negative, child, mirrored)
        )

    def _framed(self, film: Film, degrees: float) -> tuple[Pil.Image, Pil.Image | None]:
        """Zoom, squeeze, tilt and shift a film and its target. Zooming out leaves a border or a collimator's shadow."""
        random, side = self._random, film.picture.width
        field = random.uniform(1.1, 1.7) if random.random() < 0.15 else random.uniform(0.84, 1.08)
        squeeze, shift = math.exp(random.gauss(0, 0.08)), 0.03 + max(0, field - 1) / 4
        centre = np.array([random.gauss(0.5, shift * 0.8), random.gauss(0.49, shift * 0.8)]) * side
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        axes = np.array([[cos, -sin], [sin, cos]]) * [squeeze, 1 / squeeze] * field * side

        def warp(picture: Pil.Image, size: int, resampling: Pil.Resampling, fill: int) -> Pil.Image:
            matrix = np.column_stack([axes / size, centre - axes.sum(axis=1) / 2]).ravel().tolist()
            return picture.transform((size, size), Pil.Transform.AFFINE, matrix, resampling, fillcolor=fill)

        border = random.choice([0, 0, 255, random.randrange(256)])
        picture = warp(film.picture, self._size, Pil.Resampling.BILINEAR, border)
        if film.target is None:
            return picture, None
        return picture, warp(Pil.fromarray(film.target), self._size // 2, Pil.Resampling.NEAREST, BACKGROUND)

    def _degraded(self, picture: Pil.Image) -> Pil.Image:
        """Add what portable and sick films have, and hide the sharpness and grain that give a hospital away."""
        random, size = self._random, self._size
        if random.random() < 0.5:
            small = random.randint(size // 2, size - 1)
            picture = picture.resize((small, small), Pil.Resampling.BILINEAR).resize(
                picture.size, Pil.Resampling.BICUBIC
            )
        values = (np.asarray(picture, np.float32) / 255) ** math.exp(random.gauss(0, 0.3))
        if random.random() < 0.4:  # Edge enhancement, which flattens the contrast between lung and mediastinum.
            coarse = Pil.fromarray(values).reduce(random.choice([8, 16, 32]))
            coarse = coarse.resize(picture.size, Pil.Resampling.BILINEAR)
            values = values - random.uniform(0, 0.6) * (np.asarray(coarse) - values.mean())
        if random.random() < 0.45:  # Opacities: patches fade towards the density of soft tissue.
            haze = np.clip(self._smooth_noise(random.choice([3, 4, 6, 12])) * 0.6 + 0.1, 0, random.uniform(0.3, 0.85))
            values = values + haze * np.maximum(np.quantile(values[::4, ::4], random.uniform(0.6, 0.85)) - values, 0)
        if random.random() < 0.5:  # Uneven exposure.
            values = values * (1 + 0.1 * self._smooth_noise(2))
        if random.random() < 0.4:
            values = values + self._noise.standard_normal(values.shape, np.float32) * random.uniform(0, 0.025)
        picture = Pil.fromarray(np.clip(values * 255, 0, 255).astype(np.uint8))
        if random.random() < 0.5:
            self._draw_clutter(picture)
        return picture

    def _smooth_noise(self, cells: int) -> Floats:
        coarse = Pil.fromarray(self._noise.standard_normal((cells, cells), np.float32))
        return np.asarray(coarse.resize((self._size, self._size), Pil.Resampling.BICUBIC))

    def _draw_clutter(self, picture: Pil.Image) -> None:
        """Markers, labels, leads and devices."""
        random, draw, size = self._random, ImageDraw.Draw(picture), self._size
        for _ in range(random.randint(1, 4)):
            x, y, shade = random.randrange(size), random.randrange(size), random.choice([0, 210, 255, 255])
            match random.randrange(4):
                case 0:
                    draw.text((x, y // 4), "".join(random.choices("LRAP0123 ", k=random.choice([1, 1, 8]))), shade)
                case 1:
                    draw.rectangle((x, y, x + random.randint(2, size // 8), y + random.randint(2, size // 10)), shade)
                case 2:
                    draw.ellipse((x, y, x + random.randint(2, size // 9), y + random.randint(2, size // 9)), 240)
                case _:
                    start = random.randrange(360)
                    draw.arc((x - size // 2, y - size // 2, x + size // 3, y + size // 2), start, start + 100, 225)
