"""Small models of our own making stand in for the official ones, which are gigabytes."""

import json
import string

import bert_score
import numpy as np
import pytest
import safetensors.torch
import sentencepiece
import torch
import transformers
from makers import picture
from PIL import Image

import wetread

REFERENCES = {"a": "small left pleural effusion", "b": "the heart is large", "c": "no acute disease of the chest"}
PREDICTIONS = {"a": "large effusion", "b": "the heart is large", "c": "the chest is clear"}
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.5,
}


@pytest.fixture
def tokenizer():
    transformers.set_seed(0)
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *string.ascii_lowercase,
        *(f"##{c}" for c in string.ascii_lowercase),
    ]
    return transformers.BertTokenizer(vocab={token: number for number, token in enumerate(tokens)}, model_max_length=64)


def saved(folder, model, *others):
    for part in (model.eval(), *others):
        part.save_pretrained(folder)
    return folder


def bert(**options):
    return transformers.BertForSequenceClassification(transformers.BertConfig(vocab_size=60, **SIZES, **options))


def score(metric, model, predictions=PREDICTIONS, **options):
    return wetread.score(REFERENCES, predictions, metrics=[f"{metric}={model}"], **options)


def test_bertscore_matches_the_bert_score_package_and_is_marked_unofficial(tmp_path, tokenizer):
    folder = saved(tmp_path / "bert", bert(), tokenizer)
    texts = list(PREDICTIONS.values()), list(REFERENCES.values())
    expected = bert_score.score(*texts, model_type=str(folder), num_layers=2, idf=True, nthreads=0)
    result = score("bertscore", folder)
    ours = [result[key] for key in ("bertscore_precision", "bertscore_recall", "bertscore")]
    assert ours == pytest.approx([float(values.mean()) for values in expected], abs=1e-5)
    assert result["bertscore_note"].startswith("unofficial")


def test_bertscore_caps_the_length_when_the_tokenizer_states_none(tmp_path, tokenizer):
    tokenizer.model_max_length = int(1e30)
    folder = saved(tmp_path / "bert", bert(), tokenizer)
    assert 0 < score("bertscore", folder, PREDICTIONS | {"a": "effusion " * 500})["bertscore"] <= 1


def test_factuality_matches_the_transformers_pipeline(tmp_path, tokenizer):
    folder = saved(tmp_path / "nli", bert(id2label={0: "contradiction", 1: "ENTAILMENT", 2: "neutral"}), tokenizer)
    pipeline = transformers.pipeline("text-classification", str(folder), top_k=None)
    answers = pipeline([{"text": REFERENCES[key], "text_pair": PREDICTIONS[key]} for key in REFERENCES])
    expected = np.mean([entry["score"] for answer in answers for entry in answer if entry["label"] == "ENTAILMENT"])
    assert score("factuality", folder)["factuality"] == pytest.approx(expected, abs=1e-5)


def test_bleurt_reads_a_checkpoint_in_bleurt_pytorchs_layout(tmp_path):
    options = {"vocab_size": 30, "control_symbols": ["[CLS]", "[SEP]"], "minloglevel": 2, "hard_vocab_limit": False}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(REFERENCES.values()), model_prefix=str(tmp_path / "spm"), **options
    )
    settings = {"vocab_size": 30, "num_labels": 1, **SIZES}
    model = transformers.RemBertForSequenceClassification(
        transformers.RemBertConfig(input_embedding_size=8, **settings)
    ).eval()
    weights = {
        name.replace("rembert", "bleurt").replace("embedding_hidden_mapping_in", "embedding_projection"): tensor
        for name, tensor in model.state_dict().items()
    }
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bleurt", "embedding_size": 8, **settings}))
    pieces, expected = sentencepiece.SentencePieceProcessor(str(tmp_path / "spm.model")), []
    for key in REFERENCES:
        first, second = [3, *pieces.encode(REFERENCES[key]), 4], [*pieces.encode(PREDICTIONS[key]), 4]
        segments = torch.tensor([[0] * len(first) + [1] * len(second)])
        expected.append(model(torch.tensor([first + second]), token_type_ids=segments).logits.item())
    assert score("bleurt", tmp_path)["bleurt"] == pytest.approx(np.mean(expected), abs=1e-4)


def test_similarity_is_the_scaled_cosine_of_a_clip_model(tmp_path, tokenizer):
    config = transformers.CLIPConfig(
        text_config={"vocab_size": 60, "eos_token_id": 3, "max_position_embeddings": 64, **SIZES},
        vision_config={"image_size": 32, "patch_size": 16, **SIZES},
        projection_dim=2,
    )
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    processor = transformers.CLIPProcessor(transformers.CLIPImageProcessor(size=32, crop_size=32), tokenizer)
    model = transformers.CLIPModel(config)
    images = [Image.open(picture(tmp_path / "images" / f"{key}.png", seed)) for seed, key in enumerate(REFERENCES)]
    inputs = processor(text=list(PREDICTIONS.values()), images=images, padding=True, return_tensors="pt")
    if model(**inputs).logits_per_image.diagonal().max() < 0:
        model.text_projection.weight.data *= -1
    cosines = model(**inputs).logits_per_image.diagonal() / model.logit_scale.exp()
    result = score("similarity", saved(tmp_path / "clip", model, processor), images=tmp_path / "images")
    assert result["similarity"] == pytest.approx(2.5 * cosines.clamp(min=0).mean().item(), abs=1e-4)


@pytest.mark.parametrize("metric", ["bleurt", "factuality", "similarity"])
def test_a_score_that_cannot_be_computed_is_missing_not_zero_or_random(tmp_path, tokenizer, metric):
    headless = transformers.BertModel(transformers.BertConfig(vocab_size=60, num_labels=1, **SIZES))
    result = score(metric, saved(tmp_path / "bert", headless, tokenizer))
    assert result[metric] is None
    assert result[f"{metric}_note"].startswith("missing")
