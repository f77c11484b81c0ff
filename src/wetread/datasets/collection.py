"""A collection, whatever its layout: one table of cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from wetread.domain import Acquisition

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")


class Box(NamedTuple):
    """Where a finding lies, in shares of the image's width and height."""

    finding: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class CaseImage:
    path: Path
    acquisition: Acquisition = field(default_factory=Acquisition)
    """What the collection records of the image, where it can be trusted."""
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Case:
    """A study or figure with its labels. A label that the collection does not give is unknown, not negative."""

    id: str
    group: str
    """The patient or article: cases of one group belong in one split."""
    images: tuple[CaseImage, ...]
    split: Split | None = None
    concepts: frozenset[str] | None = None
    manual_concepts: frozenset[str] | None = None
    """ImageCLEF's separate truth for its secondary score."""
    findings: Mapping[str, bool] = field(default_factory=dict)
    text: str = ""
    impression: str = ""
    """Where the collection keeps it apart from the text."""
    keywords: frozenset[str] = frozenset()
    modality_confidence: float = 1.0


@dataclass(frozen=True)
class Dropped:
    id: str
    reason: str


@dataclass(kw_only=True)
class Collection:
    layout: str
    cases: list[Case] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    missing_images: list[str] = field(default_factory=list)
    """Images that are named but not there, of cases that have others and so were kept."""
    unused_columns: list[str] = field(default_factory=list)
    concept_names: dict[str, str] = field(default_factory=dict)
    labelled_from_text: Literal["findings", "concepts"] | None = None
    made_splits: tuple[Split, ...] = ()

    def add(self, case: Case) -> None:
        if case.images:
            self.cases.append(case)
        else:
            self.drop(case.id, "no image file")

    def drop(self, case_id: str, reason: str) -> None:
        self.dropped.append(Dropped(case_id, reason))

    def split(self, name: str) -> list[Case]:
        return [case for case in self.cases if case.split == name]
