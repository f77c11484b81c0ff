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
from wetread.export.marked import marked_picture
from wetread.export.origin import Origin, dataset_of
from wetread.export.pictures import Locate, frame_picture
from wetread.vocabulary import Vocabulary

_MAX_ROWS = 2**16 - 1  # A source is not reduced, so that a report's coordinates hold for its copy.


def source_captures(origin: Origin, locate: Locate) -> Iterator[Dataset]:
    """Yield a copy of each picture that was not DICOM, so that the reports have an image in the PACS to refer to."""
    for number, frame in enumerate(origin.made_up, start=1):
        own = {"sop_instance_uid": origin.instances[frame].SOPInstanceUID, "instance_number": number}
        picture = frame_picture(locate(frame.file), frame.frame, _MAX_ROWS)[0].convert("L")
        yield _capture(picture, origin, common_arguments("source", origin)[0] | own)


def overlay_capture(
    reading: Reading, origin: Origin, locate: Locate, earlier: Sequence[Instance], vocabulary: Vocabulary
) -> Iterator[Dataset]:
    """Yield the marked picture, if the reading has evidence, over a line that says it is for research."""
    labels: list[Finding | Concept] = [*reading.findings, *reading.concepts]
    if not any(label.evidence for label in labels):
        return
    drawn, frame = marked_picture(reading, locate, vocabulary)
    text_size = drawn.width // 42
    page = Pil.new("RGB", (drawn.width, drawn.height + 2 * text_size))
    page.paste(drawn)
    place = text_size / 2, drawn.height + text_size / 2
    ImageDraw.Draw(page).text(place, RESEARCH_NOTE, "white", font_size=text_size)
    capture = _capture(page, origin, common_arguments("overlay", origin, earlier)[0])
    capture.ImageComments = RESEARCH_NOTE
    capture.SourceImageSequence = [_source(origin, frame)] if frame in origin.instances else []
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
