"""What the structured reports share: content items, the observer, and the document around them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code as DicomCode

from wetread.domain import Reading
from wetread.export import codes
from wetread.export.codes import Code
from wetread.export.dicom.common import Instance, common_arguments, device_uid, finished
from wetread.export.dicom.encoding import set_content
from wetread.export.origin import Origin, dataset_of, one_line

COMMENT = Code("121106", "DCM", "Comment")


def document(
    sr_class: Any, kind: str, root: Dataset, items: Sequence[bytes], origin: Origin, earlier: Sequence[Instance]
) -> Dataset:
    """Make a preliminary, unverified report of a root's encoded items. It supersedes the last one of its kind."""
    arguments, predecessor = common_arguments(kind, origin, earlier)
    flags = {"is_complete": False, "is_final": False, "is_verified": False, "record_evidence": False}
    report: Dataset = sr_class([origin.header], root, **flags, **arguments)
    images = [Instance(one.SOPInstanceUID, one.SeriesInstanceUID, one.SOPClassUID) for one in origin.distinct]
    report.CurrentRequestedProcedureEvidenceSequence = _references(origin, images)
    if predecessor:
        report.PredecessorDocumentsSequence = _references(origin, [predecessor])
    return set_content(finished(report, origin), items)


def caveats(reading: Reading) -> str:
    """Return the research note, and any warning that the text is unchecked or the image unassessed."""
    notes = [codes.RESEARCH_NOTE]
    if reading.report and not reading.report.checked:
        notes.append("The text was not checked against the findings.")
    if not reading.findings:
        notes.append("This kind of image was not assessed for disease.")
    return " ".join(notes)


def dicom_code(code: Code) -> DicomCode:
    return DicomCode(one_line(code.value), code.scheme, one_line(code.meaning, 64))


@lru_cache(maxsize=8)
def device_observer(model: str) -> Any:
    device = sr.DeviceObserverIdentifyingAttributes(device_uid(model), "wetread", "wetread", f"model {model}")
    observer = sr.ObserverContext(dicom_code(Code("121007", "DCM", "Device")), device)
    return sr.ObservationContext(observer_device_context=observer)


def text_item(name: Code, text: str) -> Any:
    lines = (re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in text.splitlines())
    return sr.TextContentItem(dicom_code(name), "\r\n".join(lines), "CONTAINS")


def container(name: Code, items: Sequence[Any]) -> Any:
    item = sr.ContainerContentItem(dicom_code(name), is_content_continuous=False, relationship_type="CONTAINS")
    item.ContentSequence = sr.ContentSequence(items)
    return item


def _references(origin: Origin, instances: Sequence[Instance]) -> list[Dataset]:
    by_series: dict[str, list[Dataset]] = {}
    for instance in instances:
        reference = dataset_of(ReferencedSOPClassUID=instance.sop_class, ReferencedSOPInstanceUID=instance.uid)
        by_series.setdefault(instance.series, []).append(reference)
    series = [dataset_of(SeriesInstanceUID=uid, ReferencedSOPSequence=items) for uid, items in by_series.items()]
    return [dataset_of(StudyInstanceUID=origin.header.StudyInstanceUID, ReferencedSeriesSequence=series)]
