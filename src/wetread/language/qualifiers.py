"""The side, zone, severity, change, size and kinds that a sentence gives each of its findings."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import cast

from msgspec import Struct

from wetread.domain.labels import Change
from wetread.language import kinds as k
from wetread.language.lexicon import Lexicon, Role, Term

Words = tuple[int, int]
"""A span of a sentence, counted in words."""

_NUMBER = r"\d+(?:[.,]\d+)?"
_SIZE = re.compile(
    r"(?<![\w.])(?P<old>(?:from|previously|was|prior) (?:\w+ )?)?"
    rf"(?P<numbers>{_NUMBER}(?:(?: ?(?:[cm]m ?)?(?:x|by) ?| to | ){_NUMBER}){{0,2}}) ?"
    r"(?P<unit>mm|cm|millimet\w+|centimet\w+)\b"
    r"(?P<distance> (?:above|below|beyond|proximal|distal|past|short|from(?! \d)))?"
)
_ADJECTIVE = re.compile(
    r"(?:al|ar|ic|ous|fied|ive|ior|use|ary|chy|zy|ky|\d(?:st|nd|rd|th)|first|second|third|[^wng]th)$"
)
_NEGATIVE = frozenset({"no", "not", "without", "nor", "little", "neither"})
_STARTS_PHRASE = k.JOIN | k.BREAK | k.AFFIRMS | k.ALTERNATIVE | k.PREPOSITION | k.CAUSE | k.LINK | k.DOUBTS_AFTER
_ABOUT_CHANGE = k.CHANGE | k.ASPECT | k.RESOLVES
_MAX_WORDS = 30  # How far a qualifier can be from its finding.


class Qualifiers(Struct, frozen=True, gc=False):
    """See `Mention` for each."""

    side: str | None = None
    zone: str | None = None
    severity: str | None = None
    change: Change | None = None
    size_mm: float | None = None
    kinds: tuple[str, ...] = ()
    change_words: Words | None = None


def qualify(
    keys: Sequence[str], terms: Sequence[Term], spans: Sequence[Words], lexicon: Lexicon
) -> dict[Words, Qualifiers]:
    """Return the qualifiers of the findings at these spans. Each has the words between it and its neighbours."""
    found = lexicon.qualifiers.find(keys)
    has_size = _SIZE.search(" ".join(keys)) is not None
    if not found and not has_size:
        return dict.fromkeys(spans, Qualifiers())
    phrase_of = _noun_phrases(keys, terms, spans)
    ordered = sorted(set(phrase_of.values()))
    term_starts, found_starts = [term.start for term in terms], [start for start, _, _ in found]

    def between(start: int, end: int) -> Sequence[Term]:
        return terms[bisect_left(term_starts, start) : bisect_left(term_starts, end)]

    qualified = {}
    for index, span in enumerate(ordered):
        earliest = max(
            0, span[0] - _MAX_WORDS, *(end for _, end in ordered[max(index - 3, 0) : index] if end <= span[0])
        )
        start = _phrase_start(keys, between(earliest, span[0]), earliest)
        limit = min(len(keys), span[1] + _MAX_WORDS)
        following = next((first for first, _ in ordered[index + 1 : index + 4] if span[1] <= first < limit), None)
        if following is not None:
            limit = _phrase_start(keys, between(span[1], following), span[1])
        end = _statement_end(keys, between(span[1], limit), limit)
        own = found[bisect_left(found_starts, start) : bisect_left(found_starts, end)]
        size = _size(" ".join(keys[start:end])) if has_size else None
        qualified[span] = _qualifiers(keys, own, span, start, size)
    return {span: qualified[phrase] for span, phrase in phrase_of.items()}


def _noun_phrases(keys: Sequence[str], terms: Sequence[Term], spans: Sequence[Words]) -> dict[Words, Words]:
    """Return the whole phrase that each span is in. The two of "calcified left nodule" share their qualifiers."""
    groups: list[list[Words]] = []
    joints = {term.start for term in terms if term.kinds & (_STARTS_PHRASE | k.VERB | k.DENIES)}
    for span in sorted(set(spans)):
        end = groups[-1][-1][1] if groups else -1
        is_modifier = 0 < end < span[0] <= end + 5 and _ADJECTIVE.search(keys[end - 1])
        if span[0] == end or (is_modifier and joints.isdisjoint(range(end, span[0])) and span[1] - span[0] <= 2):
            groups[-1].append(span)
        else:
            groups.append([span])
    return {span: (group[0][0], group[-1][1]) for group in groups for span in group}


def _qualifiers(
    keys: Sequence[str], found: Sequence[tuple[int, int, list[Role]]], span: Words, start: int, size: float | None
) -> Qualifiers:
    """Return what the phrases around a finding give. For side, zone and severity, those before it win."""
    before: dict[str, list[str]] = {}
    after: dict[str, list[str]] = {}
    kinds = set()
    change: Change | None = None
    change_words = None
    changes_at = {first for first, _, roles in found if roles[0].kind == "change"}
    for first, last, roles in found:
        is_inside = first < span[1] and last > span[0]
        for kind, value, _ in roles:
            if kind == "kind" and is_inside:
                kinds.add(value)
            elif kind == "severity" and last in changes_at and keys[last] not in ("stable", "new", "persistent"):
                continue  # "Slightly improved" grades the change.
            elif kind != "change":
                (before if first < span[1] else after).setdefault(kind, []).append(value)
            elif change in (None, "stable") and (value == "stable" or not is_inside):
                is_denied = not _NEGATIVE.isdisjoint(keys[max(first - 4, start) : first])  # "Not larger."
                change, change_words = "stable" if is_denied else cast("Change", value), (first, last)
    given = after | before
    sides, zones = set(given.get("side", ())), set(given.get("zone", ()))
    return Qualifiers(
        side="bilateral" if len(sides) > 1 else next(iter(sides), None),
        zone=zones.pop() if len(zones) == 1 else None,
        severity=given["severity"][-1] if "severity" in given else None,
        change=change,
        size_mm=size,
        kinds=tuple(sorted(kinds)),
        change_words=change_words,
    )


def _phrase_start(keys: Sequence[str], before: Sequence[Term], earliest: int) -> int:
    """Return where the noun phrase after these terms starts, with any "increase in the" before it."""
    is_first = earliest == 0
    for index in range(len(before) - 1, -1, -1):
        term, key = before[index], keys[before[index].start]
        if not term.kinds & _STARTS_PHRASE or (is_first and key in ("(", ")")):
            continue
        left = before[index - 1].kinds if index and before[index - 1].end == term.start else 0
        is_adjective = left & k.QUALIFIER or (
            is_first and not left and term.start and _ADJECTIVE.search(keys[term.start - 1])
        )
        joins_adjectives = is_adjective and key in ("and", "or", "/", "to", ",", "than")
        if joins_adjectives and (is_first or _adjectives_open_item(before[:index])):
            continue  # "Left and right", "small to moderate".
        if key in ("of", "in") and left & (k.ASPECT | k.CHANGE | k.EVIDENCE):
            continue
        # Nothing else has been named, so "the left base shows" and "on the left," are about this finding.
        if is_first and (key == ":" or not term.kinds & (k.JOIN | k.BREAK | k.ALTERNATIVE)):
            continue
        if is_first and key == "," and before[0].start == 0 and before[0].kinds & k.PREPOSITION:
            continue
        return term.end
    return earliest


def _adjectives_open_item(terms: Sequence[Term]) -> bool:
    """Whether the adjectives that end these terms start an item, instead of ending the last finding's phrase."""
    other = next((term for term in reversed(terms) if not term.kinds & (k.QUALIFIER | k.OPENER)), None)
    return other is not None and bool(other.kinds & (k.JOIN | k.BREAK | k.AFFIRMS))


