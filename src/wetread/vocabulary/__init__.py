"""A body part's findings as data: their names, codes, relations, urgency, wording and phrases."""

from wetread.vocabulary.entries import Code, FindingType, Measure, NormalPhrase, Organ, Urgency
from wetread.vocabulary.loading import chest, load_vocabulary
from wetread.vocabulary.names import NO_FINDING, snake_case
from wetread.vocabulary.vocabulary import Vocabulary

__all__ = [
    "NO_FINDING",
    "Code",
    "FindingType",
    "Measure",
    "NormalPhrase",
    "Organ",
    "Urgency",
    "Vocabulary",
    "chest",
    "load_vocabulary",
    "snake_case",
]
