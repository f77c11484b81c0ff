"""A loaded model: studies in, readings out."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from wetread.calibration import sigmoid
from wetread.calibration.drafts import DraftRules
from wetread.domain import Concept, Finding, Floats, Image, Reading, Skipped, Study, UsageError
from wetread.domain.concepts import CHEST
from wetread.imaging.listing import Input, StudySources, each_input, find_studies
from wetread.imaging.studies import load_study
from wetread.model import evidence, technique, triage
from wetread.model.assessment import assess
from wetread.model.bundle import Bundle
from wetread.model.concepts import Description
from wetread.model.ensemble import ConceptPool, pooled_findings
from wetread.model.expert import Expert, Films, Series
from wetread.model.options import Options
from wetread.model.writing.caption import Subject
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.writer import Impressed, Writer
from wetread.system.parallel import ordered_map
from wetread.vocabulary import chest

_NOT_RADIOLOGY = "not a radiology image: it looks like a photograph, a document or a graphic"


class Examined(NamedTuple):
    reading: Reading
    image: Image | None = None
    """The picture that stands for the study."""
    vector: "Floats | None" = None
    """Its features, averaged over its series."""


class Model:
    """One bundle, or an ensemble whose first member triages and writes. Safe to share between threads."""

    def __init__(self, bundle: Bundle, *others: Bundle, device: str = "cpu") -> None:
        self.manifest, self.bundles, self.device = bundle.manifest, (bundle, *others), device
        self._lead = Expert(bundle, device)
        self._experts = [self._lead, *(Expert(other, device, triages=False) for other in others)]
        self._detail = max(expert.detail for expert in self._experts)
        self.can_explain = all(expert.encoder.has_regions for expert in self._experts)
        self.workers = self._lead.encoder.workers
        self.fingerprint = hashlib.sha256(b"".join(msgspec.json.encode(b.manifest) for b in self.bundles)).hexdigest()[
            :16
        ]
        self._concepts = ConceptPool(self._experts)
        self._writer = Writer(bundle, self._lead.neighbours)

    def read(self, *inputs: "Input | Sequence[Input]", per_image: bool = False, **options: Any) -> list[Reading]:
        """One reading per study among these inputs. It takes the options of `wetread.read`."""
        return list(self.stream(find_studies(each_input(inputs), per_image=per_image), Options.given(**options)))

    def stream(self, studies: Iterable[StudySources], options: Options = Options()) -> Iterator[Reading]:
        """Readings in the order of `studies`, each as soon as it is done."""
        self.check(options)
        return ordered_map(lambda study: self.examine(study, options).reading, studies, self.workers)

    def check(self, options: Options) -> None:
        options.template.check(chest(), (name for expert in self._experts for name in expert.manifest.findings.rules))
        if options.explain and not self.can_explain:
            raise UsageError("a bundle of format 1 has no regions to explain with; train it again")

    def examine(self, sources: StudySources, options: Options = Options()) -> Examined:
        with sources.opened() as local:
            study = load_study(local, self._detail)
        accepted, skipped = [], list(study.skipped)
        for series in map(self._look_at, _by_series(study.images)):
            if triage.is_radiology(series.impression, series.acquisition, self.manifest.triage.least_radiology):
                accepted.append(series)
            else:
                files = dict.fromkeys(image.source.file for image in series.images)
                skipped += [Skipped(file=file, reason=_NOT_RADIOLOGY) for file in files]
        study = replace(study, skipped=tuple(skipped))
        if not accepted:
            return Examined(_unread(study))
        # The study is described by its frontal chest film, or else by its fullest series.
        accepted.sort(key=lambda series: (series.chest_view != "frontal", not series.chest_view, -len(series.images)))
        images, vector = accepted[0].images, accepted[0].features(self._lead).mean(axis=0)
        return Examined(self._reading(study, accepted, options), images[len(images) // 2], vector)

    def _reading(self, study: Study, accepted: Sequence[Series], options: Options) -> Reading:
        descriptions = [self._describe(series) for series in accepted]
        judged = [(expert, films) for expert in self._experts if (films := expert.films(accepted))]
        judge, films = judged[0] if judged else (self._lead, {})
        note = technique.note_for(study, judge, films, dict(zip(accepted, descriptions, strict=True)))
        opinions = [expert.findings(films, options.operating_point, may_deny=not note) for expert, films in judged]
        findings = pooled_findings(opinions, options.operating_point)
        point = options.operating_point
        findings, priority = assess(findings, DraftRules(), chest(), operating_point=point, limited=bool(note))
        rules = self.manifest.findings.rules
        never_absent = [name for name in rules if all(d.absent_below is None for d in rules[name].decisions.values())]
        denied = _denied_cuis(findings)
        concepts = tuple(concept for concept in _merged(descriptions) if concept.cui not in denied)

        lead, grounds, report = (
            descriptions[0],
            Grounds(findings, priority=priority, never_absent=never_absent, operating_point=point),
            None,
        )
        seen = self._impressed(films or {"frontal": accepted[:1]})
        subject = Subject(lead.facets, [concept for concept in lead.concepts if concept.cui not in denied], grounds)
        caption = self._writer.caption(seen, subject, raw=options.raw)
        if findings:
            clinical = options.clinical.over(study.clinical)
            report = self._writer.report(
                seen, grounds, template=options.template, clinical=clinical, technique=note, raw=options.raw
            )
        if options.explain:
            findings = evidence.explained_findings(findings, judged)
            concepts = evidence.explained_concepts(concepts, accepted, self._experts)
        return Reading(
            id=study.id,
            files=study.files,
            status="read",
            modality=lead.facets["modality"],
            region=lead.facets.get("region"),
            view=lead.facets.get("view"),
            priority=priority,
            concepts=concepts,
            findings=findings,
            caption=" ".join(sentence.text for sentence in caption),
            caption_sentences=tuple(caption),
            report=report,
            technique=note,
            frames=tuple(image.source for series in accepted for image in series.images),
            skipped=study.skipped,
            model=self.fingerprint,
        )

    def _look_at(self, images: Sequence[Image]) -> Series:
        sights = {expert: [expert.encoder(image.pixels) for image in images] for expert in self._experts}
        return Series(images, self._lead.impression(images, sights[self._lead]), sights)

    def _describe(self, series: Series) -> Description:
        acquisition = series.acquisition
        if series.chest_view and acquisition.region not in (CHEST, None):
            acquisition = replace(acquisition, region=None)  # Body parts in headers are often a protocol's default.
        return self._concepts.chooser.describe(self._concepts.logits(series), series.impression, acquisition)

    def _impressed(self, films: Films) -> Impressed:
        sights = {view: [sight for film in group for sight in film.sights[self._lead]] for view, group in films.items()}
        if not self.manifest.writing.neural:
            return Impressed(sights, np.zeros(0))
        first = next(iter(films.values()))[0]
        logits = [self._lead.concept_logits(first)[0], self._lead.heads["frontal"](first.features(self._lead))[0]]
        return Impressed(sights, sigmoid(np.hstack(logits)))


def _unread(study: Study) -> Reading:
    cause = next((file for file in study.skipped if file.failed), study.skipped[-1])
    return Reading(
        id=study.id,
        files=study.files,
        status="failed" if cause.failed else "declined",
        reason=cause.reason,
        technique=technique.declined_note(study.images),
        skipped=study.skipped,
    )


def _denied_cuis(findings: Sequence[Finding]) -> set[str | None]:
    absent = (finding for finding in findings if finding.state == "absent")
    return {cui for finding in absent for cui in (finding.cui, *chest()[finding.name].related_cuis)}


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
