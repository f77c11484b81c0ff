"""Training a neural writer on a frozen encoder's regions, and exporting it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from wetread.domain import Floats
from wetread.model.predictors.finding_heads import VIEWS
from wetread.model.writing.decoding import END, FULL_STOP
from wetread.model.writing.neural_writer import START_FILE, STEP_FILE, NeuralInfo
from wetread.training import loop
from wetread.training.exporting import export_graph, quantised
from wetread.training.recipe import WriterRecipe
from wetread.training.sampling import balancing_weights
from wetread.training.writers.parts import PADDING, Shape, TextBatch, WriterNetwork
from wetread.training.writers.recurrent import Hierarchical, Lstm
from wetread.training.writers.texts import Written
from wetread.training.writers.transformer import Transformer

NETWORKS: dict[str, Callable[[Shape], WriterNetwork]] = {
    "lstm": Lstm,
    "transformer": Transformer,
    "hierarchical": Hierarchical,
}
_RARE, _RARE_TEXT = 2, " <rare>"
_LEAST_USES = 3
_MOST_CHECKED = 400
_SORTED_BATCHES = 8
_WORDS = re.compile(r"[^\W_]+(?:-[^\W_]+)*|,")
_LETTERS = re.compile(r"[a-z]+")
_CONTRACTIONS = {"can't": "cannot", "won't": "will not", "n't": " not", "'re": " are", "'ve": " have"}


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What a writer is shown, a row per image."""

    sights: Floats
    """(images, vector and regions, channels)"""
    tags: Floats
    tag_weights: Floats
    """(channels, tags): what the concept and finding heads look for."""


