"""Any timm or transformers image model, as a network from grey pixels to one vector."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from wetread.domain import UsageError
from wetread.model.bundle import TRAINABLE_ENCODER, load_bundle
from wetread.training.exporting import halved
from wetread.training.recipe import STARTER_ENCODER, EncoderRecipe, public_name

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class TorchEncoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, backbone: Any, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.name = name
        self.backbone = backbone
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

    def width(self, size: int) -> int:
        with torch.no_grad():
            try:
                return int(self.eval()(torch.zeros(1, 1, size, size)).shape[1])
            except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
                raise UsageError(f"{self.name} cannot encode an image of {size} pixels: {error}") from error

    def trainable_weights(self) -> bytes:
        state = {name: halved(tensor).contiguous() for name, tensor in self.state_dict().items()}
        return safetensors.torch.save(state)


def _as_regions(output: Tensor) -> tuple[Tensor, Tensor]:
    """The vector and the grid of regions, from a grid or from tokens, some of which may precede the patches."""
    if output.ndim == 4:
        # Generalised mean: a small finding survives it, where an average would wash it out.
        return (output.relu().pow(3).mean(dim=(2, 3)) + 1e-3).pow(1 / 3), output
    side = math.isqrt(output.shape[1])
    patches = output[:, -side * side :]
    return torch.cat([output[:, 0], patches.mean(dim=1)], dim=1), patches.transpose(1, 2).unflatten(2, (side, side))


def load_encoder(recipe: EncoderRecipe) -> TorchEncoder:
    if recipe.name == STARTER_ENCODER:
        starter = load_bundle(trainable=True)
        encoder = _from_timm(replace(recipe, name=starter.manifest.encoder.name, pretrained=False))
        encoder.load_state_dict(safetensors.torch.load(starter.files[TRAINABLE_ENCODER]))
    else:
        try:
            load = _from_timm if _is_timm(recipe.name) else _from_transformers
            encoder = load(recipe)
        except Exception as error:  # The hub clients and both libraries each have errors of their own.
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(f"cannot load the encoder '{recipe.name}' or its weights: {cause}") from error
    encoder.to(memory_format=torch.channels_last)
    return encoder


def _is_timm(name: str) -> bool:
    config = Path(name) / "config.json"
    if config.is_file():
        return "architecture" in json.loads(config.read_bytes())
    return bool(name.startswith(("timm/", "hf-hub:")) or timm.is_model(name))


def _from_timm(recipe: EncoderRecipe) -> TorchEncoder:
    name, options = recipe.name, {"drop_path_rate": recipe.drop_path} if recipe.drop_path else {}
    model = f"local-dir:{name}" if Path(name).is_dir() else name.removeprefix("timm/")
    backbone = timm.create_model(model, pretrained=recipe.pretrained, num_classes=0, **options)
    if hasattr(backbone, "set_input_size"):
        backbone.set_input_size(img_size=(recipe.size, recipe.size))
    return TorchEncoder(public_name(name), backbone, backbone.pretrained_cfg["mean"], backbone.pretrained_cfg["std"])


def _from_transformers(recipe: EncoderRecipe) -> TorchEncoder:
    import transformers

    name, pretrained = recipe.name, recipe.pretrained
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if pretrained:
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
    else:
        model = transformers.AutoModel.from_config(config, trust_remote_code=False)
    settings = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0] if pretrained else {}
    mean, std = settings.get("image_mean", _IMAGENET_MEAN), settings.get("image_std", _IMAGENET_STD)
    return TorchEncoder(public_name(name), getattr(model, "vision_model", model), mean, std)
