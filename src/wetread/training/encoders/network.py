"""Any image model, as a network from grey pixels to one vector."""

import math
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from wetread.domain import UsageError
from wetread.training.exporting import halved


class TorchEncoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(
        self, backbone: Any, architecture: str | dict[str, Any], mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__()
        self.name, self.backbone, self.architecture = "", backbone, architecture
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        """From (images, 1, side, side), valued 0 to 1, to (images, features)."""
        return self.look(pixels)[0]

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The features, and the regions that they were pooled from, as (images, channels, rows, columns)."""
        inputs = (pixels - self.mean) / self.std
        if not torch.compiler.is_exporting():
            inputs = inputs.contiguous(memory_format=torch.channels_last)
        if hasattr(self.backbone, "forward_features"):
            regions = self.backbone.forward_features(inputs)
            if getattr(self.backbone, "output_fmt", "NCHW") == "NHWC":
                regions = regions.permute(0, 3, 1, 2)
        else:
            regions = self.backbone(pixel_values=inputs).last_hidden_state
        return _as_regions(regions)

    def finer_stage(self) -> nn.Module | None:
        """In a convolutional network, the last stage with a finer grid than the regions'."""
        stages = list(getattr(self.backbone, "feature_info", ()))
        finer = [stage["module"] for stage in stages if stage["reduction"] < stages[-1]["reduction"]]
        is_plain = getattr(self.backbone, "output_fmt", "NCHW") == "NCHW"
        return dict(self.backbone.named_modules()).get(finer[-1]) if finer and is_plain else None

    def width(self, size: int) -> int:
        with torch.no_grad():
            try:
                return int(self.eval()(torch.zeros(1, 1, size, size)).shape[1])
            except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
                raise UsageError(f"{self.name} cannot encode an image of {size} pixels: {error}") from error

    def last_block(self) -> list[nn.Module]:
        """The modules from the last stage or transformer block on."""
        modules = dict(self.backbone.named_modules())
        names, stages = list(modules), list(getattr(self.backbone, "feature_info", ()))
        lists = [name for name, module in modules.items() if isinstance(module, nn.ModuleList) and len(module) > 1]
        ends = [stage["module"] for stage in stages[:-1]] or [f"{name}.{len(modules[name]) - 2}" for name in lists[:1]]
        for end in reversed([end for end in ends if end in modules]):
            after = [modules[name] for name in names[names.index(end) :] if not f"{name}.".startswith(f"{end}.")]
            if any(tensor.ndim > 1 for module in after for tensor in module.parameters(recurse=False)):
                return after
        return list(modules.values())

    def trainable_weights(self) -> bytes:
        state = {name: halved(tensor).contiguous() for name, tensor in self.state_dict().items()}
        return safetensors.torch.save(state)


def _as_regions(output: Tensor) -> tuple[Tensor, Tensor]:
    """The vector and the grid of regions, from a grid or from tokens, some of which may precede the patches."""
    if output.ndim == 4:
        # Generalised mean: a small finding survives it, where an average would wash it out.
        return (output.float().relu().pow(3).mean(dim=(2, 3)) + 1e-3).pow(1 / 3), output
    side = math.isqrt(output.shape[1])
    patches = output[:, -side * side :]
    return torch.cat([output[:, 0], patches.mean(dim=1)], dim=1), patches.transpose(1, 2).unflatten(2, (side, side))
