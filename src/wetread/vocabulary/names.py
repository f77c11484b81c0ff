"""How a label, as people write it, becomes a finding's name."""

import re

NO_FINDING = frozenset({"no_finding", "no_findings", "normal", "none"})
"""Labels that say that nothing was found."""


def snake_case(label: str) -> str:
    """Return the label in lower case, with underscores between its words.

    >>> snake_case("Pleural Thickening")
    'pleural_thickening'
    """
    return re.sub(r"[\W_]+", "_", label.lower()).strip("_")
