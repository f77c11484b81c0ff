"""Splitting a sentence into clauses, each a list of items.

"No effusion or fracture, stable nodule" has two clauses. The first has two items, and "no" covers both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wetread.language.lexicon import Term

DENIES_AFTER = frozenset({"denies_after", "denies_either"})
LOOKS_AHEAD = DENIES_AFTER | {"doubts_after", "doubts_either", "sets_aside", "excludes", "unable", "resolves"}
LOOKS_BACK = frozenset({"denies_before", "doubts_before", "sets_aside_before", "excluded", "past_before"})
LEADS_ON = frozenset({"verbs", "links", "idle", "affirms", "reporting"})
"""What may stand between a cue and the thing that it is about: "does not *clearly appear to show* a fracture"."""

_IDLE = frozenset({"idle"})
_SPLITS = frozenset({"joins", "breaks", "affirms", "alternatives"})
_LIST_JOINTS = frozenset({",", "and", "or", "/", "+/-"})
_PREDICATES = LOOKS_BACK | {"verbs", "states", "normal"}
_STARTS_STATEMENT = frozenset({"verbs", "sets_aside", "future", "definite", "openers", "denies_after", "partly"})
_DESCRIBES = frozenset({"side", "zone", "severity", "change", "states"})
_MAX_TERMS_PER_CLAUSE = 80  # Keeps text without full stops from taking quadratic time.


@dataclass(slots=True)
class Item:
    """The words between two commas, conjunctions or other joints. Positions count words."""

    joint: str
    """The key of the word before it; "or" for any word that offers an alternative."""
    start: int
    end: int = 0
    terms: list[Term] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)

    def opens_with(self, kinds: frozenset[str]) -> bool:
        return bool(self.terms) and self.terms[0].start == self.start and not kinds.isdisjoint(self.terms[0].kinds)


Clause = list[Item]


def split_clauses(keys: Sequence[str], terms: Sequence[Term]) -> list[Clause]:
    """Return a sentence's clauses. A remark in brackets is a clause of its own, after the others."""
    remarks: list[Clause] = []
    if "(" in keys:
        terms, remarks = _without_remarks(keys, terms)
    return _clauses(keys, _items(keys, terms, 0, len(keys))) + remarks


def _without_remarks(keys: Sequence[str], terms: Sequence[Term]) -> tuple[list[Term], list[Clause]]:
    """Set apart what is in brackets, unless it is just a verdict on the words before: "fracture (healed)"."""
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
        is_verdict = sum(word.end - word.start for word in inside) == term.start - bracket.end and len(inside) <= 2
        if is_verdict:
            outside += [bracket._replace(kinds=_IDLE), *inside, term._replace(kinds=_IDLE)]
        else:
            items = _items(keys, inside, bracket.end, term.start)
            items[0].joint = "("
            remarks += _clauses(keys, items)
        opened_at = None
    return outside, remarks


def _items(keys: Sequence[str], terms: Sequence[Term], start: int, end: int) -> list[Item]:
    item = Item("", start)
    items = [item]
    after_cue = -1  # The position at which a cue still waits for what it is about.
    for term in terms:
        kinds, joint = term.kinds, keys[term.start]
        is_awaited = term.start == after_cue and joint not in _LIST_JOINTS and joint != ";"
        if (_SPLITS.isdisjoint(kinds) or is_awaited) and len(item.terms) < _MAX_TERMS_PER_CLAUSE:
            item.terms.append(term)
            item.kinds |= kinds
            if not LOOKS_AHEAD.isdisjoint(kinds) or (is_awaited and _continues_cue(term)):
                after_cue = term.end
            continue
        if "alternatives" in kinds:
            joint = "or"
        elif "affirms" in kinds:
            joint = "affirms"
        if item.start == term.start and item.joint in _LIST_JOINTS and (joint in _LIST_JOINTS or item.joint == ","):
            item.joint, item.start = joint, term.end  # ", or" and "and/or" are one joint.
        else:
            item.end = term.start
            item = Item(joint, term.end)
            items.append(item)
    item.end = end
    return items


