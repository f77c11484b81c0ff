"""Outside classifiers that run in PyTorch: TorchScript, exported programs and transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from PIL import Image as Pil
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from wetread.calibration import sigmoid
from wetread.domain import Floats, Pixels, UsageError
from wetread.imaging.prepare import Box
from wetread.model.predictors.outside import ClassMaps, ImageModel
from wetread.model.predictors.tensor_model import TensorModel, centre_box, softmax
from wetread.outside.specs import TorchScript, TransformersClassifier, hashed

_thread_pools = cache(ThreadpoolController)


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep this thread's torch work on one core, as each core reads a study of its own.

    `torch.set_num_threads` would change the caller's whole process.
    """
    torch.get_num_threads()  # torch sets up a thread on its first call, which would undo the limit.
    with _thread_pools().limit(limits=1, user_api="openmp"):
        yield


def torch_device(device: str) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("the GPU cannot be used: PyTorch finds no CUDA device")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def weights_hash(network: nn.Module) -> str:
    return hashed(*(hashed(tensor.cpu().float().numpy().tobytes()) for tensor in network.state_dict().values()))


class TorchScriptModel(TensorModel):
    def __init__(self, spec: TorchScript, device: str) -> None:
        super().__init__(spec, hashed(msgspec.structs.replace(spec, file=""), Path(spec.file).read_bytes()))
        self._arguments, self._device = (spec, device), torch_device(device)
        if spec.file.endswith(".pt2"):
            self._network = torch.export.load(spec.file).module().to(self._device)
        else:
            self._network = torch.jit.load(spec.file, self._device).eval()

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchScriptModel, self._arguments

    def run(self, tensor: Floats) -> Sequence[Floats]:
        with on_one_core(), torch.no_grad():
            outputs = tree_leaves(self._network(torch.from_numpy(tensor).to(self._device)))
        return [output.float().cpu().numpy() for output in outputs if isinstance(output, Tensor)]


class TransformersModel(ImageModel):
    """An image classifier with its own image processor, scored as transformers' pipeline scores it."""

    def __init__(self, spec: TransformersClassifier, device: str) -> None:
        import transformers

        self._arguments, self._device = (spec, device), torch_device(device)
        self._processor = transformers.AutoImageProcessor.from_pretrained(spec.name, trust_remote_code=False)
        network, loading = transformers.AutoModelForImageClassification.from_pretrained(
            spec.name, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise UsageError(f"{spec.name} has no trained classifier: {min(loading['missing_keys'])} is missing")
        self._network, config = network.to(self._device).eval().requires_grad_(False), network.config
        self.labels = spec.labels or [config.id2label[index] for index in range(config.num_labels)]
        is_single_label = config.problem_type != "multi_label_classification" and config.num_labels > 1
        self.exclusive = is_single_label if spec.exclusive is None else spec.exclusive
        self.identity = hashed(
            weights_hash(network), self._processor.to_json_string(), str(self.exclusive), *self.labels
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return TransformersModel, self._arguments

    def probabilities(self, pixels: Pixels) -> Floats:
        with on_one_core(), torch.inference_mode():
            logits = self._network(self._tensor(pixels)).logits[0].cpu().numpy()
        return softmax(logits) if self.exclusive else sigmoid(logits)

    def class_maps(self, pixels: Pixels, outputs: Sequence[int]) -> ClassMaps:
        """HiResCAM, on the last hidden state whose cells the logits depend on."""
        with on_one_core(), torch.enable_grad():
            result = self._network(self._tensor(pixels).requires_grad_(), output_hidden_states=True)
            # A transformer's last layer passes on only its class token, so the layer before it is tried too.
            for hidden in reversed((result.hidden_states or ())[-2:]):
                maps = [_gradient_times_activation(result.logits[0, index], hidden) for index in outputs]
                if all(each is not None and each.any() for each in maps):
                    return ClassMaps(np.array(maps), self._content(pixels))
        return super().class_maps(pixels, outputs)

    def _tensor(self, pixels: Pixels) -> Tensor:
        picture = Pil.fromarray(pixels)
        if getattr(self._network.config, "num_channels", 3) == 3:
            picture = picture.convert("RGB")
        tensor: Tensor = self._processor(picture, return_tensors="pt")["pixel_values"].to(self._device)
        return tensor

    def _content(self, pixels: Pixels) -> Box:
        """The part of the image that the processor keeps."""
        processor, size = self._processor, (pixels.shape[1], pixels.shape[0])
        shortest_edge = (getattr(processor, "size", None) or {}).get("shortest_edge")
        if shortest_edge and getattr(processor, "do_center_crop", False):
            return centre_box(size, min(1, processor.crop_size["height"] / shortest_edge))
        # The processor of ConvNeXt and ResNet crops only below this size.
        if shortest_edge and shortest_edge < 384 and getattr(processor, "crop_pct", None):
            return centre_box(size, processor.crop_pct)
        return 0, 0, *size


def _gradient_times_activation(logit: Tensor, hidden: Tensor) -> "Floats | None":
    """(rows, columns), from a feature map or from tokens of which the last form a square grid."""
    (gradient,) = torch.autograd.grad(logit, hidden, retain_graph=True, allow_unused=True)
    if gradient is None:
        return None
    shares = (gradient * hidden).detach()[0].cpu()
    if shares.ndim == 3:
        return shares.sum(dim=0).numpy()
    side = int(len(shares) ** 0.5)
    return shares[-side * side :].sum(dim=1).reshape(side, side).numpy()
