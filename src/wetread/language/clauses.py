"""Splitting a sentence into clauses, each a list of items.

"No effusion or fracture, stable nodule" has two clauses. The first has two items, and "no" covers both.
"""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from wetread.language import kinds as k
from wetread.language.lexicon import Term

LIST_JOINTS = frozenset({",", "and", "or", "/", "+/-"})
_SHOWS = frozenset({"show", "showed", "demonstrate", "reveal", "revealed"})
_SPLITS = k.JOIN | k.BREAK | k.AFFIRMS | k.ALTERNATIVE
_AWAITS_OBJECT = k.LOOKS_AHEAD & ~(k.RESOLVES | k.DENIES_EITHER)
_KEEPS_CUE_WAITING = k.LEADS_ON | k.EVIDENCE | k.PREPOSITION | k.DEFINITE
_PREDICATE = k.LOOKS_BACK | k.VERB | k.STATE | k.NORMAL
_STARTS_STATEMENT = k.VERB | k.SETS_ASIDE | k.FUTURE | k.DEFINITE | k.OPENER | k.DENIES_AFTER
_MAX_TERMS_PER_CLAUSE = 80  # Keeps text without full stops from taking quadratic time.
_MAX_LIST_ITEMS = 12


class Item(Struct):
    """The words between two commas, conjunctions or other joints. Positions count words."""

    joint: str
    """The key of the word before it; "or" for any word that offers an alternative."""
    start: int
    end: int
    terms: list[Term]
    kinds: int = 0
    """The kinds of all its terms."""

    @property
    def opening(self) -> int:
        """The kinds of its first word."""
        return self.terms[0].kinds if self.terms and self.terms[0].start == self.start else 0


Clause = list[Item]


def split_clauses(keys: Sequence[str], terms: Sequence[Term]) -> list[Clause]:
    """Return a sentence's clauses. A remark in brackets is a clause of its own, after the others."""
    remarks: list[Clause] = []
    if "(" in keys:
        terms, remarks = _without_remarks(keys, terms)
    return _clauses(keys, _items(keys, terms, 0, len(keys))) + remarks


def _without_remarks(keys: Sequence[str], terms: Sequence[Term]) -> tuple[list[Term], list[Clause]]:
    """Set apart what is in brackets, unless it is just a verdict on the words before: "fracture (resolved)"."""
    outside: list[Term] = []
    remarks: list[Clause] = []
    opened_at = None
    for term in terms:
        if keys[term.start] == "(":
            opened_at = len(outside)
        if keys[term.start] != ")" or opened_at is None:
            outside.append(term)
            continue
        bracket, *inside = outside[opened_at:]
        del outside[opened_at:]
        opened_at = None
        if len(inside) <= 2 and sum(word.end - word.start for word in inside) == term.start - bracket.end:
            outside += [replace(bracket, kinds=k.IDLE), *inside, replace(term, kinds=k.IDLE)]
        else:
            items = _items(keys, inside, bracket.end, term.start)
            items[0].joint = "("
            remarks += _clauses(keys, items)
    return outside, remarks


def _items(keys: Sequence[str], terms: Sequence[Term], start: int, end: int) -> list[Item]:
    item = Item("", start, end, [])
    items = [item]
    waiting_at = -1  # A cue that has not yet met its object is not cut off: "no evidence of:", "does not show".
    for term in terms:
        kinds, joint = term.kinds, keys[term.start]
        is_awaited = term.start == waiting_at and (
            not kinds & _SPLITS or kinds & k.AFFIRMS or joint in (":", "with", "post")
        )
        if kinds & k.AFFIRMS and joint in _SHOWS and item.opening & k.DENIES and not item.kinds & k.FINDING:
            is_awaited = True  # "Neither lung shows".
        if (is_awaited or not kinds & _SPLITS) and len(item.terms) < _MAX_TERMS_PER_CLAUSE:
            item.terms.append(term)
            item.kinds |= kinds
            if kinds & _AWAITS_OBJECT or (is_awaited and kinds & _KEEPS_CUE_WAITING):
                waiting_at = term.end
            continue
        if kinds & k.ALTERNATIVE:
            joint = "or"
        elif kinds & k.AFFIRMS:
            joint = "affirms"
        if item.start == term.start and item.joint in LIST_JOINTS and (joint in LIST_JOINTS or item.joint == ","):
            item.joint, item.start = joint, term.end  # ", or" and "and/or" are one joint.
        else:
            item.end = term.start
            item = Item(joint, term.end, end, [])
            items.append(item)
    return items


