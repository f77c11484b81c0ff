"""Encoders from timm and transformers."""

from pathlib import Path
from typing import Any

import timm
import torch

from wetread.domain import UsageError
from wetread.training.encoders.network import TorchEncoder
from wetread.training.recipe import EncoderRecipe

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def from_timm(recipe: EncoderRecipe) -> TorchEncoder:
    name = f"local-dir:{recipe.name}" if Path(recipe.name).is_dir() else recipe.name.removeprefix("timm/")
    return _timm(name, recipe, pretrained=recipe.pretrained)


def from_transformers(recipe: EncoderRecipe) -> TorchEncoder:
    import transformers

    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(recipe.name, trust_remote_code=False)
    if not recipe.pretrained:
        return untrained(config.to_dict(), recipe)
    model, report = transformers.AutoModel.from_pretrained(
        recipe.name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(("pooler", "text_"))):
        raise UsageError(f"the checkpoint '{recipe.name}' lacks weights for its encoder, such as {missing[0]}")
    settings = transformers.ImageProcessingMixin.get_image_processor_dict(recipe.name)[0]
    return of_transformers(model, settings.get("image_mean", _IMAGENET[0]), settings.get("image_std", _IMAGENET[1]))


def of_transformers(model: Any, mean: Any, std: Any) -> TorchEncoder:
    backbone = getattr(model, "vision_model", model)
    config = {
        key: value for key, value in backbone.config.to_dict().items() if not key.startswith(("_", "id2", "label2"))
    }
    return TorchEncoder(backbone, config, mean, std)


def untrained(architecture: str | dict[str, Any], recipe: EncoderRecipe) -> TorchEncoder:
    """From a timm name or a transformers configuration. Either may be a stranger's, so nothing is fetched."""
    if isinstance(architecture, str):
        if not timm.is_model(architecture) or ":" in architecture:
            raise UsageError(f"timm has no architecture named '{architecture}'")
        return _timm(architecture, recipe, pretrained=False)
    import transformers

    plain = {
        key: value
        for key, value in architecture.items()
        if not key.startswith(("_", "backbone", "auto_map", "attn_impl"))
    }
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**plain), trust_remote_code=False)
    return of_transformers(model, *_IMAGENET)


def _timm(name: str, recipe: EncoderRecipe, *, pretrained: bool) -> TorchEncoder:
    options = {"drop_path_rate": recipe.drop_path} if recipe.drop_path else {}
    backbone = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    if hasattr(backbone, "set_input_size"):
        backbone.set_input_size(img_size=(recipe.size, recipe.size))
    if hasattr(backbone, "pre_logits"):
        backbone.pre_logits = torch.nn.Identity()  # VGG's classifier is most of its weights, and is never run.
    settings = backbone.pretrained_cfg
    return TorchEncoder(backbone, settings["architecture"], settings["mean"], settings["std"])
