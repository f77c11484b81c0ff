"""A loaded model: studies in, readings out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from wetread.domain import (
    Acquisition,
    Concept,
    Finding,
    Floats,
    Image,
    OperatingPoint,
    Reading,
    Skipped,
    Study,
    UsageError,
)
from wetread.domain.concepts import CHEST, XRAY
from wetread.domain.findings import RELATED_CUIS
from wetread.imaging.listing import Input, StudySources, find_studies
from wetread.imaging.studies import load_study
from wetread.model import triage
from wetread.model.bundle import ENCODER, TRIAGE_ENCODER, Bundle
from wetread.model.caption import write_caption
from wetread.model.concepts import ConceptChooser, Description
from wetread.model.encoder import Encoder
from wetread.model.findings import FindingDecider
from wetread.model.report import write_report
from wetread.storage.parallel import ordered_map

_NOT_RADIOLOGY = "not a radiology image: it looks like a photograph, a document or a graphic"
_SMALLEST_SIDE_TO_DENY = 160


@dataclass(frozen=True)
class _Series:
    """One picture, or the chosen frames of one volume or cine."""

    images: Sequence[Image]
    features: Floats
    impression: triage.Impression

    @property
    def acquisition(self) -> Acquisition:
        return self.images[0].acquisition

    @property
    def chest_view(self) -> str | None:
        return triage.chest_view(self.impression, self.acquisition)


class Model:
    """Safe to share between threads."""

    def __init__(self, bundle: Bundle) -> None:
        self.manifest = manifest = bundle.manifest
        self._heads = bundle.heads
        self._encoder = Encoder(bundle.files[ENCODER], manifest.encoder)
        own_triage = manifest.triage.encoder
        self._triage_encoder = Encoder(bundle.files[TRIAGE_ENCODER], own_triage) if own_triage else None
        self._detail = max(self._encoder.detail, (self._triage_encoder or self._encoder).detail)
        self._chooser = ConceptChooser(manifest.vocabulary)
        self._decider = FindingDecider(manifest.findings.rules)

    def read(
        self, *inputs: "Input | Sequence[Input]", per_image: bool = False, operating_point: OperatingPoint = "cautious"
    ) -> list[Reading]:
        """One reading per study among these files, folders, tables, datasets, PIL images and arrays."""
        flat: list[Any] = [one for item in inputs for one in (item if isinstance(item, list | tuple) else [item])]
        return list(self.stream(find_studies(flat, per_image=per_image), operating_point))

    def stream(
        self, studies: Iterable[StudySources], operating_point: OperatingPoint = "cautious"
    ) -> Iterator[Reading]:
        """Readings in the order of `studies`, each as soon as it is done."""
        if operating_point not in get_args(OperatingPoint):
            raise UsageError(f"unknown operating point '{operating_point}'; choose cautious or balanced")
        return ordered_map(lambda study: self._read_study(load_study(study, self._detail), operating_point), studies)

    def _read_study(self, study: Study, operating_point: OperatingPoint) -> Reading:
        accepted, skipped = [], list(study.skipped)
        for series in map(self._look_at, _by_series(study.images)):
            if triage.is_radiology(series.impression, series.acquisition, self.manifest.triage.least_radiology):
                accepted.append(series)
            else:
                files = dict.fromkeys(image.source.file for image in series.images)
                skipped += [Skipped(file=file, reason=_NOT_RADIOLOGY) for file in files]
        if not accepted:
            cause = next((file for file in skipped if file.failed), skipped[-1])
            status = "failed" if cause.failed else "declined"
            return Reading(id=study.id, files=study.files, status=status, reason=cause.reason, skipped=tuple(skipped))  # type: ignore[arg-type]

        # The study is described by its frontal chest film, or else by its fullest series.
        accepted.sort(key=lambda series: (series.chest_view != "frontal", not series.chest_view, -len(series.images)))
        descriptions = [self._describe(series) for series in accepted]
        findings = self._findings(accepted, descriptions, operating_point, is_whole=not any(f.failed for f in skipped))
        absent = [finding for finding in findings if finding.state == "absent"]
        denied = {cui for finding in absent for cui in (finding.cui, *RELATED_CUIS.get(finding.name, ()))}
        concepts = [concept for concept in _merged(descriptions) if concept.cui not in denied]
        lead = descriptions[0]
        return Reading(
            id=study.id,
            files=study.files,
            status="read",
            modality=lead.facets["modality"],
            region=lead.facets.get("region"),
            view=lead.facets.get("view"),
            concepts=tuple(concepts),
            findings=findings,
            caption=write_caption(lead.facets, [c for c in lead.concepts if c.cui not in denied], findings),
            report=write_report(findings) if findings else None,
            frames=tuple(image.source for series in accepted for image in series.images),
            skipped=tuple(skipped),
        )

    def _look_at(self, images: Sequence[Image]) -> _Series:
        features = triage_features = np.stack([self._encoder(image.pixels) for image in images])
        if self._triage_encoder:
            triage_features = np.stack([self._triage_encoder(image.pixels) for image in images])
        impression = triage.impression_of(self._heads["triage"](triage_features), self.manifest.triage.labels)
        return _Series(images, features, impression)

    def _describe(self, series: _Series) -> Description:
        acquisition = series.acquisition
        if series.chest_view and acquisition.region not in (CHEST, None):
            acquisition = replace(acquisition, region=None)  # Body parts in headers are often a protocol's default.
        return self._chooser.describe(self._heads["concepts"](series.features), series.impression, acquisition)

    def _findings(
        self,
        accepted: Sequence[_Series],
        descriptions: Sequence[Description],
        operating_point: OperatingPoint,
        *,
        is_whole: bool,
    ) -> tuple[Finding, ...]:
        scope = self.manifest.findings
        by_view = defaultdict(list)
        for series, description in zip(accepted, descriptions, strict=True):
            if view := triage.finding_view(series.impression, series.acquisition, scope):
                by_view[view].append(series.features[0])
                is_whole &= min(series.images[0].pixels.shape) >= _SMALLEST_SIDE_TO_DENY or not scope.for_chest_films
            elif {XRAY, CHEST} <= {concept.cui for concept in description.facets.values()}:
                is_whole = False  # A chest film that could not be assessed may show what the others do not.
        if not by_view or not scope.rules:
            return ()
        width = accepted[0].features.shape[1]
        frontal, lateral = (
            self._heads[view](np.reshape(by_view[view], (-1, width))) for view in ("frontal", "lateral")
        )
        return self._decider.decide(frontal, lateral, operating_point, may_deny=is_whole)


def _by_series(images: Sequence[Image]) -> list[list[Image]]:
    series: dict[object, list[Image]] = defaultdict(list)
    for image in images:
        acquisition, source = image.acquisition, image.source
        series[(source.series or source.file, acquisition.modality) if acquisition.is_volume else image].append(image)
    return list(series.values())


def _merged(descriptions: Sequence[Description]) -> list[Concept]:
    """The concepts of all series, likeliest first. Only a header can add a second modality."""
    lead = descriptions[0].facets["modality"].cui
    agreeing = [d for d in descriptions if d.facets["modality"].cui == lead or d.facets["modality"].probability == 1]
    ranked = sorted((concept for d in agreeing for concept in d.concepts), key=lambda concept: -concept.probability)
    merged: dict[str, Concept] = {}
    for concept in ranked:
        merged.setdefault(concept.cui, concept)
    return list(merged.values())
