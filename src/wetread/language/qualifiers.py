"""The side, zone, severity, change, size and kinds that a sentence gives each of its findings."""

import re
from collections.abc import Sequence
from typing import NamedTuple, cast

from wetread.domain.labels import Change
from wetread.language.lexicon import Lexicon, Role, Term

_NUMBER = r"\d+(?:[.,]\d+)?"
_SIZE = re.compile(
    rf"(?<![\w.])(?P<old>(?:from|previously|was|prior) (?:\w+ )?)?"
    rf"(?P<numbers>{_NUMBER}(?: ?(?:[cm]m )?(?:x|by|to)? ?{_NUMBER}){{0,2}}) ?"
    r"(?P<unit>mm|cm|millimet\w+|centimet\w+)\b(?P<distance> (?:above|below|from|beyond|proximal|distal|past|short))?"
)
_NEGATIVE = frozenset({"no", "not", "without", "nor", "little", "neither"})
_STARTS_PHRASE = frozenset(
    {"joins", "breaks", "affirms", "alternatives", "prepositions", "causes", "links", "doubts_after"}
)
_ENDS_STATEMENT = frozenset({"breaks", "affirms", "denies_after"})


class Qualifiers(NamedTuple):
    """See `Mention` for each."""

    side: str | None = None
    zone: str | None = None
    severity: str | None = None
    change: Change | None = None
    size_mm: float | None = None
    kinds: tuple[str, ...] = ()
    change_words: tuple[int, int] | None = None


def qualify(
    keys: Sequence[str], terms: Sequence[Term], spans: Sequence[tuple[int, int]], lexicon: Lexicon
) -> dict[tuple[int, int], Qualifiers]:
    """Return the qualifiers of each finding of a sentence, by its span of words."""
    found = lexicon.qualifiers.find(keys)
    has_unit = any(key.endswith(("mm", "cm", "meter", "metre")) for key in keys)
    if not found and not has_unit:
        return dict.fromkeys(spans, Qualifiers())
    ordered = sorted(set(spans))
    qualified = {}
    for index, span in enumerate(ordered):
        previous = max((end for _, end in ordered[max(index - 3, 0) : index] if end <= span[0]), default=0)
        following = next((start for start, _ in ordered[index + 1 : index + 4] if start >= span[1]), None)
        start = _phrase_start(keys, terms, previous, span[0])
        limit = len(keys) if following is None else _phrase_start(keys, terms, span[1], following)
        end = _statement_end(keys, terms, span[1], limit)
        own = [(first, last, role) for first, last, roles in found if start <= first < end for role in roles]
        change, change_words = _change(keys, own, span, start)
        sides, zones = _values(own, "side", span), _values(own, "zone", span)
        qualified[span] = Qualifiers(
            side="bilateral" if len(sides) > 1 else next(iter(sides), None),
            zone=zones[0] if len(zones) == 1 else None,
            severity=next(reversed(_values(own, "severity", span)), None),
            change=change,
            size_mm=_size(" ".join(keys[start:end])) if has_unit else None,
            kinds=tuple(
                sorted(
                    {
                        role.value
                        for first, last, role in own
                        if role.kind == "kind" and first < span[1] and last > span[0]
                    }
                )
            ),
            change_words=change_words,
        )
    return qualified


def _phrase_start(keys: Sequence[str], terms: Sequence[Term], earliest: int, start: int) -> int:
    """Return where the noun phrase that ends in a finding starts, with any "increase in the" before it."""
    before = [term for term in terms if earliest <= term.start < start]
    for index in range(len(before) - 1, -1, -1):
        term, key = before[index], keys[before[index].start]
        if _STARTS_PHRASE.isdisjoint(term.kinds):
            continue
        left = before[index - 1] if index and before[index - 1].end == term.start else None
        is_adjective = left is not None and "qualifier" in left.kinds
        if (
            is_adjective
            and key in ("and", "or", "/", "to", ",", "than")
            and (earliest == 0 or _opens_item(before, index))
        ):
            continue  # "Left and right", "small to moderate".
        if key in ("of", "in") and left and not {"aspects", "change", "evidence"}.isdisjoint(left.kinds):
            continue
        if earliest == 0 and (
            key == ":" or not {"prepositions", "doubts_after", "affirms", "links"}.isdisjoint(term.kinds)
        ):
            continue  # Nothing else has been named, so "the left base shows" is about this finding.
        if earliest == 0 and key == "," and before[0].start == 0 and "prepositions" in before[0].kinds:
            continue
        return term.end
    return earliest


def _opens_item(before: Sequence[Term], index: int) -> bool:
    """Whether the adjectives before a joint start an item, instead of ending the last finding's phrase."""
    other = next((term for term in reversed(before[:index]) if "qualifier" not in term.kinds), None)
    return other is not None and not {"joins", "breaks", "affirms"}.isdisjoint(other.kinds)


def _statement_end(keys: Sequence[str], terms: Sequence[Term], start: int, limit: int) -> int:
    """Return where the words after a finding stop describing it."""
    after = [term for term in terms if start <= term.start < limit]
    for index, term in enumerate(after):
        key = keys[term.start]
        rest = after[index + 1 : index + 5]
        if key in ("which", "that", "since", "but") or (key in ("no", "not", "without") and _is_change(rest)):
            continue
        if not _ENDS_STATEMENT.isdisjoint(term.kinds):
            return term.start
        if key in (",", "and"):
            goes_on = rest and rest[0].start == term.end and "joins" not in rest[0].kinds
            has_subject = any(not {"subjects", "nouns", "ignore"}.isdisjoint(other.kinds) for other in rest[:3])
            is_place = (bool(rest) and "prepositions" in rest[0].kinds) or (
                index > 0 and "zone" in after[index - 1].kinds | {"zone" if "side" in after[index - 1].kinds else ""}
            )
            is_size = key == "," and term.end < len(keys) and keys[term.end][0].isdigit()
            if not is_size and not (goes_on and (is_place or not has_subject)):
                return term.start
    return limit


def _is_change(terms: Sequence[Term]) -> bool:
    return any("change" in term.kinds or "aspects" in term.kinds or "resolves" in term.kinds for term in terms[:3])


def _values(own: Sequence[tuple[int, int, Role]], kind: str, span: tuple[int, int]) -> list[str]:
    """Return the sides, zones or severities before and within a finding, or else those after it."""
    found = [(start, role.value) for start, _, role in own if role.kind == kind]
    before = [value for start, value in found if start < span[1]]
    return list(dict.fromkeys(before or [value for _, value in found]))


def _change(
    keys: Sequence[str], own: Sequence[tuple[int, int, Role]], span: tuple[int, int], start: int
) -> tuple[Change | None, tuple[int, int] | None]:
    """Return the change and its words. One that is denied, as in "not larger", is no change."""
    stable = None
    for first, last, role in own:
        if role.kind != "change" or (span[0] <= first < span[1] and role.value != "stable"):
            continue
        if role.value == "stable" or not _NEGATIVE.isdisjoint(keys[max(first - 4, start) : first]):
            stable = stable or (first, last)
        else:
            return cast("Change", role.value), (first, last)
    return ("stable", stable) if stable else (None, None)


def _size(words: str) -> float | None:
    for match in _SIZE.finditer(words):
        if not match["old"] and not match["distance"]:
            largest = max(float(number.replace(",", ".")) for number in re.findall(_NUMBER, match["numbers"]))
            return round(largest * (10 if match["unit"].startswith("c") else 1), 1)
    return None
