"""What one sentence says of each finding that it names."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from wetread.domain.labels import TextState
from wetread.language.clauses import split_clauses
from wetread.language.descriptions import described
from wetread.language.lexicon import Lexicon, Term
from wetread.language.qualifiers import Qualifiers, qualify
from wetread.language.scope import Cue, Scopes

_NAMING_KINDS = ("phrases", "implied_by", "suggested_by")
_STATE_OF_EFFECT: dict[str, TextState | None] = {
    "doubt": "uncertain",
    "not_excluded": "uncertain",
    "denial": "absent",
    "resolved": "absent",
    "aside": None,
    "past": None,
}
_EXPLAINS = frozenset({"links", "causes", "doubts_after"})
_MAX_LABEL_WORDS = 8
_RATIO = re.compile(
    r"(?:\D+ ){0,4}?(?P<above>\d+(?:\.\d+)?)(?: ?cm)?(?: [/:] (?P<below>\d+(?:\.\d+)?)| , (?P<decimals>\d\d))?"
)
_UNQUALIFIED = Qualifiers()


class Assertion(NamedTuple):
    """One finding, as one sentence gives it. Positions count words."""

    finding: str
    state: TextState
    words: tuple[int, int]
    cue: tuple[int, int] | None
    qualifiers: Qualifiers = _UNQUALIFIED


class SentenceReader:
    """Reads one sentence, given as the keys of its words.

    >>> from wetread.language.phrases import keys_of
    >>> reader = SentenceReader(keys_of("No displacement of the left rib fracture"), Lexicon())
    >>> [(said.finding, said.state, said.qualifiers.side) for said in reader.assertions()]
    [('fracture', 'present', 'left')]
    """

    def __init__(self, keys: Sequence[str], lexicon: Lexicon) -> None:
        self._keys, self._lexicon = keys, lexicon
        self.terms = lexicon.terms(keys)
        self.kinds = frozenset().union(*[term.kinds for term in self.terms])

    @cached_property
    def _cues(self) -> list[Cue | None]:
        return Scopes(self._keys, split_clauses(self._keys, self.terms)).cues

    def state_of(self, start: int) -> TextState:
        """Return what the sentence says of any word, such as a concept's first. What is set aside is uncertain."""
        cue = self._cues[start]
        if cue is None or cue.effect == "past":
            return "present"
        return _STATE_OF_EFFECT[cue.effect] or "uncertain"

    def assertions(self) -> list[Assertion]:
        """Return the sentence's findings, with their states and qualifiers."""
        found: list[Assertion] = []
        if "subjects" in self.kinds:
            found += self._described()
        if "measurement" in self.kinds:
            found += self._measured()
        if "finding" in self.kinds or "denials" in self.kinds:
            found += self._named()
        if not found:
            return found
        if ":" in self._keys:
            found = self._without_field_names(found)
        found = self._qualified(found)
        if "general" in self.kinds:  # A remark such as "the guidelines apply to nodules" is about no one's film.
            found = [said for said in found if said.state == "absent" or self._is_particular(said)]
        return found

    def _assertion(self, finding: str, words: tuple[int, int], focus: int, *, is_sign: bool) -> Iterator[Assertion]:
        """Yield a finding in the state of the word at `focus`, unless that word is set aside."""
        cue = self._cues[focus]
        if cue and cue.effect == "past" and not self._is_over(finding, words, cue):
            cue = None
        if is_sign and self._is_explained(words):
            return
        if cue is None:
            yield Assertion(finding, "uncertain" if is_sign else "present", words, None)
        elif state := _STATE_OF_EFFECT[cue.effect]:
            qualifiers = (
                Qualifiers(change="resolved", change_words=cue[1:]) if cue.effect == "resolved" else _UNQUALIFIED
            )
            yield Assertion(finding, state, words, cue[1:], qualifiers)

    def _is_explained(self, words: tuple[int, int]) -> bool:
        """Whether the sentence gives its own cause for a sign, or calls it long-standing."""
        later = [term.kinds for term in self.terms if term.start >= words[1]]
        link = next((index for index, kinds in enumerate(later) if not _EXPLAINS.isdisjoint(kinds)), len(later))
        return "chronic" in self._keys[: words[1]] or any(
            "finding" in kinds or "nouns" in kinds for kinds in later[link:]
        )

    def _is_over(self, finding: str, words: tuple[int, int], cue: Cue) -> bool:
        """Whether a finding of the past is gone by now. An old fracture still shows, and an old infection does not."""
        is_same = not {"same", "this", "similar"}.isdisjoint(self._keys[cue.end : words[0]])
        return self._lexicon.vocabulary[finding].transient and not is_same

    def _named(self) -> Iterator[Assertion]:
        for index, term in enumerate(self.terms):
            if "finding" not in term.kinds and "denials" not in term.kinds:
                continue
            words = term.start, term.end
            for kind, name, _ in term.roles:
                if kind == "denials":
                    yield Assertion(name, "absent", words, words)
                elif kind in _NAMING_KINDS and not self._is_elsewhere(name, index):
                    yield from self._assertion(name, words, term.start, is_sign=kind == "suggested_by")

    def _is_elsewhere(self, finding: str, index: int) -> bool:
        """Whether the word is about another organ, as in "thyroid nodule" and "edema of the legs"."""
        if "other_sites" not in self.kinds or not self._lexicon.vocabulary[finding].ambiguous:
            return False
        term = self.terms[index]
        if index and "other_sites" in self.terms[index - 1].kinds and term.start - self.terms[index - 1].end <= 1:
            return True
        is_tied = False
        for other in self.terms[index + 1 : index + 8]:
            if "other_sites" in other.kinds:
                return is_tied
            if self._keys[other.start] in ("of", "in", "within", "involving"):
                is_tied = True
            elif {"definite", "qualifier", "verbs", "reporting", "nouns"}.isdisjoint(other.kinds):
                break
        return False

    def _described(self) -> Iterator[Assertion]:
        for role, subject, adjective, is_normal in described(self._keys, self.terms, self._lexicon):
            words = min(subject.start, adjective.start), max(subject.end, adjective.end)
            if not is_normal:
                is_sign = self._lexicon.descriptions[role.rule][1].uncertain
                # "Enlargement of the heart" is governed at its first word, and "the heart is not enlarged" at its last.
                yield from self._assertion(role.value, words, adjective.start, is_sign=is_sign)
            elif (cue := self._cues[adjective.start]) is None or cue.effect == "doubt":
                yield Assertion(role.value, "absent", words, (adjective.start, adjective.end))

    def _measured(self) -> Iterator[Assertion]:
        """Yield the finding that a ratio shows or rules out, whether it is written as 0.56, 56% or 17/30."""
        for term in self.terms:
            for role in term.roles:
                if role.kind != "measurement":
                    continue
                measure = self._lexicon.vocabulary.measurements[role.value]
                after = self._keys[term.end : term.end + 9]
                match = _RATIO.match(" ".join(after))
                if not match or not measure.finding or measure.normal_up_to is None:
                    continue
                value = float(
                    f"{match['above']}.{match['decimals']}"
                    if match["above"] == "0" and match["decimals"]
                    else match["above"]
                )
                value /= float(match["below"] or 0) or (100 if value > 1 >= measure.normal_up_to else 1)
                lead = set(match[0].split())
                value += 0.01 * (
                    bool(lead & {">", "over", "above", "greater", "more", "exceed"})
                    - bool(lead & {"<", "under", "below", "less"})
                )
                words = term.start, term.end + len(match[0].split())
                if measure.is_normal(value):
                    yield Assertion(measure.finding, "absent", words, None)
                elif measure.abnormal_from is None or measure.is_abnormal(value):
                    yield from self._assertion(measure.finding, words, term.start, is_sign=False)

    def _without_field_names(self, found: list[Assertion]) -> list[Assertion]:
        """In a template's "Effusion: ...", the name of the field asserts nothing: its value does."""
        colon = self._keys.index(":")
        label = [term for term in self.terms if term.end <= colon]
        value = [term for term in self.terms if term.start > colon]
        if colon > _MAX_LABEL_WORDS or any(
            not {"verbs", "severity", "change", "denies_after", "doubts_after"}.isdisjoint(term.kinds) for term in label
        ):
            return found
        in_label = [said for said in found if said.words[1] <= colon and said.cue is None and said.state != "absent"]
        if not in_label:
            return found
        rest = [said for said in found if said not in in_label]
        names = {said.finding for said in in_label}
        vocabulary = self._lexicon.vocabulary
        if not {":", ";"}.issuperset(self._keys[colon:]) and not any(
            said.finding in names
            or (said.state == "absent" and not names.isdisjoint(vocabulary.ancestors(said.finding)))
            for said in rest
        ):
            answer = next((term for term in value if {"side", "joins", "idle", "verbs"}.isdisjoint(term.kinds)), None)
            if answer is None or {"normal", "all_clear"}.isdisjoint(answer.kinds):
                return found
            rest += [said._replace(state="absent", cue=(answer.start, answer.end)) for said in in_label]
        return rest

    def _qualified(self, found: list[Assertion]) -> list[Assertion]:
        if "qualifier" not in self.kinds and all(said.state == "absent" for said in found):
            return found
        own = qualify(self._keys, self.terms, [said.words for said in found], self._lexicon)
        qualified: list[Assertion] = []
        previous = None
        for said in sorted(found, key=lambda said: said.words):
            given, entry = own[said.words], self._lexicon.vocabulary[said.finding]
            if said.state == "absent":
                given = said.qualifiers._replace(side=given.side, zone=given.zone)
            elif entry.side and previous and not given.side and not given.zone and self._shares_place(previous, said):
                given = given._replace(
                    side=previous.qualifiers.side, zone=previous.qualifiers.zone if entry.zone else None
                )
            if (
                entry.kind_phrases
            ):  # A device's measurements are distances, and its "upper" and "small" are not a disease's.
                given = given._replace(size_mm=None, zone=None, severity=None)
            elif given.kinds:
                given = given._replace(kinds=())
            qualified.append(said._replace(qualifiers=given))
            if said.state != "absent" and entry.side:
                previous = qualified[-1]
        return qualified

    def _shares_place(self, previous: Assertion, said: Assertion) -> bool:
        """Whether a finding is where the one before it is: "left basal opacity, likely atelectasis or pneumonia"."""
        between = [term for term in self.terms if previous.words[1] <= term.start < said.words[0]]
        if any("links" in term.kinds or "doubts_after" in term.kinds for term in between):
            return not any(self._keys[term.start] in (";", "and", "with") for term in between)
        return self._keys[previous.words[1] : said.words[0]] in (
            ["or"],
            ["/"],
            ["and"],
            ["and", "/", "or"],
            ["vs"],
            ["versus"],
            [],
        )

    def _is_particular(self, said: Assertion) -> bool:
        before = self._keys[max(said.words[0] - 3, 0) : said.words[0]]
        given = said.qualifiers
        return (
            bool(given.side or given.zone or given.change)
            or not {"the", "this", "is", "are"}.isdisjoint(before)
            or (
                given.size_mm is not None
                and said.words[0] < self._first("general").start
                and not {"<", ">", "than", "under", "over"} & set(self._keys)
            )
        )

    def _first(self, kind: str) -> Term:
        return next(term for term in self.terms if kind in term.kinds)
