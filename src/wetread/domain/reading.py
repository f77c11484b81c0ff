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
Side = Literal["left", "right", "bilateral"]
Zone = Literal["upper", "middle", "lower"]
PriorityLevel = Literal["low", "routine", "high"]


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Where a label was seen. Coordinates are (x, y) in the pixels of the source image as it is displayed."""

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
    flagged: bool = False
    """Whether the draft names this indeterminate finding as something to check."""
    side: Side | None = None
    """The patient's side."""
    zone: Zone | None = None
    severity: str | None = None
    """Such as `mild` or `large`."""
    kind: str | None = None
    """The kind of device, such as `pacemaker`."""
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class Priority:
    """How soon a person should look at the study."""

    level: PriorityLevel
    probability: float
    """The probability of any acute finding."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """A number measured on an image, such as `cardiothoracic_ratio`."""

    name: str
    value: float
    file: str
    frame: int = 0
    lines: tuple[tuple[int, int, int, int], ...] = ()
    """What was measured, as (x1, y1, x2, y2) in source pixels."""


@dataclass(frozen=True, kw_only=True)
class Outline:
    """The border of an organ, such as `left_lung`."""

    name: str
    file: str
    frame: int = 0
    points: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    """The corners of a closed polygon, as (x, y) in source pixels."""


@dataclass(frozen=True, kw_only=True)
class Correction:
    """What was done to an image to hang it the usual way. Coordinates in a reading still refer to the source."""

    file: str
    frame: int = 0
    rotation: int = 0
    """Degrees clockwise: 0, 90, 180 or 270."""
    mirrored: bool = False
    """Whether left and right were swapped, after the rotation."""
    inverted: bool = False
    """Whether black and white were swapped."""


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
    limitations: str | None = None
    """The fixed sentence on what the draft does not exclude. Show it wherever the draft is shown."""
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
    priority: Priority | None = None
    """None for a study without findings."""
    concepts: tuple[Concept, ...] = ()
    suggestions: tuple[Concept, ...] = ()
    """Concepts that are too uncertain to state."""
    findings: tuple[Finding, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    outlines: tuple[Outline, ...] = ()
    """Only with `explain`."""
    corrections: tuple[Correction, ...] = ()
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
