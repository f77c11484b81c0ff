"""An evaluation as one self-contained HTML page."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from wetread.evaluation import concept_scores, finding_scores, presentation
from wetread.evaluation.concept_scores import MODALITY_KEYS, concept_sets
from wetread.evaluation.evaluating import Evaluation
from wetread.evaluation.labels import reliability
from wetread.evaluation.page.charts import Chart, reliability_chart, training_chart
from wetread.imaging.listing import study_at
from wetread.imaging.studies import load_study
from wetread.language.linking import concept_names
from wetread.model.manifest import Manifest

_CONCEPTS_SHOWN = 30
_CASES_SHOWN = 6
_THUMBNAIL_SIDE = 280
_MODALITY_TITLES = {"xray": "X-ray", "ct": "CT", "mri": "MRI", "pet": "PET", "pet_ct": "PET/CT"}


def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"number": lambda value: "\N{EN DASH}" if value is None else presentation.number(value, 3)}
    return templates


def render_page(evaluation: Evaluation, manifest: Manifest) -> str:
    result = evaluation.scores
    names = concept_names() | manifest.concept_names | evaluation.collection.concept_names
    has_concepts = "f1" in result
    table = _finding_table(evaluation)
    keys = presentation.score_keys(result)
    truth, found = concept_sets(evaluation.references), concept_sets(evaluation.predictions)
    reliabilities = {}
    if has_concepts:
        reliabilities["Concepts given"] = reliability(
            *concept_scores.stated_probabilities(truth, evaluation.predictions)
        )
    if table:
        reliabilities["Findings"] = reliability(*table.stated_probabilities())
    charts: list[Chart | None] = [reliability_chart(reliabilities), training_chart(manifest.history)]
    return (
        environment()
        .get_template("page.html")
        .render(
            result=result,
            manifest=manifest,
            evaluation=evaluation,
            title=presentation.title,
            interval=presentation.interval,
            headline=[key for key in keys if key in presentation.HEADLINE and result[key] is not None],
            others=[key for key in keys if key not in presentation.HEADLINE or result[key] is None],
            names=names,
            concepts=list(concept_scores.per_concept(truth, found).items())[:_CONCEPTS_SHOWN] if has_concepts else [],
            modalities=_modalities(truth, found, result) if has_concepts else [],
            findings=_finding_rows(table) if table else [],
            charts=charts,
            cases=_extreme_cases(evaluation, names),
        )
    )


def _finding_table(evaluation: Evaluation) -> finding_scores.FindingTable | None:
    truth, stated = ([item.findings or {} for item in run] for run in (evaluation.references, evaluation.predictions))
    return finding_scores.FindingTable.of(truth, stated, finding_scores.named_findings(truth)) if any(truth) else None


def _finding_rows(table: finding_scores.FindingTable) -> list[dict[str, Any]]:
    """With each finding's confusion matrix: true and false cases by what was said of them."""
    said = (table.found, table.known & ~table.found & ~table.denied, table.denied)
    rows: list[dict[str, Any]] = [
        {
            "name": name.replace("_", " "),
            **scores,
            "confusion": [
                [int((state & (table.truth == truth))[:, column].sum()) for state in said] for truth in (True, False)
            ],
        }
        for column, (name, scores) in enumerate(table.rows().items())
    ]
    return sorted(rows, key=lambda row: -row["cases"])


def _modalities(truth: concept_scores.Sets, found: concept_scores.Sets, result: dict[str, Any]) -> list[dict[str, Any]]:
    """With a row of the confusion matrix each; its last column is for none of these modalities."""
    seen = [cui for cui, key in MODALITY_KEYS.items() if f"f1_{key}" in result]
    rows = []
    for cui in seen:
        key = MODALITY_KEYS[cui]
        answers = Counter(
            next((answer for answer in (cui, *seen) if answer in guess), None)
            for true, guess in zip(truth, found, strict=True)
            if cui in true
        )
        name = _MODALITY_TITLES.get(key, key.capitalize())
        rows.append(
            {
                "name": name,
                "key": f"f1_{key}",
                "cases": answers.total(),
                "confusion": [answers[answer] for answer in (*seen, None)],
            }
        )
    return rows


def _extreme_cases(evaluation: Evaluation, names: dict[str, str]) -> dict[str, list[dict[str, Any]]]:
    per_item = evaluation.cards["model"].per_item
    key = next((key for key in ("f1", "finding_f1", "rouge_l") if key in per_item), None)
    if key is None:
        return {}
    # Among equal scores, a case with more to find says more: a normal film scores 1 for saying nothing.
    labels = np.array([len(case.concepts or ()) + sum(case.findings.values()) for case in evaluation.cases])
    best = np.lexsort((-labels, -per_item[key], labels == 0))[: min(_CASES_SHOWN, (len(labels) + 1) // 2)]
    worst = [row for row in np.lexsort((-labels, per_item[key])) if row not in best][:_CASES_SHOWN]
    return {
        f"{heading} cases, by {presentation.title(key)}": [
            _case(evaluation, int(row), float(per_item[key][row]), names) for row in rows
        ]
        for heading, rows in (("Best", best), ("Worst", worst))
    }


def _case(evaluation: Evaluation, row: int, score: float, names: dict[str, str]) -> dict[str, Any]:
    case, reading = evaluation.cases[row], evaluation.readings[row]
    truth = {names.get(cui, cui) for cui in case.concepts or ()}
    truth |= {name.replace("_", " ") for name, found in case.findings.items() if found}
    given = {names.get(concept.cui, concept.cui) for concept in reading.concepts if case.concepts is not None}
    states = {
        finding.name.replace("_", " "): finding.state for finding in reading.findings if finding.name in case.findings
    }
    given |= {name for name, state in states.items() if state == "present"}
    left_open = {name for name in truth if states.get(name) == "indeterminate"}
    draft = reading.report.findings if reading.report and case.findings else reading.caption
    return {
        "id": case.id,
        "score": score,
        "image": _thumbnail([frame.file for frame in reading.frames], evaluation, row),
        "labels": {
            "Found": truth & given,
            "Left open": left_open,
            "Missed": truth - given - left_open,
            "Extra": given - truth,
        },
        "reference": case.text,
        "draft": draft or f"{reading.status.capitalize()}: {reading.reason}",
    }


def _thumbnail(files: Sequence[str], evaluation: Evaluation, row: int) -> str | None:
    paths = [image.path for image in evaluation.cases[row].images]
    path = next((path for path in paths if files and str(path) == files[0]), paths[0])
    images = load_study(study_at("", [path]), _THUMBNAIL_SIDE).images
    if not images:
        return None
    picture = Image.fromarray(images[len(images) // 2].pixels)
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(content := io.BytesIO(), "JPEG", quality=82)
    return base64.b64encode(content.getvalue()).decode()
