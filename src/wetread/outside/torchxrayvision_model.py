"""TorchXRayVision's classifiers, with that package's own scaling, crop and resizing."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torchxrayvision as xrv
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from wetread.domain import Floats, Pixels, UsageError
from wetread.model.predictors.outside import ClassMaps, ImageModel
from wetread.model.predictors.tensor_model import centre_box
from wetread.outside.specs import TorchXRayVision, hashed
from wetread.outside.torch_models import on_one_core, torch_device, weights_hash


class TorchXRayVisionModel(ImageModel):
    def __init__(self, spec: TorchXRayVision, device: str) -> None:
        known = [name for name in xrv.models.model_urls if name.startswith(("densenet", "resnet"))]
        if spec.name not in known:
            raise UsageError(f"TorchXRayVision has no classifier '{spec.name}'; it has {', '.join(known)}")
        self._arguments, self._device = (spec, device), torch_device(device)
        # It prints its download's progress, and standard output is for results.
        with redirect_stdout(sys.stderr):
            network = xrv.models.get_model(spec.name, cache_dir=spec.cache_dir or None)
        self.identity = hashed(spec.name, weights_hash(network))
        self._network = network.to(self._device, memory_format=torch.channels_last).requires_grad_(False)
        self._size = network.input_resolution
        # An output that the model was not trained on has no name.
        self._trained = [index for index, name in enumerate(network.pathologies) if name]
        self.labels = [network.pathologies[index] for index in self._trained]

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchXRayVisionModel, self._arguments

    def probabilities(self, pixels: Pixels) -> Floats:
        with on_one_core(), torch.inference_mode():
            probabilities: Floats = self._network(self._tensor(pixels))[0, self._trained].cpu().numpy()
        return probabilities

    def class_maps(self, pixels: Pixels, outputs: Sequence[int]) -> ClassMaps:
        """Class activation maps: the linear classifier applied to each cell of the feature map."""
        network, rows = self._network, [self._trained[index] for index in outputs]
        with on_one_core(), torch.inference_mode():
            tensor = self._tensor(pixels)
            if isinstance(network, xrv.models.DenseNet):
                feature_map, weight = network.features(tensor).relu(), network.classifier.weight
            else:
                *stages, _pooling, classifier = network.model.children()
                feature_map, weight = torch.nn.Sequential(*stages)(tensor), classifier.weight
            maps = torch.einsum("lc,chw->lhw", weight[rows], feature_map[0])
        return ClassMaps(maps.cpu().numpy(), centre_box((pixels.shape[1], pixels.shape[0])))

    def _tensor(self, pixels: Pixels) -> Tensor:
        square = torch.from_numpy(xrv.datasets.normalize(xrv.datasets.XRayCenterCrop()(pixels[None]), 255))
        resizing = _resizing(square.shape[-1], self._size)
        return (resizing @ square[0] @ resizing.T)[None, None].to(self._device)


@lru_cache(maxsize=32)
def _resizing(side: int, size: int) -> Tensor:
    """(size, side): what `XRayResizer` does along one axis, as a matrix.

    It blurs every pixel of a large film and then samples a few. The matrix gives those few, many times faster.
    """
    scale = side / size
    centres = (np.arange(size) + 0.5) * scale - 0.5
    linear = np.maximum(0, 1 - np.abs(np.arange(side) - centres[:, None]))
    if scale > 1:
        linear = gaussian_filter1d(linear, (scale - 1) / 2, axis=1, mode="constant")
    return torch.tensor(linear, dtype=torch.float32)
