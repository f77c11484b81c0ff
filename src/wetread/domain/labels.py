"""What a report's text says. These are msgspec structs, since a large archive makes millions of them."""

from typing import Literal

from msgspec import Struct

TextState = Literal["present", "absent", "uncertain"]
Span = tuple[int, int]
"""Start and end in the text, counted in characters from 0, as a Python slice takes them."""


class Mention(Struct, frozen=True, kw_only=True):
    name: str
    cui: str | None
    state: TextState
    span: Span
    text: str
    cue: str | None = None
    """The words that deny the finding or put it in doubt."""
    side: str | None = None
    severity: str | None = None


class LinkedConcept(Struct, frozen=True, kw_only=True):
    cui: str
    name: str
    probability: float
    state: TextState = "present"
    span: Span | None = None
    """None for a modality, region or view that was inferred from the text as a whole."""


class Section(Struct, frozen=True, kw_only=True):
    name: str
    sentences: tuple[Span, ...]


class Labels(Struct, frozen=True, kw_only=True):
    id: str
    concepts: tuple[LinkedConcept, ...]
    findings: tuple[Mention, ...]
    sections: tuple[Section, ...]

    @property
    def positive_findings(self) -> frozenset[str]:
        """The findings that are present or uncertain: in scores and in training, doubt counts as positive."""
        return frozenset(finding.name for finding in self.findings if finding.state != "absent")

    @property
    def positive_cuis(self) -> frozenset[str]:
        return frozenset(concept.cui for concept in self.concepts if concept.state != "absent")
