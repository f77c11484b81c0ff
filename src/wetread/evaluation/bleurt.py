"""BLEURT-20 checkpoints, which are RemBERT under other names. Their own package does not run on transformers 5."""

from collections.abc import Callable, Sequence
from typing import Any

import sentencepiece
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

_RENAMED = {r"^bleurt\.": "rembert.", r"embedding_projection": "embedding_hidden_mapping_in"}


def load_bleurt(
    name: str, max_tokens: int, load: Callable[..., Any]
) -> tuple[Any, Callable[[Sequence[tuple[str, str]]], Any]]:
    """Return the model, and a function from (reference, prediction) pairs to its inputs."""
    settings = transformers.PretrainedConfig.get_config_dict(name)[0]
    settings.pop("model_type")
    config = transformers.RemBertConfig(**{**settings, "input_embedding_size": settings["embedding_size"]})
    model = load(transformers.RemBertForSequenceClassification, name, config=config, key_mapping=_RENAMED)
    pieces = sentencepiece.SentencePieceProcessor(model_file=transformers.utils.cached_file(name, "spm.model"))
    start, separator = pieces.piece_to_id("[CLS]"), pieces.piece_to_id("[SEP]")

    def encode(pairs: Sequence[tuple[str, str]]) -> dict[str, torch.Tensor]:
        tokens, segments = [], []
        for pair in pairs:
            first, second = pieces.encode(list(pair))
            while len(first) + len(second) > max_tokens - 3:
                (first if len(first) > len(second) else second).pop()
            tokens.append(torch.tensor([start, *first, separator, *second, separator]))
            segments.append(torch.tensor([0] * (len(first) + 2) + [1] * (len(second) + 1)))
        inputs = {"input_ids": tokens, "token_type_ids": segments, "attention_mask": list(map(torch.ones_like, tokens))}
        return {key: pad_sequence(rows, batch_first=True) for key, rows in inputs.items()}

    return model, encode
