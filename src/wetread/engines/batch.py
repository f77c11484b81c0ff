"""Reading many studies into one output, with progress, and a journal from which a killed run resumes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from wetread.domain import Reading
from wetread.engines.running import ReadTask, run_on
from wetread.export import Export
from wetread.imaging.listing import StudySources
from wetread.model.contexts import context_of
from wetread.model.reader import Model
from wetread.storage.atomic import resolved

_MIN_STUDIES_FOR_JOURNAL = 20
_MIN_STUDIES_FOR_PROGRESS = 200


@dataclass
class BatchSummary:
    """How many studies had each outcome."""

    read: int = 0
    declined: int = 0
    failed: int = 0
    partly_failed: int = 0
    """Those among `read` that had an unreadable file."""
    unwritten: list[str] = field(default_factory=list)
    """The studies that the format could not hold, each with the reason."""

    def __str__(self) -> str:
        partly = f"; {self.partly_failed} of those read had an unreadable file" if self.partly_failed else ""
        return f"{self.read} read, {self.declined} declined, {self.failed} failed{partly}"

    @property
    def has_failure(self) -> bool:
        return bool(self.failed or self.partly_failed or self.unwritten)

    def count(self, reading: Reading) -> Reading:
        setattr(self, reading.status, getattr(self, reading.status) + 1)
        self.partly_failed += reading.has_failure and reading.status != "failed"
        return reading


def without_output(studies: Sequence[StudySources], export: Export, inputs: Iterable[Path]) -> list[StudySources]:
    """Refuse an output that is an input, and leave out the last run's output where it lies in a folder being read."""
    images = (Path(source.name) for study in studies for source in study.sources if source.kind)
    export.check_output(chain(inputs, images))
    if export.output is None or not export.output.is_file():
        return list(studies)
    target = resolved(export.output)

    def is_output(study: StudySources) -> bool:
        names = [Path(source.name) for source in study.sources]
        return len(names) == 1 and names[0].name == target.name and resolved(names[0]) == target

    return [study for study in studies if not is_output(study)]


def read_batch(
    studies: Sequence[StudySources],
    model: Model,
    task: ReadTask,
    export: Export,
    *,
    locate: Callable[[str], Path],
    engine: str,
    quiet: bool,
) -> BatchSummary:
    """Read the studies and write each reading as it arrives, so that memory does not grow with their number."""
    summary, output = BatchSummary(), export.output
    context = context_of(model, shows_images=not task.pseudonyms)

    def read(unread: Iterable[StudySources]) -> Iterator[Reading]:
        return run_on(engine, task, unread, model)

    with ExitStack() as stack:
        if len(studies) >= _MIN_STUDIES_FOR_JOURNAL and output and _can_resume(output):
            from wetread.engines.journal import journal_for

            beside = output / "results" if export.format.goes_to == "folder" else output
            journal = stack.enter_context(journal_for(beside, f"{model.fingerprint} {task.settings()}"))
            readings = journal.readings(studies, read)
        else:
            readings = read(studies)
        has_free_terminal = sys.stderr.isatty() and (output or not sys.stdout.isatty())
        if len(studies) >= _MIN_STUDIES_FOR_PROGRESS and has_free_terminal and not quiet:
            from wetread.system.progress import Progress

            readings = Progress().track(readings, len(studies), "Reading")
        summary.unwritten = export.write((summary.count(reading).with_context(context) for reading in readings), locate)
    return summary


def _can_resume(output: Path) -> bool:
    """Whether the output is a regular file or folder, and not a pipe or a device."""
    return output.is_file() or output.is_dir() or not output.exists()