def _continues_cue(term: Term) -> bool:
    return not (LEADS_ON.isdisjoint(term.kinds) and {"evidence", "prepositions", "definite"}.isdisjoint(term.kinds))


def _clauses(keys: Sequence[str], items: Sequence[Item]) -> list[Clause]:
    clause = [items[0]]
    clauses, kinds, size = [clause], set(items[0].kinds), len(items[0].terms)
    for index in range(1, len(items)):
        item = items[index]
        if item.joint not in _LIST_JOINTS or size > _MAX_TERMS_PER_CLAUSE or _is_new(keys, items, index, kinds):
            clause, kinds, size = [], set(), 0
            clauses.append(clause)
        clause.append(item)
        kinds |= item.kinds
        size += len(item.terms) + 1
    return clauses


def _is_new(keys: Sequence[str], items: Sequence[Item], index: int, kinds_so_far: set[str]) -> bool:
    """Whether the item after a comma or "and" starts a statement, instead of continuing a list."""
    item, previous = items[index], items[index - 1]
    if item.joint not in (",", "and"):
        return item.joint == "or" and "verbs" in kinds_so_far and item.opens_with(frozenset({"future"}))
    if _is_adjective(keys, previous):  # "Left and right", "new, small or subtle".
        return False
    is_denied = not DENIES_AFTER.isdisjoint(kinds_so_far)
    has_predicate = not _PREDICATES.isdisjoint(item.kinds)
    if item.opens_with(_STARTS_STATEMENT) and (is_denied or has_predicate or "finding" in kinds_so_far):
        is_plain_list = not is_denied and item.joint == "and" and _PREDICATES.isdisjoint(kinds_so_far)
        # "The effusion and the edema have resolved."
        return not (is_plain_list and item.opens_with(frozenset({"definite"})) and not _is_singular(keys, item))
    if _ends_in_or(items, index):
        return is_denied and item.opens_with(frozenset({"side"})) and "zone" in item.kinds
    if has_predicate and not _PREDICATES.isdisjoint(kinds_so_far):
        return True
    if "subjects" in item.kinds and "finding" not in item.kinds and not kinds_so_far.isdisjoint(LOOKS_AHEAD):
        return True
    if is_denied:
        return _is_described(keys, item) or not (LOOKS_BACK | LOOKS_AHEAD).isdisjoint(item.kinds)
    if kinds_so_far.isdisjoint(LOOKS_AHEAD):
        return item.joint == "and" and _is_singular(keys, item)
    # After a doubt or a question, "and" goes on with the list more readily than a comma does.
    return has_predicate or (item.joint == "," and _is_described(keys, item))


def _is_adjective(keys: Sequence[str], item: Item) -> bool:
    """Whether an item ends in a word that still waits for its noun."""
    if not item.terms or "finding" in item.kinds or "subjects" in item.kinds:
        return False
    last = item.terms[-1]
    return last.end == item.end and "qualifier" in last.kinds and {"aspects", "states"}.isdisjoint(last.kinds)


def _is_singular(keys: Sequence[str], item: Item) -> bool:
    return not {"is", "was", "has"}.isdisjoint(keys[item.start : item.end])


def _is_described(keys: Sequence[str], item: Item) -> bool:
    """Whether an item has a side, size or state of its own, as the items of a denied list seldom do."""
    words = keys[item.start : item.end]
    if words[:1] in (["large"], ["new"]) and "side" not in item.kinds:
        return False
    return not _DESCRIBES.isdisjoint(item.kinds) or any(word[0].isdigit() for word in words)


def _ends_in_or(items: Sequence[Item], index: int) -> bool:
    """Whether the list goes on from this item to an "or", before any verb or cue."""
    for item, following in zip(items[index : index + 12], items[index + 1 : index + 13], strict=False):
        if following.joint not in _LIST_JOINTS or not (_PREDICATES | LOOKS_AHEAD).isdisjoint(item.kinds):
            return False
        if following.joint == "or":
            return True
    return False
