"""Learning the kind of study, the organ and other descriptors from the captions that name them."""

import numpy as np
from numpy.typing import NDArray

from wetread.datasets.splits import group_position
from wetread.domain import Floats
from wetread.domain.concepts import facet_value
from wetread.model.bundle import Bundle
from wetread.model.descriptors import Descriptor, descriptors, named_in
from wetread.model.descriptors.part import DescriptorRule, DescriptorSettings, colour_score
from wetread.model.part import Head, Part
from wetread.training.dataset import Dataset
from wetread.training.examples import Examples, File
from wetread.training.linear import fit_head
from wetread.training.targets import Targets

_PENALTY = 0.03
_FOLDS = 4
_MIN_PATIENTS = 10
_MIN_F1 = 0.2
_MIN_SURE_CASES, _SURE_PRECISION = 8, 0.85
_MIN_POSSIBLE_PRECISION = 0.5
_SILENCE_WEIGHT = 0.15
"""How much a caption that names nothing of a group counts against a guess, where naming another counts 1."""
_COLOUR_DETAIL = 224

Flags = NDArray[np.bool_]


def descriptor_parts(base: Bundle, data: Dataset) -> list[Part]:
    """Return the base model's descriptors if they fit the encoder and learnt from no fewer figures; else new ones."""
    encoder_id = data.encoder.info.id
    kept = [settings for settings in base.manifest.parts_of(DescriptorSettings) if settings.encoder == encoder_id]
    if (
        kept
        and data.encoder.part.files == base.parts[encoder_id].files
        and kept[0].figures >= len(figure_rows(data.examples))
    ):
        return [base.parts[kept[0].id]]
    fitted = fit_descriptors(data.examples, data.features, encoder_id)
    return [fitted] if fitted else []


def figure_rows(examples: Examples) -> list[int]:
    """Return the rows that have a caption and a known modality. A report says what is wrong, not what is shown."""
    return [
        row for row, file in enumerate(examples.rows) if file.case.text and not file.case.findings and _modality(file)
    ]


def fit_descriptors(examples: Examples, features: Floats, encoder_id: str) -> Part | None:
    """Return a part with each descriptor that cross-validation finds worth stating, or None if there is none."""
    rows = figure_rows(examples)
    files, features = [examples.rows[row] for row in rows], features[rows]
    modalities = [_modality(file) for file in files]
    named = [named_in(file.case.text, modality) for file, modality in zip(files, modalities, strict=True)]
    patients = [(file.case.group, names) for file, names in zip(files, named, strict=True)]
    known = [
        each
        for each in descriptors().values()
        if len({patient for patient, names in patients if each.name in names}) >= _MIN_PATIENTS
    ]
    if not known:
        return None
    truth = np.array([[each.name in names for each in known] for names in named])
    applies = np.array([[each.fits_modality(modality) for each in known] for modality in modalities])
    named_groups = [{descriptors()[name].group for name in names} for names in named]
    speaks = np.array([[each.group in groups for each in known] for groups in named_groups])
    targets = Targets([each.name for each in known], truth.astype(np.float32), applies.astype(np.float32))

    # The validation set alone has a handful of each, so thresholds are set on out-of-fold scores.
    folds = np.array([int(group_position(file.case.group) * 1000) % _FOLDS for file in files])
    scores = np.zeros(truth.shape)
    for fold in np.unique(folds):
        scores[folds == fold] = fit_head(features, targets.only(folds != fold), _PENALTY)(features[folds == fold])
    rules, columns = {}, []
    for column, each in enumerate(known):
        own = np.flatnonzero(applies[:, column])
        own_scores = _scores_of(each, [files[row] for row in own], scores[own, column])
        if rule := fit_descriptor_rule(own_scores, truth[own, column], speaks[own, column]):
            rules[each.name] = rule
            columns.append(column)
    if not rules:
        return None
    head = fit_head(features, targets, _PENALTY)
    settings = DescriptorSettings(encoder=encoder_id, rules=rules, figures=len(rows))
    return Part(settings, {"descriptors": Head(head.weight[:, columns], head.bias[columns])})


def fit_descriptor_rule(scores: Floats, truth: Flags, speaks: Flags) -> DescriptorRule | None:
    """Return the threshold of the best F1, and the one from which the descriptor is stated without "possibly".

    Authors often leave the obvious unsaid, so precision counts a silent caption as only slightly against a guess.

    Args:
        scores: Out-of-fold scores.
        truth: Whether each caption names the descriptor.
        speaks: Whether it names any of the descriptor's group.
    """
    order = np.argsort(-scores, kind="stable")
    scores, right, stated = scores[order], truth[order].cumsum(), np.arange(1, len(order) + 1)
    precision = right / np.where(speaks[order], 1, _SILENCE_WEIGHT).cumsum()
    is_cut = np.append(scores[:-1] > scores[1:], False)  # A threshold cannot fall between equal scores.
    f1 = np.where(is_cut & (precision >= _MIN_POSSIBLE_PRECISION), 2 * right / (stated + truth.sum()), 0)
    best = int(f1.argmax())
    if f1[best] < _MIN_F1:
        return None
    sure = np.flatnonzero((is_cut & (precision >= _SURE_PRECISION) & (right >= _MIN_SURE_CASES))[: best + 1])
    return DescriptorRule(float(scores[best]), float(scores[sure[-1]]) if sure.size else None)


def _modality(file: File) -> str | None:
    named = {value for cui in file.case.concepts or () if (value := facet_value(cui, "modality"))}
    return named.pop() if len(named) == 1 else file.acquisition.modality


def _scores_of(descriptor: Descriptor, files: list[File], logits: Floats) -> Floats:
    if not descriptor.from_colour:
        return logits
    return np.array([max(map(colour_score, file.load(_COLOUR_DETAIL)), default=0.0) for file in files])
