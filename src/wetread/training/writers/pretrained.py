"""Starting a writer from a pretrained text model: its word embeddings, or all of its layers."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from wetread.domain import UsageError
from wetread.training.writers.network import Shape, WriterNetwork
from wetread.training.writers.transformer import MAX_POSITIONS, Transformer

# For each family: its positions and outer norm, its layers, and within a layer the names of a block's parts.
_BERT_EMBEDDINGS = {"positions": "embeddings.position_embeddings", "norm": "embeddings.LayerNorm"}
_FAMILIES: dict[str, tuple[dict[str, str], str, dict[str, str]]] = {
    "gpt2": (
        {"positions": "wpe", "norm": "ln_f"},
        "h",
        {
            "text_in": "attn.c_attn",
            "text_out": "attn.c_proj",
            "widen": "mlp.c_fc",
            "narrow": "mlp.c_proj",
            "text_norm": "ln_1",
            "feed_norm": "ln_2",
        },
    ),
    "bert": (
        _BERT_EMBEDDINGS,
        "encoder.layer",
        {
            "text_in": "attention.self.query attention.self.key attention.self.value",
            "text_out": "attention.output.dense",
            "widen": "intermediate.dense",
            "narrow": "output.dense",
            "text_norm": "attention.output.LayerNorm",
            "feed_norm": "output.LayerNorm",
        },
    ),
    "distilbert": (
        _BERT_EMBEDDINGS,
        "transformer.layer",
        {
            "text_in": "attention.q_lin attention.k_lin attention.v_lin",
            "text_out": "attention.out_lin",
            "widen": "ffn.lin1",
            "narrow": "ffn.lin2",
            "text_norm": "sa_layer_norm",
            "feed_norm": "output_layer_norm",
        },
    ),
}


class PretrainedTextModel:
    def __init__(self, name: str) -> None:
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self._model: Any = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False
            )
        except Exception as error:  # The hub client and transformers each have errors of their own.
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(f"cannot load the text model '{name}' or its weights: {cause}") from error
        self._name = name
        self._anchor = self._encode("a")[0]
        self._token_ids = {
            "": self._tokenizer.eos_token_id or self._tokenizer.cls_token_id or 0,
            ".": self._encode(".")[0],
        }

    def pieces(self, words: str) -> list[str]:
        """Return the model's tokens for these words, each as the text that it adds."""
        start = len(self._tokenizer.decode([self._anchor]))
        numbers = self._encode(f" {words.replace('-', ' ')}")
        pieces = [
            self._tokenizer.decode([self._anchor, number], clean_up_tokenization_spaces=False)[start:].replace(
                " ,", ","
            )
            for number in numbers
        ]
        self._token_ids = dict(zip(pieces, numbers, strict=True)) | self._token_ids
        return pieces

    def copy_embeddings(self, network: WriterNetwork, tokens: Sequence[str]) -> None:
        vectors = self._vectors(tokens)
        standard = (vectors - vectors.mean(dim=0)) / vectors.std()
        table = nn.Embedding.from_pretrained(standard, freeze=False)
        network.embedding = nn.Sequential(table, nn.Linear(vectors.shape[1], network.shape.width))

    def as_writer(self, shape: Shape, tokens: Sequence[str]) -> Transformer:
        """Return a writer made of its first `shape.layers` layers, with only the tokens that the collection uses."""
        config, weights = self._model.config, self._model.state_dict()
        if config.model_type not in _FAMILIES:
            raise UsageError(
                f"{self._name} is a {config.model_type} model; a writer can start from {', '.join(_FAMILIES)}"
            )
        outer, layers, parts = _FAMILIES[config.model_type]
        is_gpt = config.model_type == "gpt2"
        shape = shape._replace(width=config.hidden_size, layers=min(shape.layers, config.num_hidden_layers))
        inner = len(weights[f"{layers}.0.{parts['widen']}.bias"])
        network = Transformer(shape, config.num_attention_heads, inner, norm_first=is_gpt)
        vectors, positions = self._vectors(tokens), weights[f"{outer['positions']}.weight"][:MAX_POSITIONS]
        if "embeddings.token_type_embeddings.weight" in weights:
            positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        state = {"embedding.weight": vectors, "output.weight": vectors, "output.bias": torch.zeros(len(tokens))}
        state["positions.weight"] = nn.functional.pad(positions, (0, 0, 0, MAX_POSITIONS - len(positions)))
        for kind in ("weight", "bias"):
            state[f"norm.{kind}"] = weights[f"{outer['norm']}.{kind}"]
            for layer in range(shape.layers):
                for part, names in parts.items():
                    tensor = torch.cat([weights[f"{layers}.{layer}.{name}.{kind}"] for name in names.split()])
                    state[f"blocks.{layer}.{part}.{kind}"] = tensor.T if is_gpt and tensor.ndim == 2 else tensor
        network.load_state_dict(state, strict=False)
        return network

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False)["input_ids"])

    def _vectors(self, tokens: Sequence[str]) -> Tensor:
        table: Tensor = self._model.get_input_embeddings().weight.detach()
        return table[[self._token_ids.get(token, self._anchor) for token in tokens]]
