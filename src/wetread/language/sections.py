"""A report's sections and sentences."""

import re
from collections.abc import Iterator

from wetread.domain.labels import Section, Span

REPORTING_SECTIONS = frozenset({"body", "findings", "impression"})
"""Where a report says what the images show. `body` is text under no heading."""

_HEADINGS = {
    "findings": r"(?:imaging |radiographic )?findings?(?: (?:and|&) impressions?)?"
    r"|observations?|results?|report|addendum",
    "impression": r"(?:final )?impressions?|conclusions?|summary|opinion|interpretation",
    "indication": r"(?:clinical )?indications?(?: for (?:study|exam\w*))?|reason(?: for (?:\w+ )?\w+)?"
    r"|(?:(?:clinical|patient|medical|relevant) )?(?:history|hx)|clinical(?: \w+)?|(?:admitting|referring) diagnosis"
    r"|underlying medical condition|symptoms",
    "comparison": r"comparisons?(?: stud(?:y|ies))?|priors?",
    "technique": r"technique|exam(?:ination)?|procedure|study|views?",
    "recommendation": r"recommendations?(?:\(s\))?|notification|limitations",
}
_ORGANS = r"lungs?|heart|pleura|mediastinum|bones|lines|devices|tubes"
_NAMED = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _HEADINGS.items())
_HEADING = re.compile(
    rf"(?:(?<![a-z] )|(?=(?-i:[A-Z])))\b(?:(?:{_NAMED})[ \t*]*(?::|(?P<bare>(?=\r?\n)))"
    rf"|(?=(?P<organ>{_ORGANS})[\w/ ]{{0,24}}:))",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"[.!?](?<!\bvs\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[Dd]r\.)(?<!\bapprox\.)(?<![ (]\?)"
    r"(?:(?=\s|$)|(?<=[A-Za-z)]{2}\.)(?=[A-Za-z]{2}))"
    # A single line break may only be wrapping, so it ends a sentence just before a capital or a list item.
    r"|\n[ \t\r]*(?=\n|[A-Z][a-z]|NO |[-*•]|\d+[.)]\s|[A-Z][A-Z ]+:)"
)
_CONTENT = re.compile(r"[^\s\-*•](?:.*\S)?", re.DOTALL)
_LETTER = re.compile(r"[^\W\d]")
_BLANK_LINE = re.compile(r"\S[ \t\r]*\n[ \t\r]*\n")
_LINE_END = re.compile(r"\S[ \t\r]*\n")


def split_sections(text: str) -> tuple[Section, ...]:
    """
    >>> [section.name for section in split_sections("HISTORY: Cough. FINDINGS: Clear lungs.")]
    ['indication', 'findings']
    """
    if ":" not in text and "\n" not in text:  # No heading without one of them.
        return (Section(name="body", sentences=spans),) if (spans := tuple(_sentences(text, 0, len(text)))) else ()
    parts = ((name, tuple(_sentences(text, start, end))) for name, start, end in _section_spans(text))
    return tuple(Section(name=name, sentences=sentences) for name, sentences in parts if sentences)


def _section_spans(text: str) -> Iterator[tuple[str, int, int]]:
    headings = [("body", 0, 0)]
    for match in _HEADING.finditer(text):
        if match["organ"]:
            if headings[-1][0] not in REPORTING_SECTIONS and text[: match.start()].rstrip(" \t").endswith(("\n", ".")):
                headings.append(("findings", match.start(), match.start()))
        elif match["bare"] is None or not text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip(" \t#*"):
            headings.append((next(name for name in _HEADINGS if match[name]), match.start(), match.end()))
    ends = [start for _, start, _ in headings[1:]] + [len(text)]
    last = {name: place for place, (name, _, _) in enumerate(headings)}
    for place, ((name, _, start), end) in enumerate(zip(headings, ends, strict=True)):
        # Many reports give their findings no heading, straight after the history or the comparison.
        split = end
        if name not in REPORTING_SECTIONS and name != "recommendation" and last.get("findings", -1) < place:
            breaks = [_BLANK_LINE, _LINE_END] if last.get("impression", -1) < place else [_BLANK_LINE]
            breaks = [_SENTENCE_END, _BLANK_LINE] if name != "indication" else breaks
            split = next((found.end() for pattern in breaks if (found := pattern.search(text, start + 2, end))), end)
        yield name, start, split
        yield "body", split, end


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in [*(match.end() for match in _SENTENCE_END.finditer(text, start, end)), end]:
        if _LETTER.search(text, start, stop) and (content := _CONTENT.search(text, start, stop)):
            yield content.span()
        start = stop
