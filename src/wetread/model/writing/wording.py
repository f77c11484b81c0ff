"""The project's own words for findings. They serve where a collection or a site has none that fit."""

import re
from collections.abc import Iterator, Sequence

from wetread.domain import Finding, Sentence
from wetread.model.writing.grounds import Grounds, is_hedged

_PHRASES = {
    "enlarged_cardiomediastinum": "enlargement of the cardiomediastinal silhouette",
    "aortic_change": "aortic tortuosity or atherosclerosis",
    "infiltration": "pulmonary infiltrate",
    "edema": "pulmonary edema or congestion",
    "fibrosis": "pulmonary fibrosis",
    "nodule_or_mass": "nodule or mass",
    "granuloma": "granuloma or calcinosis",
    "pleural_other": "other pleural abnormality",
    "support_devices": "support device or surgical hardware",
}
COUNTED = frozenset(
    {
        *("hernia", "infiltration", "lung_lesion", "nodule_or_mass", "nodule", "mass", "granuloma"),
        *("pleural_effusion", "pneumothorax", "fracture", "support_devices", "lung_opacity"),
    }
)
# Findings that a radiologist denies in one breath, with the sentence for when all are absent, if a list will not do.
_DENIED_TOGETHER: dict[tuple[str, ...], str | None] = {
    ("cardiomegaly",): "The heart is not enlarged.",
    ("aortic_change",): "The aorta is unremarkable.",
    ("lung_opacity", "infiltration", "consolidation", "pneumonia", "atelectasis", "fibrosis", "edema"): None,
    ("hyperinflation", "low_lung_volumes"): "The lungs are neither hyperinflated nor underinflated.",
    ("low_lung_volumes",): "The lungs are not underinflated.",
    ("pleural_effusion", "pneumothorax", "pleural_thickening"): None,
    ("fracture", "degenerative_change"): None,
}
_PLURAL = re.compile(r"(?:(?! (?:of|in|within) ).)*[^isu ]s(?: (?:of|in|within) |$)")


def phrase_of(name: str) -> str:
    return _PHRASES.get(name, name.replace("_", " "))


def is_plural(phrase: str) -> bool:
    return bool(_PLURAL.match(phrase))


def as_sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def listed(phrases: Sequence[str], joint: str = "and") -> str:
    *others, last = dict.fromkeys(phrases)
    return f"{', '.join(others)} {joint} {last}" if others else last


def assertions(name: str, phrase: str, *, hedged: bool) -> list[str]:
    """Ways to state a finding by a noun phrase, the plainest first.

    >>> assertions("nodule", "nodule", hedged=False), assertions("x", "low lung volumes", hedged=True)[1]
    (['There is a nodule.', 'Nodule.'], 'There are possible low lung volumes.')
    """
    phrase = f"possible {phrase}" if hedged else phrase
    article = "" if name not in COUNTED else "an " if phrase[0] in "aeiou" else "a "
    ways = [f"There {'are' if is_plural(phrase) else 'is'} {article}{phrase}.", as_sentence(phrase)]
    return ways[::-1] if hedged else ways


def assertion(finding: Finding) -> str:
    return assertions(finding.name, phrase_of(finding.name), hedged=is_hedged(finding))[0]


def denials(grounds: Grounds, already: frozenset[str] = frozenset()) -> Iterator[Sentence]:
    """A denial of every absent finding but those `already` denied."""
    left = {finding.name: names for finding, names in grounds.spoken("absent") if finding.name not in already}
    if "hyperinflation" in grounds.names("present"):
        left.pop("low_lung_volumes", None)  # It goes without saying.
    for group, whole in [*_DENIED_TOGETHER.items(), *(((name,), None) for name in left)]:
        names = [name for name in group if name in left]
        if names and (not whole or len(names) == len(group)):
            phrases = [part for name in names for part in phrase_of(name).split(" or ")]
            supports = tuple(support for name in names for support in left.pop(name))
            yield Sentence(text=whole or f"No {listed(phrases, 'or')}.", supports=supports)


def review_list(grounds: Grounds) -> list[Sentence]:
    """The indeterminate findings, likeliest first."""
    ranked = sorted(grounds.spoken("indeterminate"), key=lambda spoken: -spoken[0].probability)
    if not ranked:
        return []
    text = f"Indeterminate, for review: {'; '.join(phrase_of(finding.name) for finding, _ in ranked)}."
    return [Sentence(text=text, supports=tuple(name for _, names in ranked for name in names))]


def present_phrases(grounds: Grounds) -> list[str]:
    """The present findings, likeliest first, each hedged as its probability demands."""
    present = sorted((finding for finding, _ in grounds.spoken("present")), key=lambda finding: -finding.probability)
    return [f"{'possible ' * is_hedged(finding)}{phrase_of(finding.name)}" for finding in present]


def impression(grounds: Grounds) -> list[Sentence]:
    """What is present and whether anything is open; nothing if every finding is absent."""
    present, undecided, sentences = grounds.names("present"), grounds.names("indeterminate"), []
    if phrases := present_phrases(grounds):
        text = f"Main finding{'s' * (len(phrases) > 1)}: {'; '.join(phrases)}."
        sentences.append(Sentence(text=text, supports=present, section="impression"))
    if undecided:
        lead = "Other findings are indeterminate" if present else "Indeterminate study: the listed findings remain open"
        text = f"{lead} and need a radiologist's review."
        sentences.append(Sentence(text=text, supports=undecided, section="impression"))
    return sentences


def nothing_found(grounds: Grounds) -> Sentence:
    text = "None of the findings that this model assesses was detected."
    return Sentence(text=text, supports=grounds.names("absent"), section="impression")
