"""Build the folder of photographs and documents that the starter learns to decline.

    python scripts/gather_not_radiology.py build/not-radiology
    python scripts/gather_not_radiology.py build/unseen-photographs --test

The photographs and screenshots come from Debian packages, so this needs `apt-get` and `dpkg`. The pages, charts and
textures are drawn here, and imitations of medical photographs in `draw_medical_photographs.py`. With `--test` it gives
other photographs, which the starter never sees.
"""

import io
import random
import re
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
from draw_medical_photographs import endoscopy, fundus, histology, through_scope
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

PACKAGES = (
    "gcompris-qt-data",
    "gimp-help-en",
    "lomiri-wallpapers-16.04",
    "lomiri-wallpapers-20.04",
    "mate-backgrounds",
    "opencv-doc",
    "palapeli-data",
    "plasma-workspace-wallpapers",
    "tuxpaint-data",
    "tuxpaint-stamps-default",
    "ukui-wallpapers",
)
# GCompris keeps its pictures in Qt resource files. These hold photographs; the test set takes others.
TRAINING_RESOURCES = ("categorization", "details", "explore_world_music", "lang", "paintings", "photo_hunter")
TEST_RESOURCES = ("erase", "explore_farm_animals", "explore_monuments", "explore_world_animals")
SIDE = 384
DRAWINGS_OF_EACH_KIND = 120
MEDICAL_DRAWINGS_OF_EACH_KIND = 250


@contextmanager
def unpacked(*packages: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-qq", *packages], cwd=folder, check=True)
        for package in sorted(Path(folder).glob("*.deb")):
            subprocess.run(["dpkg", "-x", package, Path(folder, "files")], check=True)
        yield Path(folder, "files")


def pictures_in(folder: Path, resources: Sequence[str]) -> Iterator[Image.Image]:
    for path in sorted(folder.rglob("*")):
        # GIMP's manual has photographs as JPEG, and hundreds of like screenshots as PNG.
        smallest = {".jpg": 12_000, ".png": None if "gimp" in path.parts else 30_000}.get(path.suffix)
        if smallest and not path.is_symlink() and path.stat().st_size > smallest and "-taj-" not in path.name:
            yield Image.open(path)
        elif path.suffix == ".rcc" and path.stem in resources:
            yield from embedded_pictures(path)


def embedded_pictures(resource: Path) -> Iterator[Image.Image]:
    """The WebP pictures that are stored whole in a file, other than icons."""
    content = resource.read_bytes()
    for found in re.finditer(rb"RIFF(....)WEBP", content, re.DOTALL):
        picture = Image.open(
            io.BytesIO(content[found.start() : found.start() + 8 + int.from_bytes(found[1], "little")])
        )
        if min(picture.size) >= 150:
            yield picture


def grey(picture: Image.Image) -> Image.Image:
    backdrop = Image.new("RGBA", picture.size, random.choice(["black", "white", "grey"]))
    return Image.alpha_composite(backdrop, picture.convert("RGBA")).convert("L")


def packaged_pictures() -> Iterator[tuple[str, Image.Image]]:
    with unpacked(*PACKAGES) as folder:
        for number, picture in enumerate(map(grey, pictures_in(folder, TRAINING_RESOURCES))):
            yield f"photo{number}--whole", picture
            # Close-ups of large photographs give the textures that are most easily taken for tissue.
            for crop in range(min(4, min(picture.size) // 400)):
                side = int(min(picture.size) * random.uniform(0.2, 0.6))
                left, top = (random.randrange(length - side) for length in picture.size)
                close_up = picture.crop((left, top, left + side, top + side))
                yield f"photo{number}--{crop}", through_scope(close_up) if random.random() < 0.15 else close_up


def test_pictures() -> Iterator[tuple[str, Image.Image]]:
    with unpacked("gcompris-qt-data") as folder:
        for resource in sorted(path for path in folder.rglob("*.rcc") if path.stem in TEST_RESOURCES):
            for number, picture in enumerate(embedded_pictures(resource)):
                yield f"{resource.stem}{number}", grey(picture)


def words(count: int) -> str:
    letters = string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits
    return " ".join("".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(count))


def page() -> Image.Image:
    picture = Image.new("L", (random.randint(500, 1000), random.randint(400, 1200)), random.randint(200, 255))
    draw, size = ImageDraw.Draw(picture), random.choice([10, 12, 16, 20, 28, 48])
    font, margin, ruled = ImageFont.load_default(size), random.randint(10, 80), random.random() < 0.3
    for top in range(margin, int(picture.height * random.uniform(0.3, 1)), int(size * random.uniform(1.2, 2.5))):
        draw.text((margin, top), words(random.randint(1, 18)), fill=random.randint(0, 60), font=font)
        if ruled:
            draw.line((margin, top, picture.width - margin, top), fill=80)
    picture = picture.rotate(random.gauss(0, 1), Image.Resampling.BILINEAR, fillcolor=230)
    return ImageOps.invert(picture) if random.random() < 0.3 else picture


def chart() -> Image.Image:
    picture = Image.new("L", (640, 480), 255)
    draw = ImageDraw.Draw(picture)
    draw.line([(50, 20), (50, 430), (620, 430)], fill=0, width=2)
    draw.text((200, 445), words(4), fill=0)
    step, kind = random.choice([6, 20, 60]), random.choice(["bars", "line", "dots", "shapes"])
    points = [(x, random.randint(40, 420)) for x in range(60, 580, step)]
    if kind == "line":
        draw.line(points, fill=random.randint(0, 120), width=random.randint(1, 3))
    for x, y in points if kind != "line" else []:
        reach = {"bars": (step * 0.7, 430 - y), "dots": (6, 6)}.get(kind) or (
            random.randint(9, 150),
            random.randint(9, 150),
        )
        shape = draw.rectangle if kind == "bars" or random.random() < 0.3 else draw.ellipse
        shape((x, y, x + reach[0], y + reach[1]), fill=random.randint(0, 200))
    return ImageOps.invert(picture) if random.random() < 0.3 else picture


def texture() -> Image.Image:
    generator = np.random.default_rng(random.getrandbits(32))
    grain = random.choice([2, 4, 8, 32, 128, SIDE, SIDE, SIDE])
    noise = Image.fromarray(generator.integers(0, 256, (grain, grain), np.uint8))
    picture = noise.resize((SIDE, SIDE), random.choice([Image.Resampling.NEAREST, Image.Resampling.BICUBIC]))
    if random.random() < 0.4:
        ramp = random.choice([Image.linear_gradient, Image.radial_gradient])("L").rotate(random.choice([0, 90, 180]))
        picture = Image.blend(picture, ramp.resize(picture.size), random.choice([0.5, 0.9, 1]))
    return picture.filter(ImageFilter.GaussianBlur(random.choice([0, 0, 1])))


def drawn_pictures() -> Iterator[tuple[str, Image.Image]]:
    counts = dict.fromkeys((page, chart, texture), DRAWINGS_OF_EACH_KIND)
    counts |= dict.fromkeys((endoscopy, fundus, histology), MEDICAL_DRAWINGS_OF_EACH_KIND)
    return ((f"{draw.__name__}{number}", draw()) for draw, count in counts.items() for number in range(count))


def main(folder: Path, *, test: bool) -> None:
    random.seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, picture in test_pictures() if test else chain(packaged_pictures(), drawn_pictures()):
        picture.thumbnail((SIDE, SIDE))
        picture.save(folder / f"{name}.jpg", quality=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]), test="--test" in sys.argv[2:])
