"""What `check` says of a study."""

import dataclasses
from collections import Counter
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wetread.domain import Evidence
from wetread.domain.labels import Span
from wetread.storage.pseudonyms import Pseudonyms

Kind = Literal["missed", "unsupported", "wrong_side", "prior"]
PRIOR = "comparison_with_prior"


class Disagreement(Struct, frozen=True, kw_only=True):
    """One point on which the images and the report differ."""

    name: str
    """The finding, or `comparison_with_prior`."""
    kind: Kind
    report: Literal["present", "uncertain", "absent", "unmentioned"]
    probability: float | None = None
    """The model's probability of the finding."""
    score: float
    """From 0 to 1: the confidence in the disagreement, weighted by the finding's urgency."""
    span: Span | None = None
    """The report's words on the finding, as a slice of its text."""
    sentence: str | None = None
    report_side: str | None = None
    image_side: str | None = None
    evidence: Evidence | None = None


class Check(Struct, frozen=True, kw_only=True):
    """A study's second read. Only if its status is `checked` does a low score mean agreement."""

    id: str
    score: float = 0.0
    """From 0 to 1. It ranks studies, and is not the probability of an error."""
    disagreements: tuple[Disagreement, ...] = ()
    status: Literal["checked", "unchecked", "failed"] = "checked"
    reason: str | None = None
    """Why the study was not checked, or which of its files could not be read."""
    technique: str | None = None
    files: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the check in the shape of `check --format jsonl`."""
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain

    @property
    def has_failure(self) -> bool:
        return self.status == "failed" or (self.status == "checked" and self.reason is not None)

    def deidentified(self, pseudonym: Pseudonyms) -> "Check":
        """Return the check with a pseudonym for its id, and without paths or the report's text."""
        return Check(
            id=pseudonym(self.id),
            score=self.score,
            disagreements=tuple(
                replace(item, sentence=None, evidence=item.evidence and _without_file(item.evidence))
                for item in self.disagreements
            ),
            status=self.status,
            reason=self.reason and "the reason is given only without --deidentify",
            technique=self.technique,
        )


class Checks(list[Check]):
    """A list of checks, the most worrying first."""

    counts: Counter[str]
    """Of all studies, also those past `top`: how many were `checked`, `disagreeing`, `unchecked` and `failed`."""
    left_out: Counter[str]
    """How many rows, reports and studies could not be paired, by reason."""


def _without_file(evidence: Evidence) -> Evidence:
    return dataclasses.replace(evidence, file="file")
