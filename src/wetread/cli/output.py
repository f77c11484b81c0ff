"""Messages, which go to standard error so that they never mix with results."""

import sys

from wetread.export.text import printable


def say(message: str) -> None:
    print(f"wetread: {printable(message)}", file=sys.stderr)
