"""Running a neural writer's two graphs: `start` looks at the study once, and `step` gives each next token."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wetread.domain import Floats
from wetread.model.manifest import NeuralInfo
from wetread.model.runtime import run, session
from wetread.model.writing.decoding import State, Step, decode
from wetread.model.writing.wording import as_sentence

VIEWS = ("frontal", "lateral")


def coarse_regions(regions: Floats, side: int) -> Floats:
    """From (channels, rows, columns) to the means of (side * side, channels) overlapping cells."""

    def cells(count: int) -> Floats:
        inside = [[i * count // side <= j < -(-(i + 1) * count // side) for j in range(count)] for i in range(side)]
        return np.asarray(inside / np.sum(inside, axis=1, keepdims=True), np.float32)

    pooling = np.kron(cells(regions.shape[1]), cells(regions.shape[2]))
    pooled: Floats = np.einsum("pr,cr->pc", pooling, regions.reshape(len(regions), -1))
    return pooled


class NeuralWriter:
    def __init__(self, start: bytes, step: bytes, info: NeuralInfo) -> None:
        self.info = info
        self._start, self._step = session(start, "writer"), session(step, "writer")
        self._start_inputs = {part.name for part in self._start.get_inputs()}
        self._start_outputs = [part.name for part in self._start.get_outputs()]
        self._step_inputs = {part.name for part in self._step.get_inputs()}
        self._step_outputs = [part.name for part in self._step.get_outputs()]
        self._state_names = [name for name in self._start_outputs if name.startswith("state")]

    def write(self, sights: Floats, tags: Floats) -> str:
        """From (views, vector and regions, channels), and the probability of each concept and finding."""
        sentences = decode(*self.start(sights, tags), beam=self.info.beam, longest=self.info.longest)
        return text_of(sentences, self.info.tokens)

    def start(self, sights: Floats, tags: Floats) -> tuple[Step, State]:
        given = {"sights": sights[None].astype(np.float32), "tags": tags[None].astype(np.float32)}
        outputs = run(self._start, self._start_outputs, {name: given.get(name) for name in self._start_inputs})
        feed = dict(zip(self._start_outputs, outputs, strict=True))
        state = [feed[name] for name in self._state_names]
        feed = {name: value for name, value in feed.items() if name in self._step_inputs}

        def step(tokens: NDArray[np.int64], state: State) -> tuple[Floats, State]:
            feed.update(zip(self._state_names, state, strict=True), tokens=tokens)
            chances, *new_state = run(self._step, self._step_outputs, feed)
            return chances, new_state

        return step, state


def text_of(sentences: Sequence[Sequence[int]], tokens: Sequence[str]) -> str:
    written = ("".join(tokens[token] for token in sentence).strip(" ,") for sentence in sentences)
    return " ".join(as_sentence(words) for words in written if words)
