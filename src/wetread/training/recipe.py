"""A recipe: a TOML file that says which encoder to use and how to train."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from wetread.domain import UsageError
from wetread.storage.tables import read_text

STARTER_ENCODER = "starter"
_BUILT_IN = Path(__file__).parent / "recipes"

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]
Side = Annotated[int, Meta(ge=32, le=2048)]


class EncoderRecipe(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = STARTER_ENCODER
    size: Side = 224
    pretrained: bool = True
    drop_path: Share = 0
    """Stochastic depth while tuning, for timm models that have it."""


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Annotated[int, Meta(ge=0)] = 0
    batch_size: Annotated[int, Meta(ge=2)] = 32
    learning_rate: Positive = 3e-4
    weight_decay: Share = 0.02
    frozen_share: Annotated[float, Meta(ge=0, lt=1)] = 0.18
    finding_share: Annotated[float, Meta(gt=0, le=1)] = 1
    """The share of the images with findings that an epoch shows; they overfit sooner than figures do."""
    start_size: Side | None = None
    teachers: tuple[str, ...] = ()
    distillation_weight: Annotated[float, Meta(ge=0)] = 4.0


class HeadRecipe(Struct, frozen=True, forbid_unknown_fields=True):
    concept_penalty: Positive = 0.3
    finding_penalty: Positive = 2.0
    least_modality_confidence: Share = 0.7


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0)] = 0
    encoder: EncoderRecipe = EncoderRecipe()
    tuning: Tuning = Tuning()
    heads: HeadRecipe = HeadRecipe()
    not_radiology: str | None = None
    """A folder of photographs and documents. With it triage is trained too; without, the starter's is carried."""

    @property
    def stored_size(self) -> int:
        """Tuning keeps images a little larger than the encoder takes them, so that a crop loses no detail."""
        return self.encoder.size * 8 // 7

    def without_paths(self) -> dict[str, Any]:
        settings: dict[str, Any] = msgspec.to_builtins(self)
        settings["encoder"]["name"] = public_name(self.encoder.name)
        settings["tuning"]["teachers"] = [public_name(name) for name in self.tuning.teachers]
        settings["not_radiology"] = self.not_radiology and public_name(self.not_radiology)
        return settings


def public_name(name: str) -> str:
    """A model's name, fit for a bundle: a folder's path would say where its owner keeps things."""
    return "local folder" if Path(name).is_dir() else name


def load_recipe(name: str | Path, *, encoder: str | None = None, epochs: int | None = None) -> Recipe:
    built_in = {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(name), Path(name))
    if not path.is_file():
        raise UsageError(f"unknown recipe '{name}'; give a TOML file or one of {', '.join(built_in)}")
    try:
        settings = msgspec.to_builtins(msgspec.convert(tomllib.loads(read_text(path)), Recipe))
        settings["encoder"] |= {"name": encoder} if encoder else {}
        settings["tuning"] |= {"epochs": epochs} if epochs is not None else {}
        recipe = msgspec.convert(settings, Recipe)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"recipe {name}: {error}") from error
    if recipe.not_radiology and not recipe.tuning.epochs:
        raise UsageError(f"recipe {name}: not_radiology needs tuning.epochs above 0")
    return recipe
