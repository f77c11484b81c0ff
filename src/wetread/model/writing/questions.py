"""Finding the questions that an indication asks, such as "?pneumothorax" or "rule out effusion"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wetread.language.assertions import SentenceReader
from wetread.language.phrases import keys_of
from wetread.language.statements import lexicon_of
from wetread.vocabulary import Vocabulary

_ASKS = re.compile(
    r"\b(?:r/o|r\.o\.|ro|(?<!not )(?:rule[ds]?[ -]out|exclude)|query|question(?:able| of)?|possible|suspect(?:ed)?"
    r"|(?:suspicion|suspicious|concern(?:ing)?) (?:of|for)|(?:eval(?:uate|uation)?|assess(?:ment)?|check|look|screen)"
    r"(?:ing)?\.? for|is there)(?!\w)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"(?<!\bvs)[.;:]\s|[.;:]$|;|\s-\s|\b(?:history|hx|h/o|known|s/p|status|post|after|following|since|with|in|on|given|due)\b",
    re.IGNORECASE,
)
_JOINT = re.compile(r",|/|\b(?:or|and|vs|versus)\b\.?", re.IGNORECASE)
_FILLER = re.compile(r"^(?:(?:an?|any|the|new|possible|evidence of|signs? of|for|of|there|is)\s+)+", re.IGNORECASE)
_VAGUE = frozenset(keys_of("acute active other process abnormality pathology disease change cause etiology finding"))
_ABOUT_PLACE = frozenset(keys_of("position positioning placement location tip"))
_PLAIN_TERM = re.compile(r"[^\W\d][\w'-]*(?: [\w'-]+){0,3}")


class Questions(NamedTuple):
    findings: list[str]
    """The names of the vocabulary's findings that are asked about."""
    others: list[str]
    """What else is asked about, in the indication's own words."""


def questions_in(indication: str, vocabulary: Vocabulary) -> Questions:
    """Return what an indication asks about. A symptom or a past diagnosis is no question.

    >>> from wetread.vocabulary import chest
    >>> questions_in("Known effusion, chest pain. ?ptx or PE", chest())
    Questions(findings=['pneumothorax'], others=['PE'])
    """
    findings, others = [], []
    for asked in _asked_spans(indication):
        is_list = any(joint != "," for joint in _JOINT.findall(asked))
        for index, part in enumerate(_JOINT.split(asked)):
            term = _FILLER.sub("", part.strip(" .()"))
            keys = keys_of(term)
            named = _findings_in(keys, vocabulary)
            if named and _ABOUT_PLACE.isdisjoint(keys):
                findings += named
            # After a bare comma, an unknown term is more often a symptom than a further question.
            elif (index == 0 or is_list) and _PLAIN_TERM.fullmatch(term) and not _is_vague(keys, vocabulary):
                others.append(term)
    return Questions(list(dict.fromkeys(findings)), list(dict.fromkeys(others)))


def _asked_spans(indication: str) -> Iterator[str]:
    """Yield the words that follow a cue such as "rule out", and those that a question mark opens or closes."""
    parts = re.split(r"\?+", indication)
    for index, part in enumerate(parts):
        for after_cue in _ASKS.split(part)[1:]:
            yield _CLAUSE_END.split(after_cue.lstrip(": "))[0]
        if index + 1 == len(parts):
            break
        following = parts[index + 1]
        closes = bool(part.strip()) and (not following.strip() or (part[-1].isalnum() and not following[0].isalnum()))
        if not closes:
            yield _CLAUSE_END.split(_ASKS.split(following)[0])[0]
        elif not _ASKS.search(last := re.split(r"[.;:,]\s*", part.strip(" .,"))[-1]):
            yield _CLAUSE_END.split(last)[0]


def _findings_in(keys: list[str], vocabulary: Vocabulary) -> list[str]:
    """Return the findings that a term names. "Heart size" asks about one, but "heart failure" does not."""
    lexicon = lexicon_of(vocabulary)
    reader = SentenceReader(keys, lexicon)
    whole = [role for term in reader.terms if term.end - term.start == len(keys) for role in term.roles]
    subjects = [
        role for role in whole if role.kind == "subjects" and lexicon.descriptions[role.rule][1].denied_if_normal
    ]
    return [said.finding for said in reader.assertions()] + [role.value for role in subjects]


def _is_vague(keys: list[str], vocabulary: Vocabulary) -> bool:
    """Whether it asks for anything at all, as "acute chest process" does. The whole impression answers that."""
    whole = (word for phrase in vocabulary.normal_phrases.values() if phrase.whole_study for word in phrase.words)
    return set(keys) <= _VAGUE.union(keys_of(" ".join(whole)))