def _clauses(keys: Sequence[str], items: Sequence[Item]) -> list[Clause]:
    clauses: list[Clause] = []
    kinds = size = 0
    for index, item in enumerate(items):
        if (
            not index
            or item.joint not in LIST_JOINTS
            or size > _MAX_TERMS_PER_CLAUSE
            or _is_new(keys, items, index, kinds)
        ):
            clauses.append([])
            kinds = size = 0
        clauses[-1].append(item)
        kinds |= item.kinds
        size += len(item.terms) + 1
    return clauses


def _is_new(keys: Sequence[str], items: Sequence[Item], index: int, earlier: int) -> bool:
    """Whether an item starts a statement, instead of continuing the list whose kinds are `earlier`."""
    item = items[index]
    if item.joint not in (",", "and"):
        return False
    if _ends_in_adjective(items[index - 1]) and not item.opening & k.DEFINITE:
        return False
    is_denied, has_predicate, opening = earlier & k.DENIES, item.kinds & _PREDICATE, item.opening
    if opening & _STARTS_STATEMENT and (is_denied or has_predicate or earlier & k.FINDING):
        # In "the effusion and the edema have resolved", "the" starts only the second half of a subject.
        in_subject = item.joint == "and" and opening & k.DEFINITE and not is_denied and not earlier & _PREDICATE
        return not in_subject or _has_singular_verb(keys, item)
    if item.joint == "," and opening & k.LINK and keys[item.start] in ("consistent", "compatible", "in", "c"):
        return bool(is_denied)  # "No lung markings, consistent with ..."
    if _list_ends_in_or(items, index):
        return bool(is_denied and opening & k.SIDE and item.kinds & k.ZONE)
    if has_predicate and earlier & _PREDICATE:
        return True
    if not earlier & k.LOOKS_AHEAD:
        return item.joint == "and" and _has_singular_verb(keys, item)
    if item.kinds & k.SUBJECT and not item.kinds & k.FINDING:
        return not opening & k.ABNORMAL or not is_denied  # "No effusion, heart enlarged."
    if is_denied:
        return _is_described(keys, item) or bool(item.kinds & (k.LOOKS_BACK | k.LOOKS_AHEAD) or opening & k.EVIDENCE)
    # After a doubt or a question, "and" goes on with the list more readily than a comma does.
    return bool(has_predicate) or (item.joint == "," and _is_described(keys, item))


def _ends_in_adjective(item: Item) -> bool:
    """Whether an item's last word still waits for its noun, as in "left and right"."""
    if not item.terms or item.kinds & (k.FINDING | k.SUBJECT):
        return False
    last = item.terms[-1]
    return last.end == item.end and bool(last.kinds & k.QUALIFIER) and not last.kinds & (k.ASPECT | k.STATE)


def _has_singular_verb(keys: Sequence[str], item: Item) -> bool:
    return any(term.kinds & k.VERB and keys[term.start] in ("is", "was", "has") for term in item.terms)


def _is_described(keys: Sequence[str], item: Item) -> bool:
    """Whether an item has a side, size or state of its own, as the items of a denied list seldom do."""
    words = keys[item.start : item.end]
    if words[:1] in (["large"], ["new"]) and not item.kinds & k.SIDE:
        return False
    if any(word in ("a", "an") and before not in ("of", "for") for before, word in pairwise(words)):
        return True  # An unknown verb: "no edema and developed a pneumothorax".
    return bool(item.kinds & (k.QUALIFIER | k.STATE)) or any(word[0].isdigit() for word in words)


def _list_ends_in_or(items: Sequence[Item], index: int) -> bool:
    """Whether the list goes on from this item to an "or", before any verb or cue."""
    for position in range(index + 1, min(index + _MAX_LIST_ITEMS, len(items))):
        joint = items[position].joint
        if joint not in LIST_JOINTS or items[position - 1].kinds & (_PREDICATE | k.LOOKS_AHEAD):
            return False
        if joint == "or":
            return True
    return False
