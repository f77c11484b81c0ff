"""Results go to standard output or a file; messages go to standard error."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from wetread.domain import UsageError
from wetread.export.text import printable
from wetread.storage.atomic import whole_file


def say(message: str) -> None:
    print(f"wetread: {printable(message)}", file=sys.stderr)


@contextmanager
def results_to(path: Path | None) -> Iterator[TextIO]:
    if path is None or str(path) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        yield sys.stdout
        return
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file


def refuse_to_overwrite(output: Path | None, inputs: Iterable[Path]) -> None:
    if output and output.is_file() and any(path.is_file() and path.samefile(output) for path in inputs):
        raise UsageError(f"the output {output} is also an input; choose another name")
