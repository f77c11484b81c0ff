"""Scores as rows for people: a title, a value and an interval."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_TITLES = {
    "f1": "Concept F1",
    "f1_secondary": "Concept F1, secondary",
    "f1_micro": "Concept F1, micro",
    "f1_macro": "Concept F1, macro",
    "f1_xray": "Concept F1, x-ray",
    "f1_pet_ct": "Concept F1, PET/CT",
    "auc": "Finding AUC",
    "not_denied": "True findings not denied",
    "least_not_denied": "Not denied, worst finding",
    "cleared": "True negatives cleared",
    "concept_f1": "Concept F1 of the text",
    "cider": "CIDEr-D",
    "rouge_l": "ROUGE-L",
    "distinct": "Distinct drafts",
}
_DETAIL = re.compile(r"^(constant|shuffled)_|_(low|high|note|difference|p)$")
HEADLINE = (
    *("f1", "f1_secondary", "modality_accuracy", "auc", "finding_f1", "not_denied", "least_not_denied", "cleared"),
    *("clinical_f1", "bleu_1", "bleu_4", "rouge_1", "rouge_l", "meteor", "cider", "concept_f1", "distinct"),
)


def score_keys(result: Mapping[str, Any]) -> list[str]:
    """The scores in a flat result, headline ones first."""
    keys = [key for key, value in result.items() if not _DETAIL.search(key) and not isinstance(value, str | int)]
    return [*(key for key in HEADLINE if key in keys), *(key for key in keys if key not in HEADLINE)]


def title(key: str) -> str:
    words = re.sub(r"^f1_", "Concept F1, ", key).replace("_", " ")
    words = re.sub(r"\b(f1|auc|ct|mri|pet|bleu|rouge|meteor|bleurt)\b", lambda word: word[0].upper(), words)
    return _TITLES.get(key) or re.sub(r"(BLEU|ROUGE) ", r"\1-", words[0].upper() + words[1:]).replace(
        "Bertscore", "BERTScore"
    )


def number(value: float | None, digits: int = 4) -> str:
    return "missing" if value is None else f"{value:.{digits}f}"


def interval(result: Mapping[str, Any], key: str) -> str:
    low, high = result.get(f"{key}_low"), result.get(f"{key}_high")
    return "" if low is None else f"{low:.3f} to {high:.3f}"


def table_lines(result: Mapping[str, Any]) -> Iterator[str]:
    about = {key: value for key, value in result.items() if isinstance(value, str | int) and not key.endswith("_note")}
    yield "; ".join(f"{key.replace('_', ' ')}: {value}" for key, value in about.items())
    keys = score_keys(result)
    has_baselines = any(key.startswith("constant_") for key in result)
    is_paired = any(key.endswith("_difference") for key in result)
    yield ""
    yield (
        f"{'':28}{'Score':>8}  {'95% interval':17}"
        + "Constant  Shuffled" * has_baselines
        + "Difference       p" * is_paired
    )
    for key in keys:
        line = f"{title(key):28}{number(result[key]):>8}  {interval(result, key):17}"
        if has_baselines:
            baselines = (result.get(f"{name}_{key}") for name in ("constant", "shuffled"))
            line += "  ".join(("" if value is None else number(value)).rjust(8) for value in baselines)
        if f"{key}_p" in result:
            line += f"{result[f'{key}_difference']:+10.4f}{result[f'{key}_p']:8.3f}"
        yield line.rstrip()
    yield ""
    yield from (f"{title(key)}: {result[f'{key}_note']}" for key in ("protocol", *keys) if f"{key}_note" in result)
