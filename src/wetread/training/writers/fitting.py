"""Giving a bundle the writer that its recipe asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from wetread.calibration import sigmoid
from wetread.domain import CollectionError, Floats
from wetread.model.bundle import Head
from wetread.model.findings import FindingDecider
from wetread.model.manifest import Findings, Vocabulary, Writing
from wetread.model.writing.grounds import Grounds
from wetread.training import loop
from wetread.training.examples import Examples
from wetread.training.recipe import WriterRecipe
from wetread.training.writers import style
from wetread.training.writers.texts import Written, written_cases


@dataclass
class WriterParts:
    writing: Writing = field(default_factory=Writing)
    heads: dict[str, Head] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)


def fit_writer(
    examples: Examples,
    is_lateral: NDArray[np.bool_],
    features: Floats,
    sights: "Floats | None",
    logits: Mapping[str, Floats],
    heads: Mapping[str, Head],
    vocabulary: Vocabulary,
    findings: Findings,
    recipe: WriterRecipe,
    run: loop.Run,
) -> WriterParts:
    """Every writer but the plain one has the grounded writer behind it, for whatever it leaves unsaid."""
    parts, written = WriterParts(), written_cases(examples, is_lateral)
    if written and recipe.kind != "plain":
        run.progress.say("Learning the collection's wording.")
        parts = _fit_grounded(written, features, logits, vocabulary, findings)
    if sights is not None:
        if recipe.from_labels or not written:
            written = written_cases(examples, is_lateral, from_labels=True)
        _add_neural(parts, written, sights, logits, heads, recipe, run)
    parts.writing = replace(parts.writing, from_neighbour=recipe.kind == "neighbour")
    return parts


def _fit_grounded(
    written: Sequence[Written],
    features: Floats,
    logits: Mapping[str, Floats],
    vocabulary: Vocabulary,
    findings: Findings,
) -> WriterParts:
    parts = WriterParts()
    reports = [case for case in written if case.is_report and findings.rules]
    if learnt := style.learn_reports(reports, features):
        decider = FindingDecider(findings.rules)
        held_back = []
        for case in (case for case in reports if case.held_back):
            frontal, lateral = (logits[view][case.rows.get(view, [])] for view in ("frontal", "lateral"))
            held_back.append((case, Grounds(decider.decide(frontal, lateral, "balanced"), operating_point="balanced")))
        report_style, parts.figures = style.settle_length(*learnt, held_back, features)
        parts.writing, parts.heads = Writing(reports=report_style), learnt[1]
    if captions := style.learn_captions([case for case in written if not case.is_report], features, vocabulary):
        parts.writing = replace(parts.writing, captions=captions[0])
        parts.heads |= captions[1]
    return parts


def _add_neural(
    parts: WriterParts,
    written: Sequence[Written],
    sights: Floats,
    logits: Mapping[str, Floats],
    heads: Mapping[str, Head],
    recipe: WriterRecipe,
    run: loop.Run,
) -> None:
    """It learns reports or captions, whichever there are more of."""
    from wetread.training.writers.neural import Sources, export_writer, train_writer

    are_reports = 2 * sum(case.is_report for case in written) > len(written)
    written = [case for case in written if case.is_report == are_reports]
    if sum(not case.held_back for case in written) < 2:
        raise CollectionError(f"the {recipe.kind} writer needs captions, reports or finding labels to learn from")
    tasks = ("concepts", "frontal")
    sources = Sources(
        sights=sights,
        tags=sigmoid(np.hstack([logits[task] for task in tasks])),
        tag_weights=np.hstack([heads[task].weight[: sights.shape[2]] for task in tasks]),
    )
    network, info, parts.history = train_writer(written, sources, recipe, run)
    run.progress.say("Exporting the writer.")
    parts.writing, parts.files = replace(parts.writing, neural=info), export_writer(network)
