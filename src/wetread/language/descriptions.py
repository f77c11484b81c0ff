"""Findings that are stated as a subject and an adjective, as in "the joint is wide" or "widening of the joint"."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wetread.language.lexicon import Lexicon, Role, Term

_MAX_WORDS_BEFORE, _MAX_WORDS_AFTER = 5, 14  # How far from its subject an adjective can be.
_THINGS = frozenset({"finding", "nouns", "ignore", "other_sites"})
_ADJECTIVES = frozenset({"abnormal", "healthy", "normal"})
_ENDS_SUBJECT = _ADJECTIVES | {"verbs", "states"}
_TIES_TO_SUBJECT = frozenset({"of", "in", "into", "within", "at", "involving", "along", "for", "to"})


class Described(NamedTuple):
    """A subject and what is said of it."""

    role: Role
    """The subject's role, which gives the finding and the rule."""
    subject: Term
    adjective: Term
    is_normal: bool


def described(keys: Sequence[str], terms: Sequence[Term], lexicon: Lexicon) -> Iterator[Described]:
    """Yield each subject of a sentence with the adjectives that are about it."""
    adjectives = [term for term in terms if not _ADJECTIVES.isdisjoint(term.kinds)]
    if not adjectives:
        return
    any_normal = any("normal" in term.kinds for term in adjectives)
    rules = {role.rule for term in adjectives for role in term.roles}
    for index, subject in enumerate(terms):
        if "subjects" not in subject.kinds:
            continue
        candidates = None
        for role in subject.roles:
            if role.kind != "subjects":
                continue
            takes_normal = any_normal and lexicon.descriptions[role.rule][1].denied_if_normal
            if not takes_normal and role.rule not in rules:
                continue
            if candidates is None:
                candidates = _adjectives_of(keys, terms, index)
            for adjective in candidates:
                if Role("abnormal", role.value, role.rule) in adjective.roles:
                    yield Described(role, subject, adjective, is_normal=False)
                elif (takes_normal and "normal" in adjective.kinds) or Role("healthy", *role[1:]) in adjective.roles:
                    yield Described(role, subject, adjective, is_normal=True)


def _adjectives_of(keys: Sequence[str], terms: Sequence[Term], index: int) -> list[Term]:
    subject = terms[index]
    following = terms[index + 1] if index + 1 < len(terms) and terms[index + 1].start == subject.end else None
    is_modifier = following and not _THINGS.isdisjoint(following.kinds) and _ENDS_SUBJECT.isdisjoint(following.kinds)
    if is_modifier and "finding" not in subject.kinds:  # "Large mediastinal mass" does not describe the mediastinum.
        return []
    before = list(_adjectives_before(keys, terms, index))
    if _is_a_place(keys, terms, index):
        return before
    return [*before, *_adjectives_after(keys, terms, index, is_described=bool(before))]


def _adjectives_before(keys: Sequence[str], terms: Sequence[Term], index: int) -> Iterator[Term]:
    """Yield those of "tortuous and calcified aorta", "enlargement of the heart" and "normal heart and mediastinum"."""
    subject = terms[index]
    crossed_joint = crossed_subject = False
    for position in range(index - 1, max(index - 12, -1), -1):
        term = terms[position]
        kinds, key = term.kinds, keys[term.start]
        if subject.start - term.end > _MAX_WORDS_BEFORE + 3 * crossed_subject:
            return
        if not _ADJECTIVES.isdisjoint(kinds):
            owner = terms[position - 1] if position else None
            has_owner = owner and not {"subjects", "verbs", "finding", "nouns", "joins"}.isdisjoint(owner.kinds)
            has_owner = has_owner and owner and (keys[owner.start] == ":" or "joins" not in owner.kinds)
            if has_owner and crossed_joint and not crossed_subject:  # "Heart normal, aorta tortuous."
                return
            if (
                has_owner
                and owner
                and "subjects" in owner.kinds
                and owner.end == term.start
                and term.end == subject.start
            ):
                return  # The same, without the comma.
            if not crossed_subject or not _has_own_adjective(terms, index):
                yield term
            crossed_joint = False
        elif "joins" in kinds and key != ":":
            crossed_joint = True
        elif "subjects" in kinds and (crossed_joint or term.end == terms[position + 1].start):
            crossed_subject = crossed_joint
        elif "prepositions" in kinds:
            if key not in _TIES_TO_SUBJECT:
                return
        elif not kinds <= {
            "qualifier",
            "side",
            "zone",
            "severity",
            "change",
            "definite",
            "idle",
            "openers",
            "partly",
            "evidence",
            "aspects",
            "reporting",
            "verbs",
            "links",
        }:
            return


