"""The image halves of medical CLIP models that are published in formats of their own."""

import json
from pathlib import Path

import huggingface_hub
import safetensors.torch
import torch
from msgspec.structs import replace
from torch import Tensor

from wetread.domain import UsageError
from wetread.training.encoders import libraries
from wetread.training.encoders.network import TorchEncoder
from wetread.training.recipe import EncoderRecipe

OPEN_CLIP_CONFIG = "open_clip_config.json"
_OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_CLIP_STATISTICS = {"mean": (0.48145466, 0.4578275, 0.40821073), "std": (0.26862954, 0.26130258, 0.27577711)}
_MEDCLIP_WEIGHTS = "pytorch_model.bin"
_MEDCLIP_MEAN, _MEDCLIP_STD = (0.58628,) * 3, (0.27950,) * 3


def from_open_clip(recipe: EncoderRecipe) -> TorchEncoder:
    """BiomedCLIP, or any OpenCLIP model whose image tower is a timm model."""
    folder = Path(recipe.name)
    if not folder.is_dir():
        wanted = [OPEN_CLIP_CONFIG, *_OPEN_CLIP_WEIGHTS]
        folder = Path(huggingface_hub.snapshot_download(recipe.name.removeprefix("hf-hub:"), allow_patterns=wanted))
    config = json.loads((folder / OPEN_CLIP_CONFIG).read_bytes())
    vision = config["model_cfg"]["vision_cfg"]
    if "timm_model_name" not in vision:
        raise UsageError(f"the image tower of '{recipe.name}' is no timm model; use its transformers or timm copy")
    encoder = libraries.untrained(vision["timm_model_name"], replace(recipe, size=vision.get("image_size", 224)))
    if recipe.pretrained:
        path = next(
            (folder / name for name in _OPEN_CLIP_WEIGHTS if (folder / name).is_file()), folder / _OPEN_CLIP_WEIGHTS[0]
        )
        encoder.backbone.load_state_dict(_weights(path, "visual.trunk.", without="head."))
    if hasattr(encoder.backbone, "set_input_size"):
        encoder.backbone.set_input_size(img_size=(recipe.size, recipe.size))
    statistics = _CLIP_STATISTICS | config.get("preprocess_cfg", {})
    return TorchEncoder(encoder.backbone, encoder.architecture, statistics["mean"], statistics["std"])


def is_medclip(name: str) -> bool:
    """MedCLIP is published as a bare checkpoint, not on a hub."""
    return name == "medclip" or (
        (Path(name) / _MEDCLIP_WEIGHTS).is_file() and not (Path(name) / "config.json").exists()
    )


def from_medclip(recipe: EncoderRecipe) -> TorchEncoder:
    """Either of its two: a ResNet-50 or a Swin-T."""
    path = Path(recipe.name) / _MEDCLIP_WEIGHTS
    if not path.is_file():
        raise UsageError(
            f"MedCLIP's pretrained weights are on no hub. Unpack its authors' download, and set encoder.name to the "
            f"folder that holds {_MEDCLIP_WEIGHTS}"
        )
    weights = _weights(path, "vision_model.model.", without="fc.")
    if "conv1.weight" in weights:
        encoder = libraries.untrained("resnet50", recipe)
        encoder.backbone.load_state_dict(weights)
        return TorchEncoder(encoder.backbone, encoder.architecture, _MEDCLIP_MEAN, _MEDCLIP_STD)
    import transformers

    model, report = transformers.SwinModel.from_pretrained(
        None, config=transformers.SwinConfig(), state_dict=weights, output_loading_info=True
    )
    if report["missing_keys"]:
        raise UsageError(f"{path} is not a checkpoint of MedCLIP")
    return libraries.of_transformers(model, _MEDCLIP_MEAN, _MEDCLIP_STD)


def _weights(path: Path, prefix: str, *, without: str) -> dict[str, Tensor]:
    is_safetensors = path.suffix == ".safetensors"
    state = safetensors.torch.load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
    own = {key.removeprefix(prefix): tensor for key, tensor in state.items() if key.startswith(prefix)}
    return {key: tensor for key, tensor in own.items() if not key.startswith(without)}
