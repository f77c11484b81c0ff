"""The model bundle on disk: `model.json`, ONNX graphs and safetensors. No pickle."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from wetread.domain import BundleError, Floats, UsageError
from wetread.imaging.prepare import PREPROCESSING
from wetread.model.manifest import FORMAT_VERSION, Manifest
from wetread.model.triage import TRIAGE_LABELS
from wetread.storage.atomic import whole_folder

STARTER = Path(__file__).parent / "starter"

MANIFEST = "model.json"
HEADS = "heads.safetensors"
ENCODER = "encoder.onnx"
TRIAGE_ENCODER = "triage.onnx"
TRAINABLE_ENCODER = "encoder.safetensors"
WRITER_START, WRITER_STEP = "writer-start.onnx", "writer-step.onnx"
NEIGHBOURS = "neighbours.safetensors"
_FILES = frozenset({MANIFEST, NEIGHBOURS, HEADS, ENCODER, TRIAGE_ENCODER, TRAINABLE_ENCODER, WRITER_START, WRITER_STEP})

STYLE_WIDTH = 48


class Head(NamedTuple):
    weight: Floats
    """(features, labels)"""
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        if features.shape[1] != len(self.weight):
            raise BundleError("the bundle is damaged: its heads do not fit its encoder")
        # einsum stays off the BLAS thread pool, which would fight the reading threads for cores.
        logits: Floats = np.einsum("nf,fl->nl", features, self.weight) + self.bias
        return logits


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    heads: Mapping[str, Head]
    """`triage`, `concepts`, `frontal` and `lateral`, and those of its writer."""
    files: Mapping[str, bytes]
    """The graphs and weights, by file name."""


class _Versioned(msgspec.Struct):
    format_version: int


def load_bundle(folder: Path = STARTER, *, trainable: bool = False) -> Bundle:
    """With `trainable`, also the weights that only further training needs, if the bundle has them."""
    manifest = read_manifest(folder)
    names = [HEADS, ENCODER]
    names += [TRIAGE_ENCODER] if manifest.triage.encoder else []
    names += [WRITER_START, WRITER_STEP] if manifest.writing.neural else []
    names += [NEIGHBOURS] if manifest.mixture.neighbours else []
    names += [TRAINABLE_ENCODER] if trainable and TRAINABLE_ENCODER in manifest.checksums else []
    files = {name: _read(folder, name) for name in names}
    for name, content in files.items():
        if zlib.crc32(content) != manifest.checksums.get(name):
            raise BundleError(f"{folder}: the bundle is damaged: {name} does not match its checksum")
    return Bundle(manifest, _parse_heads(folder, files.pop(HEADS), manifest), files)


def check_destination(folder: Path) -> None:
    """A bundle replaces only an empty folder or another bundle, so that nothing of the user's is lost."""
    parent = next((parent for parent in folder.resolve().parents if parent.exists()), folder)
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise UsageError(f"cannot write {folder}: {parent} is not a writable folder")
    if not folder.exists():
        return
    held = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    if held and not (folder.is_dir() and {MANIFEST, HEADS} <= held <= _FILES):
        raise UsageError(f"{folder} exists and holds more than a model bundle; choose a new folder")


def save_bundle(bundle: Bundle, folder: Path) -> None:
    check_destination(folder)
    tensors = {
        f"{name}.{part}": np.ascontiguousarray(values, np.float32)
        for name, head in bundle.heads.items()
        for part, values in head._asdict().items()
    }
    files = {**bundle.files, HEADS: safetensors.numpy.save(tensors)}
    checksums = {name: zlib.crc32(content) for name, content in files.items()}
    manifest = msgspec.structs.replace(bundle.manifest, format_version=FORMAT_VERSION, checksums=checksums)
    files[MANIFEST] = msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"
    with whole_folder(folder) as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content)


def _read(folder: Path, name: str) -> bytes:
    path = folder / name
    try:
        if path.exists() and (not path.is_file() or not path.resolve().is_relative_to(folder.resolve())):
            raise BundleError(f"{folder}: {name} is not a plain file inside the bundle; copy it in")
        return path.read_bytes()
    except OSError as error:
        raise BundleError(f"{folder} is not a whole model bundle: cannot read {name} ({error.strerror})") from error


def read_manifest(folder: Path) -> Manifest:
    content = _read(folder, MANIFEST)
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise BundleError(
                f"{folder}: the bundle's format, {version}, is newer than {FORMAT_VERSION}; upgrade wetread"
            )
        manifest = msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BundleError(f"{folder}: the bundle is damaged: {MANIFEST}: {error}") from error
    for encoder in filter(None, (manifest.encoder, manifest.triage.encoder)):
        if encoder.preprocessing != PREPROCESSING:
            raise BundleError(f"{folder}: the bundle needs the unknown preprocessing '{encoder.preprocessing}'")
    vocabulary = manifest.vocabulary
    if manifest.triage.labels != list(TRIAGE_LABELS) or len(vocabulary.thresholds) not in (0, len(vocabulary.names)):
        raise BundleError(f"{folder}: the bundle is damaged: the lists in {MANIFEST} do not fit together")
    return manifest


def _parse_heads(folder: Path, content: bytes, manifest: Manifest) -> dict[str, Head]:
    findings = len(manifest.findings.rules)
    sizes = {
        "triage": len(manifest.triage.labels),
        "concepts": len(manifest.vocabulary.names),
        "frontal": findings,
        "lateral": findings,
    }
    if modalities := len(manifest.mixture.modalities):
        sizes |= {"router": modalities, "specialists": modalities * sizes["concepts"]}
    if located := len(manifest.findings.located):
        sizes |= {"locator": located, "places": located}
    if reports := manifest.writing.reports:
        sizes |= {"grams": len(reports.grams), "style_frontal": STYLE_WIDTH, "style_lateral": STYLE_WIDTH}
    if captions := manifest.writing.captions:
        sizes["words"] = len(captions.units)
    try:
        tensors = safetensors.numpy.load(content)
        heads = {name: Head(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in sizes}
    except (KeyError, safetensors.SafetensorError) as error:
        raise BundleError(f"{folder}: the bundle is damaged: {HEADS} cannot be parsed") from error
    if any(not head.weight.shape[1:] == head.bias.shape == (sizes[name],) for name, head in heads.items()):
        raise BundleError(f"{folder}: the bundle is damaged: its heads do not fit its labels")
    if not all(np.isfinite(part).all() for head in heads.values() for part in head):
        raise BundleError(f"{folder}: the bundle is damaged: its heads hold values that are not numbers")
    return heads
