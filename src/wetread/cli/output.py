"""Results go to standard output or a file; messages go to standard error."""

import sys

from wetread.export.text import printable
from wetread.storage.outputs import results_to as results_to


def say(message: str) -> None:
    print(f"wetread: {printable(message)}", file=sys.stderr)
