"""Readings as one self-contained page, with evidence and measurements over the images. It needs no script."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TextIO

import jinja2

from wetread.domain import Concept, Evidence, Finding, Measurement, Outline, Reading, WetreadError
from wetread.export import fields
from wetread.export.pictures import Locate, data_address, heat_layer, reading_picture
from wetread.system.parallel import ordered_map

_SIDE = 640
_MAX_FIGURES = 6


@dataclass(frozen=True)
class Figure:
    """One frame of a study, and what is drawn over it in the source's pixels."""

    name: str
    frame: int
    url: str
    size: tuple[int, int]
    marks: list[tuple[int, Evidence, str]]
    """Each label's position in the study's list, its evidence, and its heat map as a URL."""
    measurements: list[Measurement]
    outlines: list[Outline]


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.globals["fields"] = fields
    return environment


def write_html(readings: Iterable[Reading], output: TextIO, locate: Locate = Path) -> None:
    def study(reading: Reading) -> dict[str, object]:
        named = fields.named_findings(reading)
        others = sorted(set(reading.findings) - set(named), key=lambda finding: (-finding.probability, finding.name))
        labels: list[Finding | Concept] = [*named, *others, *reading.concepts]
        shown = len(named) if reading.findings else len(labels)
        drawn = figures(reading, [label.evidence for label in labels], locate)
        return {"reading": reading, "labels": labels, "shown": shown, "figures": drawn}

    output.writelines(templates().get_template("readings.html").generate(studies=ordered_map(study, readings)))


def figures(reading: Reading, heat_maps: Sequence[Evidence | None], locate: Locate) -> list[Figure]:
    """Return each frame that has one of these heat maps, then a few of the other frames that were read."""
    if not reading.context.shows_images:
        return []
    evidence = [(number, seen) for number, seen in enumerate(heat_maps) if seen]
    marked = dict.fromkeys((seen.file, seen.frame) for _, seen in evidence)
    places = list(marked | dict.fromkeys((frame.file, frame.frame) for frame in reading.frames))
    found = []
    for place in places[: max(_MAX_FIGURES, len(marked))]:
        try:
            picture, size = reading_picture(reading, *place, locate, _SIDE)
        except WetreadError:
            continue  # The file was changed or removed after it was read.
        found.append(
            Figure(
                name=fields.file_name(place[0]),
                frame=place[1],
                url=data_address(picture, "JPEG"),
                size=size,
                marks=[
                    (number, seen, data_address(heat_layer(seen), "PNG"))
                    for number, seen in evidence
                    if (seen.file, seen.frame) == place
                ],
                measurements=[item for item in reading.measurements if (item.file, item.frame) == place],
                outlines=[item for item in reading.outlines if (item.file, item.frame) == place],
            )
        )
    return found
