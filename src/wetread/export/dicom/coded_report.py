"""Findings, priority, boxes and measurements as a Comprehensive 3D SR (TID 1500)."""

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
from wetread.export.origin import VERSION, Origin, dataset_of, one_line, uid_for
from wetread.vocabulary import Vocabulary

_NO_UNITS = Code("1", "UCUM", "no units")
_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")


def coded_report(reading: Reading, origin: Origin, earlier: Sequence[Instance], vocabulary: Vocabulary) -> Dataset:
    evaluations = codes.evaluations(reading, vocabulary)
    images = [
        sr.SourceImageForMeasurementGroup(header.SOPClassUID, header.SOPInstanceUID, origin.frame_numbers(header))
        for header in origin.distinct
    ]
    # highdicom takes over a millisecond to build a group, so each is built once, and a study fills in a copy.
    blanks = [
        _blank_group(evaluation._replace(probability=0, evidence=None), origin.model) for evaluation in evaluations
    ]
    groups = [
        _filled(blank[0], evaluation, origin, images) for blank, evaluation in zip(blanks, evaluations, strict=True)
    ]
    for evaluation in evaluations:
        groups += _box_group(evaluation, origin)
    for measurement in reading.measurements:
        groups += _measurement_group(measurement, codes.measurement_code(measurement, vocabulary), origin)
    root = sr.MeasurementReport(device_observer(origin.model), dicom_code(_PROCEDURE), blanks[:1])[0]
    root.ContentSequence[-1].update(dataset_of(ContentSequence=groups))
    notes = (caveats(reading), reading.technique, reading.report.limitations if reading.report else None)
    root.ContentSequence.append(
        container(_QUALITATIVE_EVALUATIONS, [text_item(COMMENT, " ".join(filter(None, notes)))])
    )
    return document(sr.Comprehensive3DSR, "coded", root, origin, earlier)


@lru_cache(maxsize=1024)
def _blank_group(evaluation: Evaluation, model: str) -> Any:
    """Build a TID 1501 group without a study's UID, probability and images."""
    tracking = sr.TrackingIdentifier(uid_for(), _label(evaluation))
    return sr.MeasurementsAndQualitativeEvaluations(tracking, **_content(evaluation, model))


def _filled(blank: Dataset, evaluation: Evaluation, origin: Origin, images: Sequence[Dataset]) -> Dataset:
    def filled(item: Dataset) -> Dataset:
        if "UID" in item:
            return _changed(item, UID=uid_for(origin.study_key, evaluation.name))
        if "MeasuredValueSequence" in item:
            number = {"NumericValue": evaluation.probability, "FloatingPointValue": evaluation.probability}
            return _changed(item, MeasuredValueSequence=[_changed(item.MeasuredValueSequence[0], **number)])
        return item

    return _changed(blank, ContentSequence=[*map(filled, blank.ContentSequence), *images])


def _box_group(evaluation: Evaluation, origin: Origin) -> Iterator[Dataset]:
    """Yield a TID 1410 group for a finding's box, if it has one. It shares the finding's tracking UID."""
    evidence = evaluation.evidence
    if evidence and (image := _source_image(origin, evidence.file, evidence.frame)):
        x, y, width, height = evidence.box
        corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)], float)
        # highdicom refuses an image of a private class here, so the true one is put in afterwards.
        region = sr.ImageRegion("POLYLINE", corners, sr.SourceImageForRegion(origin.header.SOPClassUID, uid_for()))
        region.ContentSequence = [image]
        yield sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(uid_for(origin.study_key, evaluation.name), _label(evaluation)),
            region,
            **_content(evaluation, origin.model),
        )[0]


def _measurement_group(measurement: Measurement, name: Code, origin: Origin) -> Iterator[Dataset]:
    """Yield a TID 1501 group whose number is inferred from the lines that were measured."""
    if image := _source_image(origin, measurement.file, measurement.frame):
        lines = [
            sr.CoordinatesForMeasurement("POLYLINE", np.array(line, float).reshape(2, 2), image)
            for line in measurement.lines
        ]
        number = sr.Measurement(
            dicom_code(name), measurement.value, dicom_code(_NO_UNITS), referenced_coordinates=lines
        )
        yield sr.MeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(uid_for(origin.study_key, name), one_line(name.meaning, 64)),
            algorithm_id=_algorithm(origin.model),
            measurements=[number],
        )[0]


def _content(evaluation: Evaluation, model: str) -> dict[str, Any]:
    answers = [(evaluation.name, evaluation.value), *evaluation.details]
    return {
        "algorithm_id": _algorithm(model),
        "finding_sites": [_finding_site(evaluation.site)] if evaluation.site else None,
        "measurements": [sr.Measurement(dicom_code(codes.PROBABILITY), evaluation.probability, dicom_code(_NO_UNITS))],
        "qualitative_evaluations": [sr.QualitativeEvaluation(*map(dicom_code, answer)) for answer in answers],
    }


def _label(evaluation: Evaluation) -> str:
    """Word the tracking identifier. Viewers show it and not the evaluation, so it starts with the state."""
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


def _changed(shared: Dataset, **elements: object) -> Dataset:
    """Copy a dataset with some elements replaced. Setting them on a shallow copy would change the original too."""
    return Dataset({**dict(shared.items()), **dict(dataset_of(**elements).items())})
