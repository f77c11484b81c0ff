"""Where a report's sentences end, with or without full stops."""

import re
from collections.abc import Iterator

from wetread.domain.labels import Span

_ABBREVIATIONS = r"vs e\.g i\.e [Dd]r approx [Pp]oss [Pp]rob [Bb]ilat [Ss]usp [Pp]ulm [Cc]f [Ii]ncl [Ee]sp [Rr]t [Ll]t"
SENTENCE_END = re.compile(
    r"[.!?](?:(?=\s|$)|(?<=[A-Za-z)]{2}\.)(?=[A-Za-z]{2}))"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
    + r"(?<!\b[Nn]eg\.(?= for))(?<!\bNeg\.(?= [a-z]))(?<!\.\.\.)(?<![ (?]\?)(?<!^\?)(?<!\n\?)"
    r"(?!(?<=\?)\s*(?i:none\b|(?:yes|no|y|n)\b\s*(?:[.,;\n]|$)))"
    r"|\n"
)
_CONTENT = re.compile(r"[^\s\-*•](?:.*\S)?", re.DOTALL)
_LETTER = re.compile(r"[^\W\d]")
_BULLET = re.compile(r"[-*•](?!ve\b)|\d\d?[.)]\s")
_FIELD = re.compile(r"[^\W\d][\w /&,()-]{0,40}(?::|\s-\s)|[\[☐☑☒□■]")
_OPENS_LIST = re.compile(
    r"\b(?:no|of|for|without|following|include[sd]?|negatives?|absent|seen|identified) ?:$", re.IGNORECASE
)
_ANSWER = re.compile(r"[\[(☐☑☒□■ xX\])]*(?:yes|no|none|nil|present|absent|negative)\b\W*$", re.IGNORECASE)
_ENDS_IN_ANSWER = re.compile(r"(?:[-:?\]☐☑☒\t] *|  )(?i:no)$|[a-z] No$|(?i:(?:nil|nothing|no) (?:acute|new))$")
# A line that ends with one of these, or a line that starts with one of the next, is half of a wrapped sentence.
_UNFINISHED = re.compile(
    r"(?:[,/(]|\w-|\b(?:no|not|or|and|nor|of|for|to|the|an?|any|in|on|at|by|from|with|without|is|are|was|were|has|have"
    r"|be|been|may|might|could|cannot|there|than|versus|vs|acute|large|new|definite|evidence|possible|likely|suggest\w*"
    r"|represent\w*|(?!normal|clear|minimal|central|bilateral|equivocal)\w+(?:ral|cal|ial|lar|nary|ous|icant|able(?<!stable)(?<!remarkable)))"
    r")$",
    re.IGNORECASE,
)
_CONTINUES = re.compile(
    r"(?:or|and|nor|of|is|are|was|were|has|have|be|been|cannot|seen|identified|to|than|which)\b", re.IGNORECASE
)
_MIN_WRAPPED_WIDTH = 55


def split_sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the span of each sentence in a part of a text.

    >>> text = "no effusion or\\nfracture\\nsmall nodule"
    >>> [text[slice(*span)] for span in split_sentences(text, 0, len(text))]
    ['no effusion or\\nfracture', 'small nodule']
    """
    for match in SENTENCE_END.finditer(text, start, end):
        if match[0] == "\n" and _goes_on(text, start, match.start(), end):
            continue
        if _LETTER.search(text, start, match.end()) and (content := _CONTENT.search(text, start, match.end())):
            yield content.span()
        start = match.end()
    if _LETTER.search(text, start, end) and (content := _CONTENT.search(text, start, end)):
        yield content.span()


def _goes_on(text: str, sentence_start: int, line_break: int, end: int) -> bool:
    """Whether a sentence continues after a line break."""
    if line_break == sentence_start:
        return False
    line = text[
        text.rfind("\n", max(line_break - 200, 0), line_break) + 1 or max(line_break - 200, 0) : line_break
    ].strip()
    following = text[line_break + 1 : min(line_break + 200, end)].partition("\n")[0].strip()
    if not line or not following:
        return False
    if _BULLET.match(following):  # The items under "No evidence of:" belong to it.
        opening = text[sentence_start : sentence_start + 200].strip().partition("\n")[0].strip()
        return bool(_OPENS_LIST.search(opening)) or (line.endswith(":") and not _FIELD.match(following[2:]))
    if _ANSWER.match(following):
        return True
    if _FIELD.match(following):
        return False
    if line.endswith(":"):
        return True
    is_capitalised = following[0].isupper() and not following.isupper()
    if _ENDS_IN_ANSWER.search(line):
        return False
    if _UNFINISHED.search(line[-20:]):
        return not is_capitalised or not line.endswith(("al", "ar", "able", "arge", "new", "ikely", "ossible"))
    if is_capitalised or following.upper().startswith("NO "):
        return False
    is_full = len(line) + len(following.split()[0]) >= _MIN_WRAPPED_WIDTH
    return bool(_CONTINUES.match(following)) or (is_full and "." in text[line_break : line_break + 400])
