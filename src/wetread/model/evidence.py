"""Giving a reading's findings and concepts their evidence, each on the image that speaks most for it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wetread.domain import Concept, Evidence, Finding, Floats
from wetread.domain.reading import Outline
from wetread.model import heat_maps
from wetread.model.anatomy.measuring import outlines_on_source
from wetread.model.classifier import CLASSES
from wetread.model.member import Member, StudyPrediction
from wetread.model.predictors.base import Explainer
from wetread.model.series import Series
from wetread.vocabulary import Vocabulary


def explained_findings(
    findings: Sequence[Finding], predictions: Sequence[StudyPrediction], vocabulary: Vocabulary
) -> tuple[Finding, ...]:
    """Return the findings, with a heat map for each that is not absent."""
    by_name = {finding.name: finding for finding in findings}
    sources = {f.name: _source(f, by_name, vocabulary) for f in findings if f.state != "absent"}
    wanted = {*sources.values(), *(vocabulary.stand_ins.get(name, name) for name in sources.values())}
    found: dict[str, Evidence] = {}
    for prediction in predictions:
        found |= _finding_evidence(prediction, wanted - found.keys())
    return tuple(
        replace(finding, evidence=found.get(name) or found.get(vocabulary.stand_ins.get(name, name)))
        if (name := sources.get(finding.name))
        else finding
        for finding in findings
    )


def explained_concepts(
    concepts: Sequence[Concept], accepted: Sequence[Series], members: Sequence[Member]
) -> tuple[Concept, ...]:
    """Return the concepts with their heat maps. One that only a header gave has none."""
    found: dict[str, Evidence] = {}
    for member in members:
        found |= _concept_evidence(member, accepted, [concept.cui for concept in concepts if concept.cui not in found])
    return tuple(replace(concept, evidence=found.get(concept.cui)) for concept in concepts)


def outlines(predictions: Sequence[StudyPrediction]) -> tuple[Outline, ...]:
    """Return the outlines of the anatomy, from the first member that gives any, or else from the segmenter."""
    by_member = (
        tuple(outline for group in study.predictions.values() for each in group for outline in each.outlines)
        for study in predictions
    )
    # The segmenter's are traced only here, since few readings are explained.
    films = dict.fromkeys(film for study in predictions for film in study.films.get("frontal", ()))
    traced = (outline for film in films if film.survey for outline in outlines_on_source(film.images[0], film.survey))
    return next(filter(None, by_member), ()) or tuple(traced)


def _source(finding: Finding, by_name: Mapping[str, Finding], vocabulary: Vocabulary) -> str:
    """A finding that owes its probability to a narrower one shows that one's evidence."""
    children = (name for name in vocabulary.children.get(finding.name, ()) if name in by_name)
    return next((name for name in children if by_name[name].probability == finding.probability), finding.name)


def _finding_evidence(prediction: StudyPrediction, wanted: set[str]) -> dict[str, Evidence]:
    by_image: dict[tuple[str, Series], list[str]] = defaultdict(list)
    for name in prediction.member.finding_names:
        if name in wanted:
            view, series, _ = prediction.strongest(name)
            by_image[view, series].append(name)
    found: dict[str, Evidence] = {}
    for predictor in prediction.member.predictors:
        if isinstance(predictor, Explainer):
            for (view, series), names in by_image.items():
                explained = predictor.explain(series, view, [name for name in names if name not in found])
                found |= {name: series.on_source(evidence) for name, evidence in explained.items()}
    return found


def _concept_evidence(
    member: Member, accepted: Sequence[Series], cuis: Sequence[str]
) -> Iterator[tuple[str, Evidence]]:
    encoder, columns = member.concepts.encoder, member.concepts.chooser.columns
    weights: dict[str, Floats] = {}
    if member.classifier.encoder is encoder:
        weights |= {cui: member.classifier.head.weight[:, CLASSES.index(cui)] for cui in cuis if cui in CLASSES}
    weights |= {cui: member.concepts.heads["concepts"].weight[:, columns[cui]] for cui in cuis if cui in columns}
    if not weights:
        return
    frames = [(series, index) for series in accepted for index in range(len(series.images))]
    features = np.concatenate([series.features(encoder) for series in accepted])
    by_frame = defaultdict(list)
    for cui, weight in weights.items():
        by_frame[frames[int(np.einsum("nf,f->n", features, weight).argmax())]].append(cui)
    for (series, index), own in by_frame.items():
        output = series.encoded(encoder)[index]
        heat = heat_maps.plain_heat(heat_maps.class_maps(output, np.stack([weights[cui] for cui in own], axis=1)))
        yield from zip(
            own, map(series.on_source, heat_maps.evidence_of(heat, series.images[index], output)), strict=True
        )
