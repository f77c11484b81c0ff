"""A reading without anything that could identify its patient."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from wetread.domain import Clinical, Concept, Finding, Frame, Reading, Report, Skipped
from wetread.storage.pseudonyms import Pseudonyms

Label = TypeVar("Label", Finding, Concept)

_HIDDEN_REASON = "the reason can quote a path or a header, so it is given only without --deidentify"
_NUMBER_VRS = {"DS", "IS", "FL", "FD", "SS", "US", "SL", "UL"}
_IDENTIFIER_VRS = {"LO", "SH", "PN", "UI", "AE"}
_CODED_KEYWORDS = {"Modality", "PatientSex", "ViewPosition", "Laterality", "ImageLaterality", "BodyPartExamined"}
_MAX_AGE = 90


def deidentified(reading: Reading, pseudonym: Pseudonyms) -> Reading:
    """Return the reading with a pseudonym for its id, and without paths, UIDs, dates, header text or images.

    Each new field of a reading must be named here to be kept, so that none leaks by being forgotten.
    """
    numbers = {file: f"file-{number}" for number, file in enumerate(reading.files, start=1)}

    def name(file: str) -> str:
        return numbers.get(file, "file")

    def unplaced(label: Label) -> Label:
        evidence = label.evidence
        return replace(label, evidence=replace(evidence, file=name(evidence.file))) if evidence else label

    result = Reading(
        id=pseudonym(reading.id),
        files=tuple(numbers.values()),
        status=reading.status,
        reason=reading.reason and _HIDDEN_REASON,
        modality=reading.modality and unplaced(reading.modality),
        region=reading.region and unplaced(reading.region),
        view=reading.view and unplaced(reading.view),
        priority=reading.priority,
        concepts=tuple(map(unplaced, reading.concepts)),
        suggestions=tuple(map(unplaced, reading.suggestions)),
        findings=tuple(map(unplaced, reading.findings)),
        measurements=tuple(replace(item, file=name(item.file)) for item in reading.measurements),
        outlines=tuple(replace(item, file=name(item.file)) for item in reading.outlines),
        corrections=tuple(replace(item, file=name(item.file)) for item in reading.corrections),
        caption=reading.caption,
        caption_sentences=reading.caption_sentences,
        report=_without_history(reading.report) if reading.report and reading.report.checked else None,
        writer_note=reading.writer_note,
        technique=reading.technique,
        frames=tuple(Frame(file=name(frame.file), frame=frame.frame) for frame in reading.frames),
        skipped=tuple(
            Skipped(file=name(item.file), reason=_HIDDEN_REASON, failed=item.failed) for item in reading.skipped
        ),
        header=deidentified_header(reading.header, pseudonym),
        model=reading.model,
    )
    return result.with_context(replace(reading.context, index=None, images={}, shows_images=False))


def deidentified_header(header: Mapping[str, str], pseudonym: Pseudonyms) -> dict[str, str]:
    """Keep numbers, ages up to 90 and a few codes; give pseudonyms for names and identifiers; empty the rest."""
    if not header:
        return {}
    from pydicom.datadict import dictionary_VR

    def kept(keyword: str, value: str) -> str:
        vr = dictionary_VR(keyword)
        if vr in _NUMBER_VRS or keyword in _CODED_KEYWORDS:
            return value
        if vr == "AS" and (age := re.fullmatch(r"(\d{1,3})([DWMY])", value)):
            return f"{_MAX_AGE:03}Y" if age[2] == "Y" and int(age[1]) > _MAX_AGE else value
        return pseudonym(value) if vr in _IDENTIFIER_VRS else ""

    return {
        keyword: "|".join(filter(None, (kept(keyword, value) for value in values.split("|"))))
        for keyword, values in header.items()
    }


def _without_history(report: Report) -> Report:
    """Remove the history, and any answer to the indication that no finding supports, since that quotes its words."""
    history = report.clinical.text
    if not history:
        return report
    sentences = tuple(item for item in report.sentences if item.supports or item.section != "impression")
    impression = " ".join(item.text for item in sentences if item.section == "impression")
    sections = tuple(
        (title, impression if text == report.impression else text) for title, text in report.sections if text != history
    )
    return replace(
        report,
        impression=impression,
        sentences=sentences,
        clinical=Clinical(),
        sections=sections,
        text="\n".join(f"{title}: {text}" for title, text in sections),
    )
