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
from wetread.export.dicom.common import Earlier, finished, identity
from wetread.export.origin import Origin, dataset_of
from wetread.export.pictures import Locate, frame_picture, overlay
from wetread.vocabulary import chest

_OVERLAY_SIDE, _SOURCE_SIDE, _NARROWEST = 1024, 4096, 512
_MOST_MARKS = 3


def source_captures(origin: Origin, locate: Locate) -> Iterator[Dataset]:
    """A report must refer to its images, and a PACS can only show what it holds."""
    for number, frame in enumerate(origin.made_up, start=1):
        own = {"sop_instance_uid": origin.instances[frame].SOPInstanceUID, "instance_number": number}
        picture = frame_picture(locate(frame.file), frame.frame, _SOURCE_SIDE)[0].convert("L")
        yield _capture(picture, origin, identity("source", origin)[0] | own)


def overlay_capture(reading: Reading, origin: Origin, locate: Locate, earlier: Sequence[Earlier]) -> Iterator[Dataset]:
    """Of the likeliest present findings; or else of the likeliest open one; or else of the likeliest concept."""
    findings = sorted(
        (f for f in reading.findings if f.name not in chest().stand_ins), key=lambda finding: -finding.probability
    )
    labels: list[Finding | Concept] = [*findings, *reading.concepts]
    explained = [(label, label.evidence) for label in labels if label.evidence]
    chosen = [pair for pair in explained if getattr(pair[0], "state", "") == "present"] or explained[:1]
    if not chosen:
        return
    first = chosen[0][1]
    # A broader finding can share its evidence with a narrower one, whose name then stands.
    captions = {
        mark: f"{label.name} {getattr(label, 'state', '')} {label.probability:.2f}"
        for label, mark in chosen
        if (mark.file, mark.frame) == (first.file, first.frame)
    }
    picture, size = frame_picture(locate(first.file), first.frame, _OVERLAY_SIDE)
    if picture.width < _NARROWEST:
        picture = picture.resize((_NARROWEST, min(_SOURCE_SIDE, round(picture.height * _NARROWEST / picture.width))))
    shown = [(caption, mark) for mark, caption in captions.items()]
    drawn, text_size = overlay(picture, size, shown[:_MOST_MARKS]), picture.width // 42
    page = Pil.new("RGB", (drawn.width, drawn.height + 2 * text_size))
    page.paste(drawn)
    ImageDraw.Draw(page).text(
        (text_size / 2, drawn.height + text_size / 2), RESEARCH_NOTE, "white", font_size=text_size
    )
    capture = _capture(page, origin, identity("overlay", origin, earlier)[0])
    capture.ImageComments = RESEARCH_NOTE
    capture.SourceImageSequence = [
        _source(origin, frame) for frame in origin.instances if (frame.file, frame.frame) == (first.file, first.frame)
    ]
    yield capture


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
