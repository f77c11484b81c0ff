"""What is known or claimed of one image or study, and matching two runs by id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wetread.domain import TableError

_IDS_LISTED = 20


class Claim(NamedTuple):
    """What a reference or a system says of one finding."""

    state: str | None
    """`present`, `absent`, `uncertain` or `indeterminate`; None where a reference does not know."""
    probability: float | None = None
    flagged: bool = False
    side: str | None = None
    zone: str | None = None
    severity: str | None = None


class Position(str):
    """The id of an item of a plain list, which is matched by its position."""


@dataclass(slots=True)
class Item:
    id: str
    concepts: frozenset[str] | None = None
    concept_probabilities: dict[str, float] | None = None
    suggestions: frozenset[str] = frozenset()
    """Concepts that were offered, but not stated."""
    caption: str | None = None
    report: str | None = None
    """The Findings section."""
    impression: str = ""
    keywords: tuple[str, ...] | None = None
    findings: dict[str, Claim] | None = None
    """A finding that is left out is not claimed."""
    priority: Claim | None = None
    """Its state is `low`, `routine` or `high`."""
    measurements: Mapping[str, float] | None = None
    patient: str | None = None
    file: str | None = None
    """The first file that a reading was made from."""

    def text(self, *, prefer_report: bool) -> str:
        return (self.report or self.caption or "") if prefer_report else (self.caption or self.report or "")

    @property
    def has_text(self) -> bool:
        return self.caption is not None or self.report is not None


def aligned(references: Sequence[Item], predictions: Sequence[Item], source: object) -> list[Item]:
    """Return the predictions in the references' order. The ids must be the same, as scoring a subset would flatter."""
    if isinstance(references[0].id, Position) or isinstance(predictions[0].id, Position):
        if len(references) != len(predictions):
            raise TableError(f"{source}: there are {len(predictions)} for {len(references)} references")
        return [replace(item, id=reference.id) for reference, item in zip(references, predictions, strict=True)]
    by_id, known = {item.id: item for item in predictions}, {item.id for item in references}
    problems = {
        "missing": [item.id for item in references if item.id not in by_id],
        "unknown": [name for name in by_id if name not in known],
    }
    if any(problems.values()):
        raise TableError(f"{source}: " + "; ".join(listed(kind, ids) for kind, ids in problems.items() if ids))
    return [by_id[item.id] for item in references]


def listed(kind: str, ids: Sequence[str]) -> str:
    """
    >>> listed("missing", ["a", "b"])
    '2 missing ids: a, b'
    """
    noun = "id" if len(ids) == 1 else "ids"
    more = f" and {len(ids) - _IDS_LISTED} more" if len(ids) > _IDS_LISTED else ""
    return f"{len(ids)} {kind} {noun}: {', '.join(ids[:_IDS_LISTED])}{more}"
