"""BERTScore, BLEURT, image-caption similarity and entailment, with transformers. The only torch outside training."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch.nn.functional import cosine_similarity, normalize

from wetread.evaluation.bleurt import load_bleurt
from wetread.imaging.preview import preview
from wetread.language.sections import split_sections

Scores = dict[str, list[float]]
"""Each item's scores, by the suffix of the score's name."""

_BATCH = 16
# DeBERTa's tokenizer states no limit, which overflows when it is passed on.
_MAX_TOKENS = 512
_SIMILARITY_SCALE = 2.5
# The layers that BERTScore's authors chose. Any other model is read at its last.
_BERTSCORE_LAYERS = {
    "deberta-xlarge-mnli": 40,
    "deberta-large-mnli": 18,
    "roberta-large": 17,
    "roberta-base": 10,
    "xlm-roberta-base": 9,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "distilroberta-base": 5,
}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@torch.inference_mode()
def bertscore(name: str, references: Sequence[str], predictions: Sequence[str]) -> Scores:
    """Return F1, precision and recall, with idf from the references and no baseline rescaling."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = _whole(transformers.AutoModel, name, may_lack="pooler")
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    layer = _BERTSCORE_LAYERS.get(name.rpartition("/")[2], -1)
    tokens = {
        text: tokenizer(text.strip(), truncation=True, max_length=_limit(tokenizer))["input_ids"]
        for text in {*references, *predictions}
    }
    documents = Counter(token for text in references for token in set(tokens[text]))
    scores: Scores = {"": [], "_precision": [], "_recall": []}
    for pairs in _batches(references, predictions):
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        batch = tokenizer.pad(
            {"input_ids": [tokens[text] for text in texts]}, padding_side="right", return_tensors="pt"
        )
        states = normalize(model(**batch, output_hidden_states=True).hidden_states[layer], dim=-1)
        vectors = {text: state[: len(tokens[text])] for text, state in zip(texts, states, strict=True)}
        for reference, prediction in pairs:
            similarity = vectors[prediction] @ vectors[reference].T
            precision, recall = (
                _idf_mean(similarity.amax(dim=axis), [documents[token] for token in tokens[text]], len(references))
                if reference.strip() and prediction.strip()
                else 0.0
                for axis, text in ((1, prediction), (0, reference))
            )
            scores[""].append(2 * precision * recall / (precision + recall) if precision + recall else 0.0)
            scores["_precision"].append(precision)
            scores["_recall"].append(recall)
    return scores


def _idf_mean(values: torch.Tensor, documents: Sequence[int], total: int) -> float:
    """The result is NaN if every word is in every reference, as with a single item."""
    weights = torch.tensor([math.log((total + 1) / (count + 1)) for count in documents])
    return float(values @ weights / weights.sum())


@torch.inference_mode()
def bleurt(name: str, references: Sequence[str], predictions: Sequence[str]) -> Scores:
    if transformers.PretrainedConfig.get_config_dict(name)[0].get("model_type") == "bleurt":
        model, encode = load_bleurt(name, _MAX_TOKENS, _whole)
    else:
        model, encode = _pair_classifier(name)
    if model.config.num_labels != 1:
        raise ValueError("it is not a regression model")
    return {
        "": [
            value
            for pairs in _batches(references, predictions)
            for value in model(**encode(pairs)).logits[:, 0].tolist()
        ]
    }


@torch.inference_mode()
def factuality(name: str, references: Sequence[str], predictions: Sequence[str]) -> Scores:
    """Return the mean, over a prediction's sentences, of the probability that the reference entails the sentence."""
    model, encode = _pair_classifier(name)
    columns = [column for column, label in model.config.id2label.items() if label.lower().startswith("entail")]
    if not columns:
        raise ValueError("it has no entailment label")
    scores = []
    for reference, prediction in zip(references, predictions, strict=True):
        sentences = [prediction[slice(*span)] for section in split_sections(prediction) for span in section.sentences]
        batches = _batches([reference] * len(sentences), sentences)
        entailed = [model(**encode(pairs)).logits.softmax(dim=1)[:, columns[0]] for pairs in batches]
        scores.append(float(torch.cat(entailed).mean()) if entailed else 0.0)
    return {"": scores}


@torch.inference_mode()
def similarity(name: str, images: Sequence[Path], predictions: Sequence[str]) -> Scores:
    """Return 2.5 times the cosine of image and caption, or 0 if that is negative, by a CLIP-style model."""
    processor, model = transformers.AutoProcessor.from_pretrained(name), _whole(transformers.AutoModel, name)
    limit = min(_limit(processor.tokenizer), model.config.text_config.max_position_embeddings)
    scores = []
    for pairs in _batches(images, predictions):
        pictures = [Image.fromarray(preview(path, window="auto")).convert("RGB") for path, _ in pairs]
        texts = [text for _, text in pairs]
        inputs = processor(
            text=texts, images=pictures, padding="max_length", truncation=True, max_length=limit, return_tensors="pt"
        )
        output = model(**inputs)
        scores += (_SIMILARITY_SCALE * cosine_similarity(output.image_embeds, output.text_embeds).clamp(min=0)).tolist()
    return {"": scores}


SCORERS: dict[str, Callable[[str, Any, Sequence[str]], Scores]] = {
    "bertscore": bertscore,
    "bleurt": bleurt,
    "factuality": factuality,
    "similarity": similarity,
}


def _whole(loader: Any, name: str, may_lack: str | None = None, **options: Any) -> Any:
    """Load a model, and refuse one with missing weights, which transformers would fill with random ones."""
    model, loading = loader.from_pretrained(name, output_loading_info=True, dtype=torch.float32, **options)
    if missing := sorted(key for key in loading["missing_keys"] if not (may_lack and may_lack in key)):
        raise ValueError(f"it has no weights for {missing[0]}")
    return model.eval()


def _pair_classifier(name: str) -> tuple[Any, Callable[[Sequence[tuple[str, str]]], Any]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def encode(pairs: Sequence[tuple[str, str]]) -> Any:
        firsts, seconds = map(list, zip(*pairs, strict=True))
        return tokenizer(
            firsts, seconds, padding=True, truncation=True, max_length=_limit(tokenizer), return_tensors="pt"
        )

    return _whole(transformers.AutoModelForSequenceClassification, name), encode


def _limit(tokenizer: Any) -> int:
    return int(min(tokenizer.model_max_length, _MAX_TOKENS))


def _batches(firsts: Sequence[Any], seconds: Sequence[str]) -> Iterator[list[tuple[Any, str]]]:
    pairs = list(zip(firsts, seconds, strict=True))
    return (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
