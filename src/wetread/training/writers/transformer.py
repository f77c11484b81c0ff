"""A transformer decoder that attends to the feature map and to the detected concepts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wetread.training.writers.network import Shape, WriterNetwork, attend, split_heads

_HEAD_WIDTH = 64
MAX_POSITIONS = 512


class Block(nn.Module):
    """A decoder layer. It is pre-norm like GPT-2 or post-norm like BERT, so that either's weights fit."""

    def __init__(self, shape: Shape, heads: int, inner: int, *, norm_first: bool) -> None:
        super().__init__()
        width = shape.width
        self.heads, self.norm_first = heads, norm_first
        self.text_in, self.text_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.image_query, self.image_in = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.image_out = nn.Linear(width, width)
        self.first_state = nn.Linear(width, 2 * width)
        self.widen, self.narrow = nn.Linear(width, inner), nn.Linear(inner, width)
        self.activation = nn.GELU("tanh" if norm_first else "none")
        self.text_norm, self.image_norm, self.feed_norm = (nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(shape.dropout / 2)
        # Cross-attention starts at zero, which leaves a pretrained language model intact.
        for parameter in (*self.image_out.parameters(), *self.first_state.parameters()):
            nn.init.zeros_(parameter)

    def split_pair(self, keys_and_values: Tensor) -> list[Tensor]:
        return [split_heads(part, self.heads) for part in keys_and_values.chunk(2, dim=2)]

    def forward(self, hidden: Tensor, context: Sequence[Tensor], state: Sequence[Tensor]) -> list[Tensor]:
        queries, *new = self.text_in(self.text_norm(hidden) if self.norm_first else hidden).chunk(3, dim=2)
        keys, values = (
            torch.cat([old, split_heads(part, self.heads)], dim=2) for old, part in zip(state, new, strict=True)
        )
        hidden = hidden + self.dropout(self.text_out(attend(queries, keys, values, causal=True)))
        hidden = hidden if self.norm_first else self.text_norm(hidden)
        hidden = hidden + self.dropout(self.image_out(attend(self.image_query(self.image_norm(hidden)), *context)))
        fed = self.narrow(self.activation(self.widen(self.feed_norm(hidden) if self.norm_first else hidden)))
        hidden = hidden + self.dropout(fed)
        return [hidden if self.norm_first else self.feed_norm(hidden), keys, values]


class Transformer(WriterNetwork):
    def __init__(self, shape: Shape, heads: int = 0, inner: int = 0, *, norm_first: bool = True) -> None:
        super().__init__(shape)
        heads = heads or (shape.width // _HEAD_WIDTH if shape.width % _HEAD_WIDTH == 0 else 1)
        self.norm_first = norm_first
        self.positions = nn.Embedding(MAX_POSITIONS, shape.width)
        self.blocks = nn.ModuleList(
            Block(shape, heads, inner or 4 * shape.width, norm_first=norm_first) for _ in range(shape.layers)
        )
        self.norm = nn.LayerNorm(shape.width)

    def start(self, image_tokens: Tensor, tags: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        memory = torch.cat([self.projection.cells(image_tokens), self.projection.likeliest_tags(tags)], dim=1)
        vector, context, state = self.projection.vector(image_tokens)[:, None], [], []
        for block in self.blocks:
            assert isinstance(block, Block)
            context += block.split_pair(block.image_in(memory))
            state += block.split_pair(block.first_state(vector))
        return context, state

    def run(self, tokens: Tensor, context: Sequence[Tensor], state: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        # The state opens with the image's vector, which takes no position.
        written = torch.sym_max(state[0].shape[2] - 1, 0)
        hidden = self.embedding(tokens) + self.positions(torch.arange(tokens.shape[1], device=tokens.device) + written)
        hidden = hidden if self.norm_first else self.norm(hidden)
        after = []
        for layer, block in enumerate(self.blocks):
            own = slice(2 * layer, 2 * layer + 2)
            hidden, *pair = block(hidden, context[own], state[own])
            after += pair
        return self.norm(hidden) if self.norm_first else hidden, after
