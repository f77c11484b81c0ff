"""Every score that a pair of references and predictions allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from wetread.domain import UsageError
from wetread.evaluation import concept_scores, finding_scores
from wetread.evaluation.concept_scores import concept_sets
from wetread.evaluation.items import Item, aligned
from wetread.evaluation.measures import Scorecard, paired_test
from wetread.evaluation.model_scores import MODEL_METRICS, add_model_scores
from wetread.evaluation.protocols import Protocol, protocol_words

TEXT_METRICS = ("bleu", "rouge", "meteor", "cider", "keywords", "clinical")


@dataclass(frozen=True, kw_only=True)
class Settings:
    protocol: str = "imageclef"
    metrics: Sequence[str] = TEXT_METRICS
    """Which text scores to compute. One that needs a model may name it: `bertscore=roberta-base`."""
    training: Sequence[Item] | None = None
    manual: Sequence[Item] | None = None
    top_k: int = 20
    wordnet: Path | None = None
    images: Mapping[str, Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.protocol not in get_args(Protocol):
            raise UsageError(f"unknown protocol '{self.protocol}'; choose from {', '.join(get_args(Protocol))}")
        known = (*TEXT_METRICS, *MODEL_METRICS)
        if unknown := [
            metric for metric in self.metrics if metric not in known and metric.partition("=")[0] not in MODEL_METRICS
        ]:
            raise UsageError(f"unknown metric '{unknown[0]}'; choose from {', '.join(known)}")
        if self.top_k < 1:
            raise UsageError("top-k must be at least 1")


def metric_list(metrics: str | Sequence[str] | None) -> Sequence[str]:
    return [metric.strip() for metric in metrics.split(",")] if isinstance(metrics, str) else metrics or TEXT_METRICS


def score_runs(
    references: Sequence[Item], predictions: Sequence[Item], against: Sequence[Item] | None, settings: Settings
) -> dict[str, Any]:
    card = score_items(references, aligned(references, predictions, "the predictions"), settings)
    result = {"protocol": settings.protocol, "items": card.items, **card.flat()}
    if against:
        result |= paired_test(card, score_items(references, aligned(references, against, "the second run"), settings))
    return result


def score_items(references: Sequence[Item], predictions: Sequence[Item], settings: Settings) -> Scorecard:
    card = Scorecard(len(references))
    if _all_have("concepts", references, predictions):
        _add_concepts(card, references, predictions, settings)
    truth = [item.findings or {} for item in references] if _all_have("findings", references) else None
    if truth and _all_have("findings", predictions):
        stated = [item.findings or {} for item in predictions]
        table = finding_scores.FindingTable.of(truth, stated, finding_scores.headline_findings(truth))
        finding_scores.add_finding_scores(card, table)
    if any(item.has_text for item in predictions) and (truth or any(item.has_text for item in references)):
        _add_text(card, references, predictions, truth, settings)
    if not card.measures and not card.plain:
        raise UsageError("the two files have nothing to compare: both need concepts, findings or text")
    return card


def _all_have(part: str, *runs: Sequence[Item]) -> bool:
    return all(any(getattr(item, part) is not None for item in run) for run in runs)


def _add_concepts(card: Scorecard, references: Sequence[Item], predictions: Sequence[Item], settings: Settings) -> None:
    truth = concept_sets(references)
    manual = concept_sets(aligned(references, settings.manual, "the manual concepts")) if settings.manual else None
    counted = (
        concept_sets(settings.training) if settings.training and _all_have("concepts", settings.training) else truth
    )
    top = concept_scores.commonest(counted, settings.top_k)
    concept_scores.add_concept_scores(card, truth, concept_sets(predictions), manual=manual, top=top)
    card.notes[f"f1_top_{len(top)}"] = (
        f"on the commonest concepts of the {'references' if counted is truth else 'training set'}"
    )
    if any(item.concept_probabilities for item in predictions):
        concept_scores.add_concept_probability_scores(card, truth, predictions)


def _add_text(
    card: Scorecard,
    references: Sequence[Item],
    predictions: Sequence[Item],
    truth: finding_scores.Claims | None,
    settings: Settings,
) -> None:
    from wetread.evaluation import text_scores
    from wetread.language.labeller import default_labeller

    def texts(items: Sequence[Item]) -> list[str]:
        return [item.text(prefer_report=settings.protocol != "imageclef" or truth is not None) for item in items]

    reference_texts, prediction_texts = texts(references), texts(predictions)
    if any(reference_texts):
        training = texts(settings.training) if settings.training else None
        if settings.protocol == "r2gen" and not any(training or ()):
            training = None
            card.notes["protocol"] = (
                "no training reports were given (--train), so rare words were not replaced by <unk>"
            )
        words = protocol_words(settings.protocol, reference_texts, prediction_texts, training)
        text_scores.add_word_scores(card, references, words, settings.metrics, settings.wordnet)
    if "clinical" in settings.metrics:
        text_scores.add_clinical_scores(card, reference_texts, prediction_texts, truth, default_labeller())
    asked = [metric.partition("=") for metric in settings.metrics]
    if models := {name: model or MODEL_METRICS[name] for name, _, model in asked if name in MODEL_METRICS}:
        add_model_scores(
            card,
            models,
            reference_texts,
            prediction_texts,
            [settings.images.get(item.id) for item in references],
            settings.protocol,
        )
