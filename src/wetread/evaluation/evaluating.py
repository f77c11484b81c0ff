"""Running a model on the cases that it has not seen, and scoring it beside two baselines that ignore the image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from wetread.datasets import Case, Collection
from wetread.datasets.leaks import overlap_with
from wetread.datasets.splits import splits_path
from wetread.domain import CollectionError, Reading
from wetread.evaluation.baselines import best_constant, shuffled
from wetread.evaluation.items import Item
from wetread.evaluation.references import cases_of, references_of, settings_for, truth_statement
from wetread.evaluation.results import Scores, case_rows, scores_of
from wetread.evaluation.run_records import item_of_reading
from wetread.evaluation.scorecard import Scorecard
from wetread.evaluation.scoring import TEXT_METRICS, Settings, score_items
from wetread.imaging.listing import study_at
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.system.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The cases of a split that a model is scored on."""

    split: str
    cases: list[Case]
    left_out: int = 0
    notes: dict[str, str]
    """What the result says of cases that the model has seen."""


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    collection: Collection
    cases: Sequence[Case]
    readings: Sequence[Reading]
    references: Sequence[Item]
    predictions: Sequence[Item]
    scores: Scores
    """The model's, with the baselines' under `constant_` and `shuffled_`."""


def unseen_cases(
    model: Model, collection: Collection, split: str, progress: Progress, *, include_seen: bool = False
) -> Selection:
    """Select a split's cases, less those that the model was fitted or calibrated on, and their patients.

    The valid split is there to choose on, so it keeps the cases that only set the model's thresholds.
    """
    cases = cases_of(collection, split)
    splits = [splits_path(folder) for folder in model.folders]
    overlap = overlap_with(model.seen, cases, progress, others=collection.cases, splits=splits)
    seen = overlap.fitted if split == "valid" else [*overlap.fitted, *overlap.calibrated]
    dropped = set() if include_seen else {case.key for case in seen}
    kept = [case for case in cases if case.key not in dropped]
    if not kept:
        raise CollectionError(
            f"the model was trained or calibrated on all {len(cases)} cases, or on their patients, so its scores would "
            "mislead. Use other data or another split, or --include-seen to score them anyway"
        )
    notes = {}
    if dropped:
        notes["left_out_note"] = (
            f"{len(dropped)} of {len(cases)} cases, as the model was trained or calibrated on them or their patients"
        )
    if include_seen and overlap.fitted:
        notes["seen_note"] = (
            f"the model was trained on {len(overlap.fitted)} of these cases, which flatters every score"
        )
    elif overlap.calibrated and (include_seen or split == "valid"):
        notes["seen_note"] = (
            f"the model's thresholds were set on {len(overlap.calibrated)} of these cases, which flatters the scores "
            "that depend on them"
        )
    return Selection(split=split, cases=kept, left_out=len(dropped), notes=notes)


def evaluate(
    model: Model,
    collection: Collection,
    selection: Selection,
    settings: Settings,
    options: Options,
    groups: Mapping[str, Mapping[str, Sequence[int]]],
    progress: Progress,
) -> Evaluation:
    """Read and score the cases. A study that is declined or fails stays in, with an empty answer.

    `groups` has the positions of the cases of each subgroup, by column and value.
    """
    cases = selection.cases
    readings = read_cases(model, cases, options, progress)
    _check_comparable(cases, readings)
    references, settings = references_of(cases, settings.vocabulary), settings_for(collection, cases, settings)
    predictions = list(map(item_of_reading, readings))
    card = score_items(references, predictions, settings)
    if not card.measures:
        raise CollectionError(
            "there is nothing to score: the model gave none of the findings, concepts or text that the cases have"
        )
    scores = scores_of(
        card,
        protocol=settings.protocol,
        layout=collection.layout,
        split=selection.split,
        operating_point=options.operating_point,
    )
    scores.update(left_out=selection.left_out, dropped=len(collection.dropped))
    scores.update({status: sum(reading.status == status for reading in readings) for status in ("declined", "failed")})
    scores.update(selection.notes | truth_statement(cases))
    # The constant is chosen on the training split, as a real system's answer would be.
    constant = best_constant(settings.training or references, prefer_report=True)
    baselines = {"constant": [replace(constant, id=case.id) for case in cases], "shuffled": shuffled(predictions)}
    for name, run in baselines.items():
        flat = _overall(score_items(references, run, settings)).flat()
        scores.update({f"{name}_{key}": value for key, value in flat.items() if key in scores})
    for column, members in groups.items():
        scores.add_groups(
            column, {v: _subgroup(rows, references, predictions, settings) for v, rows in members.items()}
        )
    rows = case_rows(card, references, predictions)
    scores.cases = [
        {"id": row["id"], "status": reading.status, **row} for row, reading in zip(rows, readings, strict=True)
    ]
    return Evaluation(
        collection=collection,
        cases=cases,
        readings=readings,
        references=references,
        predictions=predictions,
        scores=scores,
    )


def read_cases(model: Model, cases: Sequence[Case], options: Options, progress: Progress) -> list[Reading]:
    studies = (study_at(case.id, (image.path for image in case.images)) for case in cases)
    return list(progress.track(model.stream(studies, options), len(cases), "Reading"))


def _check_comparable(cases: Sequence[Case], readings: Sequence[Reading]) -> None:
    """Refuse labels that the model knows nothing of, which would otherwise score as 0."""
    labelled = dict.fromkeys(name for case in cases for name in case.findings)
    if not labelled or any(case.concepts is not None or case.text for case in cases):
        return
    was_read = any(reading.status == "read" for reading in readings)
    if was_read and not any(finding.name in labelled for reading in readings for finding in reading.findings):
        raise CollectionError(
            f"the model gives none of the labelled findings ({', '.join(labelled)}) for these images. Name a model "
            "that was trained for them with --model, or match the labels to its findings with --vocabulary"
        )


def _overall(card: Scorecard) -> Scorecard:
    """Return the card without its notes and its scores of single findings."""
    measures = {key: measure for key, measure in card.measures.items() if "." not in key}
    return replace(card, measures=measures, plain={k: v for k, v in card.plain.items() if "." not in k}, notes={})


def _subgroup(
    rows: Sequence[int], references: Sequence[Item], predictions: Sequence[Item], settings: Settings
) -> Scores:
    quick = replace(settings, metrics=[name for name in settings.metrics if name in TEXT_METRICS])
    return scores_of(score_items([references[row] for row in rows], [predictions[row] for row in rows], quick))
