"""A Python function or object as an image model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wetread.domain import Floats, Pixels, UsageError
from wetread.model.predictors.outside import ImageModel
from wetread.outside.specs import hashed

TEST_IMAGE = (np.add.outer(np.arange(256), np.arange(256)) // 2).astype(np.uint8)
"""A gradient, on which a model is tried as it is loaded."""


class CallableModel(ImageModel):
    """Wraps a callable that returns `{label: probability}`, or a sequence of probabilities if it has `labels`."""

    def __init__(self, function: Callable[[Pixels], Any]) -> None:
        self._function = function
        labels = getattr(function, "labels", None)
        if labels is None and not isinstance(labels := function(TEST_IMAGE.copy()), Mapping):
            raise UsageError("a model function must return {label: probability}, or else have a `labels` attribute")
        self.labels = [str(label) for label in labels]
        named = function if hasattr(function, "__qualname__") else type(function)
        self.identity = hashed(named.__qualname__, *self.labels)

    def probabilities(self, pixels: Pixels) -> Floats:
        # The copy is the function's own, to change as it likes.
        answer = self._function(pixels.copy())
        if isinstance(answer, Mapping):
            by_label = {str(label): value for label, value in answer.items()}
            if missing := [label for label in self.labels if label not in by_label]:
                raise UsageError(f"the model function gave no probability for {', '.join(missing)}")
            return np.array([float(by_label[label]) for label in self.labels])
        return np.array(answer.tolist() if hasattr(answer, "tolist") else answer, float)
