"""A caption's modality, region and view. They often go unnamed, so a linear model infers them from all its words."""

import json
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
import safetensors

from wetread.domain.concepts import ANGIOGRAM, AP, CT, FACETS, MRI, PA, PET, PET_CT, SAGITTAL, ULTRASOUND, XRAY
from wetread.language.lexicon import DATA
from wetread.language.phrases import PhraseIndex, expand

_MIN_PROBABILITY = 0.3
_STEM_LENGTH = 5
# Words that name a modality or a view outright, under the concepts that they allow.
_OUTRIGHT = {
    (CT,): (
        "ct|cect|hrct|mdct|ncct|cbct|ctpa|cta|msct",
        "computed|computerized|computer (axial) tomography|tomographic|tomogram",
    ),
    (MRI,): (
        "mri|mrcp|mra|cmr|flair|stir|dwi|t1wi|t2wi|t1w|t2w",
        "magnetic resonance",
        "t1|t2 weighted",
        "mr image|imaging",
    ),
    (ULTRASOUND,): (
        "ultrasound|ultrasonography|ultrasonographic|ultrasonogram|sonography|sonographic|sonogram|usg|doppler|eus|pocus",
        "echocardiogram|echocardiography|echocardiographic|tte|tee|endosonography",
    ),
    (XRAY,): ("x-ray|xray|radiograph|radiography|cxr|roentgenogram|orthopantomogram|opg|mammogram|mammography|kub",),
    (XRAY, ANGIOGRAM): (
        "fluoroscopy|fluoroscopic|angiogram|angiography|angiographic|arteriogram|venogram|aortogram|dsa",
    ),
    (PET, PET_CT, CT): ("pet|fdg", "positron emission"),
    (AP,): ("ap|anteroposterior|antero-posterior|anterior-posterior",),
    (PA,): (
        "posteroanterior|postero-anterior|posterior-anterior",
        "pa view|chest|projection|radiograph|film",
        "ray|radiograph|cxr pa",
    ),
    (SAGITTAL,): ("lateral (chest) view|radiograph|x-ray|projection|film|cephalogram",),
}


@cache
def _outright_index() -> PhraseIndex[tuple[str, ...]]:
    index: PhraseIndex[tuple[str, ...]] = PhraseIndex()
    for cuis, patterns in _OUTRIGHT.items():
        for phrase in (phrase for pattern in patterns for phrase in expand(pattern)):
            index.add(phrase, cuis)
    return index


def _word_features(key: str) -> tuple[str, ...]:
    return (key, key[:_STEM_LENGTH] + "*") if len(key) > 3 else (key,)


def facet_features(keys: Sequence[str]) -> list[str]:
    """Return a sentence's words, stems and pairs of words, and the modalities and views that it names outright."""
    return [
        *(feature for key in keys for feature in _word_features(key)),
        *map(" ".join, pairwise(keys)),
        *("#" + " ".join(cuis) for *_, named in _outright_index().find(keys) for cuis in named),
    ]


def feature_weight(words: int) -> float:
    """Return the weight of each feature. A word of a long caption says less than one of a short caption."""
    return 2.5 / math.sqrt(words + 1)


class FacetModel:
    """A linear classifier of modality, region and view."""

    def __init__(self) -> None:
        with safetensors.safe_open(DATA / "facets.safetensors", "numpy") as file:
            self._weight, self._bias = file.get_tensor("weight").astype(np.float32), file.get_tensor("bias")
            self._rows = {feature: row for row, feature in enumerate(json.loads(file.metadata()["features"]))}
            self._labels: dict[str, list[str]] = json.loads(file.metadata()["labels"])
        self._outright = {self._rows[f"#{' '.join(cuis)}"]: cuis for cuis in _OUTRIGHT}
        self._pair_rows = {tuple(feature.split(" ")): row for feature, row in self._rows.items() if " " in feature}
        self._word_rows = lru_cache(maxsize=2**16)(self._rows_of_word)

    def rows(self, keys: Sequence[str]) -> set[int]:
        """Return the weight rows of `facet_features(keys)`, without building the strings."""
        rows = {row for row in map(self._pair_rows.get, pairwise(keys)) if row is not None}
        rows.update(*map(self._word_rows, keys))
        for _, _, named in _outright_index().find(keys):
            rows.update(self._rows["#" + " ".join(cuis)] for cuis in named)
        return rows

    def _rows_of_word(self, key: str) -> tuple[int, ...]:
        return tuple(self._rows[feature] for feature in _word_features(key) if feature in self._rows)

    def infer(self, rows: set[int], words: int) -> dict[str, float]:
        """Return probabilities by CUI, modality first. As in ROCOv2, only a radiograph gets a region and a view."""
        if not rows:
            return {}
        sums = np.add.reduce(self._weight.take(np.fromiter(rows, np.intp, len(rows)), axis=0))
        odds = iter(np.exp(sums * np.float64(feature_weight(words)) + self._bias).tolist())
        named = {cui for row in self._outright.keys() & rows for cui in self._outright[row]}
        found: dict[str, float] = {}
        for facet in FACETS:
            options = dict(zip(self._labels[facet], odds, strict=False))
            allowed = sorted(named & options.keys()) or options
            cui = max(allowed, key=options.__getitem__)
            probability = options[cui] / sum(map(options.__getitem__, allowed)) * found.get(XRAY, 1)
            if cui and (facet == "modality" or probability >= _MIN_PROBABILITY):
                found[cui] = round(probability, 4)
            if XRAY not in found:
                break
        return found
