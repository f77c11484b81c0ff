"""What a cue means beside the words around it, and whether it is about the words before it or after.

"Resolved" denies a finding, but not in "partly resolved" or "until it has resolved". "Exclude" asks a question, but
doubts in "cannot exclude".
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from wetread.language import kinds as k
from wetread.language.clauses import Clause, Item

Effect = Literal["past", "doubt", "denial", "resolved", "not_excluded", "aside"]

NAMES_SOMETHING = k.FINDING | k.SUBJECT
_NEGATIVE = k.DENIES | k.UNABLE
_EMPTY_WORDS = k.LEADS_ON | k.EVIDENCE | k.SIDE
_DEGREES = frozenset({"entirely", "completely", "fully", "totally", "wholly"})
_MAX_WORDS_TO_MODIFIER = 3


class Cue(Struct, frozen=True, gc=False):
    """Words that change what a sentence says of others. Positions count words."""

    effect: Effect
    start: int
    end: int


class CueInContext:
    """A term that may be a cue, with the other terms of its item."""

    def __init__(self, keys: Sequence[str], clause: Clause, item: Item, index: int) -> None:
        self._keys, self._clause, self.item = keys, clause, item
        self.before, self.term, self.after = item.terms[:index], item.terms[index], item.terms[index + 1 :]

    def meaning(self) -> Cue | None:
        """Return the cue, or None if the words around it cancel it."""
        term, kinds = self.term, self.term.kinds
        if kinds & k.RESOLVES:
            return self._resolution()
        if kinds & (k.EXCLUDES | k.EXCLUDED):
            return self._exclusion()
        effect: Effect | None
        if kinds & k.PAST_BEFORE:  # But "the effusion seen in 2019 persists" and "is larger than in 2019".
            is_still_there = any(other.kinds & k.VERB for other in self.after) or self.item.kinds & (k.CHANGE | k.STATE)
            effect = None if is_still_there else "past"
        elif kinds & k.PAST and kinds & k.SETS_ASIDE:
            effect = "past"
        elif kinds & (k.SETS_ASIDE | k.SETS_ASIDE_BEFORE):
            effect = "aside"
        elif kinds & k.DENIES_BEFORE:
            effect = None if self._is_about_another_image() else "denial"
        elif kinds & k.DENIES:
            effect = None if self._denies_a_change() or self._is_about_one_word() else "denial"
        else:
            effect = None if kinds & k.UNABLE else "doubt"
        return Cue(effect, term.start, term.end) if effect else None

    def _resolution(self) -> Cue | None:
        """A finding is gone only if it has resolved wholly, and already."""
        term, keys = self.term, self._keys
        for other in reversed(self.before):
            is_near = term.start - other.end <= _MAX_WORDS_TO_MODIFIER
            if other.kinds & (k.FUTURE | k.SETS_ASIDE) or (is_near and other.kinds & (k.PARTLY | _NEGATIVE)):
                return None
            if other.kinds & _NEGATIVE and "that" in keys[other.end : term.start]:
                return None  # "No sign that it has resolved."
            if is_near and other.kinds & k.DOUBTS_AFTER:
                return Cue("doubt", other.start, term.end)
            if self.item.joint == "after" and keys[other.start] in ("has", "have"):
                return None
        following = keys[term.end : term.end + 2]
        if self._has_unknown_modifier(is_noun=keys[term.end - 1] == "of" or following[:1] == ["of"]):
            return None
        if following and (following[0][0].isdigit() or "replaced" in following):  # "Pulled out 2 cm."
            return None
        if keys[term.end - 1] == "withdrawn" and term.end < self.item.end:  # It usually means "pulled back".
            return None
        if self.after and self.after[0].start == term.end and self.after[0].kinds & k.PARTLY:
            return None
        if following[:1] == ["of"] and not self._has_happened():
            return None
        if keys[term.start - 1 : term.start] == ["be"] and not {"appear", "seem"} & set(
            keys[max(term.start - 3, 0) : term.start]
        ):
            return None  # "Is due to be removed."
        if (
            term.start == self.item.start
            and self.item.joint == ","
            and not _DEGREES.isdisjoint(keys[term.start - 2 : term.start])
        ):
            return None  # "Mostly, but not entirely, resolved."
        return Cue("resolved", term.start, term.end)

    def _has_happened(self) -> bool:
        """Whether a phrase such as "removal of the drain" is stated as a fact, unlike "... is advised" or "is slow"."""
        verb = next((other for other in self.after if other.kinds & (k.VERB | k.FUTURE)), None)
        if (
            verb is None
            or any(other.kinds & (k.VERB | k.AFFIRMS) for other in self.before)
            or self.item.joint == "affirms"
        ):
            return True
        rest = [other for other in self.after if other.start >= verb.start]
        if any(other.kinds & (k.FUTURE | k.PARTLY | k.DENIES) for other in rest):
            return False
        return any(other.kinds & (k.REPORTING | k.IDLE) for other in rest) or self._keys[verb.start] in ("has", "have")

    def _has_unknown_modifier(self, *, is_noun: bool) -> bool:
        """Whether it is as in "sluggish resolution of" or "scarcely resolved". In doubt, the finding is not gone."""
        term = self.term
        index = len(self.before)
        start = term.start
        while index and self.before[index - 1].end == start and self.before[index - 1].kinds & k.IDLE:
            index -= 1
            start = self.before[index].start
        if start == self.item.start:
            return False
        known = self.before[index - 1].kinds if index and self.before[index - 1].end == start else 0
        if is_noun:
            return not known & (k.LEADS_ON | k.DEFINITE | k.CAUSE | k.OPENER) and not self._follows_evidence(index)
        return not known and self._keys[start - 1].endswith("ly")

    def _follows_evidence(self, index: int) -> bool:
        return (
            index > 1
            and self._keys[self.before[index - 1].start] == "of"
            and bool(self.before[index - 2].kinds & k.EVIDENCE)
        )

    def _is_about_one_word(self) -> bool:
        """Whether it is as in "not insignificant" or "not rotated", where the denial has no further reach."""
        term, keys = self.term, self._keys
        if keys[term.start] in ("negative", "neg") and term.end - term.start == 1:  # "Coagulase-negative pneumonia."
            follows_unknown = term.start > self.item.start and not (self.before and self.before[-1].end == term.start)
            return follows_unknown and any(other.kinds & k.FINDING for other in self.after)
        if term.end + 1 == self.item.end and keys[term.end] in _DEGREES:  # "Mostly but not entirely."
            return True
        if keys[term.start] == "not" and term.end == self.item.end:  # "It should have cleared, but has not."
            return keys[term.start - 1] in ("has", "have", "does", "did")
        if keys[term.start] != "not" or (self.after and self.after[0].start == term.end):
            return False
        return keys[term.end].endswith(("ed", "able", "ible", "ant", "ent", "ing"))

    def _exclusion(self) -> Cue:
        term = self.term
        negative = next((other for other in reversed(self.before) if other.kinds & _NEGATIVE), None)
        if negative or (self.item is not self._clause[0] and self._keys[self._clause[0].start] == "neither"):
            return Cue("not_excluded", (negative or term).start, term.end)
        if term.kinds & k.EXCLUDES:
            return Cue("aside", term.start, term.end)
        is_to_be_done = any(other.kinds & k.FUTURE for other in self.before)
        return Cue("doubt" if is_to_be_done else "denial", term.start, term.end)

    def _is_about_another_image(self) -> bool:
        """Whether it is as in "not seen on the earlier film" or "on the lateral view", which deny nothing."""
        term = self.term
        if self.before and self.before[-1].end == term.start and self.before[-1].kinds & k.PAST:
            return True
        if "lateral" in self._keys[term.end + 1 : term.end + 3] and self._keys[term.end] in ("on", "in"):
            return True
        for other in self.after[:4]:
            if other.kinds & (k.PAST | k.PAST_BEFORE) or self._keys[other.start] == "before":
                return True
            if not other.kinds & k.DEFINITE and self._keys[other.start] not in ("on", "in", "at"):
                break
        return False

    def _denies_a_change(self) -> bool:
        """Whether it is as in "neither nodule has grown"."""
        if self._keys[self.term.start] not in ("neither", "nor", "none"):
            return False
        changes = k.CHANGE | k.ASPECT | k.RESOLVES
        return any(verb.kinds & k.VERB and word.kinds & changes for verb, word in pairwise(self.after))

    def directions(self) -> tuple[bool, bool]:
        """Return whether the cue is about the words after it, and whether it is about those before."""
        kinds = self.term.kinds
        if kinds & k.DOUBTS_EITHER:
            return True, True
        following = self._keys[self.term.end] if self.term.end < self.item.end else ""
        if kinds & (k.EXCLUDES | k.SETS_ASIDE):
            is_last = not following and bool(kinds & k.EXCLUDES)  # "A fracture is hard to exclude."
            return not is_last, is_last
        if kinds & (k.LOOKS_BACK | k.DENIES_EITHER | k.RESOLVES):
            is_first = self._comes_first(following)
            return is_first, not is_first
        # A cue with nothing after it is about what came before: "Fracture: no." "A fracture is likely present."
        is_last = self._is_last_word()
        return not is_last or not self.after, is_last

    def _comes_first(self, following: str) -> bool:
        """Whether a cue that can stand on either side of its finding stands before it."""
        looks_back = self.term.kinds & k.LOOKS_BACK
        if following in ("of", "for") and not looks_back:
            return True
        if any(other.kinds & NAMES_SOMETHING for other in self.before):
            return False
        if any(other.kinds & (k.FINDING | k.ABNORMAL) for other in self.after):
            # In "the border is not seen behind the effusion", the effusion is not its object.
            return not looks_back or not self.after[0].kinds & (k.PREPOSITION | k.CAUSE)
        return bool(following) and not looks_back and not (self.item.joint == ":" and self._is_last_word())

    def _is_last_word(self) -> bool:
        """Whether nothing of substance follows the cue in its item."""
        end = self.term.end
        for other in self.after:
            if other.start != end:
                return False
            if other.kinds & k.PREPOSITION and self.item.joint == ":" and self._keys[end] != "of":
                return not any(rest.kinds & k.FINDING for rest in self.after)  # "Fracture: none on this view."
            if not other.kinds & _EMPTY_WORDS:
                return False
            end = other.end
        return end == self.item.end and self._keys[end : end + 1] not in (["or"], ["/"])
