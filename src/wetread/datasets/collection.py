"""A collection, whatever its layout: one table of cases."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from wetread.domain import Acquisition
from wetread.storage.tables import squashed
from wetread.vocabulary import Vocabulary, chest

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")

_DICOM_KEYWORDS = {
    "patientage": "age",
    "patientsex": "sex",
    "viewposition": "view",
    "institutionname": "site",
    "studydate": "date",
    "accessionnumber": "accession",
    "studyinstanceuid": "studyuid",
}


class Box(NamedTuple):
    """Where a finding lies, in shares of the image's width and height."""

    finding: str
    x: float
    y: float
    width: float
    height: float


class Anatomy(NamedTuple):
    """Where the lungs and heart are in a film."""

    mask: Path | None = None
    """An image in which 1 is the right lung, 2 the left lung and 3 the heart."""
    lung_boxes: tuple[Box, ...] = ()
    """Named `right_lung` and `left_lung`."""


@dataclass(frozen=True)
class CaseImage:
    path: Path
    acquisition: Acquisition = field(default_factory=Acquisition)
    """What the collection records of the image, where it can be trusted."""
    boxes: tuple[Box, ...] = ()
    anatomy: Anatomy | None = None


@dataclass(frozen=True, kw_only=True)
class Qualifiers:
    """What the labels say of a positive finding beyond its presence. None where they do not say."""

    side: str | None = None
    """The patient's `left` or `right`, or `bilateral`."""
    zone: str | None = None
    """`upper`, `middle` or `lower`."""
    severity: str | None = None
    kinds: frozenset[str] = frozenset()
    """For a group such as devices, the members that were named."""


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
    qualifiers: Mapping[str, Qualifiers] = field(default_factory=dict)
    """By the name of a positive finding."""
    labelled_from_text: bool = False
    """Whether the findings or concepts are the labeller's reading of the text, and so model-labelled."""
    text: str = ""
    impression: str = ""
    """Where the collection keeps it apart from the text."""
    addendum: str = ""
    """What was added after the report was signed. It overrules the text and the impression."""
    keywords: frozenset[str] = frozenset()
    modality_confidence: float = 1.0
    age: float | None = None
    """In years."""
    attributes: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Other table columns and header fields, such as `sex`, `age`, `view` and `site`, under snake-case names."""

    @property
    def key(self) -> tuple[str, Path | None]:
        """What to group by. Unlike `id`, it differs between collections; copies and reloads keep it."""
        return self.id, self.images[0].path if self.images else None

    @property
    def report(self) -> str:
        """The text, the impression and any addendum together."""
        return whole_report(self.text, self.impression, self.addendum)

    def attribute(self, name: str) -> str | None:
        """An attribute under any spelling: `Patient Sex`, `PatientSex` and `patient_sex` are one name."""
        values = {squashed(key): value for key, value in self.attributes.items()}
        return values.get(squashed(name)) or values.get(_DICOM_KEYWORDS.get(squashed(name), ""))


def whole_report(text: str, impression: str = "", addendum: str = "") -> str:
    """Join a report's parts with blank lines. An impression that the text already holds is not repeated."""
    if impression and " ".join(impression.split()) in " ".join(text.split()):
        impression = ""
    return "\n\n".join(filter(None, (text, impression, addendum and f"ADDENDUM: {addendum}")))


@dataclass(frozen=True)
class Dropped:
    id: str
    reason: str
    unmatched: Literal["row", "study"] | None = None
    """In an export, the side of the join that it was left over on."""


@dataclass(kw_only=True)
class Collection:
    layout: str
    cases: list[Case] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    missing_images: list[str] = field(default_factory=list)
    """Images that are named but not there, of cases that have others and so were kept."""
    columns: dict[str, str] = field(default_factory=dict)
    """The heading that was taken for each role, in a user's own table."""
    unused_columns: list[str] = field(default_factory=list)
    """Columns that are neither a role nor a label. They are kept as attributes."""
    vocabulary: Vocabulary = field(default_factory=chest)
    """It has an entry for every label. Classes that exclude each other are in its `exclusive`."""
    classes: tuple[str, ...] = ()
    """The labels of which the layout gives each case exactly one."""
    concept_names: dict[str, str] = field(default_factory=dict)
    labelled_from_text: Literal["findings", "concepts"] | None = None
    made_splits: tuple[Split, ...] = ()
    wants_test_split: bool = True
    """False if its files say that it has no test cases, so that none are taken from its training cases."""

    def add(self, case: Case) -> None:
        if case.images:
            self.cases.append(case)
        else:
            self.drop(case.id, "no image file")

    def drop(self, case_id: str, reason: str, unmatched: Literal["row", "study"] | None = None) -> None:
        self.dropped.append(Dropped(case_id, reason, unmatched))

    def split(self, name: str) -> list[Case]:
        return [case for case in self.cases if case.split == name]
