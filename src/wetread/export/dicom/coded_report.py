"""Findings, priority, boxes and measurements as a Comprehensive 3D SR (TID 1500)."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from highdicom import sr
from pydicom import Dataset

from wetread.domain import Measurement, Reading
from wetread.export import codes
from wetread.export.codes import Code, Evaluation, Site
from wetread.export.dicom.common import Instance
from wetread.export.dicom.documents import COMMENT, caveats, container, device_observer, dicom_code, document, text_item
from wetread.export.dicom.encoding import changed, encoded, set_content
from wetread.export.origin import VERSION, Origin, one_line, uid_for
from wetread.vocabulary import Vocabulary

_NO_UNITS = Code("1", "UCUM", "no units")
_LENGTH, _PIXELS = Code("410668003", "SCT", "Length"), Code("{pixels}", "UCUM", "pixels")
_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")


def coded_report(reading: Reading, origin: Origin, earlier: Sequence[Instance], vocabulary: Vocabulary) -> Dataset:
    evaluations = codes.evaluations(reading, vocabulary)
    images = b"".join(
        encoded(sr.SourceImageForMeasurementGroup(image.SOPClassUID, image.SOPInstanceUID, origin.frame_numbers(image)))
        for image in origin.distinct
    )
    groups = [_label_group(evaluation, origin, images) for evaluation in evaluations]
    return _report("coded", [*groups, *_marks(reading, origin, vocabulary)], reading, origin, earlier)


def marks_report(
    reading: Reading, origin: Origin, earlier: Sequence[Instance], vocabulary: Vocabulary
) -> list[Dataset]:
    """Make a report of only the boxes and lines, if there are any. OHIF cannot open one with any other group."""
    groups = _marks(reading, origin, vocabulary, for_viewer=True)
    return [_report("marks", groups, reading, origin, earlier)] if groups else []


def _marks(reading: Reading, origin: Origin, vocabulary: Vocabulary, *, for_viewer: bool = False) -> list[bytes]:
    groups = [group for one in codes.evaluations(reading, vocabulary) for group in _box_group(one, origin)]
    for measurement in reading.measurements:
        groups += _measurement_group(measurement, codes.measurement_code(measurement, vocabulary), origin, for_viewer)
    return list(map(encoded, groups))


def _report(kind: str, groups: list[bytes], reading: Reading, origin: Origin, earlier: Sequence[Instance]) -> Dataset:
    root, opening, measurements = _skeleton(origin.model)
    notes = caveats(reading), reading.technique, reading.report.limitations if reading.report else None
    comment = container(_QUALITATIVE_EVALUATIONS, [text_item(COMMENT, " ".join(filter(None, notes)))])
    items = [opening, encoded(set_content(changed(measurements), groups)), encoded(comment)]
    return document(sr.Comprehensive3DSR, kind, root, items, origin, earlier)


@lru_cache(maxsize=8)
def _skeleton(model: str) -> tuple[Dataset, bytes, Dataset]:
    """Return a TID 1500 root, its encoded opening items, and the container for its groups."""
    group = sr.MeasurementsAndQualitativeEvaluations(sr.TrackingIdentifier(uid_for(), "-"))
    root = sr.MeasurementReport(device_observer(model), dicom_code(_PROCEDURE), [group])[0]
    *opening, measurements = root.ContentSequence
    root.ContentSequence = sr.ContentSequence(opening[:1])
    return root, b"".join(map(encoded, opening)), measurements


def _label_group(evaluation: Evaluation, origin: Origin, images: bytes) -> bytes:
    """Encode a TID 1501 group, of which only the UID, the probability and the images differ between studies."""
    group, items = _blank_group(evaluation._replace(probability=0, evidence=None), origin.model)

    def filled(item: Dataset) -> bytes:
        if "UID" in item:
            return encoded(changed(item, UID=uid_for(origin.study_key, evaluation.name)))
        return _probability_item(evaluation.probability)

    parts = [item if isinstance(item, bytes) else filled(item) for item in items]
    return encoded(set_content(changed(group), [*parts, images]))


@lru_cache(maxsize=1024)
def _blank_group(evaluation: Evaluation, model: str) -> tuple[Dataset, list[bytes | Dataset]]:
    """Return a group and its items. Those that no study changes are encoded."""
    tracking = sr.TrackingIdentifier(uid_for(), _label(evaluation))
    group = sr.MeasurementsAndQualitativeEvaluations(tracking, **_content(evaluation, model))[0]
    return group, [item if item.ValueType in ("UIDREF", "NUM") else encoded(item) for item in group.ContentSequence]


@lru_cache(maxsize=10_001)  # Probabilities have four decimals.
def _probability_item(probability: float) -> bytes:
    blank = _probability(0)[0]
    number = changed(blank.MeasuredValueSequence[0], NumericValue=probability, FloatingPointValue=probability)
    return encoded(changed(blank, MeasuredValueSequence=[number]))


@lru_cache(maxsize=64)
def _probability(value: float) -> Any:
    return sr.Measurement(dicom_code(codes.PROBABILITY), float(value), dicom_code(_NO_UNITS))


def _box_group(evaluation: Evaluation, origin: Origin) -> Iterator[Dataset]:
    """Yield a TID 1410 group for a finding's box, if it has one. It shares the finding's tracking UID."""
    evidence = evaluation.evidence
    if evidence and (image := _source_image(origin, evidence.file, evidence.frame)):
        x, y, width, height = evidence.box
        corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)], float)
        # highdicom refuses an image of a private class here, so the true one is put in afterwards.
        region = sr.ImageRegion("POLYLINE", corners, sr.SourceImageForRegion(origin.header.SOPClassUID, uid_for()))
        region.ContentSequence = [image]
        # Viewers label a box with the names of its numbers, so the name of this one says what and how sure.
        name = Code("box_probability", codes.PRIVATE_SCHEME, _label(evaluation))
        number = sr.Measurement(dicom_code(name), evaluation.probability, dicom_code(_NO_UNITS))
        yield sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(uid_for(origin.study_key, evaluation.name), _label(evaluation)),
            region,
            **_content(evaluation, origin.model) | {"measurements": [number]},
        )[0]


def _measurement_group(measurement: Measurement, name: Code, origin: Origin, for_viewer: bool) -> Iterator[Dataset]:
    """Yield a TID 1501 group whose number is inferred from the lines that were measured."""
    if image := _source_image(origin, measurement.file, measurement.frame):
        lines = [
            sr.CoordinatesForMeasurement("POLYLINE", np.array(line, float).reshape(2, 2), image)
            for line in measurement.lines
        ]
        number = sr.Measurement(
            dicom_code(name), measurement.value, dicom_code(_NO_UNITS), referenced_coordinates=lines
        )
        numbers = [number]
        if for_viewer:  # OHIF draws only the first line of each number.
            numbers += [
                sr.Measurement(
                    dicom_code(_LENGTH),
                    round(math.dist(*line.value), 1),
                    dicom_code(_PIXELS),
                    referenced_coordinates=[line],
                )
                for line in lines[1:]
            ]
        yield sr.MeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(uid_for(origin.study_key, name), one_line(name.meaning, 64)),
            algorithm_id=_algorithm(origin.model),
            measurements=numbers,
        )[0]


def _content(evaluation: Evaluation, model: str) -> dict[str, Any]:
    answers = [(evaluation.name, evaluation.value), *evaluation.details]
    return {
        "algorithm_id": _algorithm(model),
        "finding_sites": [_finding_site(evaluation.site)] if evaluation.site else None,
        "measurements": [_probability(evaluation.probability)],
        "qualitative_evaluations": [sr.QualitativeEvaluation(*map(dicom_code, answer)) for answer in answers],
    }


def _label(evaluation: Evaluation) -> str:
    """Word the tracking identifier. It may be shown without the evaluation, so it starts with the state."""
    side = evaluation.site.side if evaluation.site else None
    name = f"{side.meaning} {evaluation.name.meaning.lower()}" if side else evaluation.name.meaning
    return one_line(f"{evaluation.value.meaning}: {name}", 64)


def _finding_site(site: Site) -> Any:
    return sr.FindingSite(*(dicom_code(code) if code else None for code in site))


def _algorithm(model: str) -> Any:
    return sr.AlgorithmIdentification("wetread", VERSION, [f"model {model}"])


def _source_image(origin: Origin, file: str, frame: int) -> Any:
    header = origin.instance_of(file, frame)
    if header is None:
        return None
    numbers = [frame + 1] if header.NumberOfFrames > 1 else None
    return sr.SourceImageForRegion(header.SOPClassUID, header.SOPInstanceUID, numbers)
