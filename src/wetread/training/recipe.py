"""A recipe: a TOML file that says which encoder to use and how to train."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wetread.domain import UsageError
from wetread.storage.tables import read_text

STARTER_ENCODER = "starter"
_BUILT_IN = Path(__file__).parent / "recipes"

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Side = Annotated[int, Meta(ge=32, le=2048)]


class EncoderRecipe(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = STARTER_ENCODER
    size: Side = 224
    pretrained: bool = True
    drop_path: Share = 0
    """Stochastic depth while tuning, for timm models that have it."""


class Schedule(Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Count = 0
    batch_size: Annotated[int, Meta(ge=2)] = 32
    learning_rate: Positive = 3e-4
    weight_decay: Share = 0.02
    slow_after: Count = 0
    """Divide the rate by ten after so many epochs without a gain. With 0 it warms up and then follows a cosine."""
    stop_after: Count = 0
    """Stop after so many epochs without a gain, and go back to the best."""
    balance: Share = 0
    """From 0 to 1, how far common cases are under-sampled and rare ones over-sampled."""


class Tuning(Schedule, frozen=True):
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


class WriterRecipe(Schedule, frozen=True):
    kind: Literal["grounded", "plain", "lstm", "transformer", "hierarchical"] = "grounded"
    epochs: Annotated[int, Meta(ge=1)] = 15
    learning_rate: Positive = 1e-3
    width: Annotated[int, Meta(ge=8, le=4096)] = 256
    layers: Annotated[int, Meta(ge=1, le=48)] = 2
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.2
    grid: Annotated[int, Meta(ge=1, le=32)] = 4
    embeddings: str | None = None
    language_model: str | None = None
    from_concepts: bool = False
    from_labels: bool = False
    letters_only: bool = False
    beam: Annotated[int, Meta(ge=1, le=32)] = 3
    longest: Annotated[int, Meta(ge=4, le=500)] = 70

    def __post_init__(self) -> None:
        if self.language_model and self.kind != "transformer":
            raise ValueError('writer.language_model needs writer.kind = "transformer"')

    @property
    def is_neural(self) -> bool:
        return self.kind in ("lstm", "transformer", "hierarchical")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0)] = 0
    encoder: EncoderRecipe = EncoderRecipe()
    tuning: Tuning = Tuning()
    heads: HeadRecipe = HeadRecipe()
    writer: WriterRecipe = WriterRecipe()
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
        for key in ("embeddings", "language_model"):
            settings["writer"][key] = settings["writer"][key] and public_name(settings["writer"][key])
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
