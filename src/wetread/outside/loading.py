"""From what a user gives as `model` and `writer` to the bundles of a model."""

import os
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from wetread.domain import BundleError, UsageError
from wetread.model.bundle import STARTER, Bundle, load_bundle
from wetread.model.predictors.outside import OutsideSettings
from wetread.model.reader import Model
from wetread.outside import predictors
from wetread.outside.predictors import OutsideModel
from wetread.outside.specs import hashed, spec_path
from wetread.storage.atomic import whole_file
from wetread.storage.folders import cache_folder
from wetread.system.progress import Progress

_objects: dict[str, OutsideModel] = {}
"""The Python objects that this process has used as models, by identity."""


def load_bundles(sources: Sequence[Any], device: str) -> list[Bundle]:
    """Return a bundle for each member of an ensemble.

    A bundle that calibrates an outside model forms one member with that model. If the model is not among the sources,
    it is looked for among those that this user has loaded before. A bundle never says where to find it.
    """
    members: list[Bundle | OutsideModel] = [member for source in sources for member in _members(source, device)]
    given = {member.model.identity: member for member in members if isinstance(member, OutsideModel)}
    calibrated = {part.identity for member in members if isinstance(member, Bundle) for part in _outside_parts(member)}
    bundles = []
    for member in members:
        if isinstance(member, Bundle):
            bundles.append(_completed(member, given, device))
        elif member.model.identity not in calibrated:
            bundles.append(predictors.uncalibrated_bundle(member, Progress()))
    return bundles


def _members(source: Any, device: str) -> Sequence[Bundle | OutsideModel]:
    if isinstance(source, Model):
        return source.bundles
    if isinstance(source, str | PathLike):
        if path := spec_path(Path(source)):
            return [_remembered(predictors.from_file(path, device))]
        if Path(source).suffix.lower() in (".onnx", ".pt", ".pt2", ".pth") and Path(source).is_file():
            raise UsageError(f"{source}: describe this model's input and labels in a TOML file, and give that instead")
        return [load_bundle(STARTER if str(source) == "starter" and not Path(source).exists() else Path(source))]
    if callable(source):
        return [_remembered(predictors.from_callable(source))]
    raise UsageError(
        f"a model is a name, a bundle's folder, a TOML file, a loaded model or a function, not {type(source).__name__}"
    )


def _outside_parts(bundle: Bundle) -> list[OutsideSettings]:
    return bundle.manifest.parts_of(OutsideSettings)


def _completed(bundle: Bundle, given: dict[str, OutsideModel], device: str) -> Bundle:
    for settings in _outside_parts(bundle):
        if not settings.file_names() and settings.id not in bundle.attached:
            outside = given.get(settings.identity) or _recalled(settings.identity, device)
            if outside is None:
                raise BundleError(
                    f"{bundle.folder} calibrates an outside model, which a bundle cannot hold or name. Give that "
                    "model's TOML file as a second --model. If its weights or settings have changed, calibrate it again"
                )
            return predictors.attached(bundle, outside)
    return bundle


def _record(identity: str) -> Path:
    return cache_folder() / "outside" / hashed(identity)


def _remembered(outside: OutsideModel) -> OutsideModel:
    if outside.path is None:
        _objects[outside.model.identity] = outside
        return outside
    # Without a writable cache, the TOML file must be given each time.
    with suppress(UsageError), whole_file(_record(outside.model.identity)) as draft:
        draft.write_bytes(bytes(outside.path.absolute()))
    return outside


def _recalled(identity: str, device: str) -> OutsideModel | None:
    record = _record(identity)
    if identity in _objects or not record.is_file():
        return _objects.get(identity)
    path = Path(os.fsdecode(record.read_bytes()))
    outside = predictors.from_file(path, device) if path.is_file() else None
    return outside if outside and outside.model.identity == identity else None
