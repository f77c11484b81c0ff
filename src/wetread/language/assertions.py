"""What one sentence asserts of each finding that it names: the reach of denials and doubts, side and severity."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from wetread.domain.labels import TextState
from wetread.language.lexicon import Lexicon

_FURTHEST_PREDICATE, _FURTHEST_ADJECTIVE = 9, 3  # words
_VERBS = frozenset({"is", "are", "was", "were", "has", "have", "remain", "persist", "appear", "show", "demonstrate"})
# After a comma or "and", these open a statement of its own rather than the next item of a denied list.
_OPENERS = frozenset(
    {"a", "an", "the", "stable", "unchanged", "persistent", "persisting", "increased", "increasing", "improved"}
    | {"improving", "worsening", "decreased", "decreasing", "residual", "continued", "chronic", "old", "again"}
)
_MOST_PHRASES_PER_CLAUSE = 60  # keeps text without full stops from taking cubic time


class Phrase(NamedTuple):
    start: int
    end: int
    roles: dict[str, list[str]]

    def has(self, kind: str, value: str) -> bool:
        return value in self.roles.get(kind, ())


@dataclass(frozen=True, slots=True)
class Assertion:
    """Places count words within the sentence."""

    finding: str
    state: TextState
    words: tuple[int, int]
    cue: tuple[int, int] | None
    side: str | None = None
    severity: str | None = None


class SentenceReader:
    def __init__(self, keys: Sequence[str], lexicon: Lexicon) -> None:
        self._keys = keys
        self._other_nouns = lexicon.other_nouns
        self._phrases = []
        for start, end, found in lexicon.index.find(keys):
            roles: dict[str, list[str]] = {}
            for kind, value in found:
                roles.setdefault(kind, []).append(value)
            if "ignore" not in roles:
                self._phrases.append(Phrase(start, end, roles))
        self._list_doubt = next((phrase for phrase in self._phrases[:1] if "doubts_list" in phrase.roles), None)
        self._clauses = list(self._split())

    def assertions(self) -> Iterator[Assertion]:
        for clause in self._clauses:
            paired = list(self._pairs(clause))
            yield from (assertion for assertion, _ in paired if assertion)
            # "Calcified" has been spent on the aorta, and is not a granuloma as well.
            spent = [predicate for _, predicate in paired]
            for phrase in clause:
                for finding in phrase.roles.get("denials", ()):
                    yield Assertion(finding, "absent", phrase[:2], phrase[:2])
                for finding in phrase.roles.get("phrases", ()) if phrase not in spent else ():
                    if assertion := self._assertion(finding, phrase.start, phrase.end, clause):
                        yield assertion

    def state_of(self, start: int, end: int) -> TextState:
        """What the sentence says of any other of its words, such as a concept's. What is set aside is in doubt."""
        place = bisect_right(self._clauses, start, key=lambda clause: clause[0].start)
        return self._state(start, end, self._clauses[max(place - 1, 0)] if self._clauses else [])[0] or "uncertain"

    def _split(self) -> Iterator[list[Phrase]]:
        clause: list[Phrase] = []
        for place, phrase in enumerate(self._phrases):
            if clause and (
                "breaks" in phrase.roles
                or len(clause) == _MOST_PHRASES_PER_CLAUSE
                or ("joins" in phrase.roles and self._opens_statement(place, clause))
            ):
                yield clause
                clause = []
            clause.append(phrase)
        if clause:
            yield clause

    def _opens_statement(self, place: int, clause: Sequence[Phrase]) -> bool:
        joint, rest = self._phrases[place], self._phrases[place + 1 : place + _MOST_PHRASES_PER_CLAUSE]
        if joint.roles["joins"][0] not in (",", "and") or not rest or "joins" in rest[0].roles:
            return False
        following = rest[0]
        if following.start == joint.end and not following.roles.keys().isdisjoint(("denies_after", "sets_aside")):
            return True
        for phrase in rest:
            if not phrase.roles.keys().isdisjoint(("breaks", "denies_after", "doubts_after")):
                break
            if phrase.has("joins", "or") or phrase.has("joins", "/"):
                return False
        item = self._keys[joint.end : next((phrase.start for phrase in rest if "joins" in phrase.roles), None)]
        if "persist" in item or "remain" in item:
            return True
        if not _VERBS.isdisjoint(self._keys[clause[0].start : joint.start]):
            is_denied_list = any("denies_after" in phrase.roles for phrase in clause)
            if not _VERBS.isdisjoint(item) or ("subjects" in following.roles and is_denied_list):
                return True
        is_described = following.start == joint.end and not following.roles.keys().isdisjoint(("severity", "side"))
        # "Left and right", "mild and moderate": one phrase, not two statements.
        if clause[-1].end == joint.start and not clause[-1].roles.keys().isdisjoint(("severity", "side")):
            return False
        return (
            is_described
            or self._keys[joint.end] in _OPENERS
            or (joint.has("joins", ",") and "doubts_after" in following.roles)
        )

    def _pairs(self, clause: Sequence[Phrase]) -> Iterator[tuple[Assertion | None, Phrase]]:
        """Findings that are stated as a subject and a predicate, such as "the heart is mildly enlarged"."""
        for subject in clause:
            for finding in subject.roles.get("subjects", ()):
                predicates = [
                    phrase
                    for phrase in clause
                    if ("normal" in phrase.roles or phrase.has("abnormal", finding))
                    and self._belongs(phrase, subject, clause)
                ]
                if not predicates:
                    continue
                predicate = min(predicates, key=lambda phrase: _gap(phrase, subject))
                start, end = min(subject.start, predicate.start), max(subject.end, predicate.end)
                if "normal" not in predicate.roles:
                    assertion = self._assertion(finding, start, end, clause, focus=predicate)
                    yield from ((assertion, phrase) for phrase in predicates)
                elif self._state(predicate.start, predicate.end, clause)[0] in ("present", "uncertain"):
                    yield Assertion(finding, "absent", (start, end), predicate[:2]), predicate

    def _belongs(self, predicate: Phrase, subject: Phrase, clause: Sequence[Phrase]) -> bool:
        """Whether the predicate describes this subject, and not some other noun of the clause."""
        if _gap(predicate, subject) > _FURTHEST_PREDICATE:
            return False
        if predicate.start < subject.start:
            between = self._keys[predicate.end : subject.start]
            following = takewhile(";".__ne__, self._keys[subject.end : subject.end + 2])
            return "normal" in predicate.roles or not self._other_nouns.intersection([*between, *following])
        between, after = self._keys[subject.end : predicate.start], self._keys[predicate.end : predicate.end + 3]
        after = next(
            (after[:place] for place, key in enumerate(after) if key in (",", "and", "with", "without")), after
        )
        return "normal" in predicate.roles or not self._other_nouns.intersection([*between, *after])

    def _assertion(
        self, finding: str, start: int, end: int, clause: Sequence[Phrase], focus: Phrase | None = None
    ) -> Assertion | None:
        state, cue = self._state(*(focus[:2] if focus else (start, end)), clause)
        if state is None:
            return None
        if state == "absent":
            return Assertion(finding, state, (start, end), cue, self._side(start, end, clause))
        severities = self._described("severity", start, end, clause)
        return Assertion(
            finding, state, (start, end), cue, self._side(start, end, clause), severities[-1] if severities else None
        )

    def _state(self, start: int, end: int, clause: Sequence[Phrase]) -> tuple[TextState | None, tuple[int, int] | None]:
        """None for what is set aside. A denial outranks a doubt: "no opacity to suggest pneumonia"."""
        denial, doubt = None, self._list_doubt
        for phrase in clause:
            roles = phrase.roles
            if phrase.end > start:
                break
            if "sets_aside" in roles:
                return None, None
            if "denies_after" in roles or ("denies_either" in roles and start - phrase.end <= _FURTHEST_ADJECTIVE):
                denial = phrase
            elif (
                "doubts_after" in roles
                or "doubts_either" in roles
                or ("doubts_before" in roles and phrase.end == start)
            ):
                doubt = phrase
        if denial is None:
            denial, later_doubt = self._later_cues([phrase for phrase in clause if phrase.start >= end])
            doubt = doubt or later_doubt
        if denial:
            return "absent", denial[:2]
        return ("uncertain", doubt[:2]) if doubt else ("present", None)

    def _later_cues(self, later: Sequence[Phrase]) -> tuple[Phrase | None, Phrase | None]:
        """The denial or the doubt that reaches back. It crosses a comma only in a list that ends with "and" or "or"."""
        last_joint = None
        for place, phrase in enumerate(later, start=1):
            roles = phrase.roles
            if "joins" in roles:
                last_joint = roles["joins"][0]
            elif last_joint == ",":
                if not roles.keys().isdisjoint(("denies_before", "denies_after", "doubts_before", "doubts_after")):
                    break
            elif self._denies_back(phrase, later[place : place + 1]):
                return phrase, None
            elif "doubts_before" in roles or "doubts_either" in roles:
                return None, phrase
            elif "denies_after" in roles or "doubts_after" in roles:
                break  # Any later cue belongs with this one.
        return None, None

    def _denies_back(self, phrase: Phrase, next_phrase: Sequence[Phrase]) -> bool:
        if "denies_either" in phrase.roles:  # "Resolved" speaks of the finding after it, if there is one.
            return not any("phrases" in other.roles for other in next_phrase)
        return "denies_before" in phrase.roles or self._keys[phrase.start - 1 : phrase.start + 2] == [":", "no"]

    def _side(self, start: int, end: int, clause: Sequence[Phrase]) -> str | None:
        sides = set(self._described("side", start, end, clause))
        return "bilateral" if len(sides) > 1 else next(iter(sides), None)

    def _described(self, kind: str, start: int, end: int, clause: Sequence[Phrase]) -> list[str]:
        """Sides or severities before the finding, or else after it, without crossing another finding."""
        before: list[str] = []
        after: list[str] = []
        for phrase in clause:
            if phrase.start < end:
                if "phrases" in phrase.roles and phrase.end < start:
                    before = []
                before += phrase.roles.get(kind, ())
            elif "phrases" in phrase.roles and phrase.start > end:
                return before  # What lay between describes that one.
            elif "joins" in phrase.roles and after:
                after += [value for other in clause if other.start == phrase.end for value in other.roles.get(kind, ())]
                break
            else:
                after += phrase.roles.get(kind, ())
        return before or after


def _gap(first: Phrase, second: Phrase) -> int:
    return max(first.start - second.end, second.start - first.end)
