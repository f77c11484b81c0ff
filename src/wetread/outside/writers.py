"""Giving a bundle an outside writer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from wetread.domain import UsageError, WetreadError
from wetread.domain.errors import needing
from wetread.model.bundle import Bundle
from wetread.model.part import Part
from wetread.model.writing.base import WriterError
from wetread.model.writing.outside_writer import OutsideWriterSettings
from wetread.outside import specs
from wetread.outside.prompting import OutsideWriter, WriterRequest


def with_writer(bundle: Bundle, source: Any, device: str) -> Bundle:
    """Return the bundle with this writer ahead of its own: a TOML file, a ready one's name, or a function."""
    if isinstance(source, str | PathLike):
        path = specs.spec_path(Path(source)) or Path(source)
        spec = specs.read_writer(path)
        writer, identity = _loaded(spec, path, device), specs.hashed(spec)
    elif callable(source):
        writer = OutsideWriter(_Function(source), specs.WriterKind(), getattr(source, "concurrency", 0))
        identity = specs.hashed(getattr(source, "__qualname__", type(source).__qualname__))
    else:
        raise UsageError(f"a writer is a TOML file or a function, not {type(source).__name__}")
    settings = OutsideWriterSettings(identity=identity)
    others = [part for name, part in bundle.parts.items() if name != settings.id]
    joined = Bundle.of([Part(settings, attached=writer), *others], **msgspec.structs.asdict(bundle.manifest))
    return replace(joined, seen=bundle.seen, folder=bundle.folder)


@dataclass(frozen=True)
class _Function:
    function: Callable[[WriterRequest], str]

    def __call__(self, request: WriterRequest) -> str:
        try:
            return self.function(request)
        except (TimeoutError, ConnectionError) as error:
            raise WriterError(f"it raised {type(error).__name__}") from error


def _loaded(spec: specs.WriterSpec, path: Path, device: str) -> OutsideWriter:
    if isinstance(spec, specs.OpenAi):
        from wetread.outside.openai_writer import ChatClient

        return OutsideWriter(ChatClient(spec), spec, spec.concurrency)
    try:
        with needing("models"):
            from wetread.outside.transformers_writer import LocalModel

            return OutsideWriter(LocalModel(spec, device), spec)
    except WetreadError:
        raise
    except Exception as error:  # The hub clients and the libraries each have errors of their own.
        raise UsageError(f"{path}: cannot load the model: {str(error).strip().partition(chr(10))[0]}") from error
