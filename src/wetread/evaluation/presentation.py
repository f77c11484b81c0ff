"""Scores as tables of text, which the terminal and the pages both show."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wetread.evaluation.results import Scores

NO_VALUE = "-"
_TITLES = {
    "f1": "Concept F1",
    "f1_xray": "Concept F1, x-ray",
    "f1_pet_ct": "Concept F1, PET/CT",
    "auc": "Finding AUC",
    "finding_f1": "Finding F1 of the states",
    "finding_f1_micro": "Finding F1 of the states, micro",
    "clinical_f1": "Clinical F1 of the text",
    "clinical_f1_micro": "Clinical F1 of the text, micro",
    "detail_f1_micro": "Detail F1, micro",
    "concept_f1": "Concept F1 of the text",
    "sensitivity": "Rule-out sensitivity",
    "min_sensitivity": "Rule-out sensitivity, worst finding",
    "specificity": "Rule-out specificity",
    "priority_critical_sensitivity": "Priority sensitivity, critical findings",
    "named_sensitivity": "True findings present or flagged",
    "side_wrong": "Wrong side",
    "stated_ppv": "PPV of present findings",
    "normal_unflagged": "Normal studies without a flag",
    "cider": "CIDEr-D",
    "distinct": "Distinct drafts",
    "seen": "Caution",
}
_ACRONYMS = re.compile(r"\b(f1|auc|ppv|npv|ct|mri|pet|bleu|rouge|meteor|bleurt)\b")
_DETAIL = re.compile(r"\.|^(constant|shuffled)_|_(low|high|note|difference|p)$")
HEADLINE = (
    *("f1", "f1_secondary", "modality_accuracy", "class_accuracy", "balanced_accuracy", "auc", "benchmark_auc"),
    *("finding_f1", "sensitivity", "min_sensitivity", "specificity", "priority_sensitivity", "priority_specificity"),
    *("named_sensitivity", "flag_ppv", "normal_unflagged", "side_accuracy", "side_wrong"),
    *("clinical_f1", "benchmark_clinical_f1"),
    *("detail_f1", "bleu_1", "bleu_4", "rouge_1", "rouge_l", "meteor", "cider", "concept_f1", "distinct"),
)
_STATEMENTS = ("truth", "seen", "left_out", "not_assessed", "protocol")
_GROUP_KEYS = (
    "balanced_accuracy",
    "auc",
    "sensitivity",
    "specificity",
    "f1",
    "modality_accuracy",
    "clinical_f1",
    "rouge_1",
)
_GROUP_COLUMNS = 4
_RANKING = {"auc": "AUC", "average_precision": "Average precision", "f1": "F1"}
_THRESHOLDS = {
    "sensitivity": "Rule-out sensitivity",
    "specificity": "Rule-out specificity",
    "npv": "NPV",
    "present_sensitivity": "Present: sensitivity",
    "present_specificity": "Present: specificity",
    "ppv": "PPV",
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


def score_keys(result: Mapping[str, Any]) -> list[str]:
    """Return the keys of a flat result's overall scores, the headline ones first."""
    keys = [
        key for key, value in result.items() if not _DETAIL.search(key) and (value is None or isinstance(value, float))
    ]
    first = headline_keys(result)
    return [*(key for key in first if key in keys), *(key for key in keys if key not in first)]


def headline_keys(result: Mapping[str, Any]) -> list[str]:
    has_classes = "balanced_accuracy" in result and "class_accuracy" not in result
    keys = ("accuracy", *HEADLINE) if has_classes else HEADLINE
    return [key for key in keys if result.get(key) is not None]


def title(key: str) -> str:
    """
    >>> title("rouge_l"), title("benchmark_auc"), title("f1_top_20")
    ('ROUGE-L', 'Finding AUC, benchmark', 'Concept F1, top 20')
    """
    if chexpert := re.fullmatch(r"chexpert_(\d+)_(\w+)_f1_uncertain_(\w+)", key):
        return "CheXpert-{} {} F1, uncertain {}".format(*chexpert.groups())
    if key.startswith("benchmark_"):
        return f"{title(key.removeprefix('benchmark_'))}, benchmark"
    words = _ACRONYMS.sub(lambda word: word[0].upper(), re.sub(r"^f1_", "Concept F1, ", key).replace("_", " "))
    words = re.sub(r"(BLEU|ROUGE) (\w)", lambda parts: f"{parts[1]}-{parts[2].upper()}", words)
    return _TITLES.get(key) or (words[0].upper() + words[1:]).replace("Bertscore", "BERTScore")


def number(value: float | None, digits: int = 3) -> str:
    return NO_VALUE if value is None else f"{value:.{digits}f}"


def interval(result: Mapping[str, Any], key: str) -> str:
    low, high = result.get(f"{key}_low"), result.get(f"{key}_high")
    return "" if low is None else f"{low:.3f} to {high:.3f}"


def with_interval(result: Mapping[str, Any], key: str, digits: int = 3, scale: int = 1) -> str:
    """
    >>> with_interval({"npv": 0.9, "npv_low": 0.85, "npv_high": 0.93}, "npv", digits=0, scale=100)
    '90 (85-93)'
    """
    value, low, high = (result.get(key + suffix) for suffix in ("", "_low", "_high"))
    if value is None:
        return NO_VALUE
    bounds = "" if low is None or high is None else f" ({scale * low:.{digits}f}-{scale * high:.{digits}f})"
    return f"{scale * value:.{digits}f}{bounds}"