def _statement_end(keys: Sequence[str], after: Sequence[Term], limit: int) -> int:
    """Return where the words after a finding stop describing it."""
    for index, term in enumerate(after):
        key, rest = keys[term.start], after[index + 1 : index + 4]
        if key in ("which", "since", "but"):
            continue
        if term.kinds & k.DENIES_AFTER and any(other.kinds & _ABOUT_CHANGE for other in rest):
            continue
        if term.kinds & (k.BREAK | k.AFFIRMS | k.DENIES_AFTER) and not _leads_to_change(after[index + 1 : index + 6]):
            return term.start
        if key in (",", "and") and not (key == "," and term.end < len(keys) and keys[term.end][0].isdigit()):
            if not rest or rest[0].start != term.end:
                return term.start
            is_further_place = rest[0].kinds & k.PREPOSITION or (index and after[index - 1].kinds & (k.SIDE | k.ZONE))
            if not is_further_place and any(other.kinds & (k.SUBJECT | k.NOUN | k.IGNORED) for other in rest):
                return term.start
    return limit


def _leads_to_change(terms: Sequence[Term]) -> bool:
    """Whether these terms end a phrase like "shows a slight increase" or "with interval decrease in size"."""
    is_noun = [bool(term.kinds & k.ASPECT and term.kinds & k.CHANGE) for term in terms]
    return any(is_noun) and not any(term.kinds & (k.NOUN | k.SUBJECT) for term in terms)


def _size(words: str) -> float | None:
    """Return the largest dimension in millimetres, passing over distances and earlier sizes."""
    for match in _SIZE.finditer(words):
        if not match["old"] and not match["distance"]:
            largest = max(float(number.replace(",", ".")) for number in re.findall(_NUMBER, match["numbers"]))
            return round(largest * (10 if match["unit"].startswith("c") else 1), 1)
    return None