@dataclass(frozen=True)
class _Texts:
    cases: Sequence[Written]
    tokens: Sequence[Tensor]
    sources: Sources
    views: int
    recipe: WriterRecipe

    @property
    def fitted(self) -> list[int]:
        return [row for row, case in enumerate(self.cases) if not case.is_validation]

    def steps(self) -> int:
        return max(1, len(self.fitted) // self.recipe.batch_size)

    def epoch(self, number: int, share: slice) -> Iterator[TextBatch]:
        fitted = self.fitted
        order = torch.randperm(len(fitted))
        if self.recipe.balance:
            weights = balancing_weights([[" ".join(self.cases[row].sentences)] for row in fitted], self.recipe.balance)
            order = torch.multinomial(torch.from_numpy(weights), len(fitted), replacement=True)
        # Texts of like length share a batch, so that little time goes to padding.
        parts = np.array_split(np.take(fitted, order.numpy()), -(-self.steps() // _SORTED_BATCHES))
        rows = [row for part in parts for row in sorted(part.tolist(), key=lambda row: len(self.tokens[row]))]
        batches = np.array_split(rows, self.steps())
        return (self.batch(batches[place][share].tolist()) for place in torch.randperm(len(batches)).tolist())

    def validation_batches(self) -> Iterator[TextBatch]:
        is_validation = [row for row, case in enumerate(self.cases) if case.is_validation]
        rows = is_validation[:: len(is_validation) // _MOST_CHECKED + 1]
        return (self.batch(rows[start : start + 32]) for start in range(0, len(rows), 32))

    def batch(self, rows: Sequence[int]) -> TextBatch:
        studies = [self.cases[row].rows for row in rows]
        images = [[study.get(view, next(iter(study.values())))[0] for view in VIEWS[: self.views]] for study in studies]
        return TextBatch(
            torch.from_numpy(self.sources.sights[np.array(images)]).float(),
            torch.from_numpy(self.sources.tags[np.array(images)[:, 0]]).float(),
            pad_sequence([self.tokens[row] for row in rows], batch_first=True, padding_value=PADDING),
        )


def train_writer(
    written: Sequence[Written], sources: Sources, recipe: WriterRecipe, run: loop.Run
) -> tuple[WriterNetwork, NeuralInfo, list[dict[str, float]]]:
    torch.manual_seed(run.seed)
    lender = None
    if recipe.language_model or recipe.embeddings:
        from wetread.training.writers.pretrained import TextModel

        lender = TextModel(recipe.language_model or recipe.embeddings)
    split = cache(lender.pieces) if lender else lambda word: [word if word == "," else f" {word}"]
    texts = [
        [[piece for word in _words(s, recipe) for piece in split(word)] for s in case.sentences] for case in written
    ]
    fitted = (text for text, case in zip(texts, written, strict=True) if not case.is_validation)
    uses = Counter(piece for text in fitted for sentence in text for piece in sentence)
    tokens = ["", ".", _RARE_TEXT, *(piece for piece, count in uses.most_common() if count >= _LEAST_USES)]
    numbers = {piece: number for number, piece in enumerate(tokens)}
    numbered = [
        [number for s in text if s for number in (*(numbers.get(piece, _RARE) for piece in s), FULL_STOP)]
        for text in texts
    ]
    views = 2 if any("lateral" in case.rows for case in written) else 1
    loader = _Texts(
        written, [torch.tensor([END, *row, END][: recipe.longest + 1]) for row in numbered], sources, views, recipe
    )

    shape = Shape(
        len(tokens),
        recipe.width,
        recipe.layers,
        recipe.dropout,
        (views, *sources.sights.shape[1:]),
        sources.tags.shape[1],
    )
    network = lender.as_writer(shape, tokens) if lender and recipe.language_model else NETWORKS[recipe.kind](shape)
    if lender and not recipe.language_model:
        lender.lend_embeddings(network, tokens)
    _fit_viewer(network, loader, from_concepts=recipe.from_concepts)
    history = loop.train(network, loader, recipe, run)
    network.output.bias.data[_RARE] = -1e4
    info = NeuralInfo(
        kind=recipe.kind,
        writes="reports" if written[0].is_report else "captions",
        tokens=tokens,
        views=2 if views == 2 else 1,
        grid=recipe.grid,
        beam=recipe.beam,
        longest=recipe.longest,
    )
    return network, info, history


def _words(sentence: str, recipe: WriterRecipe) -> list[str]:
    sentence = re.sub("|".join(_CONTRACTIONS), lambda match: _CONTRACTIONS[match[0]], sentence.lower())
    return (_LETTERS if recipe.letters_only else _WORDS).findall(sentence)


def _fit_viewer(network: WriterNetwork, loader: _Texts, *, from_concepts: bool) -> None:
    viewer = network.viewer
    sights = loader.batch(loader.fitted[:: len(loader.fitted) // 500 + 1]).sights
    spread = sights.std(dim=0).nan_to_num(1)
    viewer.mean.copy_(sights.mean(dim=0))
    viewer.spread.copy_(spread.mean(dim=1, keepdim=True) + 0.1 * spread.mean() + 1e-6)
    if from_concepts:
        # The first units of the projection start as the concept model's own detectors, and each tag as what it fires.
        projection = viewer.project[1]
        assert isinstance(projection, nn.Linear)
        detectors = torch.from_numpy(loader.sources.tag_weights.T).float() * viewer.spread[0, 0]
        detectors /= detectors.norm(dim=1, keepdim=True) + 1e-9
        count = min(len(detectors), projection.out_features // 2)
        projection.weight.data[:count] = detectors[:count] * projection.weight.data.norm(dim=1).mean()
        viewer.tags.weight.data = nn.functional.layer_norm(
            detectors @ projection.weight.data.T, [projection.out_features]
        )


class _Start(nn.Module):
    def __init__(self, network: WriterNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, sights: Tensor, tags: Tensor) -> list[Tensor]:
        context, state = self.network.start(sights, tags)
        return [part.clone() for part in (*context, *state)]


class _Step(_Start):
    def forward(self, tokens: Tensor, context: list[Tensor], state: list[Tensor]) -> list[Tensor]:  # type: ignore[override]
        return self.network.step(tokens, context, state)


def export_writer(network: WriterNetwork) -> dict[str, bytes]:
    study = torch.zeros(1, *network.shape.sights), torch.zeros(1, network.shape.tags)
    with torch.no_grad():
        context, state = network.eval().start(*study)
        tokens, state = torch.zeros(2, dtype=torch.int64), [torch.cat([part, part]) for part in state]
        grown = [part.contiguous() for part in network.step(tokens, context, state)[1:]]
    context_names, state_names = (
        [f"{kind}{n}" for n in range(len(parts))] for kind, parts in (("context", context), ("state", state))
    )
    changing = torch.export.Dim.DYNAMIC
    state_axes = [
        {axis: changing for axis in range(before.ndim) if axis == 0 or before.shape[axis] != after.shape[axis]}
        for before, after in zip(state, grown, strict=True)
    ]
    start = export_graph(_Start(network), study, ["sights", "tags"], [*context_names, *state_names], None)
    step = export_graph(
        _Step(network),
        (tokens, [part.contiguous() for part in context], grown),
        ["tokens", *context_names, *state_names],
        ["chances", *(f"next_{name}" for name in state_names)],
        ({0: changing}, [None] * len(context), state_axes),
    )
    return {START_FILE: quantised(start), STEP_FILE: quantised(step)}
