"""Reading the number after a measurement's name."""

import re
from collections.abc import Sequence

_RATIO = re.compile(
    r"(?P<lead>(?:\D+? ){0,4}?)(?P<top>0 , \d\d|\d+(?:\.\d+)?)(?: ?cm)?(?: [/:] (?P<bottom>\d+(?:\.\d+)?))?"
)
_ABOVE = frozenset({">", "over", "above", "greater", "more", "exceed"})
_BELOW = frozenset({"<", "under", "below", "less"})
_MARGIN = 0.05  # What "more than 0.5" is taken to exceed it by.


def read_ratio(keys: Sequence[str]) -> tuple[float, int] | None:
    """Return the ratio that these words start with, and how many words it takes.

    >>> read_ratio(["is", "15", "/", "30"]), read_ratio(["56", "%"]), read_ratio(["0.44"])
    ((0.5, 4), (0.56, 1), (0.44, 1))
    """
    match = _RATIO.match(" ".join(keys))
    if not match:
        return None
    value = float(match["top"].replace(" , ", "."))
    if bottom := float(match["bottom"] or 0):
        value /= bottom
    elif value > 1:
        value /= 100
    lead = match["lead"].split()
    if not _ABOVE.isdisjoint(lead):
        value += _MARGIN
    elif not _BELOW.isdisjoint(lead):
        value -= _MARGIN
    return (value, len(match[0].split())) if 0.2 < value < 1 else None
