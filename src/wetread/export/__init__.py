"""Readings as text, tables, a page, DICOM or FHIR."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

from wetread.domain import Reading, UsageError
from wetread.domain.errors import needing


class Format(NamedTuple):
    module: str
    writer: str
    """It takes the readings, where they go and, if it `needs_sources`, how to find a reading's files.
    It may give a list of the studies that it could not write, each with the reason."""
    goes_to: Literal["stream", "file", "folder"] = "stream"
    needs_sources: bool = False


FORMATS = {
    "text": Format("text", "write_text"),
    "jsonl": Format("tables", "write_jsonl"),
    "csv": Format("tables", "write_csv"),
    "parquet": Format("parquet", "write_parquet", "file"),
    "imageclef-concepts": Format("tables", "write_imageclef_concepts"),
    "imageclef-captions": Format("tables", "write_imageclef_captions"),
    "html": Format("html", "write_html", needs_sources=True),
    "dicom-sr": Format("dicom", "write_dicom", "folder", needs_sources=True),
    "fhir": Format("fhir", "write_fhir", needs_sources=True),
}


def writer_for(
    name: str, output: Path | None, stream: Callable[[], AbstractContextManager[TextIO]]
) -> Callable[[Iterable[Reading], Callable[[str], Path]], list[str]]:
    """Whatever is wrong with the format or the output is told now, before anything is read."""
    if name not in FORMATS:
        raise UsageError(f"unknown format '{name}'; choose from {', '.join(FORMATS)}")
    chosen = FORMATS[name]
    if chosen.goes_to != "stream" and (output is None or str(output) == "-"):
        raise UsageError(f"--format {name} needs a {chosen.goes_to} to write: name it with -o")
    if chosen.goes_to == "folder" and output and output.exists() and not output.is_dir():
        raise UsageError(f"cannot write into {output}: it is not a folder")
    with needing("pacs", "ray"):
        writer = getattr(import_module(f"{__name__}.{chosen.module}"), chosen.writer)

    def write(readings: Iterable[Reading], locate: Callable[[str], Path]) -> list[str]:
        sources = [locate] * chosen.needs_sources
        if chosen.goes_to != "stream":
            return writer(readings, output, *sources) or []
        with stream() as results:
            return writer(readings, results, *sources) or []

    return write
