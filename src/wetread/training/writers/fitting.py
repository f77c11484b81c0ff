"""Giving a bundle the writers that its recipe asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wetread.calibration import sigmoid
from wetread.domain import CollectionError, Floats
from wetread.model.bundle import Bundle
from wetread.model.member import Member
from wetread.model.part import Part
from wetread.model.predictors.finding_heads import VIEWS, FindingHeads
from wetread.model.predictors.neighbours import NEIGHBOURS_FILE
from wetread.model.writing.grounded_writer import GroundedCaptionSettings, GroundedReportSettings
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.neighbour_writer import NeighbourWriterSettings
from wetread.model.writing.neural_writer import NeuralWriterSettings
from wetread.training import loop
from wetread.training.dataset import Dataset
from wetread.training.features import encode_tokens
from wetread.training.job import Job
from wetread.training.writers import style
from wetread.training.writers.texts import TextCase, text_cases


@dataclass
class FittedWriters:
    parts: list[Part] = field(default_factory=list)
    """In the order in which they are asked for text."""
    metrics: dict[str, float] = field(default_factory=dict)
    history: loop.History = field(default_factory=list)


def fit_writers(job: Job, data: Dataset, bundle: Bundle) -> FittedWriters:
    """Fit the recipe's writer. Unless that is the plain one, the grounded writers are fitted too, as its fallback."""
    recipe, member = job.recipe.writer, Member(bundle, job.encoders)
    fitted, cases = FittedWriters(), text_cases(data.examples, data.is_lateral)
    if recipe.kind == "neighbour":
        files = {NEIGHBOURS_FILE: bundle.files[NEIGHBOURS_FILE]}
        fitted.parts.append(Part(NeighbourWriterSettings(encoder=data.encoder.info.id), files=files))
    if recipe.is_neural:
        from_labels = recipe.from_labels or not cases
        texts = text_cases(data.examples, data.is_lateral, from_labels=member.vocabulary) if from_labels else cases
        _add_neural(fitted, texts, job, data, member)
    if cases and recipe.kind != "plain":
        job.progress.say("Learning the collection's wording.")
        _add_report_style(fitted, [case for case in cases if case.is_report], data, member)
        captions = [case for case in cases if not case.is_report]
        if learnt := style.learn_captions(captions, data.features, member.concepts.settings.concepts):
            fitted.parts.append(Part(GroundedCaptionSettings(encoder=data.encoder.info.id, style=learnt[0]), learnt[1]))
    return fitted


def _finding_heads(member: Member) -> FindingHeads:
    return next(part for part in member.predictors if isinstance(part, FindingHeads))


def _add_report_style(fitted: FittedWriters, reports: Sequence[TextCase], data: Dataset, member: Member) -> None:
    if not member.finding_names:
        return
    # The main encoder sees the whole film, and predicts a report's wording better than one that sees only the crop.
    encoder_id, observed = data.encoder.info.id, data.observed
    reports = [case for case in reports if all(observed.views[row] for rows in case.rows.values() for row in rows)]
    features, scores = data.features, observed.scores(member.finding_names)
    learnt = style.learn_reports(reports, features, member.vocabulary)
    if not learnt:
        return
    validation = []
    for case in reports:
        if case.is_validation:
            frontal, lateral = (scores[case.rows.get(view, [])] for view in VIEWS)
            findings = member.decider.decide(frontal, lateral, "balanced")
            validation.append((case, Grounds(findings, member.vocabulary, operating_point="balanced")))
    report_style, fitted.metrics = style.tune_length(*learnt, validation, features)
    settings = GroundedReportSettings(encoder=encoder_id, findings=member.finding_names, style=report_style)
    fitted.parts.append(Part(settings, learnt[1]))


def _add_neural(fitted: FittedWriters, cases: Sequence[TextCase], job: Job, data: Dataset, member: Member) -> None:
    """Train a neural writer on reports or on captions, whichever there are more of."""
    from wetread.training.writers.neural import ImageInputs, export_writer, train_writer

    recipe, encoder = job.recipe.writer, member.concepts.encoder
    are_reports = 2 * sum(case.is_report for case in cases) > len(cases)
    cases = [case for case in cases if case.is_report == are_reports]
    if sum(not case.is_validation for case in cases) < 2:
        raise CollectionError(f"the {recipe.kind} writer needs captions, reports or finding labels to learn from")
    tokens = job.shared_out(lambda files: encode_tokens(files, encoder, recipe.grid, job.progress), data.examples.files)

    taggers = [member.concepts.settings.id]
    logits, weights = [member.concepts.logits_of(data.features)], [member.concepts.heads["concepts"].weight]
    findings = _finding_heads(member)
    # An encoder that is only for the findings has no features for a figure.
    if are_reports or findings.encoder is encoder:
        head = findings.heads["frontal"]
        taggers.append(findings.settings.id)
        logits.append(head(data.observed.features[findings.settings.encoder]))
        weights.append(head.weight if findings.encoder is encoder else _zero_weight(data.features, len(head.bias)))
    sources = ImageInputs(
        image_tokens=tokens, tags=sigmoid(np.hstack(logits)), tag_weights=np.hstack(weights)[: tokens.shape[2]]
    )

    network, info, fitted.history = train_writer(cases, sources, recipe, job.run("writer"))
    job.progress.say("Exporting the writer.")
    settings = NeuralWriterSettings(encoder=data.encoder.info.id, taggers=taggers, network=info)
    fitted.parts.append(Part(settings, files=export_writer(network)))


def _zero_weight(features: Floats, outputs: int) -> Floats:
    return np.zeros((features.shape[1], outputs), np.float32)
