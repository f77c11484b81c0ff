"""Making a bundle around an outside predictor. The starter still classifies the image and finds the anatomy."""

import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from wetread.calibration import Decision, FindingRule, Views
from wetread.domain import BundleError, UsageError
from wetread.domain.concepts import CHEST
from wetread.domain.errors import MissingExtraError, needing
from wetread.model.bundle import Bundle, load_bundle
from wetread.model.classifier import Hanger
from wetread.model.manifest import Findings
from wetread.model.member import Member
from wetread.model.part import Part
from wetread.model.predictors.base import Predictor
from wetread.model.predictors.onnx_classifier import GRAPH_FILE, OnnxModel, OnnxSettings
from wetread.model.predictors.outside import ImageModel, OutsideSettings, checked_probabilities
from wetread.model.predictors.tensor_model import TensorFormat
from wetread.outside import specs
from wetread.outside.callables import TEST_IMAGE, CallableModel
from wetread.system.progress import Progress
from wetread.vocabulary import NO_FINDING, Vocabulary, chest, load_vocabulary

_LATERAL_WEIGHT = 0.4
_LICENCE = "For research, not diagnosis. The licences of the outside model and of the starter both apply."


@dataclass(frozen=True)
class OutsideModel:
    model: ImageModel
    scope: specs.Scope
    exclusive: bool = False
    path: Path | None = None
    """Of its TOML file."""


def from_file(path: Path, device: str) -> OutsideModel:
    """Load the model that a TOML file describes, and try it once so that a mistake shows before any study is read."""
    spec, scope = specs.read_predictor(path)
    try:
        with needing("models"):
            model = _loaded(spec, device)
        checked_probabilities(model, TEST_IMAGE)
    except MissingExtraError:
        raise
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    except Exception as error:  # The hub clients and the libraries each have errors of their own.
        cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
        raise UsageError(f"{path}: cannot load or run the model: {cause[0]}") from error
    return OutsideModel(model, scope, bool(getattr(model, "exclusive", None) or getattr(spec, "exclusive", None)), path)


def from_callable(function: Callable[..., Any]) -> OutsideModel:
    """Wrap a Python object. Its attributes `vocabulary`, `views` and `exclusive` mean what the TOML keys do."""
    scope = specs.Scope(
        vocabulary=str(getattr(function, "vocabulary", "")), views=tuple(getattr(function, "views", ["frontal"]))
    )
    return OutsideModel(CallableModel(function), scope, bool(getattr(function, "exclusive", False)))


def uncalibrated_bundle(outside: OutsideModel, progress: Progress) -> Bundle:
    """Return a bundle that reports the model's own probabilities, and rules nothing out."""
    vocabulary = _vocabulary(outside)
    outputs = _outputs(outside, vocabulary, progress)
    is_chest = vocabulary.region_cui == CHEST
    if outside.exclusive:
        vocabulary = vocabulary.with_findings(outputs)
        vocabulary = msgspec.structs.replace(vocabulary, exclusive=(tuple(outputs),))
    views: list[Views] = [*outside.scope.views] if is_chest else ["frontal"]
    decisions = dict.fromkeys([*views, "both"] if len(set(views)) == 2 else views, Decision())
    rule = FindingRule(lateral_weight=_LATERAL_WEIGHT if len(decisions) > 1 else 0, decisions=decisions)

    starter = load_bundle()
    kept = [
        starter.parts[name]
        for name, part in Member(starter).parts.items()
        if not isinstance(part, Predictor) or (is_chest and isinstance(part, Hanger))
    ]
    return Bundle.of(
        [*kept, _part(outside.model, outputs)],
        licence=_LICENCE,
        recipe={},
        vocabulary="chest" if vocabulary == chest() else vocabulary,
        findings=Findings(rules=dict.fromkeys(outputs, rule), for_chest_films=is_chest),
    )