def _has_own_adjective(terms: Sequence[Term], index: int) -> bool:
    return any(not _ENDS_SUBJECT.isdisjoint(term.kinds) for term in terms[index + 1 : index + 3])


def _is_a_place(keys: Sequence[str], terms: Sequence[Term], index: int) -> bool:
    """Whether the subject only says where something else is: "the opacity behind the heart has increased"."""
    start = terms[index].start
    for position in range(index - 1, max(index - 6, -1), -1):
        term = terms[position]
        if term.end != start:
            return False
        if "prepositions" in term.kinds:
            has_owner = any(not _THINGS.isdisjoint(other.kinds) for other in terms[max(position - 3, 0) : position])
            return has_owner and "finding" not in terms[index].kinds
        if "definite" not in term.kinds and "qualifier" not in term.kinds:
            return False
        start = term.start
    return False


def _adjectives_after(keys: Sequence[str], terms: Sequence[Term], index: int, *, is_described: bool) -> Iterator[Term]:
    """Yield those of "the heart and mediastinum are normal", "heart: enlarged" and "the heart is stable but large"."""
    subject = terms[index]
    has_predicate, in_place, shares = is_described, False, False
    for position in range(index + 1, len(terms)):
        term = terms[position]
        kinds, key = term.kinds, keys[term.start]
        if term.start - subject.end > _MAX_WORDS_AFTER or key == ";":
            return
        if not _ADJECTIVES.isdisjoint(kinds):
            is_adjacent = term.start == subject.end
            if not is_adjacent and _has_own_noun(keys, terms, position):
                if has_predicate or "normal" not in kinds:
                    return
            elif (
                not shares
                or "normal" in kinds
                or "healthy" in kinds
                or not {"are", "/"}.isdisjoint(keys[subject.end : term.start])
            ):
                yield term
            has_predicate = True
        elif "subjects" in kinds or not _THINGS.isdisjoint(kinds):
            is_same = any(role.kind == "subjects" and role in subject.roles for role in term.roles)
            if is_same or in_place:
                continue
            if has_predicate or ("finding" in kinds and "finding" not in subject.kinds):
                return
            shares = True
        elif "prepositions" in kinds or "causes" in kinds:
            in_place = True
        elif "verbs" in kinds or "states" in kinds or "affirms" in kinds or key == ":":
            has_predicate, in_place = True, False
        elif "joins" in kinds or "breaks" in kinds:
            in_place = False
            has_predicate = has_predicate or "breaks" in kinds


def _has_own_noun(keys: Sequence[str], terms: Sequence[Term], position: int) -> bool:
    """Whether an adjective describes a noun after it, as "large" does in "the heart is hidden by a large effusion"."""
    term = terms[position]
    end = term.end
    for other in terms[position + 1 : position + 6]:
        if other.start != end:
            break
        if "subjects" in other.kinds or not _THINGS.isdisjoint(other.kinds):
            return (
                not any(role.kind == "subjects" and Role("abnormal", *role[1:]) in term.roles for role in other.roles)
                or "subjects" in other.kinds
            )
        if keys[other.start] == "of" or "definite" in other.kinds or "qualifier" in other.kinds:
            end = other.end
        else:
            return False
    # An unknown word follows. It is a noun, unless it is an adverb or the adjective is itself a noun or a phrase.
    if end != term.end:
        return keys[term.end] == "of" and end < len(keys)
    return (
        end < len(keys)
        and not keys[end].endswith("ly")
        and keys[end].isalpha()
        and "severity" in term.kinds | _size_kinds(keys[term.start])
    )


def _size_kinds(key: str) -> set[str]:
    return (
        {"severity"}
        if key
        in ("enlarged", "prominent", "increased", "decreased", "low", "wide", "reduced", "calcified", "borderline")
        else set()
    )
