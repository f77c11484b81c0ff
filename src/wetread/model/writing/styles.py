"""A collection's way of writing, as a bundle stores it."""

from msgspec import Struct


class ReportStyle(Struct, frozen=True, kw_only=True):
    """A collection's way of reporting. Every text here was seen in five patients or more."""

    sentences: list[str]
    phrases: list[str]
    """Noun phrases for findings."""
    impressions: list[str]
    """Normal ones, the commonest first."""
    places: dict[str, float]
    """Where in a report, from 0 to 1, each finding or organ comes up."""
    grams: list[str]
    """The outputs of the `grams` head. A word sequence that is listed again stands for its next occurrence."""
    word_cost: float


class CaptionStyle(Struct, frozen=True, kw_only=True):
    units: list[str]
    """The outputs of the `words` head."""
    names: dict[str, str]
    """The collection's own words, by CUI."""
