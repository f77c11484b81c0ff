"""The encoder that a recipe asks for: another bundle's as it is, or one that is loaded, tuned and exported."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from msgspec.structs import replace

from wetread.domain import Pixels
from wetread.imaging.prepare import PREPROCESSING
from wetread.model.bundle import ENCODER, TRAINABLE_ENCODER, Head, load_bundle
from wetread.model.manifest import DataInfo, EncoderInfo
from wetread.training import loop
from wetread.training.examples import Examples
from wetread.training.locating import Pointer, pointers_of
from wetread.training.recipe import EncoderRecipe, Recipe
from wetread.training.targets import Targets


@dataclass
class EncoderParts:
    info: EncoderInfo
    files: dict[str, bytes]
    inherited: list[DataInfo] = field(default_factory=list)
    heads: dict[str, Head] = field(default_factory=dict)
    """Those that it was tuned with."""
    history: loop.History = field(default_factory=list)
    pointers: dict[str, Pointer] = field(default_factory=dict)
    """What its own bundle learnt from boxes on chest films."""


def lent_encoder(recipe: EncoderRecipe) -> EncoderParts | None:
    """The encoder of the starter or of another bundle, if the recipe names one. It keeps its size."""
    if recipe.bundle is None:
        return None
    bundle = load_bundle(recipe.bundle, trainable=True)
    info = bundle.manifest.encoder
    if recipe.enhancement != "none":
        info = replace(info, enhancement=recipe.enhancement, gamma=recipe.gamma)
    files = {name: bundle.files[name] for name in (ENCODER, TRAINABLE_ENCODER) if name in bundle.files}
    sees_alike = info == bundle.manifest.encoder and bundle.manifest.findings.for_chest_films
    pointers = pointers_of(bundle.manifest.findings.located, bundle.heads) if sees_alike else {}
    return EncoderParts(info, files, [*bundle.manifest.inherited, *bundle.manifest.data], pointers=pointers)


def wanted_input(recipe: EncoderRecipe, lent: EncoderParts | None) -> EncoderInfo:
    enhanced = lent.info if lent else recipe
    return EncoderInfo(
        name="", size=recipe.size, preprocessing=PREPROCESSING, enhancement=enhanced.enhancement, gamma=enhanced.gamma
    )


class NewEncoder:
    """Loaded before any image is, so that missing weights are told at once."""

    def __init__(self, recipe: Recipe, lent: EncoderParts | None) -> None:
        # timm and the exporter take seconds to import, which fitting heads alone can do without.
        from wetread.training.encoders import load_encoder

        torch.manual_seed(recipe.seed)
        self._recipe, self._inherited = recipe, lent.inherited if lent and recipe.encoder.pretrained else []
        self._encoder = encoder = load_encoder(recipe.encoder)
        encoder.width(recipe.encoder.size)
        self.info = replace(wanted_input(recipe.encoder, lent), name=encoder.name, architecture=encoder.architecture)

    def finished(
        self,
        pixels: "Pixels | None",
        examples: Examples,
        targets: Mapping[str, Targets],
        names: Mapping[str, str],
        run: loop.Run,
    ) -> EncoderParts:
        from wetread.training.exporting import export_encoder
        from wetread.training.tuning import tune_encoder

        parts, encoder = EncoderParts(self.info, {}, self._inherited), self._encoder
        if pixels is not None:
            parts.heads, parts.history = tune_encoder(
                encoder,
                pixels=pixels,
                examples=examples,
                targets=targets,
                concept_names=names,
                recipe=self._recipe,
                run=run,
            )
        run.progress.say("Exporting the encoder.")
        parts.files = {ENCODER: export_encoder(encoder, self.info.size), TRAINABLE_ENCODER: encoder.trainable_weights()}
        return parts
