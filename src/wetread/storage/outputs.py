"""The guard on outputs: a command replaces only what the same command wrote, and never one of its inputs.

Each output's checksum is recorded in the cache folder, under a hash of its path. An output with no record, such as
one from another machine or release, is recognised by how it starts, if only wetread writes files that start so.
"""

import hashlib
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from wetread.domain import UsageError
from wetread.storage.atomic import resolved, whole_file, write_errors
from wetread.storage.folders import cache_folder

_HEAD_BYTES = 4096
_HTML = rb"<!doctype html>.*<title>[^<]*wetread"
_SIGNATURES = {
    "read": rb'\{"id": "[^\n]*", "files": \[|id,status,reason,cuis,|[^\n]*\n.*  (Read from|Files) +\S|' + _HTML,
    "check": rb'\{"id": "[^\n]*"disagreements": |id,score,missed,|[^\n]*\(score \d\.\d\d\)\n  |' + _HTML,
    "label": rb'\{"id":"[^\n]*","findings":\[|ID,CUIs,Denied CUIs,',
    "eval": _HTML,
    "score": _HTML,
    "compare": rb"name,error,|\| Recipe \| |" + _HTML,
    "splits": rb"id,group,split,held_back\r?\n",
    "reviews": rb'id,reviewer,saved,|\{"id": "[0-9a-f]{24}", "source": ',
    "preview": rb"\x89PNG.*tEXtSoftware\x00wetread",
}


def check_output(path: Path | None, command: str, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output file that `command` must not replace. Call it before the work, to fail early.

    Args:
        path: The output. None, `-`, a pipe and a device always pass.
        command: What writes it, such as `read`. One command never replaces another's output.
        inputs: The files that the command reads. They are only iterated if the output exists.

    Raises:
        UsageError: If the file is an input, has been edited, or was not written by this command.
    """
    if path is None or is_stdout(path):
        return
    with write_errors(path):
        target = resolved(path)
        if target.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if not target.is_file():
            return
        if any(os.path.isfile(file) and target.samefile(file) for file in inputs):  # noqa: PTH113 - It never raises.
            raise UsageError(f"the output {path} is also an input; choose another name")
        if target.stat().st_size and not _is_own(target, command):
            raise UsageError(
                f"{path} exists, and this command did not write it or it has been edited since; "
                "choose another name, or delete it first"
            )


@contextmanager
def output_file(path: Path, command: str, inputs: Iterable[Path] = (), *, private: bool = False) -> Iterator[Path]:
    """Give a temporary path to write, which replaces `path` if the guard allows it and the block succeeds.

    Args:
        path: The output.
        command: What writes it, as for `check_output`.
        inputs: The files that the command reads.
        private: Make the file readable by its owner alone.
    """
    check_output(path, command, inputs)
    with whole_file(path) as draft:
        is_regular = draft != path
        if private and is_regular:
            draft.chmod(0o600)
        yield draft
        if is_regular:
            check_output(path, command)  # The work may have taken hours.
            _record(resolved(path), _entry(draft, command))


@contextmanager
def results_to(path: Path | None, command: str = "", zipped_as: str | None = None) -> Iterator[TextIO]:
    """Open standard output, or the guarded output file of `command`, for UTF-8 text.

    Args:
        path: The output. None or `-` is standard output.
        command: What writes it, as for `check_output`.
        zipped_as: Given, the output is a zip that holds one file of this name.
    """
    if path is None or is_stdout(path):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        yield sys.stdout
        return
    with output_file(path, command) as draft, ExitStack() as stack:
        if zipped_as:
            import zipfile

            binary = stack.enter_context(zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED)).open(zipped_as, "w")
        else:
            binary = draft.open("wb")
        yield stack.enter_context(io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline=""))


def is_stdout(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def check_output_folder(path: Path, what: str, is_own: Callable[[Path], bool], inputs: Iterable[Path] = ()) -> None:
    """Refuse to replace a folder, unless it is empty or holds only the command's own earlier output.

    Args:
        path: The output folder, which the command will replace whole.
        what: What may be replaced, for the message, such as `a model bundle`.
        is_own: Whether an existing folder is that, and holds nothing else.
        inputs: The files and folders that the command reads. None of them may lie in the output.
    """
    with write_errors(path):
        target = resolved(path)
        parent = next((parent for parent in target.parents if parent.exists()), target)
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise UsageError(f"cannot write {path}: {parent} is not a writable folder")
        if not target.exists() or (target.is_dir() and not any(target.iterdir())):
            return
        if any(resolved(given).is_relative_to(target) for given in inputs):
            raise UsageError(f"the output {path} is also an input, or holds one; choose a new folder")
        if not target.is_dir() or not is_own(target):
            raise UsageError(f"{path} exists and holds something other than {what}; choose a new folder")


def _is_own(target: Path, command: str) -> bool:
    if recorded := _recorded(target):
        return _entry(target, command) in recorded
    with target.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return command in _SIGNATURES and re.match(_SIGNATURES[command], head, re.DOTALL) is not None


def _entry(file: Path, command: str) -> str:
    with file.open("rb") as content:
        return f"{command} {hashlib.file_digest(content, 'sha256').hexdigest()}"


def _record_path(target: Path) -> Path:
    return cache_folder() / "outputs" / hashlib.sha256(os.fsencode(target)).hexdigest()


def _recorded(target: Path) -> list[str]:
    try:
        return _record_path(target).read_text("utf-8").splitlines()
    except OSError:
        return []


def _record(target: Path, entry: str) -> None:
    # The last entry stays, because a kill may come before the new file replaces the old one.
    entries = [*_recorded(target)[-1:], entry]
    with suppress(UsageError), whole_file(_record_path(target)) as draft:  # A read-only cache must not lose the result.
        draft.write_text("\n".join(entries), "utf-8")
