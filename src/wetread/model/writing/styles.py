"""A collection's way of writing, as a bundle stores it."""

from msgspec import Struct


class ReportStyle(Struct, frozen=True, kw_only=True):
    """A collection's wording. Five patients or more had each text, and the vocabulary has its words."""

    sentences: list[str]
    phrases: list[str]
    """Noun phrases for findings."""
    places: dict[str, float]
    """Where in a report, from 0 to 1, each finding or organ comes up."""
    grams: list[str]
    """The outputs of the `grams` head. A word sequence that is listed again stands for its next occurrence."""
    word_cost: float
    """What each word of a sentence costs, against its expected matches. It sets the length of a draft."""


class CaptionStyle(Struct, frozen=True, kw_only=True):
    """The words that a collection's captions favour, out of those that the caption writer can use."""

    units: list[str]
    """The outputs of the `words` head: a word and its occurrence, such as `the 2`."""
    names: dict[str, str]
    """The collection's own words, by CUI."""
