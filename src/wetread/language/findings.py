"""From a report's mentions to one state per finding."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wetread.domain.labels import Change, Mention
from wetread.vocabulary import Vocabulary

_STRENGTH = {"absent": 0, "uncertain": 1, "present": 2}
# Where one side is worse and the other better, the worse matters more.
_CHANGE_ORDER: tuple[Change | None, ...] = ("new", "worse", "better", "stable", "resolved", None)


def settle(
    report: Iterable[Mention], addenda: Iterable[Sequence[Mention]], vocabulary: Vocabulary
) -> tuple[Mention, ...]:
    """Return one mention for each finding, with the broader findings that they imply.

    Within the report the strongest mention stands, so that "no left effusion" cannot hide one on the right.
    An addendum overrules what came before it.
    """
    mentions = list(report)
    for addendum in addenda:
        mentions = [old for old in mentions if not any(_overrules(new, old, vocabulary) for new in addendum)]
        mentions += addendum
    settled: dict[str, Mention] = {}
    denials = {(mention.name, mention.side): mention for mention in mentions if mention.state == "absent"}.values()
    for mention in mentions:
        if _is_sign(mention) and any(_denies(denial, mention, vocabulary) for denial in denials):
            continue
        settled[mention.name] = _merged(settled.get(mention.name), mention)
    for broader, narrower in vocabulary.children.items():
        included = [settled[name] for name in narrower if name in settled]
        # To deny a consolidation is not to deny every opacity; only "nodule or mass" is just the sum of its parts.
        is_whole = len(included) == len(narrower) and vocabulary[broader].sum_of_children
        for mention in included:
            if mention.state != "absent" or is_whole:
                implied = replace(mention, name=broader, cui=vocabulary[broader].cui)
                settled[broader] = _merged(settled.get(broader), implied)
    return tuple(settled.values())


def _overrules(new: Mention, old: Mention, vocabulary: Vocabulary) -> bool:
    if new.state != "absent":
        # It corrects the state or the side. A bare repeat, or another device, only adds to what was said.
        corrects_side = bool(new.side and old.side) and new.side != old.side and not new.kinds
        return new.name == old.name and (new.state != old.state or corrects_side)
    return _denies(new, old, vocabulary)


def _is_sign(mention: Mention) -> bool:
    """Whether the doubt is the vocabulary's and not the writer's, as with a blunted angle for an effusion."""
    return mention.state == "uncertain" and mention.cue is None


def _denies(new: Mention, old: Mention, vocabulary: Vocabulary) -> bool:
    if new.state != "absent":
        return False
    is_elsewhere = bool(new.side and old.side) and new.side not in (old.side, "bilateral")
    return not is_elsewhere and (new.name == old.name or new.name in vocabulary.ancestors(old.name))


def _merged(first: Mention | None, second: Mention) -> Mention:
    """Return the stronger of two mentions, or both in one if they agree."""
    if first is None or _STRENGTH[second.state] > _STRENGTH[first.state]:
        return second
    if first.state != second.state:
        return first
    if first.state == "absent":
        return second if second.change and not first.change else first
    sides, zones = {first.side, second.side} - {None}, {first.zone, second.zone} - {None}
    return replace(
        first,
        side="bilateral" if len(sides) > 1 else next(iter(sides), None),
        zone=zones.pop() if len(zones) == 1 else None,
        severity=first.severity or second.severity,
        change=min(first.change, second.change, key=_CHANGE_ORDER.index),
        size_mm=max(first.size_mm or 0, second.size_mm or 0) or None,
        kinds=tuple(sorted({*first.kinds, *second.kinds})),
    )
