"""Which words of a sentence each cue is about.

A cue covers the head of each item in its list. It goes on past a preposition only where the head is a word like
"evidence": "no evidence of a fracture" denies the fracture, and "no displacement of the fracture" does not.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from wetread.language.clauses import DENIES_AFTER, LEADS_ON, LOOKS_AHEAD, LOOKS_BACK, Clause, Item
from wetread.language.lexicon import Term

Effect = Literal["past", "doubt", "denial", "resolved", "not_excluded", "aside"]

# Where cues overlap, the higher rank stands: "no opacity to suggest pneumonia" is a denial.
_RANK: dict[Effect, int] = {"past": 0, "doubt": 1, "denial": 2, "resolved": 3, "not_excluded": 4, "aside": 5}
_CUES = LOOKS_AHEAD | LOOKS_BACK | {"past", "mimics", "doubts_list"}
_NEGATIVE = DENIES_AFTER | {"unable"}
_NAMES = frozenset({"finding", "subjects"})
_IDLE = LEADS_ON | {"evidence", "side"}
_RESUMES = frozenset({"links", "doubts_after"})
_DESCRIBES = frozenset({"side", "severity", "states", "subjects", "openers"})
_ENDS_NOUN_PHRASE = frozenset({"prepositions", "definite", "causes", "reporting", "links"})
_CONTINUES_SUBJECT = frozenset({":", "which", "that", ",", "and", "but", "affirms", "(", "however"})


class Cue(NamedTuple):
    """Words that change what a sentence says of others. Positions count words."""

    effect: Effect
    start: int
    end: int


class Scopes:
    """The cue, if any, that governs each word of a sentence."""

    def __init__(self, keys: Sequence[str], clauses: Sequence[Clause]) -> None:
        self._keys, self._clauses = keys, clauses
        self.cues: list[Cue | None] = [None] * len(keys)
        for index, clause in enumerate(clauses):
            if clause[0].joint == "(" and not {"verbs", "change", "side", "states"}.isdisjoint(clause[0].kinds):
                self.cues[clause[0].start : clause[-1].end] = [None] * (clause[-1].end - clause[0].start)
            is_denied = False
            for position, item in enumerate(clause):
                if not _CUES.isdisjoint(item.kinds):
                    self._read_cues(index, position)
                is_denied = is_denied or not DENIES_AFTER.isdisjoint(item.kinds)
                if item.joint in ("or", "/", "+/-") and position and not is_denied:
                    self._doubt_alternatives(clause, position)

    def _read_cues(self, clause_index: int, position: int) -> None:
        clause = self._clauses[clause_index]
        item = clause[position]
        for index, term in enumerate(item.terms):
            if _CUES.isdisjoint(term.kinds):
                continue
            before, after = item.terms[:index], item.terms[index + 1 :]
            if "doubts_list" in term.kinds:
                self._mark(Cue("doubt", term.start, term.end), term.end, len(self._keys))
            elif "past" in term.kinds and "sets_aside" not in term.kinds:
                self._mark_past(term, after, item)
            elif cue := self._cue(term, before, after, clause[:position]):
                ahead, back = self._directions(term, before, after, item)
                if ahead:
                    self._mark_ahead(cue, term, after, clause[position + 1 :], item.end)
                if back:
                    self._mark_back(cue, clause_index, position, before)

    def _cue(self, term: Term, before: Sequence[Term], after: Sequence[Term], earlier: Sequence[Item]) -> Cue | None:
        """Return what a cue means beside the words around it, or None if they cancel it."""
        kinds = term.kinds
        if "resolves" in kinds:
            return self._resolution(term, before, after)
        if "excludes" in kinds or "excluded" in kinds:
            negative = next((other for other in reversed(before) if not _NEGATIVE.isdisjoint(other.kinds)), None)
            if negative or (earlier and self._keys[earlier[0].start] == "neither"):
                return Cue("not_excluded", (negative or term).start, term.end)
            if "excludes" in kinds:
                return Cue("aside", term.start, term.end)
            return Cue("doubt" if _nearest(before, "future") else "denial", term.start, term.end)
        if "mimics" in kinds:
            return self._mimic(term, before)
        if "sets_aside" in kinds or "sets_aside_before" in kinds:
            return Cue("past" if "past" in kinds else "aside", term.start, term.end)
        if "past_before" in kinds:
            return Cue("past", term.start, term.end)
        if "denies_before" in kinds and self._is_about_the_past(term, before, after):
            return None
        if self._keys[term.start] in ("neither", "nor", "none") and _says_it_changed(after):
            return None  # "Neither nodule has grown."
        if "denies_before" in kinds or not DENIES_AFTER.isdisjoint(kinds):
            return Cue("denial", term.start, term.end)
        return None if "unable" in kinds else Cue("doubt", term.start, term.end)

    def _resolution(self, term: Term, before: Sequence[Term], after: Sequence[Term]) -> Cue | None:
        """A finding is gone only if it has resolved wholly, and already."""
        for other in reversed(before):
            if "future" in other.kinds or "sets_aside" in other.kinds:
                return None
            is_near = term.start - other.end <= 3
            if is_near and ("partly" in other.kinds or not _NEGATIVE.isdisjoint(other.kinds)):
                return None
            if is_near and "doubts_after" in other.kinds:
                return Cue("doubt", other.start, term.end)
        following = self._keys[term.end : term.end + 2]
        if following and (following[0][0].isdigit() or "replaced" in following):
            return None
        if after and after[0].start == term.end and "partly" in after[0].kinds:
            return None
        if any("future" in other.kinds for other in after) and following[0] == "of":  # "Removal of it is advised."
            return None
        return Cue("resolved", term.start, term.end)

    def _mimic(self, term: Term, before: Sequence[Term]) -> Cue | None:
        """What is explained as an artefact is no finding: "the nodule is a skin fold"."""
        if not any(
            "links" in other.kinds or "verbs" in other.kinds or "causes" in other.kinds for other in before[-3:]
        ):
            return None
        cue = self.cues[term.start]
        if cue and cue.effect != "doubt":
            return None
        return Cue("doubt" if cue and term.start - cue.end <= 6 else "denial", term.start, term.end)

    def _is_about_the_past(self, term: Term, before: Sequence[Term], after: Sequence[Term]) -> bool:
        """Whether it is as in "not seen on the earlier film", which makes a finding new."""
        if before and before[-1].end == term.start and "past" in before[-1].kinds:
            return True
        for other in after[:4]:
            if "past" in other.kinds or "past_before" in other.kinds:
                return True
            if "definite" not in other.kinds and self._keys[other.start] not in ("on", "in", "at"):
                break
        return self._keys[term.end : term.end + 1] == ["before"]

    def _directions(self, term: Term, before: Sequence[Term], after: Sequence[Term], item: Item) -> tuple[bool, bool]:
        """Return whether a cue is about the words after it, and whether it is about those before."""
        kinds = term.kinds
        if "doubts_either" in kinds or "mimics" in kinds:
            return "mimics" not in kinds, True
        names_before = any(not _NAMES.isdisjoint(other.kinds) for other in before)
        names_after = any("finding" in other.kinds or "abnormal" in other.kinds for other in after)
        following = self._keys[term.end] if term.end < item.end else ""
        if "excludes" in kinds or "sets_aside" in kinds:
            is_last = not following and "excludes" in kinds  # "A fracture is hard to exclude."
            return not is_last, is_last
        if not LOOKS_BACK.isdisjoint(kinds) or "denies_either" in kinds or "resolves" in kinds:
            if following in ("of", "for") and LOOKS_BACK.isdisjoint(kinds):
                return True, False
            is_first = not names_before and (names_after or (not LOOKS_AHEAD.isdisjoint(kinds) and bool(following)))
            is_first = is_first and not (
                item.joint == ":" and not names_after and self._is_last_word(after, term, item)
            )
            if is_first and not LOOKS_BACK.isdisjoint(kinds) and following not in (":", "is", "are"):
                is_first = not any("prepositions" in other.kinds or "causes" in other.kinds for other in after[:1])
            return is_first, not is_first
        # A cue with nothing after it is about what came before: "Fracture: no." "A fracture is likely present."
        is_last = self._is_last_word(after, term, item)
        return not is_last or not after, is_last

    def _is_last_word(self, after: Sequence[Term], term: Term, item: Item) -> bool:
        """Whether nothing of substance follows a term in its item."""
        end = term.end
        for other in after:
            if other.start == end and "prepositions" in other.kinds and item.joint == ":" and self._keys[end] != "of":
                return not any("finding" in rest.kinds for rest in after)
            if other.start != end or _IDLE.isdisjoint(other.kinds):
                return False
            end = other.end
        return end == item.end and self._keys[end : end + 1] not in (["or"], ["/"])

    def _mark_ahead(self, cue: Cue, term: Term, after: Sequence[Term], later: Sequence[Item], end: int) -> None:
        is_strict = cue.effect in ("denial", "resolved")
        closed = False
        for start, terms, stop in [(term.end, after, end), *((item.start, item.terms, item.end) for item in later)]:
            if closed and not (terms and terms[0].start == start and "evidence" in terms[0].kinds):
                continue
            if "resolves" in term.kinds and terms and self._keys[terms[0].start] == "of":
                start, terms = terms[0].end, terms[1:]
            spans, closed = self._heads(start, terms, stop, is_strict=is_strict, is_aside=cue.effect == "aside")
            for first, last in spans:
                self._mark(cue, first, last)

    def _heads(
        self, start: int, terms: Sequence[Term], end: int, *, is_strict: bool, is_aside: bool = False
    ) -> tuple[list[tuple[int, int]], bool]:
        """Return the parts of an item that a cue covers, and whether the rest of the list is out of its reach too.

        Args:
            start, terms, end: The item, from the cue on.
            is_strict: Whether any preposition stops the cue. Otherwise it takes a finding before it, or "the" after.
            is_aside: Whether the cue opens a condition or a request, which may have verbs of its own.
        """
        keys, spans = self._keys, []
        opened: int | None = start
        lead = start  # Up to here, there have only been words such as "appear to be".
        has_finding = has_evidence = closed = False
        for index, term in enumerate(terms):
            kinds, key = term.kinds, keys[term.start]
            previous = terms[index - 1] if index and terms[index - 1].end == term.start else None
            following = terms[index + 1] if index + 1 < len(terms) and terms[index + 1].start == term.end else None
            is_leading = term.start == lead
            passes = has_evidence and not has_finding and key in ("of", "for")
            if opened is None:
                closed = closed or "finding" in kinds
                if not closed and (passes or not _RESUMES.isdisjoint(kinds) or (is_aside and "verbs" in kinds)):
                    opened = lead = term.end
                continue
            stop = None
            if key == "change" and previous and "finding" in previous.kinds:
                pass  # "Degenerative change" is the finding itself.
            elif "aspects" in kinds:
                # In "no fracture displacement", the fracture only says which displacement.
                is_compound = previous is not None and "finding" in previous.kinds and "abnormal" not in kinds
                stop = previous.start if previous and is_compound else term.start
                stop = term.end if "abnormal" in kinds else stop
                closed = following is not None and "prepositions" in following.kinds
            elif "prepositions" in kinds or "causes" in kinds:
                is_definite = following is not None and "definite" in following.kinds
                if passes:
                    lead = term.end
                elif is_leading:
                    lead = lead if is_definite and key != "for" else term.end
                elif is_definite or (key != "of" and (is_strict or has_finding)):
                    stop = term.start
            elif "definite" in kinds:
                is_idle = following is not None and "evidence" in following.kinds
                if not is_idle and (is_aside or not is_leading):
                    stop = term.start
                elif is_leading:
                    lead = term.end
            elif "verbs" in kinds and not is_leading and not is_aside:
                stop = None if key in ("is", "are") and not has_finding else term.start  # "No rib is fractured."
            elif has_finding and previous and not _DESCRIBES.isdisjoint(kinds) and "finding" not in kinds:
                # A note without commas: "no fracture small effusion".
                stop = (
                    term.start if key != "large" and not {"finding", "reporting"}.isdisjoint(previous.kinds) else None
                )
            elif not _RESUMES.isdisjoint(kinds) or (is_leading and not LEADS_ON.isdisjoint(kinds)):
                lead = term.end
            if stop is not None:
                spans.append((opened, stop))
                opened = None
            has_finding = has_finding or "finding" in kinds
            has_evidence = has_evidence or "evidence" in kinds
        if opened is not None:
            spans.append((opened, end))
        return spans, closed and opened is None

    def _mark_back(self, cue: Cue, clause_index: int, position: int, before: Sequence[Term]) -> None:
        """Mark the subject of a predicate such as "is not seen"."""
        for item, terms, end in self._subject(cue, clause_index, position, before):
            start = item.start
            # "On this film the fracture is not seen": the subject starts after the opening phrase.
            if item.opens_with(frozenset({"prepositions", "past"})):
                first = next((index for index, term in enumerate(terms) if not _NAMES.isdisjoint(term.kinds)), 0)
                start, terms = (terms[first].start if terms else start), terms[first:]
            for first, last in self._heads(start, terms, end, is_strict=False)[0]:
                self._mark(cue, first, last)
            self._mark_compounds(cue, terms)

    def _mark_compounds(self, cue: Cue, terms: Sequence[Term]) -> None:
        """Mark "fracture" in "since then the fracture has healed", where no preposition ties it to another noun."""
        for term in terms:
            if "aspects" in term.kinds or "prepositions" in term.kinds or "causes" in term.kinds:
                return
            if "finding" in term.kinds:
                if self._keys[term.end] == "change" or not any(
                    other.start == term.end and "aspects" in other.kinds for other in terms
                ):
                    self._mark(cue, term.start, term.end)
                return

    def _subject(
        self, cue: Cue, clause_index: int, position: int, before: Sequence[Term]
    ) -> Iterator[tuple[Item, Sequence[Term], int]]:
        """Yield the items that make up a predicate's subject, nearest first, each with its terms and its end."""
        clause = self._clauses[clause_index]
        item = clause[position]
        yield item, before, cue.start
        has_subject = any(not _NAMES.isdisjoint(term.kinds) for term in before)
        known = sum(term.end - term.start for term in before if "nouns" not in term.kinds)
        is_bare = not has_subject and (known == cue.start - item.start or item.joint in ("which", "that"))
        if is_bare and item.joint in _CONTINUES_SUBJECT and (position or clause_index):
            # The subject is in the words before: "fracture: none", "the effusion, which has resolved".
            is_field = item.joint == ":"
            if not position:
                clause = self._clauses[clause_index - 1]
                position = len(clause)
            position -= 1
            while position and _NAMES.isdisjoint(clause[position].kinds):
                position -= 1
            item = clause[position]
            yield item, item.terms, item.end
        else:
            is_field = False
        in_list = is_field
        while position:
            in_list = in_list or item.joint != ","
            position -= 1
            item = clause[position]
            if not in_list or not {"verbs", "states", "reporting", *LOOKS_BACK, *DENIES_AFTER}.isdisjoint(
                item.kinds - ({"reporting"} if "past" in item.kinds else set())
            ):
                return
            yield item, item.terms, item.end

    def _mark_past(self, term: Term, after: Sequence[Term], item: Item) -> None:
        """Mark "previous pneumonia", but not "the previous pneumonia persists" or "is seen again"."""
        if not {"verbs", "states", "change"}.isdisjoint(item.kinds) and not self._is_cause(term, item):
            return
        for other in after:
            is_episode = self._keys[other.start] == "of" and self._keys[other.start - 1] in ("episode", "bout")
            if other.start - term.end > 5 or not (is_episode or _ENDS_NOUN_PHRASE.isdisjoint(other.kinds)):
                return
            if "finding" in other.kinds:
                self._mark(Cue("past", term.start, term.end), other.start, other.end)

    @staticmethod
    def _is_cause(term: Term, item: Item) -> bool:
        """Whether every verb of the item comes before the term, as in "there is scarring from previous pneumonia"."""
        return not any(
            other.start > term.start and not {"verbs", "states", "change"}.isdisjoint(other.kinds)
            for other in item.terms
        )

    def _doubt_alternatives(self, clause: Clause, position: int) -> None:
        """Doubt both sides of "atelectasis or scarring", but not the finding in "small or moderate effusion"."""
        left, right = clause[position - 1], clause[position]
        if left.start == left.end or right.start == right.end:
            return
        cue = Cue("doubt", left.end, right.start)
        last = left.terms[-1] if left.terms and left.terms[-1].end == left.end else None
        is_adjective = bool(last) and not {"qualifier", "openers", "abnormal"}.isdisjoint(last.kinds if last else ())
        if (is_adjective and last and "finding" not in last.kinds) or self._keys[left.end - 1][0].isdigit():
            return
        first = next((term for term in right.terms if "finding" in term.kinds), None)
        if right.joint == "/" and last and first and set(last.roles) & set(first.roles):
            return  # Two names for one finding.
        if first and not any(
            "prepositions" in term.kinds or "verbs" in term.kinds for term in right.terms if term.start < first.start
        ):
            self._mark(cue, first.start, first.end)
        if right.joint == "+/-":
            return
        named = [term for term in left.terms if "finding" in term.kinds]
        if named and (named[-1] is last or (first and "verbs" not in left.kinds)):
            self._mark(cue, named[-1].start, named[-1].end)
        for index in range(position - 2, -1, -1):  # "Atelectasis, edema or pneumonia."
            item = clause[index]
            is_bare = len(item.terms) == 1 and (item.terms[0].start, item.terms[0].end) == (item.start, item.end)
            if not is_bare or clause[index + 1].joint != ",":
                break
            self._mark(cue, item.start, item.end)

    def _mark(self, cue: Cue, start: int, end: int) -> None:
        cues, rank = self.cues, _RANK[cue.effect]
        for index in range(start, end):
            earlier = cues[index]
            if earlier is None or _RANK[earlier.effect] < rank or (earlier.effect == "denial" == cue.effect):
                cues[index] = cue


def _says_it_changed(terms: Sequence[Term]) -> bool:
    return any(
        "verbs" in verb.kinds and not {"change", "aspects", "resolves"}.isdisjoint(word.kinds)
        for verb, word in pairwise(terms)
    )


def _nearest(terms: Sequence[Term], kind: str) -> Term | None:
    return next((term for term in reversed(terms) if kind in term.kinds), None)
