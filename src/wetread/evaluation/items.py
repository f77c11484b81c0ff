"""What is known or claimed of one image or study, and lining two runs up by id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wetread.domain import TableError

_IDS_LISTED = 20


class Claim(NamedTuple):
    state: str | None
    """`present`, `absent`, `uncertain` or `indeterminate`; None where a reference does not know."""
    probability: float | None = None


@dataclass(slots=True)
class Item:
    id: str
    concepts: frozenset[str] | None = None
    concept_probabilities: dict[str, float] | None = None
    caption: str | None = None
    report: str | None = None
    """The Findings section."""
    impression: str = ""
    keywords: tuple[str, ...] | None = None
    findings: dict[str, Claim] | None = None
    """A finding that is left out is not claimed."""

    def text(self, *, prefer_report: bool) -> str:
        return (self.report or self.caption or "") if prefer_report else (self.caption or self.report or "")

    @property
    def has_text(self) -> bool:
        return self.caption is not None or self.report is not None


def aligned(references: Sequence[Item], predictions: Sequence[Item], source: object) -> list[Item]:
    """The predictions in the references' order. Scoring a subset would flatter, so the ids must be the same."""
    by_id, known = {item.id: item for item in predictions}, {item.id for item in references}
    problems = {
        "missing": [item.id for item in references if item.id not in by_id],
        "unknown": [name for name in by_id if name not in known],
    }
    if any(problems.values()):
        raise TableError(f"{source}: " + "; ".join(listed(kind, ids) for kind, ids in problems.items() if ids))
    return [by_id[item.id] for item in references]


def listed(kind: str, ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _IDS_LISTED} more" if len(ids) > _IDS_LISTED else ""
    return f"{len(ids)} {kind} id{'s' * (len(ids) > 1)}: {', '.join(ids[:_IDS_LISTED])}{more}"
