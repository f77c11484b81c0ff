"""Readings as text, tables, a page, DICOM or FHIR."""

from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wetread.domain import Reading, UsageError
from wetread.domain.errors import needing
from wetread.domain.imageclef import SUBMISSION_NAME
from wetread.storage.outputs import check_output, is_stdout, results_to


class Format(NamedTuple):
    """An output format. Its writer is imported only when it is used."""

    module: str
    writer: str
    """A function of the readings and where they go. It may return why it left some studies out."""
    goes_to: Literal["stream", "file", "folder"] = "stream"
    needs: tuple[Literal["locate", "vocabulary"], ...] = ()
    """The writer's keyword arguments: a function that finds a reading's files, and the model's vocabulary."""
    identifies: bool = False
    """Whether the result is filed under the patient, and so cannot be de-identified."""


FORMATS = {
    "text": Format("text", "write_text"),
    "jsonl": Format("tables", "write_jsonl"),
    "csv": Format("tables", "write_csv"),
    "parquet": Format("parquet", "write_parquet", "file"),
    "imageclef-concepts": Format("tables", "write_imageclef_concepts"),
    "imageclef-captions": Format("tables", "write_imageclef_captions"),
    "html": Format("html", "write_html", needs=("locate",)),
    "pdf": Format("pdf", "write_pdf", "file", needs=("locate", "vocabulary")),
    "dicom-sr": Format("dicom", "write_dicom", "folder", needs=("locate", "vocabulary"), identifies=True),
    "dicom-sr-marks": Format(
        "dicom", "write_dicom_with_marks", "folder", needs=("locate", "vocabulary"), identifies=True
    ),
    "fhir": Format("fhir", "write_fhir", needs=("locate", "vocabulary"), identifies=True),
}


class Export:
    """A format and a destination for readings. Whatever is wrong with either is raised here, before any reading.

    Args:
        name: A key of `FORMATS`.
        output: A file or folder. None or `-` is standard output.
        deidentify: Whether the readings will be de-identified.
    """

    def __init__(self, name: str, output: Path | None, *, deidentify: bool = False) -> None:
        if name not in FORMATS:
            raise UsageError(f"unknown format '{name}'; choose from {', '.join(FORMATS)}")
        self.format, self.output = FORMATS[name], None if is_stdout(output) else output
        self._is_zip = self.output is not None and self.output.suffix.lower() == ".zip"
        if self._is_zip and not name.startswith("imageclef"):
            raise UsageError("a zip is an ImageCLEF submission: use --format imageclef-concepts or imageclef-captions")
        if deidentify and self.format.identifies:
            raise UsageError(f"--format {name} is filed under the patient, so it cannot be de-identified")
        if self.format.goes_to != "stream" and self.output is None:
            raise UsageError(f"--format {name} needs a {self.format.goes_to} to write: name it with -o")
        if self.format.goes_to == "folder" and self.output and self.output.exists() and not self.output.is_dir():
            raise UsageError(f"cannot write into {output}: it is not a folder")
        with needing("pacs", "parquet", "pdf"):
            self._writer = getattr(import_module(f"{__name__}.{self.format.module}"), self.format.writer)

    def check_output(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse an output file that is an input, or that `read` did not write. A folder is only ever added to."""
        if self.format.goes_to != "folder":
            check_output(self.output, "read", inputs)

    def write(self, readings: Iterable[Reading], locate: Callable[[str], Path] = Path) -> list[str]:
        """Write readings as they arrive. Return the studies that could not be written, each with the reason."""
        from wetread.vocabulary import Vocabulary

        remaining = iter(readings)
        first = list(islice(remaining, 1))
        vocabulary = first[0].context.vocabulary if first else None
        offered: dict[str, Any] = {"locate": locate, "vocabulary": vocabulary or Vocabulary()}
        keywords = {name: offered[name] for name in self.format.needs}
        if self.format.goes_to != "stream":
            return self._writer(chain(first, remaining), self.output, **keywords) or []
        with results_to(self.output, "read", zipped_as=SUBMISSION_NAME if self._is_zip else None) as stream:
            return self._writer(chain(first, remaining), stream, **keywords) or []
