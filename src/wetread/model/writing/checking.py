"""Checking a writer's free text against the findings, sentence by sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wetread.domain import Sentence
from wetread.domain.reading import Removed
from wetread.language.sections import REPORTING_SECTIONS, split_sections
from wetread.language.statements import Statement, read_statement
from wetread.model.writing import wording
from wetread.model.writing.grounds import Grounds

_MARKUP = re.compile(r"^[ \t]*(?:#+|[-*+•>]|\d+[.)])[ \t]+|[*`]+|(?<!\w)_+|_+(?!\w)", re.MULTILINE)
_LABEL = re.compile(r"^([^:]{1,40}):\s*")
_DEGREE = r"large|small|mild(?:ly)?|minimal(?:ly)?|moderate(?:ly)?|severe(?:ly)?|stable|again"
_PLACE = r"bilateral(?:ly)?|(?:left|right)(?:-sided)?|(?:upper|middle|lower) zone"


class CheckedText(NamedTuple):
    kept: list[Sentence]
    removed: list[Removed]


def sentences_of(text: str) -> list[str]:
    """Return a text's sentences, without headings or Markdown.

    >>> sentences_of("**Findings:**\\n- Clear lungs\\n- no effusion")
    ['Clear lungs', 'no effusion']
    """
    return [sentence for _, sentence in _sentences(text)]


def check_text(text: str, grounds: Grounds) -> CheckedText:
    """Keep the sentences that the findings support, and say why each of the others was removed."""
    result, topics = CheckedText([], []), set[str]()
    for section, sentence in _sentences(text):
        if section not in REPORTING_SECTIONS:
            result.removed.append(Removed(text=sentence, reason="it is not part of the findings or the impression"))
            continue
        kept, statement, reason = _check_sentence(sentence, grounds)
        if kept and statement:
            own_topics = statement.topics or {kept}
            if topics.isdisjoint(own_topics):
                topics |= own_topics
                result.kept.append(Sentence(text=kept, supports=grounds.supports(statement)))
            else:
                reason = "it repeats an earlier sentence"
        if reason:
            result.removed.append(Removed(text=sentence, reason=reason))
    return result


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Yield each sentence with the name of its section. A list item ends one, with or without a full stop."""
    text = _MARKUP.sub(lambda mark: "\n\n" if mark[0].endswith((" ", "\t")) else "", text)
    for section in split_sections(text):
        yield from ((section.name, " ".join(text[start:end].split())) for start, end in section.sentences)


def _check_sentence(sentence: str, grounds: Grounds) -> tuple[str | None, Statement | None, str | None]:
    """Return the text to keep, what it claims, and why the sentence was removed or cut."""
    vocabulary = grounds.vocabulary
    zones = {word for finding in vocabulary.findings.values() for word in finding.zones.values()}
    qualifier = re.compile(rf"\b(?:(?P<place>{'|'.join([_PLACE, *map(re.escape, sorted(zones))])})|{_DEGREE})\b ?")
    lower = sentence.lower().strip(" .,")
    # "Pleura: no effusion" needs no label, but "Heart: normal" does.
    for words in dict.fromkeys((_LABEL.sub("", lower), _LABEL.sub(r"\1 ", lower))):
        bare = qualifier.sub("", words).strip(" ,")
        if statement := read_statement(bare, vocabulary):
            break
    else:
        return None, None, "it says something that none of the model's findings can support"
    if objection := grounds.objection(statement):
        return None, None, objection
    if statement.doubts and "possible" not in bare:
        return None, None, 'it words its doubt otherwise than by "possible"'
    claimed = list(qualifier.finditer(words))
    if not statement.positive or not claimed:
        return wording.as_sentence(bare), statement, None

    said = {word for match in claimed for word in match[0].replace("-sided", "").split()}
    named = [grounds.findings[name] for name in statement.positive]
    if len(named) == 1 and not statement.denies and said <= wording.qualifier_words(named[0], vocabulary):
        return wording.as_sentence(words), statement, None
    if any(match["place"] for match in claimed):
        return None, None, "it gives a side, zone or degree that the findings do not"
    return wording.as_sentence(bare), statement, "the findings give no such degree or comparison; the rest was kept"