def p_value(result: Mapping[str, Any], key: str) -> str:
    return f"p = {result[f'{key}_p']:.3f}" if result.get(f"{key}_p") is not None else ""


def summary(result: Mapping[str, Any]) -> str:
    """Return the size and the first few scores, for a `repr`."""
    systems = [f"{len(result['systems'])} systems"] if "systems" in result else []
    scores = [f"{key}={result[key]:.3f}" for key in headline_keys(result)[:4]]
    return ", ".join([f"{result.get('items', 0)} items", *systems, *scores, "..."])


def about(result: Mapping[str, Any]) -> str:
    """Return one line on what was scored."""
    facts = {key: value for key, value in result.items() if isinstance(value, str | int) and not _DETAIL.search(key)}
    return "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in facts.items())


def statements(result: Scores) -> list[str]:
    """Return what a reader must know before trusting the scores."""
    notes = [
        (key, scores[f"{key}_note"]) for key in _STATEMENTS for scores in result.systems if f"{key}_note" in scores
    ]
    return [f"{title(key)}: {note}" for key, note in dict.fromkeys(notes)]


def overall_table(result: Scores, keys: Sequence[str]) -> Table:
    """Return these scores of one system with its baselines or its paired test, or of several systems side by side."""
    if "systems" in result:
        rows = [
            [title(key), *(f"{with_interval(each, key)} {p_value(each, key)}".strip() for each in result.systems)]
            for key in keys
        ]
        caption = f"With 95% intervals. Each p is from a paired test against {result['against']}."
        return Table("", ["Score", *(each["system"] for each in result.systems)], rows, caption)
    headings = ["", "Score", "95% interval"]
    rows = [
        [title(key), "missing" if result[key] is None else number(result[key], 4), interval(result, key)]
        for key in keys
    ]
    if any(key.startswith("constant_") for key in result):
        headings += ["Constant", "Shuffled"]
        for row, key in zip(rows, keys, strict=True):
            row += [number(result.get(f"{baseline}_{key}"), 4) for baseline in ("constant", "shuffled")]
    if "against" in result:
        headings += ["Difference", "p"]
        for row, key in zip(rows, keys, strict=True):
            row += (
                [f"{result[f'{key}_difference']:+.4f}", number(result[f"{key}_p"])]
                if f"{key}_p" in result
                else ["", ""]
            )
    return Table("", headings, rows)


def all_keys(result: Scores) -> list[str]:
    return list(dict.fromkeys(key for scores in result.systems for key in score_keys(scores)))


def method_notes(result: Scores) -> dict[str, str]:
    """Return each score's method by its title. A family of scores with one method, such as CheXpert's, has one line."""
    methods: dict[str, str] = {}
    for key in all_keys(result):
        if notes := dict.fromkeys(each[f"{key}_note"] for each in result.systems if f"{key}_note" in each):
            methods["CheXpert F1" if key.startswith("chexpert_") else title(key)] = "; ".join(notes)
    return methods


def detail_tables(result: Scores) -> Iterator[Table]:
    """Yield the tables by class, by finding and by subgroup."""
    for scores in result.systems:
        of_system = f", {scores['system']}" if "system" in scores else ""
        if confusion := scores.confusion:
            answers = list(dict.fromkeys(answer for counts in confusion.values() for answer in counts))
            rows = [[name, *(str(counts.get(answer, "")) for answer in answers)] for name, counts in confusion.items()]
            yield Table(
                f"Confusion matrix{of_system}", ["True class", *answers], rows, "Columns are the predicted class."
            )
        if findings := scores.findings:
            ranking = {key: name for key, name in _RANKING.items() if any(key in row for row in findings)}
            yield Table(
                f"Findings{of_system}",
                ["Finding", "Cases", *ranking.values()],
                [
                    [row["name"], str(row["cases"]), *(with_interval(row, key, 2) for key in ranking)]
                    for row in findings
                ],
            )
            yield Table(
                f"Findings at the model's thresholds, in percent{of_system}",
                ["Finding", *_THRESHOLDS.values()],
                [[row["name"], *(with_interval(row, key, 0, 100) for key in _THRESHOLDS)] for row in findings],
                "The first three columns score what was called absent, and the last three what was called present.",
            )
    if kinds := next((each.errors for each in result.systems if each.errors), None):
        rows = [[title(kind), *(str(each.errors.get(kind, NO_VALUE)) for each in result.systems)] for kind in kinds]
        yield Table("Errors in the text", ["Kind", *(each.get("system", "Count") for each in result.systems)], rows)
    for column, groups in result.groups.items():
        keys = [key for key in _GROUP_KEYS if result.get(key) is not None][:_GROUP_COLUMNS]
        yield Table(
            f"By {column}",
            [column, "Cases", *map(title, keys)],
            [
                [value, str(each["items"]), *(with_interval(each, key, 2) for key in keys)]
                for value, each in groups.items()
            ],
            "A mean is over the findings that the group has cases of, so compare groups finding by finding too."
            if result.findings
            else "",
        )
        if names := [row["name"] for row in result.findings if row.get("auc") is not None]:
            yield Table(
                f"AUC by {column}",
                ["Finding", *groups],
                [
                    [name, *(with_interval(each, f"findings.{name}.auc", 2) for each in groups.values())]
                    for name in names
                ],
            )
