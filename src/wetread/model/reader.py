"""A loaded model: studies in, readings out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wetread.domain import (
    Acquisition,
    Concept,
    Finding,
    Floats,
    Image,
    Reading,
    Skipped,
    Study,
)
from wetread.domain.concepts import CHEST, XRAY
from wetread.domain.findings import RELATED_CUIS
from wetread.imaging.listing import Input, StudySources, find_studies
from wetread.imaging.prepare import content_box
from wetread.imaging.quality import faults_of
from wetread.imaging.studies import load_study
from wetread.model import triage
from wetread.model.bundle import ENCODER, TRIAGE_ENCODER, Bundle
from wetread.model.calibration import sigmoid
from wetread.model.concepts import ConceptChooser, Description
from wetread.model.encoder import Encoder, Sight
from wetread.model.findings import FindingDecider
from wetread.model.options import Options
from wetread.model.technique import declined_note, technique_note
from wetread.model.writing.caption import Subject
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.writer import Impressed, Writer
from wetread.storage.parallel import ordered_map

_NOT_RADIOLOGY = "not a radiology image: it looks like a photograph, a document or a graphic"
_LEAST_FILM = 0.4


@dataclass(frozen=True)
class _Series:
    """One picture, or the chosen frames of one volume or cine."""

    images: Sequence[Image]
    sights: Sequence[Sight]
    impression: triage.Impression

    @property
    def features(self) -> Floats:
        return np.stack([sight.features for sight in self.sights])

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
        self._writer = Writer(bundle)

    def read(self, *inputs: "Input | Sequence[Input]", per_image: bool = False, **options: Any) -> list[Reading]:
        """One reading per study among these inputs. It takes the options of `wetread.read`."""
        flat: list[Any] = [one for item in inputs for one in (item if isinstance(item, list | tuple) else [item])]
        return list(self.stream(find_studies(flat, per_image=per_image), Options.given(**options)))

    def stream(self, studies: Iterable[StudySources], options: Options = Options()) -> Iterator[Reading]:
        """Readings in the order of `studies`, each as soon as it is done."""
        options.template.check_names(self.manifest.findings.rules)
        return ordered_map(lambda study: self._read_study(load_study(study, self._detail), options), studies)

    def _read_study(self, study: Study, options: Options) -> Reading:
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
            return Reading(
                id=study.id,
                files=study.files,
                status=status,  # type: ignore[arg-type]
                reason=cause.reason,
                technique=declined_note([faults_of(image.pixels, content_box(image.pixels)) for image in study.images]),
                skipped=tuple(skipped),
            )

        # The study is described by its frontal chest film, or else by its fullest series.
        accepted.sort(key=lambda series: (series.chest_view != "frontal", not series.chest_view, -len(series.images)))
        descriptions = [self._describe(series) for series in accepted]
        films = self._films(accepted)
        technique = self._technique(accepted, descriptions, films, unreadable=any(file.failed for file in skipped))
        findings = self._findings(films, options, may_deny=technique is None)
        absent = [finding for finding in findings if finding.state == "absent"]
        denied = {cui for finding in absent for cui in (finding.cui, *RELATED_CUIS.get(finding.name, ()))}
        concepts = [concept for concept in _merged(descriptions) if concept.cui not in denied]
        lead, grounds, seen = descriptions[0], Grounds(findings), self._impressed(films or {"frontal": accepted[:1]})
        shown = [concept for concept in lead.concepts if concept.cui not in denied]
        subject = Subject(lead.facets, shown, grounds)
        caption, report = self._writer.caption(seen, subject, raw=options.raw), None
        if findings:
            clinical = options.clinical.over(study.clinical)
            report = self._writer.report(
                seen, grounds, template=options.template, clinical=clinical, technique=technique, raw=options.raw
            )
        return Reading(
            id=study.id,
            files=study.files,
            status="read",
            modality=lead.facets["modality"],
            region=lead.facets.get("region"),
            view=lead.facets.get("view"),
            concepts=tuple(concepts),
            findings=findings,
            caption=" ".join(sentence.text for sentence in caption),
            caption_sentences=tuple(caption),
            report=report,
            technique=technique,
            frames=tuple(image.source for series in accepted for image in series.images),
            skipped=tuple(skipped),
        )

    def _look_at(self, images: Sequence[Image]) -> _Series:
        sights = for_triage = [self._encoder(image.pixels) for image in images]
        if self._triage_encoder:
            for_triage = [self._triage_encoder(image.pixels) for image in images]
        logits = self._heads["triage"](np.stack([sight.features for sight in for_triage]))
        return _Series(images, sights, triage.impression_of(logits, self.manifest.triage.labels))

    def _describe(self, series: _Series) -> Description:
        acquisition = series.acquisition
        if series.chest_view and acquisition.region not in (CHEST, None):
            acquisition = replace(acquisition, region=None)  # Body parts in headers are often a protocol's default.
        return self._chooser.describe(self._heads["concepts"](series.features), series.impression, acquisition)

    def _films(self, accepted: Sequence[_Series]) -> dict[str, list[_Series]]:
        """The images whose findings the model can judge, by view."""
        films = defaultdict(list)
        for series in accepted if self.manifest.findings.rules else ():
            if view := triage.finding_view(series.impression, series.acquisition, self.manifest.findings):
                films[view].append(series)
        return dict(films)

    def _technique(
        self,
        accepted: Sequence[_Series],
        descriptions: Sequence[Description],
        films: dict[str, list[_Series]],
        *,
        unreadable: bool,
    ) -> str | None:
        scope, judged = self.manifest.findings, [series for group in films.values() for series in group]
        if not scope.rules or not scope.for_chest_films:
            return technique_note([], views=[], unassessed=False, unreadable=unreadable and bool(judged))
        # A chest film that could not be assessed may show what the others do not.
        unassessed = any(
            {XRAY, CHEST}
            <= {concept.cui for concept in description.facets.values() if concept.probability >= _LEAST_FILM}
            and not (series.chest_view or series.acquisition.is_animal)
            for series, description in zip(accepted, descriptions, strict=True)
        )
        faults = [fault for film in judged for fault in faults_of(film.images[0].pixels, film.sights[0].content)]
        views = [view for view, group in films.items() for _ in group]
        return technique_note(faults, views=views, unassessed=unassessed, unreadable=unreadable and bool(judged))

    def _findings(self, films: dict[str, list[_Series]], options: Options, *, may_deny: bool) -> tuple[Finding, ...]:
        if not films:
            return ()
        frontal, lateral = (
            np.reshape(
                [self._heads[view](film.features)[0] for film in films.get(view, ())], (-1, len(self._decider.rules))
            )
            for view in ("frontal", "lateral")
        )
        return self._decider.decide(frontal, lateral, options.operating_point, may_deny=may_deny)

    def _impressed(self, films: Mapping[str, Sequence[_Series]]) -> Impressed:
        sights = {view: [sight for film in films[view] for sight in film.sights] for view in sorted(films)}
        features = next(iter(sights.values()))[0].features[None]
        tasks = ("concepts", "frontal") if self.manifest.writing.neural else ()
        return Impressed(sights, sigmoid(np.hstack([[], *(self._heads[task](features)[0] for task in tasks)])))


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
