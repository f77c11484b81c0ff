"""The words that pycocoevalcap's Java tokenizer gives: Penn Treebank tokens, in lower case, less punctuation."""

import re

_ALNUM = r"[^\W_²³¹¼-¾\u2070-\u209f]"
_ABBREVIATIONS = (
    "dr|mr|mrs|ms|prof|st|vs|etc|al|inc|ltd|co|corp|jr|cf|ft|mt|rt|ct|mo|md|ala"
    "|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
_TOKEN = re.compile(
    "|".join(
        [
            r"https?://[^\s\"<>|()]+[^\s\"<>|.!?(){},-]",
            rf"(?:[a-z]\.){{2,}}(?!{_ALNUM})",  # e.g.
            rf"(?:{_ABBREVIATIONS})\.(?!{_ALNUM}{{2}})",
            r"(?:figs?|nos?|art)\.(?=\s?\d)",
            r"[a-z]\.(?=\s|$)",
            rf"can(?=not\b)|[a-z]+(?=n['\u2019]t\b)|n['\u2019]t\b|['\u2019](?:s|m|d|re|ve|ll)(?!{_ALNUM})",
            rf"[a-z0-9][a-z0-9.,]*(?:-[a-z0-9]+)+(?![/_\u2010\u2011]{_ALNUM})(?!{_ALNUM})",  # 2.5-cm
            r"[-+]?\d*(?:[.:,]\d+)+",
            r"[-+]\d+",
            rf"[^\W\d_]{_ALNUM}*(?:[.!?][^\W\d_]{_ALNUM}*)+",  # a full stop without its space
            rf"(?:[dol]['\u2019](?={_ALNUM}{{2}}))?{_ALNUM}+(?:[-/_\u2010\u2011]{_ALNUM}+)*",
            r"\*+|#+|_+|[?!]{2,}|<<|>>|\S",
        ]
    )
)
_SPELLINGS = str.maketrans({"\u200e": " ", "\u00ad": None, "\u200b": " ", "\ufeff": " ", "\u00bd": " 1/2 "})
# The brackets stay: pycocoevalcap lists them in upper case, and so never finds them.
_RESPELT = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_RESPELT |= {"\u2019s": "'s", "n\u2019t": "n't"}
_DROPPED = frozenset(".?!,:;-'`\"\u2010\u2011\u2012\u2013\u2014\u2015\u2018\u2019\u201c\u201d\u2026\u00ab\u00bb")


def treebank_words(text: str) -> list[str]:
    """
    >>> treebank_words("The patient's 2.5-cm mass (arrow), vs. a cyst.")
    ['the', 'patient', "'s", '2.5-cm', 'mass', '-lrb-', 'arrow', '-rrb-', 'vs.', 'a', 'cyst']
    """
    tokens = _TOKEN.findall(text.lower().translate(_SPELLINGS))
    return [_RESPELT.get(token, token) for token in tokens if token not in _DROPPED]
