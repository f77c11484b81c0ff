"""Scores that need a model. One that cannot be computed is reported missing, never as zero."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from wetread.domain import MissingExtraError
from wetread.evaluation.protocols import imageclef_text
from wetread.evaluation.scorecard import Scorecard

_OFFICIAL = {
    "bertscore": "microsoft/deberta-xlarge-mnli",
    "bleurt": "lucadiliello/BLEURT-20-D12",
    "similarity": "MedImageInsight",
    "factuality": "AlignScore",
}
MODEL_METRICS = {**_OFFICIAL, "similarity": None, "factuality": "facebook/bart-large-mnli"}
"""Each metric's default model. Two of the official ones cannot be loaded."""
_ON_CLEANED_TEXT = ("bertscore", "bleurt")


def add_model_scores(
    card: Scorecard,
    models: Mapping[str, str | None],
    references: Sequence[str],
    predictions: Sequence[str],
    images: Sequence[Path | None],
    protocol: str,
) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    for metric, model in models.items():
        if model is None:
            card.add_missing(metric, f"name an image-text model, as in --metrics {metric}=NAME")
            continue
        if metric == "similarity" and None in images:
            card.add_missing(metric, "it needs every item's image (--images)")
            continue
        sides = [references, predictions]
        if protocol == "imageclef" and metric in _ON_CLEANED_TEXT:
            sides = [[imageclef_text(text) for text in texts] for texts in sides]
        try:
            from wetread.evaluation import neural

            scores = neural.SCORERS[metric](model, images if metric == "similarity" else sides[0], sides[1])
        except ModuleNotFoundError as error:
            card.add_missing(metric, str(MissingExtraError("train", error.name)))
        except Exception as error:  # The hub clients and transformers each have errors of their own.
            cause = str(error).strip().partition("\n")[0]
            card.add_missing(metric, f"{model} could not be loaded or run: {cause}")
        else:
            standing = (
                "official model" if model == _OFFICIAL[metric] else f"unofficial: {model}, not {_OFFICIAL[metric]}"
            )
            for suffix, values in scores.items():
                card.add_mean(metric + suffix, values, standing, is_share=False)
