"""The test-split figures in the page on anatomy, with 95% intervals. Never choose anything by them.

python scripts/gather_not_radiology.py build/unseen-photographs --test
python benchmarks/anatomy.py DATA [--photographs build/unseen-photographs] [--model BUNDLE] [--only ratio,children]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import stats
from sklearn.metrics import roc_auc_score

import wetread
from wetread.datasets.loading import load_collection
from wetread.domain.concepts import AP, SAGITTAL
from wetread.model.anatomy.masks import ORGANS
from wetread.model.technique import LOOKS_LIKE_CHILD

CHANGED_FILMS = 120


def show_share(title, hits):
    low, high = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    print(f"  {title}: {sum(hits)} of {len(hits)}, {np.mean(hits):.1%} ({low:.1%} to {high:.1%})")


def show_statistic(title, statistic, *samples):
    options = {"paired": True, "vectorized": False, "n_resamples": 1000, "method": "percentile", "rng": 0}
    low, high = stats.bootstrap(samples, statistic, **options).confidence_interval
    print(f"  {title}: {statistic(*samples):.3f} ({low:.3f} to {high:.3f}), of {len(samples[0])}")


def frontal_films(folder):
    """Each test case with its first frontal film."""
    cases = load_collection(folder).split("test")
    films = ((case, [image for image in case.images if image.acquisition.view != SAGITTAL]) for case in cases)
    return [(case, images[0]) for case, images in films if images]


def read(model, films, **options):
    return model.read([image.path for _, image in films], per_image=True, **options)


def ratio_of(reading):
    return next((measurement.value for measurement in reading.measurements), None)


def ratio(model, data):
    print("The cardiothoracic ratio")
    films = [film for film in frontal_films(data / "anatomy") if film[0].attribute("cardiothoracic_ratio")]
    pairs = [
        (ratio_of(reading), float(case.attribute("cardiothoracic_ratio")))
        for (case, _), reading in zip(films, read(model, films), strict=True)
    ]
    show_share("stated, Wingspan", [value is not None for value, _ in pairs])
    show_statistic("mean error, Wingspan", np.mean, [abs(value - true) for value, true in pairs if value])

    films = [film for film in frontal_films(data / "iu-xray") if "cardiomegaly" in film[0].findings]
    pairs = [(c.findings["cardiomegaly"], ratio_of(r)) for (c, _), r in zip(films, read(model, films), strict=True)]
    show_share("stated, IU X-Ray", [value is not None for _, value in pairs])
    show_statistic("AUC for cardiomegaly, IU X-Ray", roc_auc_score, *zip(*(p for p in pairs if p[1]), strict=True))

    films = [film for film in frontal_films(data / "nih") if film[1].acquisition.view == AP]
    show_share("stated for an AP film without a header", [ratio_of(r) is not None for r in read(model, films)])


def outlines(model, data):
    print("Outlines")
    films = frontal_films(data / "anatomy")
    dice, held = {organ: [] for organ in ORGANS}, []
    for (case, image), reading in zip(films, read(model, films, explain=True), strict=True):
        drawn = {outline.name: outline.points for outline in reading.outlines}
        held.append("left_lung" in drawn)
        if case.attribute("cardiothoracic_ratio"):
            labels = np.asarray(Image.open(image.anatomy.mask))
            for label, organ in enumerate(ORGANS, start=1):
                found, true = Image.new("1", labels.shape[::-1]), labels == label
                if organ in drawn:
                    ImageDraw.Draw(found).polygon(drawn[organ], 1)
                dice[organ].append(2 * (true & found).sum() / (true.sum() + np.sum(found)))
    for organ, values in dice.items():
        show_statistic(f"Dice, {organ}, Wingspan", np.mean, values)
    show_share("lungs outlined, all test films with masks or boxes", held)


def bordered(film, level, grain, text=""):
    size = film.width * 3 // 2, film.height * 3 // 2
    border = Image.fromarray(np.random.default_rng(0).normal(level, grain, size[::-1]).clip(0, 255).astype(np.uint8))
    border.paste(film, (film.width // 3, film.height // 5))
    ImageDraw.Draw(border).text((4, 4), text, 255 - level, font_size=14)
    return border


CHANGES = {
    "white border": lambda film, _: bordered(film, 255, 0),
    "grainy white border": lambda film, _: bordered(film, 240, 4),
    "black border with markers": lambda film, _: bordered(film, 0, 0, "PORTABLE      L"),
    "turned": lambda film, number: film.rotate(90 * (1 + number % 3), expand=True),
    "negative": lambda film, _: ImageOps.invert(film),
}


def hanging(model, data):
    print("Present findings that are kept, on ChestX-ray14")
    films = frontal_films(data / "nih")
    readings = read(model, films)
    show_share("films that were turned or inverted needlessly", [bool(reading.corrections) for reading in readings])

    def present(reading):
        return {finding.name for finding in reading.findings if finding.state == "present"}

    abnormal = [(image, present(r)) for (_, image), r in zip(films, readings, strict=True) if present(r)]
    abnormal = abnormal[:: max(1, len(abnormal) // CHANGED_FILMS)]
    for title, change in CHANGES.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.png") for number in range(len(abnormal))]
            for number, (image, _) in enumerate(abnormal):
                change(Image.open(image.path).convert("L"), number).save(paths[number], compress_level=1)
            after = map(present, model.read(paths))
            show_share(title, [name in now for (_, was), now in zip(abnormal, after, strict=True) for name in was])


def children(model, data):
    print("Films noted as a child's, from their pixels")
    nih = frontal_films(data / "nih")
    groups = {
        "children of 1 to 5, Kermany": frontal_films(data / "children"),
        "children up to 12, ChestX-ray14": [film for film in nih if film[0].age <= 12],
        "adults, ChestX-ray14": [film for film in nih if film[0].age >= 18],
        "IU X-Ray, taken to be adults": frontal_films(data / "iu-xray"),
    }
    for title, films in groups.items():
        show_share(title, [LOOKS_LIKE_CHILD in (reading.technique or "") for reading in read(model, films)])


def declined(model, folders):
    print("Pictures that are declined")
    for title, folder in folders.items():
        show_share(title, [reading.status == "declined" for reading in model.read(folder, per_image=True)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photographs", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", help="some of ratio, outlines, hanging and children, joined by commas")
    arguments = parser.parse_args()
    loaded = wetread.load(arguments.model) if arguments.model else wetread.load()
    for measure in (ratio, outlines, hanging, children):
        if not arguments.only or measure.__name__ in arguments.only.split(","):
            measure(loaded, arguments.data)
    if arguments.photographs:
        declined(loaded, {"unseen photographs": arguments.photographs, "ROCO figures": arguments.data / "roco/test"})
