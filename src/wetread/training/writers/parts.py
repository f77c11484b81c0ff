"""What the neural writers share: their view of a study, attention, and their interface."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_LIKELIEST_TAGS = 8
PADDING = -1


class Shape(NamedTuple):
    tokens: int
    width: int
    layers: int
    dropout: float
    sights: tuple[int, ...]
    """Views, the image's vector and its regions, and channels."""
    tags: int


class TextBatch(NamedTuple):
    sights: Tensor
    tags: Tensor
    tokens: Tensor
    """Each text between two END tokens, then padding."""


class Viewer(nn.Module):
    """Brings an encoder's vector, its regions and the likeliest tags to the writer's width."""

    mean: Tensor
    spread: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        views, places, channels = shape.sights
        self.register_buffer("mean", torch.zeros(views, places, channels))
        self.register_buffer("spread", torch.ones(views, places, channels))
        self.project = nn.Sequential(nn.Dropout(shape.dropout), nn.Linear(channels, shape.width), nn.ReLU())
        self.places = nn.Parameter(0.1 * torch.randn(views, places, shape.width))
        self.tags = nn.Embedding(shape.tags, shape.width)
        self.norm = nn.LayerNorm(shape.width)

    def vector(self, sights: Tensor) -> Tensor:
        return self._seen(sights, slice(0, 1)).mean(dim=1)

    def regions(self, sights: Tensor) -> Tensor:
        return self._seen(sights, slice(1, None))

    def likeliest_tags(self, tags: Tensor) -> Tensor:
        chances, chosen = tags.topk(min(_LIKELIEST_TAGS, tags.shape[1]))
        embedded: Tensor = self.norm(self.tags(chosen)) * chances[..., None]
        return embedded

    def _seen(self, sights: Tensor, part: slice) -> Tensor:
        standard = (sights[:, :, part] - self.mean[:, part]) / self.spread[:, part]
        seen: Tensor = self.norm(self.project(standard) + self.places[:, part])
        return seen.flatten(1, 2)


def by_head(values: Tensor, heads: int) -> Tensor:
    """From (texts, places, width) to (texts, heads, places, width / heads)."""
    return torch.unflatten(values, 2, (heads, -1)).transpose(1, 2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, *, causal: bool = False) -> Tensor:
    """Keys and values come by head. Those of one study serve every hypothesis of a beam."""
    scores = by_head(queries, keys.shape[1]) @ keys.transpose(2, 3) * keys.shape[3] ** -0.5
    if causal and queries.shape[1] > 1:
        count, known = scores.shape[2:]
        scores = scores + torch.full((count, known), -torch.inf, device=scores.device).triu(known - count + 1)
    return torch.matmul(scores.softmax(dim=-1), values).transpose(1, 2).flatten(2)


class WriterNetwork(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.viewer = Viewer(shape)
        self.embedding: nn.Module = nn.Embedding(shape.tokens, shape.width)
        self.dropout = nn.Dropout(shape.dropout)
        self.output = nn.Linear(shape.width, shape.tokens)

    @abstractmethod
    def start(self, sights: Tensor, tags: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The context, which stays fixed, and the first state."""

    @abstractmethod
    def run(self, tokens: Tensor, context: Sequence[Tensor], state: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """From (texts, tokens) to (texts, tokens, width), and the state after them."""

    def step(self, tokens: Tensor, context: Sequence[Tensor], state: Sequence[Tensor]) -> list[Tensor]:
        hidden, state = self.run(tokens[:, None], context, state)
        return [self.output(hidden[:, 0]).log_softmax(dim=-1), *state]

    def forward(self, batch: TextBatch) -> dict[str, Tensor]:
        """The loss, as a mean over tokens times the number of texts."""
        hidden, _ = self.run(batch.tokens[:, :-1].clamp(min=0), *self.start(batch.sights, batch.tags))
        wanted = batch.tokens[:, 1:]
        logits = self.output(self.dropout(hidden[wanted != PADDING]))
        return {"text": functional.cross_entropy(logits, wanted[wanted != PADDING]) * len(wanted)}
