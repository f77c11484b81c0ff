"""Encoders by name: the project's own, another bundle's, or any of timm, transformers, OpenCLIP and MedCLIP."""

import json
from pathlib import Path

import safetensors.torch
import timm
import torch

from wetread.domain import UsageError, WetreadError
from wetread.model.bundle import load_bundle
from wetread.training.encoders import libraries, medical
from wetread.training.encoders.network import TorchEncoder
from wetread.training.encoders.shallow import shallow_encoder
from wetread.training.recipe import SHALLOW, EncoderRecipe, public_name


def load_encoder(recipe: EncoderRecipe) -> TorchEncoder:
    """Weights that cannot be had are an error: random ones are used only where the recipe asks for them."""
    try:
        encoder = _from_bundle(recipe, recipe.bundle) if recipe.bundle else _by_name(recipe)
    except WetreadError:
        raise
    except Exception as error:  # The hub clients and the libraries each have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot load the encoder '{recipe.name}' or its pretrained weights: {cause}") from error
    encoder.to(memory_format=torch.channels_last)
    return encoder


def _by_name(recipe: EncoderRecipe) -> TorchEncoder:
    name = recipe.name
    if name in SHALLOW:
        return shallow_encoder(name)
    if (Path(name) / medical.OPEN_CLIP_CONFIG).is_file() or "biomedclip" in name.lower():
        encoder = medical.from_open_clip(recipe)
    elif medical.is_medclip(name):
        encoder = medical.from_medclip(recipe)
    else:
        encoder = libraries.from_timm(recipe) if _is_timm(name) else libraries.from_transformers(recipe)
    encoder.name = public_name(name)
    return encoder


def _is_timm(name: str) -> bool:
    config = Path(name) / "config.json"
    if config.is_file():
        return "architecture" in json.loads(config.read_bytes())
    return bool(name.startswith(("timm/", "hf-hub:")) or timm.is_model(name))


def _from_bundle(recipe: EncoderRecipe, folder: Path) -> TorchEncoder:
    bundle = load_bundle(folder, trainable=True)
    info = bundle.manifest.encoder
    if info.weights_file not in bundle.files:
        raise UsageError(f"{folder} has no {info.weights_file}, so its encoder can only be used frozen")
    architecture = info.architecture or info.name.removeprefix("timm/")
    encoder = shallow_encoder(info.name) if info.name in SHALLOW else libraries.untrained(architecture, recipe)
    encoder.name = info.name
    if recipe.pretrained:
        encoder.load_state_dict(safetensors.torch.load(bundle.files[info.weights_file]))
    return encoder
