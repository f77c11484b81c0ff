"""A reading as DICOM objects of its source's study. Needs the `pacs` extra."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pydicom import Dataset

from wetread.domain import PeerError, Reading, UnreadableError
from wetread.export.dicom.captures import overlay_capture, source_captures
from wetread.export.dicom.common import Earlier
from wetread.export.dicom.reports import coded_report, text_report
from wetread.export.origin import Origin, origin_of
from wetread.export.pictures import Locate
from wetread.imaging.dicom.files import parsing, quietly
from wetread.storage.atomic import whole_file


def result_objects(
    reading: Reading, origin: Origin, locate: Locate, *, overlay: bool, earlier: Sequence[Earlier] = ()
) -> list[Dataset]:
    """Each supersedes the last of its kind among the `earlier` results."""
    with parsing():
        objects = [
            *source_captures(origin, locate),
            coded_report(reading, origin, earlier),
            text_report(reading, origin, earlier),
        ]
        return [*objects, *(overlay_capture(reading, origin, locate, earlier) if overlay else ())]


def save_object(dataset: Dataset, path: Path) -> None:
    with quietly(), whole_file(path) as draft:
        dataset.save_as(draft, enforce_file_format=True)


def write_dicom(readings: Iterable[Reading], folder: Path, locate: Locate = Path) -> list[str]:
    """Files are named by their UIDs, so a second run adds nothing. Gives what could not be written, and why."""
    problems = []
    for reading in (reading for reading in readings if reading.status == "read"):
        try:
            objects = result_objects(reading, origin_of(reading, locate), locate, overlay=True)
        except (UnreadableError, PeerError) as error:
            problems.append(f"{reading.id}: {error}")
            continue
        for dataset in objects:
            if not (path := folder / f"{dataset.SOPInstanceUID}.dcm").exists():
                save_object(dataset, path)
    return problems
