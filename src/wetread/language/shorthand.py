"""Reading the marks of templates and notes as words: tick boxes, plus and minus signs, dashes and arrows."""

import re
from itertools import pairwise
from typing import NamedTuple

from wetread.language.phrases import WORD, word_key

_MARKS = {
    "ticked": r"\[ ?[xX*✓✔√] ?\]|\( ?[xX✓✔√] ?\)|[☑☒✓✔✅■●◉]",
    "unticked": r"\[[ _]{0,3}\]|\([ _]{1,3}\)|[☐□○◯]",
    "maybe": r"\+ ?/ ?-|±",
    "plus": r"[(\[] ?\++ ?[)\]]|\+ve\b|\++(?=\s*(?:[,.;]|$))|(?:^|(?<=[,;:] ))\+(?= ?[^\W\d])",
    "minus": r"[(\[] ?[-\u2013\u2212] ?[)\]]|(?<!\w)-ve\b|[-\u2013\u2212](?=\s*(?:[,.;]|$))|[Øø∅](?!\w)"
    r"|(?<=[,;] )-(?= ?[^\W\d])",
    "bullet": r"\n[ \t]*(?:[-*•]|\d\d?[.)](?=\s))",
    "dash": r"(?<=\s)-(?=\s+\D)|(?<=\w)-(?= +(?!or|and|to)[^\W\d])|--+|(?<!\d)[\u2013\u2014]|=(?!>)|\.{3,}",
    "free": r"(?<=[a-z]{5})-free\b",
    "plain": r"[()#%&+↑↓<>]",
}
_TOKEN = re.compile("|".join([*(f"(?P<{name}>{mark})" for name, mark in _MARKS.items()), r"\d+,\d(?= ?[cm]m)", WORD]))
_HAS_MARK = re.compile(r"[^A-Za-z0-9 ,;:/?.'-]|\W-|-\W|-$|\d,\d|\.\.\.|-free")
_WORD = re.compile(WORD)
_KEY_OF_MARK = {"maybe": "+/-", "bullet": ",", "dash": ":", "free": "none"}
_KEY_OF_SYMBOL = {"&": "and", "+": "and", "↑": "increased", "↓": "decreased"}
_ANSWERS = frozenset({"yes", "y", "no", "n", "none", "nil", "present", "absent", "positive", "negative", "not"})


class Tokens(NamedTuple):
    """A sentence's words and marks."""

    matches: list[re.Match[str]]
    keys: list[str]
    has_marks: bool

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Return the span in characters of a span in words."""
        return self.matches[start].start(), self.matches[end - 1].end()


def tokenise(sentence: str) -> Tokens:
    """Split a sentence, with each mark given the key of the word that it stands for.

    An option whose box is not ticked says nothing, so it is left out.

    >>> tokenise("Fracture (-), effusion (+)").keys
    ['fracture', 'none', ',', 'effusion', 'yes']
    >>> tokenise("Fracture: [ ] yes [x] no").keys
    ['fracture', ':', 'no']
    """
    if not _HAS_MARK.search(sentence):
        matches = list(_WORD.finditer(sentence))
        return Tokens(matches, [word_key(match[0]) for match in matches], has_marks=False)
    matches = list(_TOKEN.finditer(sentence))
    marks = [match.lastgroup for match in matches]
    keys = [
        _KEY_OF_MARK.get(match.lastgroup or "") or _KEY_OF_SYMBOL.get(match[0]) or word_key(match[0])
        for match in matches
    ]
    _read_signs(keys, marks)
    unticked = _read_boxes(keys, marks)
    kept = [index for index in range(len(keys)) if index not in unticked]
    kept = [
        index
        for index, following in pairwise([*kept, -1])
        if following < 0 or not keys[index] == keys[following] == ":"
    ]
    return Tokens([matches[index] for index in kept], [keys[index] for index in kept], has_marks=True)


def _read_signs(keys: list[str], marks: list[str | None]) -> None:
    """A sentence has its signs all before their findings or all after them, and the first sign shows which."""
    signs = [index for index, mark in enumerate(marks) if mark in ("plus", "minus")]
    if not signs:
        return
    first = signs[0]
    opens_item = first == 0 or not keys[first - 1].isalnum()
    signs_lead = opens_item and first + 1 < len(keys) and keys[first + 1].isalnum()
    for index in signs:
        if signs_lead or keys[index + 1 : index + 2] == ["for"]:
            keys[index] = "positive" if marks[index] == "plus" else "no"
        else:
            keys[index] = "yes" if marks[index] == "plus" else "none"


def _read_boxes(keys: list[str], marks: list[str | None]) -> set[int]:
    """Turn each ticked box into punctuation, and return the positions of the options that are not ticked."""
    boxes = [index for index, mark in enumerate(marks) if mark in ("ticked", "unticked")]
    unticked: set[int] = set()
    if not boxes:
        return unticked
    boxes_follow = boxes[-1] == len(keys) - 1
    for previous, box, following in zip([-1, *boxes], boxes, [*boxes[1:], len(keys)], strict=False):
        option = range(previous + 1, box) if boxes_follow else range(box + 1, following)
        if boxes_follow and previous < 0:  # The first option may come after a question: "Fracture: yes [ ] no [x]".
            answers = [index + (keys[index] == ":") for index in option if keys[index] in {":", *_ANSWERS}]
            option = range(answers[0] if answers else 0, box)
        if marks[box] == "unticked":
            unticked.update(option, [box])
        elif boxes_follow and not option:
            keys[box] = "yes"
        else:
            keys[box] = ";" if boxes_follow or (previous >= 0 and _ANSWERS.isdisjoint(keys[box + 1 : box + 2])) else ":"
    return unticked
