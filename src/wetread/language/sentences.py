"""Where a report's sentences end, with or without full stops."""

import re
from collections.abc import Iterator

from wetread.domain.labels import Span

_ABBREVIATIONS = r"vs e\.g i\.e [Dd]r approx [Pp]oss [Pp]rob [Bb]ilat [Ss]usp [Pp]ulm [Cc]f [Ii]ncl [Ee]sp [Rr]t [Ll]t"
_NOT_ABBREVIATED = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
SENTENCE_END = re.compile(
    rf"""
    [.!?] (?: (?=\s|$) | (?<=[A-Za-z)]{{2}}\.)(?=[A-Za-z]{{2}}) )  # The space after a full stop may be missing.
    {_NOT_ABBREVIATED} (?<!\b[Nn]eg\.(?=[ ]for)) (?<!\bNeg\.(?=[ ][a-z])) (?<!\.\.\.)
    (?<![ (?\n]\?) (?<!^\?)  # A question mark before a word is a doubt.
    (?! (?<=\?) \s* (?i: none\b | (?:yes|no|y|n)\b \s* (?:[.,;\n]|$) ) )  # A question and its answer are one.
    | \n
    """,
    re.VERBOSE,
)
_CONTENT = re.compile(r"[^\s\-*•](?:.*\S)?", re.DOTALL)
_LETTER = re.compile(r"[^\W\d]")
_BULLET = re.compile(r"[-*•](?!ve\b)|\d\d?[.)]\s")
_FIELD = re.compile(r"[^\W\d][\w /&,()-]{0,40}(?::|\s-\s)|[\[☐☑☒□■]")
_OPENS_LIST = re.compile(
    r"\b(?:no|of|for|without|following|include[sd]?|negatives?|absent|seen|identified) ?:$", re.IGNORECASE
)
_ANSWER = re.compile(r"[\[(☐☑☒□■ xX\])]*(?:yes|no|none|nil|present|absent|negative)\b\W*$", re.IGNORECASE)
_ENDS_IN_ANSWER = re.compile(
    r"[a-z] No$|(?i:(?:[-:?\]☐☑☒\t] *|\w  +)no|(?:nil|nothing|no) (?:acute|new)|\bis (?:large|new|possible))$"
)
# A line that ends with one of these, or a line that starts with one of the next, is half of a wrapped sentence.
_UNFINISHED = re.compile(
    r"(?:[,/(]|\w-|\b(?:no|not|or|and|nor|of|for|to|the|an?|any|in|on|at|by|from|with|without|is|are|was|were|has|have"
    r"|be|been|may|might|could|cannot|there|than|versus|vs|acute|large|new|definite|evidence|possible|likely|suggest\w*"
    r"|represent\w*"
    r"|(?!normal|clear|minimal|central|bilateral|equivocal)\w+(?:ral|cal|ial|lar|nary|ous|icant|able(?<!stable)(?<!remarkable))"
    r"))$",
    re.IGNORECASE,
)
_CONTINUES = re.compile(
    r"(?:or|and|nor|of|is|are|was|were|has|have|be|been|cannot|seen|identified|to|than|which)\b", re.IGNORECASE
)
_MIN_WRAPPED_WIDTH = 55  # A shorter line was ended on purpose.
_MIN_PROSE_WIDTH = 30  # Unless it is in prose, and as long as any other.
_FULL_STOP = re.compile(r"\.(?!\d)")
_FULL_STOP_IN_LINE = re.compile(r"[A-Za-z]{3}\.+ +[A-Za-z]")
_MAX_LINE = 200


def split_sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the span of each sentence in a part of a text.

    >>> text = "no effusion or\\nfracture\\nsmall nodule"
    >>> [text[slice(*span)] for span in split_sentences(text, 0, len(text))]
    ['no effusion or\\nfracture', 'small nodule']
    """
    section_start, width = start, None
    for match in SENTENCE_END.finditer(text, start, end):
        if match[0] == "\n":
            width = width or _wrapping_width(text[section_start:end])
            if _goes_on(text, start, match.start(), end, width):
                continue
        if _LETTER.search(text, start, match.end()) and (content := _CONTENT.search(text, start, match.end())):
            yield content.span()
        start = match.end()
    if _LETTER.search(text, start, end) and (content := _CONTENT.search(text, start, end)):
        yield content.span()


def _wrapping_width(text: str) -> int:
    """Return how long a line, with the next line's first word, must be for its break to be mere wrapping."""
    is_prose = _FULL_STOP_IN_LINE.search(text)
    longest = max(len(line.strip()) for line in text.splitlines())
    return min(max(longest, _MIN_PROSE_WIDTH), _MIN_WRAPPED_WIDTH) if is_prose else _MIN_WRAPPED_WIDTH


def _goes_on(text: str, sentence_start: int, line_break: int, end: int, width: int) -> bool:
    """Whether a sentence continues after a line break."""
    if line_break == sentence_start:
        return False
    line = text[max(line_break - _MAX_LINE, 0) : line_break].rpartition("\n")[2].strip()
    following = text[line_break + 1 : min(line_break + _MAX_LINE, end)].partition("\n")[0].strip()
    if not line or not following:
        return False
    if _BULLET.match(following):  # The items under "No evidence of:" belong to it.
        opening = text[sentence_start : sentence_start + _MAX_LINE].strip().partition("\n")[0].strip()
        return bool(_OPENS_LIST.search(opening)) or (line.endswith(":") and not _FIELD.match(following[2:]))
    if _ANSWER.match(following):
        return True
    if _FIELD.match(following):
        return False
    if line.endswith(":"):
        return True
    first_word = following.split()[0]
    is_capitalised = first_word[0].isupper() and not first_word.isupper()
    has_full_stops = _FULL_STOP.search(text, max(line_break - _MAX_LINE, 0), line_break + 2 * _MAX_LINE)
    is_wrapped = has_full_stops and len(line) + 1 + len(first_word) >= width
    if is_wrapped and not is_capitalised and (first_word.islower() or line.isupper()):
        return True
    if _ENDS_IN_ANSWER.search(line):
        return False
    if _UNFINISHED.search(line[-20:]):
        # Before a capital, a last adjective is more likely a verdict: "Aorta: unremarkable", "Fracture: possible".
        return not is_capitalised or not line.endswith(("al", "ar", "able", "arge", "new", "ikely", "ossible"))
    return not is_capitalised and bool(_CONTINUES.match(following))
