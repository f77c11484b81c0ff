"""The best and worst cases of an evaluation, with their images."""

import base64
from collections.abc import Mapping
from typing import Any

from wetread.datasets import Case
from wetread.domain import Reading
from wetread.evaluation import presentation
from wetread.evaluation.evaluating import Evaluation
from wetread.imaging.listing import study_at
from wetread.imaging.prepare import thumbnail
from wetread.imaging.studies import load_study

_CASES_SHOWN = 6
_THUMBNAIL_SIDE = 280


def best_and_worst(evaluation: Evaluation, names: Mapping[str, str]) -> dict[str, list[dict[str, Any]]]:
    """Return cases under two headings. No best case scored 0, and no worst case is perfect."""
    rows, cases = evaluation.scores.cases, evaluation.cases
    key = next((key for key in ("f1", "finding_f1", "rouge_l") if key in rows[0]), None)
    if key is None:
        return {}
    scores = {position: row[key] for position, row in enumerate(rows) if row[key] is not None}
    # A case with more to find says more: a normal film scores 1 for saying nothing.
    labels = [len(case.concepts or ()) + sum(case.findings.values()) for case in cases]
    best = sorted((i for i in scores if scores[i] > 0), key=lambda i: (labels[i] == 0, -scores[i], -labels[i]))
    best = best[: min(_CASES_SHOWN, (len(scores) + 1) // 2)]
    worst = sorted((i for i in scores if scores[i] < 1 and i not in best), key=lambda i: (scores[i], -labels[i]))
    return {
        f"{heading} cases, by {presentation.title(key)}": [
            _shown(cases[i], evaluation.readings[i], scores[i], names) for i in positions
        ]
        for heading, positions in (("Best", best), ("Worst", worst[:_CASES_SHOWN]))
        if positions
    }


def _shown(case: Case, reading: Reading, score: float, names: Mapping[str, str]) -> dict[str, Any]:
    truth = {names.get(cui, cui) for cui in case.concepts or ()} | {
        name for name, true in case.findings.items() if true
    }
    findings = [finding for finding in reading.findings if finding.name in case.findings]
    given = {finding.name for finding in findings if finding.state == "present"}
    if case.concepts is not None:
        given |= {names.get(concept.cui, concept.cui) for concept in reading.concepts}
    flagged = truth & {finding.name for finding in findings if finding.flagged}
    undecided = truth & {finding.name for finding in findings if finding.state == "indeterminate"}
    report = reading.report if case.findings else None
    return {
        "id": case.id,
        "score": score,
        "image": _thumbnail(case, reading),
        "labels": {
            "Found": truth & given,
            "Flagged": flagged,
            "Indeterminate": undecided - flagged,
            "Missed": truth - given - undecided,
            "Extra": given - truth,
        },
        "reference": case.text,
        "draft": (report.findings if report else reading.caption) or f"{reading.status.capitalize()}: {reading.reason}",
        "limitations": report and report.limitations,
    }


def _thumbnail(case: Case, reading: Reading) -> str | None:
    paths = [image.path for image in case.images]
    path = next((path for frame in reading.frames for path in paths if str(path) == frame.file), paths[0])
    images = load_study(study_at("", [path]), _THUMBNAIL_SIDE).images
    return base64.b64encode(thumbnail(images[len(images) // 2].pixels, _THUMBNAIL_SIDE)).decode() if images else None
