"""The two structured reports: TID 1500 for the coded findings, and TID 2000 for the draft."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.coding import Code as DicomCode
from pydicom.uid import BasicTextSRStorage

from wetread.domain import Reading, State
from wetread.export import codes
from wetread.export.codes import Code, Coded
from wetread.export.dicom.common import Earlier, finished, identity
from wetread.export.origin import VERSION, Origin, dataset_of, one_line, uid_for

_CONTAINS = "CONTAINS"
_COMMENT = Code("121106", "DCM", "Comment")
# Each section's heading, and the name of its text.
_SECTIONS = {
    "history": (Code("11329-0", "LN", "History"), Code("121060", "DCM", "History")),
    "technique": (
        Code("55111-9", "LN", "Current Procedure Descriptions"),
        Code("121065", "DCM", "Procedure Description"),
    ),
    "findings": (Code("59776-5", "LN", "Findings"), Code("121071", "DCM", "Finding")),
    "impression": (Code("19005-8", "LN", "Impressions"), Code("121073", "DCM", "Impression")),
    "advice": (Code("18783-1", "LN", "Recommendations"), Code("121075", "DCM", "Recommendation")),
    "notes": (Code("55107-7", "LN", "Addendum"), _COMMENT),
}


def coded_report(reading: Reading, origin: Origin, earlier: Sequence[Earlier]) -> Dataset:
    images = [
        sr.SourceImageForMeasurementGroup(header.SOPClassUID, header.SOPInstanceUID) for header in origin.distinct
    ]
    labels = codes.coded_labels(reading)
    # highdicom takes over a millisecond to build a group, so it builds one per label, and each study fills in a copy.
    blanks = [_blank_group(coded.label, coded.state, origin.model) for coded in labels]
    procedure = _code(Code("363679005", "SCT", "Imaging procedure"))
    report = sr.MeasurementReport(_observer(origin.model), procedure, blanks[:1])
    groups = [_filled(blank[0], coded, origin, images) for blank, coded in zip(blanks, labels, strict=True)]
    report[0].ContentSequence[-1].update(dataset_of(ContentSequence=groups))
    notes = _container(Code("C0034375", "UMLS", "Qualitative Evaluations"), [_text(_COMMENT, _notes(reading))])
    report[0].ContentSequence.append(notes)
    document = _document(sr.Comprehensive3DSR, "coded", report[0], origin, earlier)
    document.CodingSchemeIdentificationSequence = [
        CodingSchemeIdentificationItem("UMLS", "Unified Medical Language System", uid="2.16.840.1.113883.6.86"),
        CodingSchemeIdentificationItem(codes.PRIVATE_SCHEME, "wetread findings", uid=uid_for("findings")),
    ]
    return document


def text_report(reading: Reading, origin: Origin, earlier: Sequence[Earlier]) -> Dataset:
    root = sr.ContainerContentItem(_code(codes.REPORT), is_content_continuous=False, template_id="2000")
    language = sr.LanguageOfContentItemAndDescendants(_code(Code("en-US", "RFC5646", "English (United States)")))
    sections = [
        _container(_SECTIONS[part][0], [_text(_SECTIONS[part][1], text)]) for part, text in _parts(reading) if text
    ]
    root.ContentSequence = sr.ContentSequence([*language, *_observer(origin.model), *sections])
    # highdicom has no Basic Text SR, which is an Enhanced SR with fewer kinds of content.
    document = _document(sr.EnhancedSR, "text", root, origin, earlier)
    document.SOPClassUID = document.file_meta.MediaStorageSOPClassUID = BasicTextSRStorage
    return document


def _parts(reading: Reading) -> Iterator[tuple[str, str | None]]:
    report = reading.report
    yield "history", report.clinical.text if report else None
    yield "technique", reading.technique
    yield "findings", report.findings if report else reading.caption
    yield "impression", report.impression if report else None
    yield "advice", report.advice if report else None
    yield "notes", _notes(reading, with_technique=False)


def _notes(reading: Reading, *, with_technique: bool = True) -> str:
    unchecked = (
        "The text was not checked against the findings." if reading.report and not reading.report.checked else ""
    )
    scope = "" if reading.findings else "This kind of image was not assessed for disease."
    return " ".join(
        filter(None, (codes.RESEARCH_NOTE, reading.technique if with_technique else None, unchecked, scope))
    )


def _document(kind: Any, name: str, content: Dataset, origin: Origin, earlier: Sequence[Earlier]) -> Dataset:
    arguments, last = identity(name, origin, earlier)
    # Handed the whole tree, highdicom would copy and walk it, which takes longer than all the rest.
    items, content.ContentSequence = content.ContentSequence, sr.ContentSequence(content.ContentSequence[:1])
    document: Dataset = kind(
        [origin.header],
        content,
        is_complete=False,
        is_final=False,
        is_verified=False,
        record_evidence=False,
        **arguments,
    )
    document.ContentSequence = list(items)
    document.CurrentRequestedProcedureEvidenceSequence = _references(
        origin,
        [Earlier(header.SOPInstanceUID, header.SeriesInstanceUID, header.SOPClassUID) for header in origin.distinct],
    )
    if last:
        document.PredecessorDocumentsSequence = _references(origin, [last])
    return finished(document, origin)


def _references(origin: Origin, instances: Sequence[Earlier]) -> list[Dataset]:
    series = [
        dataset_of(
            SeriesInstanceUID=uid,
            ReferencedSOPSequence=[
                dataset_of(ReferencedSOPClassUID=one.sop_class, ReferencedSOPInstanceUID=one.uid)
                for one in instances
                if one.series == uid
            ],
        )
        for uid in dict.fromkeys(one.series for one in instances)
    ]
    return [dataset_of(StudyInstanceUID=origin.header.StudyInstanceUID, ReferencedSeriesSequence=series)]


@lru_cache(maxsize=1024)
def _blank_group(label: Code, state: State, model: str) -> Any:
    return sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid_for(), one_line(label.meaning, 64)),
        algorithm_id=sr.AlgorithmIdentification("wetread", VERSION, [f"model {model}"]),
        measurements=[sr.Measurement(_code(codes.PROBABILITY), 0.0, _code(Code("1", "UCUM", "no units")))],
        qualitative_evaluations=[sr.QualitativeEvaluation(_code(label), _code(codes.STATES[state]))],
    )


def _filled(blank: Dataset, coded: Coded, origin: Origin, images: Sequence[Dataset]) -> Dataset:
    def filled(item: Dataset) -> Dataset:
        if "UID" in item:
            return _changed(item, UID=uid_for(origin.header.StudyInstanceUID, coded.label))
        if "MeasuredValueSequence" in item:
            number = {"NumericValue": coded.probability, "FloatingPointValue": coded.probability}
            return _changed(item, MeasuredValueSequence=[_changed(item.MeasuredValueSequence[0], **number)])
        return item

    return _changed(blank, ContentSequence=[*map(filled, blank.ContentSequence), *images])


def _changed(shared: Dataset, **elements: object) -> Dataset:
    """Setting an attribute on a copy would change the element that it shares."""
    return Dataset({**dict(shared.items()), **dict(dataset_of(**elements).items())})


def _code(code: Code) -> DicomCode:
    return DicomCode(one_line(code.value, 1000), code.scheme, one_line(code.meaning, 64))


@lru_cache(maxsize=8)
def _observer(model: str) -> Any:
    device = sr.DeviceObserverIdentifyingAttributes(uid_for("device", model), "wetread", "wetread", f"model {model}")
    return sr.ObservationContext(
        observer_device_context=sr.ObserverContext(_code(Code("121007", "DCM", "Device")), device)
    )


def _text(name: Code, text: str) -> Any:
    return sr.TextContentItem(_code(name), re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), _CONTAINS)


def _container(name: Code, items: Sequence[Any]) -> Any:
    container = sr.ContainerContentItem(_code(name), is_content_continuous=False, relationship_type=_CONTAINS)
    container.ContentSequence = sr.ContentSequence(items)
    return container
