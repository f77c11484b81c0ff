"""Which words of a sentence each cue is about.

A cue covers the head of each item in its list. It goes on past a preposition only where the head is a word like
"evidence": "no evidence of a fracture" denies the fracture, and "no displacement of the fracture" does not.
"""

from collections.abc import Iterator, Sequence

from wetread.language import kinds as k
from wetread.language.clauses import Clause, Item, split_clauses
from wetread.language.cues import NAMES_SOMETHING, Cue, CueInContext, Effect
from wetread.language.lexicon import Term

# Where cues overlap, the higher rank stands: "no opacity to suggest pneumonia" is a denial.
_RANK: dict[Effect, int] = {"past": 0, "doubt": 1, "denial": 2, "resolved": 3, "not_excluded": 4, "aside": 5}
_CUES = k.LOOKS_AHEAD | k.LOOKS_BACK | k.PAST | k.MIMIC | k.DOUBTS_LIST
_RESUMES = k.LINK | k.DOUBTS_AFTER | k.AFFIRMS
_TIES = k.PREPOSITION | k.CAUSE
_STARTS_NOTE = k.SIDE | k.SEVERITY | k.STATE | k.SUBJECT | k.OPENER
_SAYS_IT_IS_THERE = k.VERB | k.STATE | k.CHANGE
_JOINTS_AFTER_SUBJECT = frozenset({":", "which", ",", "and", "but", "affirms", "however"})
_ALTERNATIVES = frozenset({"or", "/", "+/-"})
_MAX_WORDS_TO_NOUN = 5


def governing_cues(keys: Sequence[str], terms: Sequence[Term], kinds: int) -> list[Cue | None]:
    """Return the cue, if any, that governs each word of a sentence. `kinds` are those of all its terms."""
    if not kinds & (_CUES | k.ALTERNATIVE) and _ALTERNATIVES.isdisjoint(keys):
        return [None] * len(keys)
    return _Scopes(keys, split_clauses(keys, terms)).cues


