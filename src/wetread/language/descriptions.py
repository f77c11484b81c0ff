"""Findings that are stated as a subject and an adjective, as in "the joint is wide" or "widening of the joint".

An "adjective" here is any of a description's `abnormal` or `normal` phrases, whatever its part of speech.
"""

from collections.abc import Iterator, Sequence

from wetread.language import kinds as k
from wetread.language.lexicon import Lexicon, Role, Term

_MAX_WORDS_BEFORE, _MAX_WORDS_AFTER = 5, 14  # How far from its subject an adjective can be.
_THING = k.FINDING | k.NOUN | k.IGNORED | k.OTHER_SITE
_ADJECTIVE = k.ABNORMAL | k.HEALTHY | k.NORMAL
_ADVERB = k.SEVERITY | k.IDLE | k.DENIES_AFTER
_PREDICATE = _ADJECTIVE | k.VERB | k.STATE
_ENDS_NOUN_PHRASE = _THING | k.SUBJECT | k.JOIN | k.BREAK | k.AFFIRMS | k.CAUSE | k.LOOKS_AHEAD | k.LOOKS_BACK
_TIES_TO_SUBJECT = frozenset({"of", "in", "into", "within", "at", "involving", "along", "for", "to"})
# Before an unknown word, these describe that word: "the heart is hidden by large breasts".
_PLAIN_ADJECTIVES = frozenset(
    {"large", "small", "big", "enlarged", "prominent", "increased", "decreased", "reduced", "low", "high", "wide"}
    | {"calcified", "borderline", "elevated", "raised", "displaced", "dilated", "central", "free", "acute", "full"}
)


def described(keys: Sequence[str], terms: Sequence[Term], lexicon: Lexicon) -> Iterator[tuple[Role, Term, Term, bool]]:
    """Yield each subject's role, the subject, an adjective that is about it, and whether that calls it normal."""
    for index, subject in enumerate(terms):
        if not subject.kinds & k.SUBJECT:
            continue
        for adjective in _adjectives_of(keys, terms, index):
            for role in subject.roles:
                if role.kind != "subjects":
                    continue
                said = {other.kind for other in adjective.roles if other.rule == role.rule}
                is_normal = adjective.kinds & k.NORMAL and lexicon.descriptions[role.rule][1].denied_if_normal
                if "abnormal" in said:
                    yield role, subject, adjective, False
                elif is_normal or "healthy" in said:
                    yield role, subject, adjective, True


def _adjectives_of(keys: Sequence[str], terms: Sequence[Term], index: int) -> list[Term]:
    subject = terms[index]
    following = terms[index + 1].kinds if index + 1 < len(terms) and terms[index + 1].start == subject.end else 0
    if following & _THING and not following & _PREDICATE and not subject.kinds & k.FINDING:
        return []  # "Large mediastinal mass" does not describe the mediastinum.
    before = list(_adjectives_before(keys, terms, index))
    if _is_a_place(terms, index):
        return before
    return [*before, *_adjectives_after(keys, terms, index, is_described=bool(before))]


def _adjectives_before(keys: Sequence[str], terms: Sequence[Term], index: int) -> Iterator[Term]:
    """Yield those of "tortuous and calcified aorta", "enlargement of the heart" and "normal heart and mediastinum"."""
    subject = terms[index]
    crossed_joint = crossed_subject = has_adjective = False
    for position in range(index - 1, -1, -1):
        term = terms[position]
        kinds, key = term.kinds, keys[term.start]
        if subject.start - term.end > _MAX_WORDS_BEFORE + 3 * crossed_subject:
            return
        if kinds & _ADJECTIVE:
            earlier = terms[max(position - 3, 0) : position]
            owner = next((other for other in reversed(earlier) if not other.kinds & _ADVERB), None)
            if owner and crossed_joint and not crossed_subject:  # "Heart normal, aorta tortuous."
                if owner.kinds & (k.SUBJECT | k.VERB | k.FINDING | k.NOUN) or keys[owner.start] == ":":
                    return
            elif owner and owner.kinds & k.SUBJECT and (owner.end, term.end) == (term.start, subject.start):
                return  # The same, without the comma.
            if not crossed_subject or not any(other.kinds & _PREDICATE for other in terms[index + 1 : index + 3]):
                yield term
            crossed_joint, has_adjective = False, True
        elif kinds & k.JOIN and key != ":":
            crossed_joint = True
        elif kinds & k.SUBJECT and not has_adjective and (crossed_joint or term.end == terms[position + 1].start):
            crossed_subject = crossed_joint
        elif kinds & _ENDS_NOUN_PHRASE or (kinds & k.PREPOSITION and key not in _TIES_TO_SUBJECT):
            return


def _is_a_place(terms: Sequence[Term], index: int) -> bool:
    """Whether the subject only says where something else is: "the opacity behind the heart has increased"."""
    if terms[index].kinds & k.FINDING:
        return False
    for position in range(index - 1, -1, -1):
        term = terms[position]
        if term.end != terms[position + 1].start:
            break
        if term.kinds & k.PREPOSITION:
            return any(other.kinds & _THING for other in terms[max(position - 3, 0) : position])
        if not term.kinds & (k.DEFINITE | k.QUALIFIER):
            break
    return False


def _adjectives_after(keys: Sequence[str], terms: Sequence[Term], index: int, *, is_described: bool) -> Iterator[Term]:
    """Yield those of "the heart and mediastinum are normal", "heart: enlarged" and "the heart is stable but large"."""
    subject = terms[index]
    has_predicate, in_place, is_shared = is_described, False, False
    for position in range(index + 1, len(terms)):
        term = terms[position]
        kinds, key = term.kinds, keys[term.start]
        if term.start - subject.end > _MAX_WORDS_AFTER or key == ";":
            return
        if kinds & _ADJECTIVE:
            if term.start != subject.end and _has_own_noun(keys, terms, position):
                if has_predicate or not kinds & k.NORMAL:
                    return
            elif not is_shared or not kinds & k.ABNORMAL or {"are", "/"} & set(keys[subject.end : term.start]):
                yield term
            has_predicate = True
        elif kinds & (k.SUBJECT | _THING):
            if in_place or any(role.kind == "subjects" and role in subject.roles for role in term.roles):
                continue
            if has_predicate or (kinds & k.FINDING and not subject.kinds & k.FINDING):
                return
            is_shared = True
        elif kinds & (k.PREPOSITION | k.CAUSE):
            in_place = True
        elif kinds & (k.VERB | k.STATE | k.AFFIRMS | k.BREAK) or key == ":":
            has_predicate, in_place = True, False
        elif kinds & k.JOIN:
            in_place = False


def _has_own_noun(keys: Sequence[str], terms: Sequence[Term], position: int) -> bool:
    """Whether an adjective describes a noun after it, as "large" does in "the heart is hidden by a large effusion"."""
    term = terms[position]
    end = term.end
    for other in terms[position + 1 : position + 6]:
        if other.start != end:
            break
        if other.kinds & (k.SUBJECT | _THING):
            return True
        if keys[other.start] != "of" and not other.kinds & (k.DEFINITE | k.QUALIFIER):
            return False
        end = other.end
    if end == len(keys):
        return False
    if end != term.end:
        return keys[term.end] == "of"
    earlier = (other for other in reversed(terms[max(position - 3, 0) : position]) if not other.kinds & _ADVERB)
    if next(earlier, term).kinds & k.VERB:  # "The heart is enlarged even so."
        return False
    return keys[term.start] in _PLAIN_ADJECTIVES and keys[end].isalpha() and not keys[end].endswith("ly")
