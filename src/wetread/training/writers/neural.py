"""Training a neural writer on a frozen encoder's feature maps, and exporting it."""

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
from wetread.training.writers.network import PADDING, Shape, TextBatch, WriterNetwork
from wetread.training.writers.recurrent import Hierarchical, Lstm
from wetread.training.writers.texts import TextCase, sample
from wetread.training.writers.transformer import Transformer

NETWORKS: dict[str, Callable[[Shape], WriterNetwork]] = {
    "lstm": Lstm,
    "transformer": Transformer,
    "hierarchical": Hierarchical,
}
_RARE, _RARE_TEXT = 2, " <rare>"
_MIN_USES = 3
_MAX_VALIDATION_CASES = 400
_MAX_STANDARDISING_CASES = 500
_SORTED_BATCHES = 8
_WORDS = re.compile(r"[^\W_]+(?:-[^\W_]+)*|,")
_LETTERS = re.compile(r"[a-z]+")
_CONTRACTIONS = {"can't": "cannot", "won't": "will not", "n't": " not", "'re": " are", "'ve": " have"}


@dataclass(frozen=True, kw_only=True)
class ImageInputs:
    """A neural writer's inputs, with a row per image."""

    image_tokens: Floats
    """(images, pooled features and feature map cells, channels)"""
    tags: Floats
    """The uncalibrated probability of each concept and finding."""
    tag_weights: Floats
    """(channels, tags): what the concept and finding heads look for."""


