"""Draw grey imitations of endoscopy, fundus photographs and histology, for the starter to learn to decline.

No free package holds enough real ones. `gather_not_radiology.py` calls these; they draw from the `random` module.
"""

import math
import random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 288
DOWN, ACROSS = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def noise(cells: int) -> np.ndarray:
    """Smooth noise of about unit spread, with this many cells a side."""
    coarse = np.random.default_rng(random.getrandbits(32)).standard_normal((cells, cells), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def picture_of(values: np.ndarray) -> Image.Image:
    return Image.fromarray((values.clip(0, 1) * 255).astype(np.uint8))


def vessels(roots: list[tuple[float, float, float]], width: float, bend: float = 0) -> np.ndarray:
    """Branching vessels from 0 to 1, each tree starting at an x, y and angle."""
    layer = Image.new("L", (2 * SIDE, 2 * SIDE))
    draw = ImageDraw.Draw(layer)
    tips = [(2 * x, 2 * y, angle, 2 * width * random.uniform(0.6, 1), bend * math.sin(angle)) for x, y, angle in roots]
    while tips:
        x, y, angle, thickness, curl = tips.pop()
        while thickness > 0.8:
            angle += random.gauss(curl, 0.16)
            end = x + 8 * math.cos(angle), y + 8 * math.sin(angle)
            draw.line((x, y, *end), min(255, int(90 + 40 * thickness)), round(thickness))
            (x, y), thickness, curl = end, thickness * 0.975, curl * 0.96
            if random.random() < 0.055:
                tips.append((x, y, angle + random.choice([-1, 1]) * random.uniform(0.5, 1.2), thickness * 0.65, 0))
    return np.asarray(layer.reduce(2).filter(ImageFilter.GaussianBlur(0.6))) / 255


def endoscopy() -> Image.Image:
    """A wet, folded tube or wall, lit from the camera."""
    across, down = ACROSS - random.gauss(0, 0.35), DOWN - random.gauss(0, 0.35)
    radius = np.hypot(across + 0.08 * noise(4), down * random.uniform(0.7, 1.5) + 0.08 * noise(4)) + 0.02
    rings = (np.log(radius + 0.1) * random.uniform(1, 3.5) + 0.3 * noise(3)) % 1
    ridges = np.sin(np.arctan2(down, across) * random.randint(4, 14) + 1.5 * noise(5)) * radius
    relief = random.choice([0, 0.5, 1]) * np.sin(np.pi * rings**2) + random.choice([0, 0, 0.5]) * ridges
    relief = relief + random.uniform(0.1, 0.5) * np.abs(noise(random.randint(4, 9)))
    for _ in range(random.choice([0, 0, 1, 3])):  # Polyps.
        distance = np.hypot(ACROSS - random.gauss(0, 0.4), DOWN - random.gauss(0, 0.4)) + 0.02 * noise(9)
        relief = relief + 4 * np.sqrt((random.uniform(0.1, 0.4) ** 2 - distance**2).clip(0))
    slopes = np.gradient(relief + random.uniform(0.002, 0.012) * noise(60), 0.08)
    facing = 1 / np.sqrt(1 + (slopes[0] - 0.4 * DOWN) ** 2 + (slopes[1] - 0.4 * ACROSS) ** 2)
    light = (1 - random.choice([0.3, 0.9, 1]) * np.exp(-((radius / random.uniform(0.15, 0.6)) ** 2))) * (
        1 + 0.15 * noise(3)
    )
    roots = [(random.uniform(0, SIDE), random.uniform(0, SIDE), random.uniform(0, 7)) for _ in range(12)]
    wall = random.uniform(0.5, 0.8) * (1 - random.uniform(0, 0.3) * vessels(roots, 1.8)) * (1 + 0.03 * noise(30))
    glints = (facing + 0.012 * noise(70) + 0.025 * noise(7) > random.uniform(1.02, 1.05)) * (light > 0.6)
    return through_scope(picture_of(wall * light * (0.35 + 0.65 * facing) + glints * 0.7))


def through_scope(view: Image.Image) -> Image.Image:
    """A picture as an endoscope's screen shows it: round, eight-sided or square, and often beside text."""
    shape = random.choice(
        [np.hypot(ACROSS, DOWN) < random.uniform(0.95, 1.25), abs(ACROSS) + abs(DOWN) < 1.7, abs(ACROSS) < 2]
    )
    view = picture_of(np.asarray(view.resize((SIDE, SIDE))) / 255 * shape)
    view = view.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.2)))
    if random.random() < 0.55:
        return view
    screen = Image.new("L", (int(SIDE * random.uniform(1.3, 1.9)), int(SIDE * random.uniform(1, 1.4))))
    screen.paste(view, (screen.width - SIDE - random.randint(0, 20), (screen.height - SIDE) // 2))
    for top in random.sample(range(10, screen.height - 10, 16), random.randint(3, 9)):
        text = "".join(random.choices("ABCDEINOST0123456789:/ ", k=random.randint(4, 12)))
        ImageDraw.Draw(screen).text((8, top), text, random.randint(180, 255), font_size=12)
    return screen


def fundus() -> Image.Image:
    """The back of an eye: a bright disc, vessels that arch around a dark macula, and sometimes exudates."""
    x, y = random.uniform(-0.7, -0.1), random.gauss(0, 0.1)

    def spot(across: float, down: float, radius: float, sharpness: int = 2) -> np.ndarray:
        return np.exp(-((np.hypot(ACROSS - across, DOWN - down) / radius) ** sharpness))

    values = random.uniform(0.3, 0.6) * (1 - random.uniform(0.1, 0.5) * (ACROSS**2 + DOWN**2) + 0.06 * noise(4))
    values = values * (1 + random.uniform(0, 0.05) * noise(45)) * (1 - 0.35 * spot(x + 0.7, y, 0.2))
    values = values + random.uniform(0.2, 0.45) * spot(x, y, random.uniform(0.1, 0.2), 5)
    for _ in range(random.choice([0, 0, 5, 30])):
        lesion = spot(random.gauss(0.2, 0.35), random.gauss(0, 0.35), random.uniform(0.008, 0.05))
        values = values + random.uniform(-0.2, 0.3) * lesion
    angles = [side * angle + random.gauss(0, 0.15) for side in (-1, 1) for angle in (1.3, 1.6, 2.3, 2.8)]
    tree = vessels([((x + 1) * SIDE / 2, (y + 1) * SIDE / 2, angle) for angle in angles], 3.6, -0.07)
    values = (
        values * (1 - random.uniform(0.2, 0.5) * tree) * (np.hypot(ACROSS, DOWN) < random.choice([0.97, 0.97, 1.2, 2]))
    )
    return picture_of(values[:, :: random.choice([-1, 1])])


def histology() -> Image.Image:
    """Stained tissue: fibrous stroma, clear spaces, glands lined with cells, and scattered nuclei."""
    zoom = random.choice([0.5, 0.8, 1.2, 2, 3.5])
    stroma = random.uniform(0.55, 0.8) + 0.05 * noise(8) + random.uniform(0.02, 0.07) * noise(int(130 / zoom))
    stroma = stroma + random.uniform(0, 0.09) * np.sin(random.uniform(6, 25) * noise(4) + noise(40))
    spaces = noise(random.choice([3, 6, 14, 30])) + 0.2 * noise(50) > random.uniform(0.4, 2.5)
    slide = picture_of(np.where(spaces, 0.94, stroma)).resize((2 * SIDE, 2 * SIDE), Image.Resampling.BILINEAR)
    draw, darkness = ImageDraw.Draw(slide), random.randint(40, 120)

    def oval(x: float, y: float, radius: float, shade: int) -> None:
        width, height = (radius * random.uniform(0.65, 1.35) for _ in range(2))
        draw.ellipse((x - width, y - height, x + width, y + height), shade)

    crowding = noise(6)
    for _ in range(int(random.uniform(500, 5000) / zoom**1.6)):
        x, y = random.randrange(SIDE), random.randrange(SIDE)
        if not spaces[y, x] and crowding[y, x] > random.gauss(-0.3, 1):
            oval(2 * x, 2 * y, 3 * zoom, darkness + random.randint(-25, 40))
    for _ in range(int(random.choice([0, 0, 15, 50]) / zoom)):
        x, y, radius = random.randrange(2 * SIDE), random.randrange(2 * SIDE), random.uniform(12, 35) * zoom
        oval(x, y, radius, darkness + 70)
        oval(x, y, radius * 0.45, 238)
        for angle in np.arange(0, 2 * math.pi, 5 * zoom / radius):
            oval(x + radius * math.cos(angle), y + radius * math.sin(angle), 2.6 * zoom, darkness)
    return picture_of(np.asarray(slide.reduce(2).filter(ImageFilter.GaussianBlur(0.4))) / 255 + 0.025 * noise(SIDE))
