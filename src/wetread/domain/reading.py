"""A reading: everything that wetread says about one study."""

from __future__ import annotations

import copy
import json
import textwrap
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from wetread.domain.clinical import Clinical
from wetread.domain.errors import NotFoundError
from wetread.domain.images import Frame, Skipped

if TYPE_CHECKING:
    from wetread.vocabulary import Vocabulary

_MAX_SUMMARY = 90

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
class Removed:
    """A writer's sentence that did not pass the check. It can be false, and can quote the indication."""

    text: str
    reason: str
    section: Literal["findings", "caption"] = "findings"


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
class ReadingContext:
    """What exports and displays need to know of how a reading was made. It is never serialised or compared."""

    vocabulary: Vocabulary | None = None
    findings: tuple[str, ...] = ()
    """The names of all the findings that the model reports."""
    index: Hashable = None
    """The study's index in the Series or DataFrame that was read."""
    images: Mapping[str, Any] = field(default_factory=dict)
    """The inputs that exist only in memory, by their names in `files`."""
    shows_images: bool = True
    """False once the reading is de-identified."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Reading:
    """Everything that wetread says about one study. `docs/reading.md` describes each field."""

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
    removed: tuple[Removed, ...] = ()
    """What the check took out of a neural or outside writer's text."""
    writer_note: str | None = None
    """Why standard wording was used, if a writer failed."""
    technique: str | None = None
    frames: tuple[Frame, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    header: dict[str, str] = field(default_factory=dict, hash=False)
    """The DICOM attributes that `keep` asked for."""
    model: str | None = None
    """A fingerprint of the model that read it."""

    def __repr__(self) -> str:
        present = [finding.name for finding in self.findings if finding.state == "present"]
        if self.status != "read":
            summary = f"{self.status}, {self.reason}"
        elif not self.findings:
            summary = textwrap.shorten(self.caption or "read", _MAX_SUMMARY, placeholder="...")
        else:
            priority = f"{self.priority.level} priority, " if self.priority else ""
            summary = priority + textwrap.shorten(
                f"present: {', '.join(present) or 'none'}", _MAX_SUMMARY, placeholder="..."
            )
        return f"<Reading {self.id!r}: {summary}>"

    def _repr_html_(self) -> str:
        from wetread.export.notebook import reading_html

        return reading_html(self)

    def finding(self, name: str) -> Finding:
        """Return a finding by its name or an alias, in any spelling: `edema`, `Pleural Effusion`, `effusion`.

        Raises:
            NotFoundError: The reading has no such finding. The message lists those that it has.
        """
        vocabulary, by_name = self.context.vocabulary, {finding.name: finding for finding in self.findings}
        for spelling in (name, "_".join(name.lower().split()), vocabulary.name_of(name) if vocabulary else name):
            if spelling in by_name:
                return by_name[spelling]
        if not by_name:
            raise NotFoundError(f"'{self.id}' has no findings: {self.reason or 'the model has none for such images'}")
        raise NotFoundError(f"this reading has no finding '{name}'; it has {', '.join(by_name)}")

    @property
    def context(self) -> ReadingContext:
        context: ReadingContext = vars(self).get("_context", _NO_CONTEXT)
        return context

    def with_context(self, context: ReadingContext) -> Reading:
        """Return an equal reading that has this context."""
        reading = copy.copy(self)
        vars(reading)["_context"] = context
        return reading

    @property
    def has_failure(self) -> bool:
        """Whether the study, or any one file of it, was unreadable."""
        return self.status == "failed" or any(file.failed for file in self.skipped)

    def to_json(self) -> str:
        """Return the reading as one line of `--format jsonl`."""
        return json.dumps(self, default=_fields, check_circular=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the reading as plain lists and dictionaries, in the shape of `--format jsonl`."""
        plain: dict[str, Any] = json.loads(self.to_json())
        return plain


_NO_CONTEXT = ReadingContext()


def _fields(value: Any) -> dict[str, Any]:
    """Return a value's fields for JSON. Those that only an option fills are left out without it."""
    return {
        name: item
        for name, item in vars(value).items()
        if name != "_context" and (item or name not in ("evidence", "header"))
    }
