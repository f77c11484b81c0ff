"""Fitting the heads for side, zone, severity and kind, on a frozen encoder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np
import torch

from wetread.calibration.qualifiers import allowed_values
from wetread.datasets.collection import Qualifiers
from wetread.domain import Floats
from wetread.model.part import Head
from wetread.model.predictors.qualifier_heads import Output, QualifierName
from wetread.training.linear import standardising
from wetread.vocabulary import Vocabulary

_MIN_CASES = 20
_SHARED_PENALTY, _OWN_PENALTY, _BIAS_PENALTY = 2.0, 5.0, 0.5
_ITERATIONS = 80


class QualifiedFilm(NamedTuple):
    pooled: Floats
    """(areas, channels), from `pooled_by_area`."""
    qualifiers: Mapping[str, Qualifiers]


class _Question(NamedTuple):
    film: int
    finding: str
    true: list[bool]


def fit_qualifier_heads(
    films: Sequence[QualifiedFilm], finding_weights: Mapping[str, Floats], vocabulary: Vocabulary
) -> tuple[list[Output], Head | None]:
    """Fit each qualifier that enough films have. Side and zone are learnt for all findings at once.

    Args:
        films: Frontal films of the fitting fold.
        finding_weights: Each finding's weights in the frontal head. Where they score highest is the best first guess.
        vocabulary: Says which qualifiers each finding can have.
    """
    fitted: list[tuple[list[Output], Head]] = []
    for qualifier in get_args(QualifierName):
        # Findings with the same values are fitted together. A place is the same skill whatever lies there.
        groups: dict[tuple[str, ...], list[str]] = {}
        for name in finding_weights:
            if values := allowed_values(name, qualifier, vocabulary):
                groups.setdefault(values, []).append(name)
        for values, names in groups.items():
            questions = _questions(films, names, qualifier, values)
            if qualifier not in ("side", "zone"):
                counts = Counter(question.finding for question in questions)
                names = [name for name in names if counts[name] >= _MIN_CASES]
                questions = [question for question in questions if question.finding in names]
            if len(questions) >= _MIN_CASES:
                outputs = [Output(name, qualifier, value) for name in names for value in values]
                pooled = np.array([film.pooled[[output.pool for output in outputs[: len(values)]]] for film in films])
                fitted.append((outputs, _fit(pooled, questions, {name: finding_weights[name] for name in names})))
    if not fitted:
        return [], None
    head = Head(np.hstack([own.weight for _, own in fitted]), np.hstack([own.bias for _, own in fitted]))
    return [output for outputs, _ in fitted for output in outputs], head


def _questions(
    films: Sequence[QualifiedFilm], names: Sequence[str], qualifier: str, values: Sequence[str]
) -> list[_Question]:
    questions = []
    for index, film in enumerate(films):
        for name, said in film.qualifiers.items():
            answers = said.kinds if qualifier == "kind" else {getattr(said, qualifier)}
            true = [value in answers for value in values]
            if name in names and any(true):
                questions.append(_Question(index, name, true))
    return questions


def _fit(pooled: Floats, questions: Sequence[_Question], finding_weights: Mapping[str, Floats]) -> Head:
    """Multinomial logistic regression on features of (films, values, channels), with findings sharing weights."""
    names, (_, values, channels) = list(finding_weights), pooled.shape
    mean, scale = (torch.tensor(array) for array in standardising(pooled.reshape(-1, channels)))
    features = (torch.tensor(pooled[[question.film for question in questions]]) - mean) / scale
    findings = torch.tensor([names.index(question.finding) for question in questions])
    true = torch.tensor([question.true for question in questions])
    detectors = torch.tensor(np.array(list(finding_weights.values()))) * scale

    trust = torch.zeros(values, 1, requires_grad=True)
    common, by_value = torch.zeros(channels, requires_grad=True), torch.zeros(values, channels, requires_grad=True)
    by_finding = torch.zeros(len(names), 1, channels, requires_grad=True)
    shared_bias, bias = torch.zeros(values, requires_grad=True), torch.zeros(len(names), values, requires_grad=True)
    parameters = [trust, common, by_value, by_finding, shared_bias, bias]
    optimiser = torch.optim.LBFGS(parameters, max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def weights() -> torch.Tensor:
        return trust * detectors[:, None] + common + by_value + by_finding

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = (weights().index_select(0, findings) * features).sum(dim=2) + bias.index_select(0, findings)
        logits = logits + shared_bias
        total = (logits.logsumexp(1) - logits.masked_fill(~true, -1e4).logsumexp(1)).sum()
        total = total + _SHARED_PENALTY * common.square().sum() + _BIAS_PENALTY * bias.square().sum()
        total = total + _OWN_PENALTY * (by_value.square().sum() + by_finding.square().sum() + trust.square().sum())
        total.backward()
        return total.detach()

    optimiser.step(loss)
    unscaled = (weights() / scale).detach().flatten(0, 1)
    return Head(unscaled.T.numpy(), ((bias + shared_bias).detach().flatten() - unscaled @ mean).numpy())
