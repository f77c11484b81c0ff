"""What a report's text says. These are msgspec structs, since a large archive makes millions of them."""

from typing import Literal

from msgspec import Struct

TextState = Literal["present", "absent", "uncertain"]
Change = Literal["new", "worse", "stable", "better", "resolved"]
Span = tuple[int, int]
"""Start and end in the text, counted in characters from 0, as a Python slice takes them."""


class Mention(Struct, frozen=True, kw_only=True):
    """What a report says of one finding."""

    name: str
    cui: str | None
    state: TextState
    span: Span
    text: str
    cue: str | None = None
    """The words that deny the finding or put it in doubt."""
    side: str | None = None
    """The patient's side: `left`, `right` or `bilateral`."""
    severity: str | None = None
    """`mild`, `moderate` or `severe`."""
    zone: str | None = None
    """`upper`, `middle` or `lower`; None if the report names several."""
    change: Change | None = None
    """How it compares with an earlier study."""
    size_mm: float | None = None
    """Its largest stated dimension."""
    kinds: tuple[str, ...] = ()
    """Keys of the finding's `kinds` in the vocabulary, such as the kinds of device."""


class LinkedConcept(Struct, frozen=True, kw_only=True):
    """A UMLS concept that the text names or implies."""

    cui: str
    name: str
    probability: float
    state: TextState = "present"
    span: Span | None = None
    """None for a modality, region or view that was inferred from the text as a whole."""


class Section(Struct, frozen=True, kw_only=True):
    """A part of a report, such as its findings or its impression."""

    name: str
    sentences: tuple[Span, ...]


class Labels(Struct, frozen=True, kw_only=True):
    """All that the labeller found in one report."""

    id: str
    concepts: tuple[LinkedConcept, ...]
    findings: tuple[Mention, ...]
    sections: tuple[Section, ...]
    comparisons: tuple[Span, ...] = ()
    """The words, in the findings or impression, that refer to an earlier study: "unchanged", "since the prior film"."""

    @property
    def positive_findings(self) -> frozenset[str]:
        """The findings that are present or uncertain: in scores and in training, doubt counts as positive."""
        return frozenset(finding.name for finding in self.findings if finding.state != "absent")

    @property
    def positive_cuis(self) -> frozenset[str]:
        return frozenset(concept.cui for concept in self.concepts if concept.state != "absent")