class _Scopes:
    def __init__(self, keys: Sequence[str], clauses: Sequence[Clause]) -> None:
        self._keys, self._clauses = keys, clauses
        self.cues: list[Cue | None] = [None] * len(keys)
        for clause_index, clause in enumerate(clauses):
            first = clause[0]
            if first.joint == "(" and first.kinds & (_SAYS_IT_IS_THERE | k.SIDE):  # "No change (stable nodule)."
                self.cues[first.start : clause[-1].end] = [None] * (clause[-1].end - first.start)
            kinds = 0
            for position, item in enumerate(clause):
                if item.kinds & _CUES:
                    self._read_cues(clause_index, position)
                if position and item.joint in _ALTERNATIVES and not kinds & k.DENIES:
                    self._doubt_alternatives(clause, position)
                kinds |= item.kinds

    def _read_cues(self, clause_index: int, position: int) -> None:
        clause = self._clauses[clause_index]
        item = clause[position]
        for index, term in enumerate(item.terms):
            if not term.kinds & _CUES:
                continue
            context = CueInContext(self._keys, clause, item, index)
            if term.kinds & k.DOUBTS_LIST:
                self._mark(Cue("doubt", term.start, term.end), term.end, len(self._keys))
            elif term.kinds & k.PAST_BEFORE and term.start == 0:  # "In 2017 there was an effusion."
                self._mark(Cue("past", 0, term.end), term.end, self._clauses[: clause_index + 2][-1][0].end)
            elif term.kinds & k.PAST and not term.kinds & k.SETS_ASIDE:
                self._mark_past(term, context.after)
            elif term.kinds & k.MIMIC:
                if cue := self._explained_away(term, context.before):
                    self._mark_back(cue, clause_index, position)
            elif cue := context.meaning():
                ahead, back = context.directions()
                if ahead:
                    self._mark_ahead(cue, context, clause[position + 1 :])
                if back and not self._goes_on_elsewhere(clause_index):
                    self._mark_back(cue, clause_index, position)

    def _mark(self, cue: Cue, start: int, end: int) -> None:
        cues, rank = self.cues, _RANK[cue.effect]
        for index in range(start, end):
            earlier = cues[index]
            if earlier is None or _RANK[earlier.effect] < rank or earlier.effect == cue.effect == "denial":
                cues[index] = cue

    def _mark_ahead(self, cue: Cue, context: CueInContext, later: Sequence[Item]) -> None:
        start, terms = context.term.end, context.after
        if context.term.kinds & k.RESOLVES and terms and self._keys[terms[0].start] == "of":
            start, terms = terms[0].end, terms[1:]
        is_strict = cue.effect in ("denial", "resolved")
        is_closed = self._mark_heads(cue, start, terms, context.item.end, is_strict=is_strict)
        for item in later:
            if not is_closed or self._keys[item.start : item.start + 1] in (["evidence"], ["sign"], ["new"]):
                is_closed = self._mark_heads(cue, item.start, item.terms, item.end, is_strict=is_strict)

    def _mark_heads(self, cue: Cue, start: int, terms: Sequence[Term], end: int, *, is_strict: bool) -> bool:
        """Mark the parts of one item that a cue is about.

        Args:
            cue: The cue.
            start: Where the item starts, or the cue ends.
            terms: The item's terms from there on.
            end: Where the item ends.
            is_strict: Whether any preposition stops the cue. Otherwise one does only after a finding or before "the".

        Returns:
            Whether the item ends in a phrase that the rest of the list continues: "no change in A or B".
        """
        is_aside = cue.effect == "aside"  # A condition has verbs of its own, and "the" in it is this patient's.
        opened: int | None = start
        lead = start  # Up to here there have only been words such as "appear to be".
        seen, is_closed = 0, False
        for index, term in enumerate(terms):
            kinds, key = term.kinds, self._keys[term.start]
            passes = seen & k.EVIDENCE and not seen & k.FINDING and key in ("of", "for")
            stop = None
            if opened is None:
                is_closed = is_closed or bool(kinds & k.FINDING)
                if not is_closed and (passes or kinds & _RESUMES or (is_aside and kinds & k.VERB)):
                    opened = lead = term.end
            elif kinds & k.ASPECT:
                stop = self._stop_at_aspect(terms, index)
                is_closed = bool(_kinds_after(terms, index) & k.PREPOSITION)
            elif key == "to" and _kinds_before(terms, index) & _kinds_after(terms, index) & k.SEVERITY:
                pass  # "Moderate to large."
            elif kinds & _TIES:
                is_definite = _kinds_after(terms, index) & k.DEFINITE
                if passes or (term.start == lead and (not is_definite or key == "for")):
                    lead = term.end
                elif term.start != lead and (
                    is_definite or (key not in ("of", "than") and (is_strict or seen & k.FINDING))
                ):
                    stop = term.start
            elif kinds & k.DEFINITE:
                if term.start == lead and not is_aside:
                    lead = term.end
                elif not _kinds_after(terms, index) & k.EVIDENCE:
                    stop = term.start
            elif kinds & k.VERB and term.start != lead and not is_aside:
                is_its_predicate = key in ("is", "are") and _kinds_after(terms, index) & (k.FINDING | k.ABNORMAL)
                stop = None if is_its_predicate and not seen & k.FINDING else term.start  # "No rib is fractured."
            elif seen & k.FINDING and kinds & _STARTS_NOTE and not kinds & k.FINDING and key != "large":
                if _kinds_before(terms, index) & (k.FINDING | k.REPORTING):  # "No fracture small effusion."
                    stop = term.start
            elif kinds & _RESUMES or (term.start == lead and kinds & k.LEADS_ON):
                lead = term.end
            if stop is not None and opened is not None:
                self._mark(cue, opened, stop)
                opened = None
            seen |= kinds
        if opened is not None:
            self._mark(cue, opened, end)
        return is_closed and opened is None

    def _stop_at_aspect(self, terms: Sequence[Term], index: int) -> int | None:
        """Return where a cue stops that has met a noun such as "growth"."""
        term = terms[index]
        if term.kinds & k.ABNORMAL and not _kinds_before(terms, index) & k.FINDING:
            return term.end  # "No enlargement of the heart" denies the enlargement.
        if not _kinds_before(terms, index) & k.FINDING:
            return term.start
        # "Degenerative change" is the finding itself, but "fracture displacement" is not the fracture.
        return None if self._keys[term.start] == "change" else terms[index - 1].start

    def _mark_back(self, cue: Cue, clause_index: int, position: int) -> None:
        """Mark the subject of a predicate such as "is not seen"."""
        for item, terms, end in self._subject(cue, clause_index, position):
            first = next((index for index, term in enumerate(terms) if term.kinds & NAMES_SOMETHING), 0)
            # In "on this film the fracture is not seen", the subject starts after the opening words.
            if item.opening & (k.PREPOSITION | k.PAST) or not any(
                term.kinds & (_TIES | k.ASPECT) for term in terms[:first]
            ):
                self._mark_heads(cue, terms[first].start if first else item.start, terms[first:], end, is_strict=False)
            else:
                self._mark_heads(cue, item.start, terms, end, is_strict=False)

    def _subject(self, cue: Cue, clause_index: int, position: int) -> Iterator[tuple[Item, Sequence[Term], int]]:
        """Yield the items that make up a predicate's subject, nearest first, each with its terms and its end."""
        clause = self._clauses[clause_index]
        item = clause[position]
        before = [term for term in item.terms if term.end <= cue.start]
        yield item, before, cue.start
        in_list = item.joint == ":"
        if _lacks_subject(item, before, cue.start) and (position or clause_index):
            # It is in the words before: "fracture: none", "the effusion, which has resolved".
            if not position:
                clause = self._clauses[clause_index - 1]
                position = len(clause)
            position -= 1
            while position and not clause[position].kinds & NAMES_SOMETHING:
                position -= 1
            item = clause[position]
            yield item, item.terms, item.end
        while position:
            in_list = in_list or item.joint != ","  # A comma alone is no list: "nodule, fracture is not seen".
            position -= 1
            item = clause[position]
            has_predicate = item.kinds & (k.VERB | k.STATE | k.LOOKS_BACK | k.DENIES)
            if not in_list or has_predicate or (item.kinds & k.REPORTING and not item.kinds & k.PAST):
                return
            yield item, item.terms, item.end

    def _goes_on_elsewhere(self, clause_index: int) -> bool:
        """Whether the next clause is as in "has resolved on the left but persists on the right"."""
        if clause_index + 1 == len(self._clauses):
            return False
        item = self._clauses[clause_index + 1][0]
        if item.joint == "except":
            return bool(item.opening & k.PREPOSITION) and not item.kinds & k.FINDING and self._keys[item.start] != "for"
        return item.joint == "but" and bool(item.kinds & k.STATE) and _lacks_subject(item, item.terms, item.end)

    def _explained_away(self, term: Term, before: Sequence[Term]) -> Cue | None:
        """Return the cue of "the nodule is a skin fold", which is a doubt in "may be a skin fold"."""
        if not any(other.kinds & (k.LINK | k.VERB | k.CAUSE) for other in before[-3:]):
            return None
        cue = self.cues[term.start]
        if cue and cue.effect != "doubt":
            return None
        is_hedged = cue is not None and not any(other.kinds & k.FINDING and other.start >= cue.end for other in before)
        is_hedged = is_hedged and cue is not None and term.start - cue.end <= _MAX_WORDS_TO_NOUN + 1
        return Cue("doubt" if is_hedged else "denial", term.start, term.end)

    def _mark_past(self, term: Term, after: Sequence[Term]) -> None:
        """Mark "previous pneumonia", but not "the previous pneumonia persists"."""
        if any(other.kinds & _SAYS_IT_IS_THERE for other in after):
            return
        unknown_words, end = 0, term.end
        for other in after:
            unknown_words, end = unknown_words + other.start - end, other.end
            if unknown_words > (0 if term.kinds & k.PREPOSITION else 2):  # "S/p surgery small effusion."
                return
            ends_phrase = other.kinds & (_TIES | k.DEFINITE | k.REPORTING | k.LINK)
            is_episode = self._keys[other.start - 1 : other.end] in (["episode", "of"], ["bout", "of"])
            if other.start - term.end > _MAX_WORDS_TO_NOUN or (ends_phrase and not is_episode):
                return
            if other.kinds & k.FINDING:
                self._mark(Cue("past", term.start, term.end), other.start, other.end)

    def _doubt_alternatives(self, clause: Clause, position: int) -> None:
        """Doubt both sides of "atelectasis or scarring", but not the finding in "small or moderate effusion"."""
        left, right = clause[position - 1], clause[position]
        if left.start == left.end or right.start == right.end or self._keys[left.end - 1][0].isdigit():
            return
        last = left.terms[-1] if left.terms and left.terms[-1].end == left.end else None
        if last and last.kinds & (k.QUALIFIER | k.OPENER | k.ABNORMAL) and not last.kinds & k.FINDING:
            return
        first = next((term for term in right.terms if term.kinds & (k.FINDING | k.PREPOSITION | k.VERB)), None)
        first = first if first and first.kinds & k.FINDING else None
        if right.joint == "/" and last and first and _findings_of(last) & _findings_of(first):
            return  # Two names for one finding.
        cue = Cue("doubt", left.end, right.start)
        if first:
            self._mark(cue, first.start, first.end)
        if right.joint == "+/-":
            return
        named = [term for term in left.terms if term.kinds & k.FINDING]
        if named and (named[-1] is last or (first and not left.kinds & k.VERB)):
            self._mark(cue, named[-1].start, named[-1].end)
        for index in range(position - 2, -1, -1):  # "Atelectasis, edema or pneumonia."
            item = clause[index]
            is_one_term = len(item.terms) == 1 and (item.terms[0].start, item.terms[0].end) == (item.start, item.end)
            if not is_one_term or clause[index + 1].joint != ",":
                break
            self._mark(cue, item.start, item.end)


def _lacks_subject(item: Item, terms: Sequence[Term], end: int) -> bool:
    """Whether an item's words up to `end` name nothing, so that they go on about what the last item named."""
    if item.joint not in _JOINTS_AFTER_SUBJECT or any(term.kinds & NAMES_SOMETHING for term in terms):
        return False
    known_words = sum(term.end - term.start for term in terms if not term.kinds & (k.NOUN | k.IGNORED | k.OTHER_SITE))
    return item.joint == "which" or known_words == end - item.start


def _kinds_after(terms: Sequence[Term], index: int) -> int:
    """Return the kinds of the very next word."""
    is_adjacent = index + 1 < len(terms) and terms[index + 1].start == terms[index].end
    return terms[index + 1].kinds if is_adjacent else 0


def _kinds_before(terms: Sequence[Term], index: int) -> int:
    """Return the kinds of the word just before."""
    return terms[index - 1].kinds if index and terms[index - 1].end == terms[index].start else 0


def _findings_of(term: Term) -> set[str]:
    return {role.value for role in term.roles if k.BIT_OF_LIST[role.kind] & k.FINDING}
