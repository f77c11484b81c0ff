"""The TOML files that describe outside models."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wetread.domain import UsageError
from wetread.model.predictors.tensor_model import TensorFormat
from wetread.storage.text import read_toml

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}


class Scope(Struct, frozen=True, kw_only=True):
    """The keys that every kind of predictor has."""

    vocabulary: str = ""
    """`chest` or a vocabulary file. The default is the chest's if it knows any of the labels."""
    views: Annotated[tuple[Literal["frontal", "lateral"], ...], Meta(min_length=1)] = ("frontal",)
    """The chest views that the model was trained on."""


class Kind(Struct, frozen=True, kw_only=True, tag_field="kind", forbid_unknown_fields=True):
    """Base of the keys that belong to one kind of model."""


class Onnx(TensorFormat, frozen=True, kw_only=True, tag_field="kind", tag="onnx"):
    file: str


class TorchScript(TensorFormat, frozen=True, kw_only=True, tag_field="kind", tag="torchscript"):
    file: str
    """A TorchScript file, or an exported program whose name ends in `.pt2`."""


class TransformersClassifier(Kind, frozen=True, kw_only=True, tag="transformers"):
    name: str
    """Its name on the hub, or its folder."""
    labels: list[str] = []
    """In place of those in its configuration."""
    exclusive: bool | None = None
    """The default follows the configuration's `problem_type`."""


class TorchXRayVision(Kind, frozen=True, kw_only=True, tag="torchxrayvision"):
    name: str
    cache_dir: str = ""
    """The folder that holds its weights, if that is not the package's own."""


class WriterKind(Kind, frozen=True, kw_only=True):
    prompt: str = ""
    """In place of the usual instruction."""
    give_findings: bool = False
    """Whether the prompt lists the calibrated findings."""
    max_tokens: Annotated[int, Meta(ge=1, le=100_000)] = 400
    image_size: Annotated[int, Meta(ge=32, le=8192)] = 1024
    """The longest side of each image that it is given."""
    max_images: Annotated[int, Meta(ge=1, le=64)] = 4


class OpenAi(WriterKind, frozen=True, kw_only=True, tag="openai"):
    url: str
    model: str
    api_key_env: str = "WETREAD_API_KEY"
    """The environment variable that holds the key."""
    ca_file: str = ""
    timeout: Annotated[float, Meta(gt=0)] = 120
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 16


class TransformersWriter(WriterKind, frozen=True, kw_only=True, tag="transformers"):
    name: str
    processor: dict[str, Any] = {}
    """Settings for its processor, such as `do_image_splitting`."""


PredictorSpec = Onnx | TorchScript | TransformersClassifier | TorchXRayVision
WriterSpec = OpenAi | TransformersWriter


def spec_path(name: str | Path) -> Path | None:
    """The TOML file that a `--model` or `--writer` value names, or None if it names something else."""
    path = Path(name)
    if not path.exists() and str(name) in PRESETS:
        return PRESETS[str(name)]
    return path if path.suffix.lower() == ".toml" and not path.is_dir() else None


def read_predictor(path: Path) -> tuple[PredictorSpec, Scope]:
    table = _table(path)
    if table.get("kind") == "openai":
        raise UsageError(f"{path} describes a writer; give it to --writer")
    scope = {key: table.pop(key) for key in Scope.__struct_fields__ if key in table}
    return _converted(table, PredictorSpec, path), _converted(scope, Scope, path)


def read_writer(path: Path) -> WriterSpec:
    table = _table(path)
    if "api_key" in table:
        raise UsageError(
            f"{path}: keep the key out of the file. Put it in WETREAD_API_KEY, or name another api_key_env"
        )
    if table.get("kind") in ("onnx", "torchscript", "torchxrayvision"):
        raise UsageError(f"{path} describes a predictor; give it to --model")
    spec: WriterSpec = _converted(table, WriterSpec, path)
    return spec


def hashed(*parts: bytes | str | Struct) -> str:
    """A short hash of settings and weights."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else msgspec.json.encode(part))
    return digest.hexdigest()[:32]


def _table(path: Path) -> dict[str, Any]:
    """The file's keys, with those that name a file or folder beside it made absolute."""
    if not path.is_file():
        raise UsageError(f"{path}: no such file. The ready ones are {', '.join(PRESETS)}")
    table = read_toml(path)
    for key in ("file", "name", "cache_dir", "ca_file", "vocabulary"):
        if isinstance(value := table.get(key), str) and value:
            beside = path.parent.absolute() / Path(value).expanduser()
            if beside.exists():
                table[key] = str(beside)
            elif key in ("file", "ca_file"):
                raise UsageError(f"{path}: its {key}, {beside}, does not exist")
    return table


def _converted(table: dict[str, Any], kind: Any, path: Path) -> Any:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}".replace("`$.", "`")) from error
