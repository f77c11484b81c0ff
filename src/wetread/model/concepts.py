"""Choosing the concepts of an image or series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wetread.calibration import calibrated
from wetread.domain import Acquisition, Concept, Floats
from wetread.domain.concepts import AP, FACET_NAMES, FACETS, PA, XRAY, Facet, facet_value, is_facet
from wetread.language.anatomy import is_anatomy
from wetread.model.manifest import Vocabulary
from wetread.model.triage import Impression, likeliest

NO_CONCEPT = "none"
"""The class of images that have none of a short list of concepts."""
_MOST_CONCEPTS = 30
_LEAST_FACET = 0.6
_LEAST_HEDGED_REGION = 0.3


@dataclass(frozen=True)
class Description:
    facets: dict[Facet, Concept]
    concepts: tuple[Concept, ...]


def best_expected_f1(probabilities: Floats) -> list[int]:
    """The likeliest labels, as many as maximise the expected F1."""
    ranked = np.argsort(-probabilities, kind="stable")[:_MOST_CONCEPTS]
    expected = np.cumsum(probabilities[ranked]) / (np.arange(1, len(ranked) + 1) + probabilities.sum())
    # An empty answer scores only if the truth is empty too.
    if not ranked.size or (np.prod(1 - probabilities) > 0.5 and probabilities.max() < 0.25):
        return []
    return [int(label) for label in ranked[: expected.argmax() + 1]]


class ConceptChooser:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._labels = list(vocabulary.names.items())
        self._is_facet = np.array([is_facet(cui) for cui in vocabulary.names], bool)
        self._fits_volume = self._is_facet | np.array([is_anatomy(name) for _, name in self._labels], bool)
        self.columns = {cui: column for column, cui in enumerate(vocabulary.names)}
        self._facet_columns = {
            facet: {column: value for cui, column in self.columns.items() if (value := facet_value(cui, facet))}
            for facet in FACETS
        }
        self._projections = [self.columns[cui] for cui in (AP, PA) if cui in self.columns]

    def probabilities(self, logits: Floats) -> Floats:
        facets, others = self._vocabulary.facet_scaling, self._vocabulary.other_scaling
        return np.where(self._is_facet, calibrated(logits, facets), calibrated(logits, others))

    def describe(self, logits: Floats, impression: Impression, acquisition: Acquisition) -> Description:
        """From the logits of each frame. What the header says beats what the model guesses."""
        probabilities = self.probabilities(logits).mean(axis=0)
        if acquisition.is_volume:
            probabilities[~self._fits_volume] = 0
        if acquisition.modality not in (XRAY, None):
            probabilities[self._projections] = 0
        stated: dict[Facet, str] = {facet: cui for facet in FACETS if (cui := getattr(acquisition, facet))}
        for facet, values in self._facet_columns.items():
            # An image has one modality, region and view: only the stated or the likeliest stays in the running.
            kept = stated.get(facet) or values.get(max(values, key=probabilities.__getitem__, default=-1))
            probabilities[[column for column, value in values.items() if value != kept]] = 0
            if stated.get(facet) in self.columns:
                probabilities[self.columns[stated[facet]]] = 1
        chosen = [
            Concept(cui=self._labels[index][0], name=self._labels[index][1], probability=rounded(probabilities[index]))
            for index in self._choose(probabilities)
        ]
        facets = _facets(chosen, impression, stated)
        # A collection's convention may leave a facet out, as ROCOv2 does the region of a CT. Figures keep to that
        # convention, so that they score against it; an image from a scanner gets them all.
        if acquisition.modality or acquisition.is_volume or not self._labels:
            chosen += [value for facet, value in facets.items() if not any(facet_value(c.cui, facet) for c in chosen)]
        if "region" not in facets and (guess := likeliest(impression, "region")) and guess[1] >= _LEAST_HEDGED_REGION:
            facets["region"] = Concept(cui=guess[0], name=FACET_NAMES[guess[0]], probability=rounded(guess[1]))
        return Description(facets, tuple(chosen))

    def _choose(self, probabilities: Floats) -> list[int]:
        if self._labels and self._labels[-1][0] == NO_CONCEPT:
            if probabilities.argmax() == len(probabilities) - 1:
                return []
            probabilities = probabilities[:-1]
        if not self._vocabulary.thresholds:
            return best_expected_f1(probabilities)
        ranked = np.argsort(-probabilities, kind="stable")[:_MOST_CONCEPTS].tolist()
        return [label for label in ranked if probabilities[label] >= self._vocabulary.thresholds[label]]


def _facets(chosen: Sequence[Concept], impression: Impression, stated: dict[Facet, str]) -> dict[Facet, Concept]:
    facets: dict[Facet, Concept] = {}
    for facet in FACETS:
        named = [(value, concept.probability) for concept in chosen if (value := facet_value(concept.cui, facet))]
        guess = likeliest(impression, facet, facets["modality"].cui if facets else None)
        if facet in stated:
            cui, probability = stated[facet], 1.0
        elif named:
            cui, probability = named[0]
        elif guess and (facet == "modality" or guess[1] >= _LEAST_FACET):
            cui, probability = guess
        else:
            continue
        facets[facet] = Concept(cui=cui, name=FACET_NAMES[cui], probability=rounded(probability))
    return facets


def rounded(probability: float) -> float:
    return round(float(probability), 4)
