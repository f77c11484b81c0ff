"""A reading: everything that wetread says about one study."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from wetread.domain.clinical import Clinical
from wetread.domain.images import Frame, Skipped

Status = Literal["read", "declined", "failed"]
State = Literal["present", "absent", "indeterminate"]
OperatingPoint = Literal["cautious", "balanced"]


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Places are in the source image's pixels as it is displayed, x first."""

    file: str
    frame: int
    peak: tuple[int, int]
    box: tuple[int, int, int, int]
    """x, y, width and height."""
    extent: tuple[int, int, int, int]
    """The box that `heat` covers."""
    heat: list[list[int]] = field(hash=False, repr=False)
    """Rows of values from 0 to 100."""


@dataclass(frozen=True, kw_only=True)
class Concept:
    cui: str
    name: str
    probability: float
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    name: str
    cui: str | None
    state: State
    probability: float
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class Sentence:
    text: str
    supports: tuple[str, ...]
    """The names of the findings, or the CUIs of the concepts, behind the sentence."""
    section: Literal["findings", "impression", "caption"] = "findings"


@dataclass(frozen=True, kw_only=True)
class Report:
    findings: str
    impression: str
    sentences: tuple[Sentence, ...]
    clinical: Clinical = Clinical()
    technique: str | None = None
    advice: str | None = None
    sections: tuple[tuple[str, str], ...] = ()
    """The title and text of each section of the template that has something to say."""
    text: str = ""
    checked: bool = True


@dataclass(frozen=True, kw_only=True)
class Reading:
    id: str
    files: tuple[str, ...]
    status: Status
    reason: str | None = None
    modality: Concept | None = None
    region: Concept | None = None
    view: Concept | None = None
    concepts: tuple[Concept, ...] = ()
    findings: tuple[Finding, ...] = ()
    caption: str | None = None
    caption_sentences: tuple[Sentence, ...] = ()
    report: Report | None = None
    technique: str | None = None
    frames: tuple[Frame, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    model: str | None = None
    """A fingerprint of the model that read it."""

    @property
    def has_failure(self) -> bool:
        """Whether the study, or any one file of it, was unreadable."""
        return self.status == "failed" or any(file.failed for file in self.skipped)

    def to_json(self) -> str:
        return json.dumps(self, default=_fields, check_circular=False)

    def to_dict(self) -> dict[str, Any]:
        """The reading as plain lists and dictionaries, in the shape of `--format jsonl`."""
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain


def _fields(value: Any) -> dict[str, Any]:
    fields: dict[str, Any] = vars(value)
    if fields.get("evidence", True) is None:
        return {name: item for name, item in fields.items() if name != "evidence"}
    return fields
