"""The two LSTM writers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wetread.model.writing.decoding import FULL_STOP
from wetread.training.writers.parts import Shape, WriterNetwork, attend


class Cell(nn.Module):
    """An LSTM cell as one matrix product, which exports to fewer and quantisable operations."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(inputs + width, 4 * width)
        nn.init.constant_(self.gates.bias[width : 2 * width], 1)

    def forward(self, inputs: Sequence[Tensor], hidden: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        admit, keep, show, news = self.gates(torch.cat([*inputs, hidden], dim=1)).chunk(4, dim=1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * news.tanh()
        return show.sigmoid() * memory.tanh(), memory


class Lstm(WriterNetwork):
    """Writes from one image vector, which it is given with every word."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.cell = Cell(2 * shape.width, shape.width)

    def start(self, sights: Tensor, tags: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        vector = self.viewer.vector(sights)
        return [vector], [vector.tanh(), torch.zeros_like(vector)]

    def run(self, tokens: Tensor, context: Sequence[Tensor], state: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        outputs, vector = [], context[0].expand_as(state[0])
        for word in self.dropout(self.embedding(tokens)).unbind(dim=1):
            state = self.cell([word, vector], *state)
            outputs.append(state[0])
        return torch.stack(outputs, dim=1), list(state)


class Hierarchical(WriterNetwork):
    """Before each sentence, a sentence LSTM attends to regions and tags, and hands a topic to a word LSTM."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        width = shape.width
        self.keys, self.queries = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.sentences, self.words = Cell(2 * width, width), Cell(2 * width, width)
        self.topic = nn.Linear(3 * width, width)

    def start(self, sights: Tensor, tags: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        regions, likeliest = self.viewer.regions(sights)[:, None], self.viewer.likeliest_tags(tags)[:, None]
        vector = self.viewer.vector(sights)
        context = [self.keys(regions), regions, self.keys(likeliest), likeliest]
        return context, [torch.stack([vector.tanh(), *[torch.zeros_like(vector)] * 4], dim=1)]

    def run(self, tokens: Tensor, context: Sequence[Tensor], state: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        plan, plan_memory, topic, hidden, memory = state[0].unbind(dim=1)
        outputs = []
        for token, word in zip(tokens.unbind(dim=1), self.dropout(self.embedding(tokens)).unbind(dim=1), strict=True):
            opens = (token <= FULL_STOP)[:, None]
            for_regions, for_tags = self.queries(plan)[:, None].chunk(2, dim=2)
            attended = [attend(for_regions, *context[:2])[:, 0], attend(for_tags, *context[2:])[:, 0]]
            next_plan, next_memory = self.sentences(attended, plan, plan_memory)
            topic = torch.where(opens, self.topic(torch.cat([next_plan, *attended], dim=1)).tanh(), topic)
            plan, plan_memory = torch.where(opens, next_plan, plan), torch.where(opens, next_memory, plan_memory)
            hidden, memory = self.words([word, topic], torch.where(opens, topic, hidden), memory * ~opens)
            outputs.append(hidden)
        return torch.stack(outputs, dim=1), [torch.stack([plan, plan_memory, topic, hidden, memory], dim=1)]