def attached(bundle: Bundle, outside: OutsideModel) -> Bundle:
    """Return a calibrated bundle with the model that it calibrates."""
    (settings,) = bundle.manifest.parts_of(OutsideSettings)
    if not set(settings.outputs.values()) <= set(range(len(outside.model.labels))):
        raise BundleError("the bundle is damaged: one of its findings is not among the outside model's outputs")
    part = Part(msgspec.structs.replace(settings, cache_key=_cache_key(outside.model)), attached=outside.model)
    return replace(bundle.with_parts(part), folder=bundle.folder)


def _loaded(spec: specs.PredictorSpec, device: str) -> ImageModel:
    if isinstance(spec, specs.Onnx):
        return _onnx_model(spec, device)
    if isinstance(spec, specs.TorchXRayVision):
        from wetread.outside.torchxrayvision_model import TorchXRayVisionModel

        return TorchXRayVisionModel(spec, device)
    from wetread.outside.torch_models import TorchScriptModel, TransformersModel

    return TorchScriptModel(spec, device) if isinstance(spec, specs.TorchScript) else TransformersModel(spec, device)


def _onnx_model(spec: specs.Onnx, device: str) -> OnnxModel:
    path = Path(spec.file)
    tensor_format = TensorFormat(**{key: getattr(spec, key) for key in TensorFormat.__struct_fields__})
    graph = path.read_bytes()
    # An exporter may put the weights in files beside the graph, which then holds their names.
    beside = (file for file in sorted(path.parent.iterdir()) if file.is_file() and file != path)
    contents = [graph, *(file.read_bytes() for file in beside if _is_named_in(graph, file))]
    identity = specs.hashed(tensor_format, *contents)
    model = OnnxModel(contents[0] if len(contents) == 1 else path, tensor_format, identity, device)
    try:
        model.load()
    except BundleError as error:
        raise UsageError(f"ONNX Runtime cannot load {path.name}: {error.__cause__}") from error
    return model


def _is_named_in(graph: bytes, file: Path) -> bool:
    """Whether a graph has this file's name as the value of a `location` key, in protobuf's encoding."""
    name = os.fsencode(file.name)
    return len(name) < 128 and b"location\x12" + bytes([len(name)]) + name in graph


def _part(model: ImageModel, outputs: dict[str, int]) -> Part:
    if isinstance(model, OnnxModel) and isinstance(model.graph, bytes):
        settings = OnnxSettings(outputs=outputs, identity=model.identity, format=model.format)
        return Part(settings, files={GRAPH_FILE: model.graph}, attached=model)
    return Part(OutsideSettings(outputs=outputs, identity=model.identity, cache_key=_cache_key(model)), attached=model)


def _cache_key(model: ImageModel) -> str:
    return uuid.uuid4().hex if isinstance(model, CallableModel) else ""


def _vocabulary(outside: OutsideModel) -> Vocabulary:
    if outside.scope.vocabulary:
        return load_vocabulary(outside.scope.vocabulary)
    is_chest = any(chest().name_of(label) in chest() for label in outside.model.labels)
    return chest() if is_chest else Vocabulary.of_labels(outside.model.labels)


def _outputs(outside: OutsideModel, vocabulary: Vocabulary, progress: Progress) -> dict[str, int]:
    """Match the model's labels to findings, and say which could not be matched."""
    outputs: dict[str, int] = {}
    labels = outside.model.labels
    for index, label in enumerate(labels):
        name = vocabulary.name_of(label)
        if name in outputs:
            raise UsageError(f"the labels '{labels[outputs[name]]}' and '{label}' both mean {name}; rename one")
        # To report "no finding" would be to deny every other one. An empty label marks an output that is not used.
        if name and (outside.exclusive or name not in NO_FINDING):
            outputs[name] = index
    if not outputs:
        raise UsageError("the outside model has no label that names a finding")
    if vocabulary.name and (unknown := [labels[index] for name, index in outputs.items() if name not in vocabulary]):
        progress.say(f"Not in the {vocabulary.name} vocabulary, so kept under their own names: {', '.join(unknown)}.")
    return outputs
