"""Readings as one self-contained page, with their evidence over the images. It needs no script."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import jinja2

from wetread.domain import Concept, Evidence, Finding, Reading, WetreadError
from wetread.export.pictures import Locate, data_address, frame_picture, heat_layer
from wetread.system.parallel import ordered_map

_SIDE = 640
_MOST_PICTURES = 6


def write_html(readings: Iterable[Reading], output: TextIO, locate: Locate = Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    studies = ordered_map(lambda reading: _study(reading, locate), readings)
    output.writelines(templates.get_template("readings.html").generate(studies=studies))


def _study(reading: Reading, locate: Locate) -> dict[str, Any]:
    order = ("present", "indeterminate", "absent").index
    findings = sorted(reading.findings, key=lambda finding: (order(finding.state), -finding.probability))
    labels: list[Finding | Concept] = [*findings, *reading.concepts]
    marked = [(label.evidence.file, label.evidence.frame) for label in labels if label.evidence]
    frames = list(dict.fromkeys([*marked, *((frame.file, frame.frame) for frame in reading.frames)]))
    pictures = []
    for file, frame in frames[: max(_MOST_PICTURES, len(set(marked)))]:
        try:
            picture, size = frame_picture(locate(file), frame, _SIDE)
        except WetreadError:
            continue  # It was changed or removed after it was read.
        marks = [
            (number, _mark(label.evidence, size))
            for number, label in enumerate(labels)
            if label.evidence and (label.evidence.file, label.evidence.frame) == (file, frame)
        ]
        pictures.append(
            {"name": Path(file).name, "frame": frame, "address": data_address(picture, "JPEG"), "marks": marks}
        )
    return {"reading": reading, "labels": labels, "pictures": pictures}


def _mark(evidence: Evidence, size: tuple[int, int]) -> dict[str, str]:
    def style(box: tuple[int, int, int, int]) -> str:
        sides = zip(("left", "top", "width", "height"), box, size * 2, strict=True)
        return ";".join(f"{side}:{100 * value / whole:.1f}%" for side, value, whole in sides)

    return {
        "heat": data_address(heat_layer(evidence), "PNG"),
        "extent": style(evidence.extent),
        "box": style(evidence.box),
    }
