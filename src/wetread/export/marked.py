"""The one picture that stands for a reading on paper and in a PACS, with its findings and measurements drawn."""

from typing import NamedTuple

from PIL import Image as Pil

from wetread.domain import Concept, Finding, Frame, Reading
from wetread.export.pictures import Locate, overlay, reading_picture, with_anatomy
from wetread.vocabulary import Vocabulary

_SIDE, _MIN_WIDTH, _MAX_HEIGHT = 1024, 512, 4096
_MAX_MARKS = 3


class Marked(NamedTuple):
    picture: Pil.Image
    frame: Frame


def marked_picture(reading: Reading, locate: Locate, vocabulary: Vocabulary) -> Marked:
    """Draw up to three present or flagged findings, or concepts if there are no findings, on their frame."""
    named = [f for f in reading.findings if (f.state == "present" or f.flagged) and f.name not in vocabulary.stand_ins]
    named.sort(key=lambda finding: (vocabulary[finding.name].urgency != "urgent", -finding.probability))
    labels: list[Finding | Concept] = [*named] if reading.findings else [*reading.concepts[:1]]
    explained = [(label, label.evidence) for label in labels if label.evidence]
    place = (explained[0][1].file, explained[0][1].frame) if explained else None
    frame = next((one for one in reading.frames if (one.file, one.frame) == place), reading.frames[0])
    # A broader finding can share its evidence with a narrower one, whose name then stands.
    captions = {evidence: _caption(label) for label, evidence in explained if (evidence.file, evidence.frame) == place}
    picture, size = reading_picture(reading, frame.file, frame.frame, locate, _SIDE)
    if picture.width < _MIN_WIDTH:  # Captions would be illegible.
        picture = picture.resize((_MIN_WIDTH, min(_MAX_HEIGHT, round(picture.height * _MIN_WIDTH / picture.width))))
    picture = with_anatomy(picture, size, reading, frame.file, frame.frame)
    return Marked(overlay(picture, size, [(text, seen) for seen, text in captions.items()][:_MAX_MARKS]), frame)


def _caption(label: Finding | Concept) -> str:
    if isinstance(label, Concept):
        return f"{label.name} {label.probability:.2f}"
    words = "check" if label.flagged else None, label.side, label.name, f"{label.probability:.2f}"
    return " ".join(filter(None, words))
