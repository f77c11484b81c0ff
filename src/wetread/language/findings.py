"""From a report's sentences to one state per finding."""

from collections.abc import Iterable

from msgspec.structs import replace

from wetread.domain.labels import Mention
from wetread.vocabulary import Vocabulary

_STRENGTH = {"absent": 0, "uncertain": 1, "present": 2}


def settle(mentions: Iterable[Mention], vocabulary: Vocabulary) -> tuple[Mention, ...]:
    """The strongest mention of each finding, so that "no left effusion" cannot hide one on the right."""
    settled: dict[str, Mention] = {}
    for mention in mentions:
        settled[mention.name] = _stronger(settled.get(mention.name), mention)
    for broader, narrower in vocabulary.children.items():
        included = [settled[name] for name in narrower if name in settled]
        # To deny a consolidation is not to deny every opacity; only "nodule or mass" is just the sum of its parts.
        is_whole = vocabulary[broader].sum_of_children and len(included) == len(narrower)
        for mention in included:
            if mention.state != "absent" or is_whole:
                implied = replace(mention, name=broader, cui=vocabulary[broader].cui)
                settled[broader] = _stronger(settled.get(broader), implied)
    return tuple(settled.values())


def _stronger(first: Mention | None, second: Mention) -> Mention:
    if first is None or _STRENGTH[second.state] > _STRENGTH[first.state]:
        return second
    if first.state != second.state or first.state == "absent":
        return first
    sides = {first.side, second.side} - {None}
    side = "bilateral" if len(sides) > 1 else next(iter(sides), None)
    return replace(first, side=side, severity=first.severity or second.severity)
