"""Reading a draft's sentence back, to learn all that it claims.

The labeller skips words that it does not know. That is right for reports and wrong for drafts: "the trachea is
deviated" names no finding and still claims something. So here every word must be accounted for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from wetread.language.assertions import SentenceReader
from wetread.language.lexicon import Lexicon, Role
from wetread.language.phrases import keys_of
from wetread.vocabulary import Vocabulary


def _keys(*texts: str) -> frozenset[str]:
    return frozenset(keys_of(" ".join(texts)))


_NORMAL = _keys("normal normally unremarkable clear intact well")
_ABNORMALITY = _keys("abnormality abnormalities findings disease process")
_DENIAL = _keys("no without negative")
_ONLY_ACUTE = _keys("acute active intact")
_FILLER = _keys(
    "a an the there is are appear appears of for in and or , any both with within limits seen identified noted",
    "present demonstrated evident show evidence findings visible visualized definite typical size contour",
    "configuration appearance structures focal areas changes disease acute active grossly specifically to suggest",
)
# The labeller knows these words, but they speak of the past, a degree or a side, which was another patient's.
_SPECIFIC = _keys(
    "resolved resolution cleared clearing removed removal withdrawn longer interval since now remain otherwise top",
    "upper high borderline large small increased decreased left right middle lower likely probable probably",
)
_CUES = frozenset({"normal", "denies_after", "denies_before", "denies_either", "doubts_after"})


@dataclass(frozen=True)
class Statement:
    """What one sentence claims, as the names of findings."""

    affirms: frozenset[str] = frozenset()
    doubts: frozenset[str] = frozenset()
    denies: frozenset[str] = frozenset()
    implies_absent: frozenset[str] = frozenset()
    """Findings that it does not name, and that need not be assessed, but that would make it untrue."""
    topics: frozenset[str] = frozenset()
    """The findings and organs that it names. Two sentences that share one repeat each other."""
    calls_organ_normal: bool = False
    calls_study_normal: bool = False

    @property
    def positive(self) -> frozenset[str]:
        return self.affirms | self.doubts

    def __str__(self) -> str:
        parts = {"present": self.affirms, "possible": self.doubts, "absent": self.denies}
        return ", ".join(f"{name} {state}" for state, names in parts.items() for name in sorted(names))


@lru_cache(maxsize=2**14)
def read_statement(sentence: str, vocabulary: Vocabulary, *, strict: bool = True) -> Statement | None:
    """Return what a sentence claims, or None if it claims nothing, or anything but the state of findings.

    Args:
        sentence: One sentence.
        vocabulary: The findings that it may speak of.
        strict: If false, words that cannot be accounted for are skipped.

    >>> from wetread.vocabulary import chest
    >>> sorted(read_statement("The heart and pulmonary vasculature are normal.", chest()).denies)
    ['cardiomegaly', 'edema']
    >>> read_statement("Small left effusion.", chest()), read_statement("The trachea is midline.", chest())
    (None, None)
    """
    return _reader(vocabulary).read(keys_of(sentence), strict)


@cache
def lexicon_of(vocabulary: Vocabulary) -> Lexicon:
    return Lexicon(vocabulary=vocabulary)


class _StatementReader:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._lexicon = vocabulary, lexicon_of(vocabulary)
        self._filler = _FILLER | _keys(*vocabulary.filler_words)
        self._specific = _SPECIFIC | _keys(*vocabulary.specific_words)
        self._normal_phrase_of = {
            key: name for name, phrase in vocabulary.normal_phrases.items() for key in _keys(*phrase.words)
        }

    def read(self, keys: Sequence[str], strict: bool) -> Statement | None:
        if not keys or (strict and self._is_specific(keys)):
            return None
        vocabulary = self._vocabulary
        states: dict[str, set[str]] = {"present": set(), "uncertain": set(), "absent": set()}
        spent: set[int] = set()  # The words that name a finding, and so do not name an organ.
        reader = SentenceReader(keys, self._lexicon)
        for said in reader.assertions():
            states[said.state].add(said.finding)
            if said.state != "absent":
                spent.update(range(*said.words))
        positive, denies = states["present"] | states["uncertain"], states["absent"]
        understood: set[int] = set()
        named: set[str] = set()
        for term in reader.terms:
            start, end = term.start, term.end
            roles = [role for role in term.roles if self._says_no_more_than_its_finding(role)]
            if any(role.kind in _CUES or role.value in positive | denies for role in roles):
                understood.update(range(start, end))
            if any(role.kind == "phrases" for role in roles):
                spent.update(range(start, end))
            named.update(role.value for role in roles if role.kind in ("phrases", "subjects"))

        is_denial = not _DENIAL.isdisjoint(keys)
        is_normal = not _NORMAL.isdisjoint(keys) and "not" not in keys
        is_normal = is_normal or (is_denial and not denies and not _ABNORMALITY.isdisjoint(keys))
        allowed = self._filler.union(*(_keys(*vocabulary[name].filler_words) for name in positive | denies))
        if is_normal:
            allowed = allowed.union(_NORMAL, self._normal_phrase_of, _ABNORMALITY if is_denial else ())
        if strict and any(index not in understood and key not in allowed for index, key in enumerate(keys)):
            return None

        topics = positive | {vocabulary.parents.get(name, name) for name in named & denies}
        called_normal = self._called_normal([key for i, key in enumerate(keys) if i not in spent]) if is_normal else []
        implied: set[str] = set()
        for name in called_normal:
            phrase = vocabulary.normal_phrases[name]
            denies.update(phrase.denies)
            implied.update(vocabulary.findings if phrase.whole_study else phrase.implies)
            if not phrase.whole_study:
                topics.update([name] if phrase.summary else phrase.denies)
        if _ONLY_ACUTE.intersection(keys):
            implied -= vocabulary.chronic
        implied.update(child for name in denies for child in vocabulary.children.get(name, ()))
        topics |= self._summary_topics(keys, topics - positive)
        is_umbrella = any(vocabulary[name].umbrella for name in positive)
        if not positive | denies or (strict and (is_umbrella or positive & (denies | implied))):
            return None
        return Statement(
            affirms=frozenset(states["present"]),
            doubts=frozenset(states["uncertain"]),
            denies=frozenset(denies),
            implies_absent=frozenset(implied - denies),
            topics=frozenset(topics),
            calls_organ_normal=bool(called_normal),
            calls_study_normal=any(vocabulary.normal_phrases[name].whole_study for name in called_normal),
        )

    def _says_no_more_than_its_finding(self, role: Role) -> bool:
        """Whether a draft may use the phrase. "Heart failure" implies edema, and claims a cause as well."""
        if role.rule >= 0:
            return self._lexicon.descriptions[role.rule][1].denied_if_normal
        return role.kind not in ("implied_by", "suggested_by")

    def _is_specific(self, keys: Sequence[str]) -> bool:
        # "Both lungs are clear" gives no side, but "effusions in both lungs" does.
        opens_with_both_organs = len(keys) > 1 and keys[0] == "both" and keys[1] in self._normal_phrase_of
        return not self._specific.isdisjoint(keys) or ("both" in keys and not opens_with_both_organs)

    def _called_normal(self, keys: Sequence[str]) -> list[str]:
        """Return the entries of `normal_phrases` that these words name."""
        names = [self._normal_phrase_of[key] for key in keys if key in self._normal_phrase_of]
        narrowed = set() if "clear" in keys else {self._vocabulary.normal_phrases[name].narrows for name in names}
        return [name for name in names if name not in narrowed]

    def _summary_topics(self, keys: Sequence[str], denied: set[str]) -> set[str]:
        """Return the organ that a denial opens with: "the lungs are free of opacity" repeats "the lungs are clear"."""
        phrases = self._vocabulary.normal_phrases
        opening = (self._normal_phrase_of[key] for key in keys[:2] if key in self._normal_phrase_of)
        return {name for name in opening if phrases[name].summary and denied.intersection(phrases[name].denies)}


_reader = cache(_StatementReader)
