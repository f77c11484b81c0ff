"""Secondary Captures: the overlay, and any source picture that was not DICOM."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from highdicom.sc import SCImage
from PIL import Image as Pil
from PIL import ImageDraw
from pydicom import Dataset

from wetread.domain import Concept, Finding, Frame, Reading
from wetread.export.codes import RESEARCH_NOTE
from wetread.export.dicom.common import Instance, common_arguments, finished
from wetread.export.origin import Origin, dataset_of
from wetread.export.pictures import Locate, frame_picture, overlay
from wetread.vocabulary import Vocabulary

_OVERLAY_SIDE, _MIN_WIDTH, _MAX_HEIGHT = 1024, 512, 4096
_MAX_ROWS = 2**16 - 1  # A source is not reduced, so that a report's coordinates hold for its copy.
_MAX_MARKS = 3


def source_captures(origin: Origin, locate: Locate) -> Iterator[Dataset]:
    """Yield a copy of each picture that was not DICOM, so that the reports have an image in the PACS to refer to."""
    for number, frame in enumerate(origin.made_up, start=1):
        own = {"sop_instance_uid": origin.instances[frame].SOPInstanceUID, "instance_number": number}
        picture = frame_picture(locate(frame.file), frame.frame, _MAX_ROWS)[0].convert("L")
        yield _capture(picture, origin, common_arguments("source", origin)[0] | own)


def overlay_capture(
    reading: Reading, origin: Origin, locate: Locate, earlier: Sequence[Instance], vocabulary: Vocabulary
) -> Iterator[Dataset]:
    """Yield a picture of the present and flagged findings, or else of the likeliest label."""
    findings = sorted(
        (f for f in reading.findings if f.name not in vocabulary.stand_ins), key=lambda finding: -finding.probability
    )
    labels: list[Finding | Concept] = [*findings, *reading.concepts]
    explained = [(label, label.evidence) for label in labels if label.evidence]
    chosen = [(label, evidence) for label, evidence in explained if _is_named(label)] or explained[:1]
    if not chosen:
        return
    first = chosen[0][1]
    # A broader finding can share its evidence with a narrower one, whose name then stands.
    captions = {mark: _caption(label) for label, mark in chosen if (mark.file, mark.frame) == (first.file, first.frame)}
    picture, size = frame_picture(locate(first.file), first.frame, _OVERLAY_SIDE)
    if picture.width < _MIN_WIDTH:
        picture = picture.resize((_MIN_WIDTH, min(_MAX_HEIGHT, round(picture.height * _MIN_WIDTH / picture.width))))
    shown = [(caption, mark) for mark, caption in captions.items()]
    drawn, text_size = overlay(picture, size, shown[:_MAX_MARKS]), picture.width // 42
    page = Pil.new("RGB", (drawn.width, drawn.height + 2 * text_size))
    page.paste(drawn)
    ImageDraw.Draw(page).text(
        (text_size / 2, drawn.height + text_size / 2), RESEARCH_NOTE, "white", font_size=text_size
    )
    capture = _capture(page, origin, common_arguments("overlay", origin, earlier)[0])
    capture.ImageComments = RESEARCH_NOTE
    capture.SourceImageSequence = [
        _source(origin, frame) for frame in origin.instances if (frame.file, frame.frame) == (first.file, first.frame)
    ]
    yield capture


def _is_named(label: Finding | Concept) -> bool:
    return isinstance(label, Finding) and (label.state == "present" or label.flagged)


def _caption(label: Finding | Concept) -> str:
    if isinstance(label, Concept):
        return f"{label.name} {label.probability:.2f}"
    return " ".join(filter(None, (label.side, label.name, label.state, f"{label.probability:.2f}")))


def _source(origin: Origin, frame: Frame) -> Dataset:
    header = origin.instances[frame]
    number = {"ReferencedFrameNumber": frame.frame + 1} if header.NumberOfFrames > 1 else {}
    return dataset_of(
        ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID, **number
    )


def _capture(picture: Pil.Image, origin: Origin, arguments: dict[str, Any]) -> Dataset:
    colours = "RGB" if picture.mode == "RGB" else "MONOCHROME2"
    capture = SCImage.from_ref_dataset(
        origin.header, np.asarray(picture), colours, 8, "PATIENT", patient_orientation=("L", "F"), **arguments
    )
    # highdicom insists on an orientation, which is not known. The source may have had a name burnt in.
    capture.update({"PatientOrientation": "", "Laterality": "", "BurnedInAnnotation": "YES", "ConversionType": "WSD"})
    return finished(capture, origin)
