"""What one sentence says of each finding that it names."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wetread.domain.labels import TextState
from wetread.language import kinds as k
from wetread.language.cues import Cue, Effect
from wetread.language.descriptions import described
from wetread.language.lexicon import Lexicon, Term
from wetread.language.qualifiers import Qualifiers, Words, qualify
from wetread.language.ratios import read_ratio
from wetread.language.scope import governing_cues

_STATE_OF_EFFECT: dict[Effect, TextState | None] = {
    "doubt": "uncertain",
    "not_excluded": "uncertain",
    "denial": "absent",
    "resolved": "absent",
    "aside": None,
    "past": None,
}
_NAMING_LISTS = frozenset({"phrases", "implied_by", "suggested_by"})
_LONG_STANDING = frozenset({"chronic", "longstanding", "stable", "unchanged"})
_EXPLAINS = k.LINK | k.CAUSE | k.DOUBTS_AFTER
_SHARES_PLACE: tuple[list[str], ...] = ([], ["or"], ["/"], ["and"], ["and", "/", "or"], ["vs"], ["versus"])
_MAX_FIELD_NAME_WORDS = 8
_NEARBY_TERMS = 12
_UNQUALIFIED = Qualifiers()


class Assertion(Struct, frozen=True, gc=False):
    """One finding, as one sentence gives it."""

    finding: str
    state: TextState
    words: Words
    cue: Words | None = None
    qualifiers: Qualifiers = _UNQUALIFIED


class SentenceReader:
    """Reads one sentence, given as the keys of its words.

    >>> from wetread.language.phrases import keys_of
    >>> reader = SentenceReader(keys_of("No displacement of the left rib fracture"), Lexicon())
    >>> [(said.finding, said.state, said.qualifiers.side) for said in reader.assertions()]
    [('fracture', 'present', 'left')]
    """

    def __init__(self, keys: Sequence[str], lexicon: Lexicon) -> None:
        self._keys, self._lexicon, self._vocabulary = keys, lexicon, lexicon.vocabulary
        self._cues: list[Cue | None] = []
        self.terms = lexicon.terms(keys)
        self.kinds = 0
        """The kinds of all its terms."""
        for term in self.terms:
            self.kinds |= term.kinds

    def state_of(self, index: int) -> TextState:
        """Return what the sentence says of any word, such as a concept's first. What is set aside is uncertain."""
        cue = self._cue_of(index)
        if cue is None or cue.effect == "past":
            return "present"
        return _STATE_OF_EFFECT[cue.effect] or "uncertain"

    def assertions(self) -> list[Assertion]:
        """Return the sentence's findings, with their states and qualifiers."""
        found: list[Assertion] = []
        if self.kinds & k.SUBJECT and self.kinds & (k.ABNORMAL | k.HEALTHY | k.NORMAL):
            found += self._described()
        if self.kinds & k.MEASUREMENT:
            found += self._measured()
        if self.kinds & (k.FINDING | k.DENIAL_PHRASE):
            found += self._named()
        if found and ":" in self._keys:
            found = self._with_field_value(found)
        if self.kinds & (k.SIDE | k.ZONE) or any(said.state != "absent" for said in found):
            found = self._qualified(found)
        if self.kinds & k.GENERAL:
            found = [said for said in found if said.state == "absent" or self._is_this_patients(said)]
        return found

    def calls_something_normal(self) -> bool:
        """Whether the sentence is like "the bones are intact" or "no acute disease"."""
        if self.kinds & (k.NORMAL | k.ALL_CLEAR) or self._keys[:1] == ["negative"]:
            return True
        return bool(self.kinds & k.DENIES) and not {"acute", "active", "abnormality"}.isdisjoint(self._keys)

    def _cue_of(self, index: int) -> Cue | None:
        if not self._cues:  # Many sentences never need them.
            self._cues = governing_cues(self._keys, self.terms, self.kinds)
        return self._cues[index]

    def _assertion(self, finding: str, words: Words, focus: int, *, is_sign: bool = False) -> Assertion | None:
        """Return a finding in the state of the word at `focus`, or None if that word is set aside."""
        cue = self._cue_of(focus)
        if is_sign and (cue is None or cue.effect == "doubt") and self._is_explained(words):
            return None
        if cue is None or (cue.effect == "past" and not self._is_over(finding, words, cue)):
            return Assertion(finding, "uncertain" if is_sign else "present", words)
        state, cue_words = _STATE_OF_EFFECT[cue.effect], (cue.start, cue.end)
        if cue.effect == "resolved":
            return Assertion(finding, "absent", words, cue_words, Qualifiers(change="resolved", change_words=cue_words))
        return Assertion(finding, state, words, cue_words) if state else None

    def _is_explained(self, words: Words) -> bool:
        """Whether the sentence gives its own cause for a sign, or calls it long-standing."""
        has_link = False
        for term in self._terms_from(words[1]):
            has_link = has_link or bool(term.kinds & _EXPLAINS)
            if has_link and term.kinds & (k.FINDING | k.NOUN):
                return True
        return not _LONG_STANDING.isdisjoint(self._keys[max(words[0] - 3, 0) : words[1]])

    def _is_over(self, finding: str, words: Words, cue: Cue) -> bool:
        """Whether a finding of the past is gone by now. An old fracture still shows, and an old infection does not."""
        is_same = not {"same", "this", "similar"}.isdisjoint(self._keys[cue.end : words[0]])
        return self._vocabulary[finding].transient and not is_same

    def _terms_from(self, start: int) -> Sequence[Term]:
        index = bisect_left(self.terms, start, key=lambda term: term.start)
        return self.terms[index : index + _NEARBY_TERMS]

    def _named(self) -> Iterator[Assertion]:
        for index, term in enumerate(self.terms):
            if not term.kinds & (k.FINDING | k.DENIAL_PHRASE):
                continue
            words = term.start, term.end
            is_elsewhere = self.kinds & k.OTHER_SITE and self._is_elsewhere(index)
            for kind, name, _ in term.roles:
                if kind == "denials":
                    yield Assertion(name, "absent", words, words)
                elif kind not in _NAMING_LISTS or (is_elsewhere and self._vocabulary[name].ambiguous):
                    continue
                elif (normal := self._called_normal(index)) and not self._vocabulary[name].kind_phrases:
                    yield Assertion(name, "absent", words, normal)
                elif said := self._assertion(name, words, term.start, is_sign=kind == "suggested_by"):
                    yield said

    def _called_normal(self, index: int) -> Words | None:
        """Return the last words of "the engorgement is within normal limits", if a term is followed by the like."""
        if not self.kinds & k.NORMAL or index + 2 >= len(self.terms):
            return None
        term, verb, normal = self.terms[index : index + 3]
        is_adjacent = (term.end, verb.end) == (verb.start, normal.start)
        is_subject = not any(
            other.kinds & (k.PREPOSITION | k.CAUSE | k.BREAK) for other in self.terms[max(index - 4, 0) : index]
        )
        return (
            (normal.start, normal.end)
            if is_adjacent and is_subject and verb.kinds & k.VERB and normal.kinds & k.NORMAL
            else None
        )

    def _is_elsewhere(self, index: int) -> bool:
        """Whether a word is about another organ: "thyroid nodule", "edema of the legs", "the bowel is collapsed"."""
        term = self.terms[index]
        for other in reversed(self.terms[max(index - 2, 0) : index]):
            if other.kinds & k.OTHER_SITE and term.start - other.end <= 1:
                return True
            if not other.kinds & k.VERB:
                break
        is_tied = False
        for other in self.terms[index + 1 : index + _NEARBY_TERMS]:
            if other.kinds & k.OTHER_SITE:
                return is_tied
            if self._keys[other.start] in ("of", "in", "within", "involving"):
                is_tied = True
            elif not other.kinds & (k.DEFINITE | k.QUALIFIER | k.VERB | k.REPORTING | k.NOUN):
                break
        return False

    def _described(self) -> Iterator[Assertion]:
        for role, subject, adjective, is_normal in described(self._keys, self.terms, self._lexicon):
            words = min(subject.start, adjective.start), max(subject.end, adjective.end)
            if not is_normal:
                is_sign = self._lexicon.descriptions[role.rule][1].uncertain
                if said := self._assertion(role.value, words, adjective.start, is_sign=is_sign):
                    yield said
            elif (cue := self._cue_of(adjective.start)) is None or cue.effect == "doubt":
                yield Assertion(role.value, "absent", words, (adjective.start, adjective.end))

    def _measured(self) -> Iterator[Assertion]:
        """Yield the finding that a ratio shows or rules out. One between the two limits says nothing."""
        for term in self.terms:
            for kind, name, _ in term.roles:
                if kind != "measurement" or not (ratio := read_ratio(self._keys[term.end : term.end + 9])):
                    continue
                measure, (value, length) = self._vocabulary.measurements[name], ratio
                if measure.finding and (measure.is_normal(value) or measure.is_abnormal(value)):
                    state: TextState = "absent" if measure.is_normal(value) else "present"
                    yield Assertion(measure.finding, state, (term.start, term.end + length))

    def _with_field_value(self, found: list[Assertion]) -> list[Assertion]:
        """In a template's "Effusion: ...", the name of the field asserts nothing until its value does."""
        colon = self._keys.index(":")
        is_statement = k.VERB | k.SEVERITY | k.CHANGE | k.DENIES_AFTER | k.DOUBTS_AFTER | k.DOUBTS_LIST
        if colon > _MAX_FIELD_NAME_WORDS or any(
            term.start < colon and term.kinds & is_statement for term in self.terms
        ):
            return found
        named = [said for said in found if said.words[1] <= colon and (said.cue is None or said.cue[1] <= colon)]
        rest = [said for said in found if said not in named]
        names = {said.finding for said in named}
        value = [term for term in self.terms if term.start > colon]
        if colon + 1 == len(self._keys) or any(self._answers(said, names) for said in rest):
            return rest
        answer = next((term for term in value if not term.kinds & (k.SIDE | k.JOIN | k.IDLE | k.AFFIRMS)), None)
        if answer is None or any(term.kinds & (k.ASPECT | k.CHANGE) or self._keys[term.start] == ";" for term in value):
            return found
        says_no = self._keys[answer.start] in ("no", "none", "nil", "negative") and not rest
        is_device = any(self._vocabulary[name].kind_phrases for name in names)  # One that is "intact" is there.
        if says_no or (answer.kinds & (k.NORMAL | k.ALL_CLEAR) and not is_device):
            return rest + [replace(said, state="absent", cue=(answer.start, answer.end)) for said in named]
        return found

    def _answers(self, said: Assertion, names: set[str]) -> bool:
        """Whether an assertion in a field's value is about what the field is named for."""
        is_narrower = said.state == "absent" and not names.isdisjoint(self._vocabulary.ancestors(said.finding))
        return said.words[0] > self._keys.index(":") and (said.finding in names or is_narrower)

    def _qualified(self, found: list[Assertion]) -> list[Assertion]:
        own = qualify(self._keys, self.terms, [said.words for said in found], self._lexicon) if found else {}
        qualified: list[Assertion] = []
        previous = None
        for said in sorted(found, key=lambda said: said.words):
            given, entry = own[said.words], self._vocabulary[said.finding]
            if said.state == "absent":
                given = replace(said.qualifiers, side=given.side, zone=given.zone)
            elif entry.side and previous and not given.side and not given.zone and self._shares_place(previous, said):
                place = previous.qualifiers
                given = replace(given, side=place.side, zone=place.zone if entry.zone else None)
            if entry.kind_phrases:  # What is measured of a device is a distance, and its "small" is no severity.
                given = replace(given, size_mm=None, zone=None, severity=None)
            elif given.kinds:
                given = replace(given, kinds=())
            qualified.append(replace(said, qualifiers=given))
            if said.state != "absent" and entry.side:
                previous = qualified[-1]
        return qualified

    def _shares_place(self, previous: Assertion, said: Assertion) -> bool:
        """Whether a finding is where the one before it is: "left basal opacity, likely atelectasis or pneumonia"."""
        between = [term for term in self._terms_from(previous.words[1]) if term.start < said.words[0]]
        if any(term.kinds & (k.LINK | k.DOUBTS_AFTER) for term in between):
            return not any(self._keys[term.start] in (";", "and", "with") for term in between)
        return self._keys[previous.words[1] : said.words[0]] in _SHARES_PLACE

    def _is_this_patients(self, said: Assertion) -> bool:
        """Whether a finding in a general remark, such as "the guidelines apply to nodules", is on this image."""
        given, start = said.qualifiers, said.words[0]
        is_measured = given.size_mm is not None and {"<", ">", "than", "under", "over"}.isdisjoint(self._keys)
        is_introduced = not {"the", "this", "is", "are"}.isdisjoint(self._keys[max(start - 3, 0) : start])
        return bool(given.side or given.zone or given.change) or is_measured or is_introduced