@dataclass(frozen=True)
class _TextLoader:
    cases: Sequence[TextCase]
    tokens: Sequence[Tensor]
    sources: ImageInputs
    views: int
    recipe: WriterRecipe

    @property
    def training_rows(self) -> list[int]:
        return [row for row, case in enumerate(self.cases) if not case.is_validation]

    def steps(self) -> int:
        return max(1, len(self.training_rows) // self.recipe.batch_size)

    def epoch(self, number: int, share: slice) -> Iterator[TextBatch]:
        fitted = self.training_rows
        order = torch.randperm(len(fitted))
        if self.recipe.balance:
            weights = balancing_weights([[" ".join(self.cases[row].sentences)] for row in fitted], self.recipe.balance)
            order = torch.multinomial(torch.from_numpy(weights), len(fitted), replacement=True)
        # Texts of like length share a batch, so that little time goes to padding.
        parts = np.array_split(np.take(fitted, order.numpy()), -(-self.steps() // _SORTED_BATCHES))
        rows = [row for part in parts for row in sorted(part.tolist(), key=lambda row: len(self.tokens[row]))]
        batches = np.array_split(rows, self.steps())
        return (self.batch(batches[index][share].tolist()) for index in torch.randperm(len(batches)).tolist())

    def validation_batches(self) -> Iterator[TextBatch]:
        rows = sample([row for row, case in enumerate(self.cases) if case.is_validation], _MAX_VALIDATION_CASES)
        return (self.batch(rows[start : start + 32]) for start in range(0, len(rows), 32))

    def batch(self, rows: Sequence[int]) -> TextBatch:
        studies = [self.cases[row].rows for row in rows]
        images = [[study.get(view, next(iter(study.values())))[0] for view in VIEWS[: self.views]] for study in studies]
        return TextBatch(
            torch.from_numpy(self.sources.image_tokens[np.array(images)]).float(),
            torch.from_numpy(self.sources.tags[np.array(images)[:, 0]]).float(),
            pad_sequence([self.tokens[row] for row in rows], batch_first=True, padding_value=PADDING),
        )


def train_writer(
    cases: Sequence[TextCase], sources: ImageInputs, recipe: WriterRecipe, run: loop.Run
) -> tuple[WriterNetwork, NeuralInfo, list[dict[str, float]]]:
    """Return the trained network, its settings for the bundle, and each epoch's losses."""
    torch.manual_seed(run.seed)
    pretrained = None
    if recipe.language_model or recipe.embeddings:
        from wetread.training.writers.pretrained import PretrainedTextModel

        pretrained = PretrainedTextModel(recipe.language_model or recipe.embeddings)
    split = cache(pretrained.pieces) if pretrained else lambda word: [word if word == "," else f" {word}"]
    texts = [[[piece for word in _words(s, recipe) for piece in split(word)] for s in case.sentences] for case in cases]
    fitted = (text for text, case in zip(texts, cases, strict=True) if not case.is_validation)
    uses = Counter(piece for text in fitted for sentence in text for piece in sentence)
    tokens = ["", ".", _RARE_TEXT, *(piece for piece, count in uses.most_common() if count >= _MIN_USES)]
    numbers = {piece: number for number, piece in enumerate(tokens)}
    numbered = [
        [number for s in text if s for number in (*(numbers.get(piece, _RARE) for piece in s), FULL_STOP)]
        for text in texts
    ]
    views = 2 if any("lateral" in case.rows for case in cases) else 1
    loader = _TextLoader(
        cases, [torch.tensor([END, *row, END][: recipe.longest + 1]) for row in numbered], sources, views, recipe
    )

    shape = Shape(
        len(tokens),
        recipe.width,
        recipe.layers,
        recipe.dropout,
        (views, *sources.image_tokens.shape[1:]),
        sources.tags.shape[1],
    )
    network = (
        pretrained.as_writer(shape, tokens) if pretrained and recipe.language_model else NETWORKS[recipe.kind](shape)
    )
    if pretrained and not recipe.language_model:
        pretrained.copy_embeddings(network, tokens)
    _initialise_projection(network, loader, from_concepts=recipe.from_concepts)
    history = loop.train(network, loader, recipe, run)
    network.output.bias.data[_RARE] = -1e4
    info = NeuralInfo(
        kind=recipe.kind,
        writes="reports" if cases[0].is_report else "captions",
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


def _initialise_projection(network: WriterNetwork, loader: _TextLoader, *, from_concepts: bool) -> None:
    """Standardise the image inputs on the training set, and optionally start from the concept heads' weights."""
    projection = network.projection
    image_tokens = loader.batch(sample(loader.training_rows, _MAX_STANDARDISING_CASES)).image_tokens
    spread = image_tokens.std(dim=0).nan_to_num(1)
    projection.mean.copy_(image_tokens.mean(dim=0))
    projection.spread.copy_(spread.mean(dim=1, keepdim=True) + 0.1 * spread.mean() + 1e-6)
    if from_concepts:
        # The first units of the projection start as the concept model's own detectors, and each tag as what it fires.
        layer = projection.project[1]
        assert isinstance(layer, nn.Linear)
        detectors = torch.from_numpy(loader.sources.tag_weights.T).float() * projection.spread[0, 0]
        detectors /= detectors.norm(dim=1, keepdim=True) + 1e-9
        count = min(len(detectors), layer.out_features // 2)
        layer.weight.data[:count] = detectors[:count] * layer.weight.data.norm(dim=1).mean()
        projection.tags.weight.data = nn.functional.layer_norm(detectors @ layer.weight.data.T, [layer.out_features])


class _Start(nn.Module):
    def __init__(self, network: WriterNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image_tokens: Tensor, tags: Tensor) -> list[Tensor]:
        context, state = self.network.start(image_tokens, tags)
        return [part.clone() for part in (*context, *state)]


class _Step(_Start):
    def forward(self, tokens: Tensor, context: list[Tensor], state: list[Tensor]) -> list[Tensor]:  # type: ignore[override]
        return self.network.step(tokens, context, state)


def export_writer(network: WriterNetwork) -> dict[str, bytes]:
    """Return the `start` and `step` graphs as ONNX files with 8-bit weights. Their input names are stored format."""
    study = torch.zeros(1, *network.shape.image_tokens), torch.zeros(1, network.shape.tags)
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
