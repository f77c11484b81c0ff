"""Fitting the gate: a linear head on the image classifier's features that says which pictures to segment.

The classifier knows only well hung chest films. The gate finds the others at no extra cost, so that the segmenter
need not run on every figure.
"""

from random import Random

import numpy as np
from PIL import Image as Pil
from PIL import ImageOps

from wetread.domain import Pixels
from wetread.model.encoder import Encoder
from wetread.model.part import Head
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress
from wetread.training.linear import fit_head
from wetread.training.segmenter.films import Film, Pools
from wetread.training.targets import Targets

_PENALTY = 0.05
_LABEL = "chest_film"


def fit_gate(pools: Pools, encoder: Encoder, progress: Progress) -> Head | None:
    """Fit disguised chest films against as many other figures. Return None if there are no other figures."""
    others, random = pools.get("others", []), Random(0)
    if not others:
        return None
    chest_pools = [films for name, films in pools.items() if name != "others"]
    pictures = [_disguised(random.choice(chest_pools), random) for _ in others]
    pictures += [np.asarray(film.picture) for film in others]
    encoded = ordered_map(lambda pixels: encoder(pixels).features, pictures, encoder.workers)
    features = np.array(list(progress.track(encoded, len(pictures), "Encoding")))
    targets = Targets.known([_LABEL], [{_LABEL: row < len(others)} for row in range(len(pictures))])
    return fit_head(features, targets, _PENALTY)


def _disguised(films: list[Film], random: Random) -> Pixels:
    """A film that is turned or negative, and perhaps bordered, askew or one of several panels."""
    picture = random.choice(films).picture
    side, shade = picture.width, random.choice([0, 255, random.randrange(256)])
    match random.randrange(10):
        case 0 | 1:
            # The mark in the corner keeps the border from being trimmed, as a real marker does.
            picture = ImageOps.expand(picture, tuple(random.randrange(side // 2) for _ in range(4)), shade)
            for x, y in ((0, 0), (picture.width - 4, picture.height - 4)):
                picture.paste((shade + 128) % 256, (x, y, x + 4, y + 4))
            if random.random() < 0.7:
                return np.asarray(picture)
        case 2:
            columns, rows = random.choice([(2, 1), (1, 2), (2, 2), (3, 1)])
            figure = Pil.new("L", (columns * (side + 4), rows * (side + 4)), shade)
            for place in range(columns * rows):
                figure.paste(
                    random.choice(films).picture, (place % columns * (side + 4), place // columns * (side + 4))
                )
            return np.asarray(figure)
        case 3:
            picture = picture.rotate(random.uniform(-45, 45), Pil.Resampling.BILINEAR, fillcolor=shade)
    turns, inverted = divmod(random.randrange(1, 8), 2)
    return np.asarray((ImageOps.invert(picture) if inverted else picture).rotate(90 * turns, expand=True))
