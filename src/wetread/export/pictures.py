"""Pictures for people: a frame at display size, and a heat map over it."""

import base64
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image as Pil
from PIL import ImageDraw

from wetread.domain import Concept, Evidence, Finding, NotAnImageError, Reading
from wetread.imaging.sources import identify

Locate = Callable[[str], Path]
"""From a file's name in a reading to where it lies."""

_AMBER = (255, 176, 32)
_MOST_OPAQUE = 0.5


def frame_picture(path: Path, frame: int, side: int, window: str = "auto") -> tuple[Pil.Image, tuple[int, int]]:
    """The frame, no longer than `side`, and the source's width and height."""
    source = identify(path, path.name)
    if source.problem:
        raise NotAnImageError(source.problem.reason)
    stack = source.open()
    picture = Pil.fromarray(stack.render(frame, window, side))
    picture.thumbnail((side, side), Pil.Resampling.BILINEAR)
    return picture, stack.size


def heat_layer(evidence: Evidence) -> Pil.Image:
    """Amber, as opaque as the heat is strong."""
    layer = Pil.new("RGBA", (len(evidence.heat[0]), len(evidence.heat)), _AMBER)
    layer.putalpha(Pil.fromarray((np.array(evidence.heat) * 2.55 * _MOST_OPAQUE).astype(np.uint8)))
    return layer


def overlay(picture: Pil.Image, source_size: tuple[int, int], marks: Sequence[tuple[str, Evidence]]) -> Pil.Image:
    """Each label's heat and box, drawn on the picture of their frame."""
    scale, drawn = picture.width / source_size[0], picture.convert("RGB")
    for _, evidence in marks:
        x, y, width, height = (round(value * scale) for value in evidence.extent)
        layer = heat_layer(evidence).resize((max(1, width), max(1, height)), Pil.Resampling.BICUBIC)
        layer.putalpha(layer.getchannel("A").point(lambda level: level / len(marks) ** 0.5))
        drawn.paste(layer, (x, y), layer)
    pen, text_size = ImageDraw.Draw(drawn), max(10, drawn.width // 45)
    for label, evidence in marks:
        x, y, width, height = (round(value * scale) for value in evidence.box)
        pen.rectangle((x, y, x + width, y + height), outline=_AMBER, width=max(1, drawn.width // 400))
        text = label.replace("_", " ")
        left = max(0, min(x + 3, drawn.width - 3 - pen.textlength(text, font_size=text_size)))
        pen.text((left, y + 2), text, fill="white", font_size=text_size, stroke_width=1, stroke_fill="black")
    return drawn


def label_overlays(reading: Reading, locate: Locate, side: int) -> Iterator[tuple[str, Pil.Image]]:
    """A picture for each present finding, by name, or else for each concept, by CUI."""
    present = {finding.name: finding for finding in reading.findings if finding.state == "present"}
    labels: Mapping[str, Finding | Concept] = present if reading.findings else {c.cui: c for c in reading.concepts}
    picture_of = cache(lambda file, frame: frame_picture(locate(file), frame, side))
    for key, label in labels.items():
        if evidence := label.evidence:
            yield key, overlay(*picture_of(evidence.file, evidence.frame), [(label.name, evidence)])


def encoded(picture: Pil.Image, kind: str, quality: int = 90) -> bytes:
    picture.save(content := io.BytesIO(), kind, quality=quality)
    return content.getvalue()


def data_address(picture: Pil.Image, kind: str) -> str:
    return f"data:image/{kind.lower()};base64,{base64.b64encode(encoded(picture, kind)).decode()}"
