"""How each protocol turns text into the words that it scores."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from wetread.evaluation.treebank import treebank_words

Protocol = Literal["imageclef", "r2gen", "coco"]
Words = list[list[str]]

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_R2GEN_DELETED = str.maketrans("", "", "\"'/\\.,?;*!%^&_+():<=>@[]{}")
_R2GEN_MAX_REFERENCE_WORDS = 59
_R2GEN_MIN_COUNT = 3
_UNKNOWN = "<unk>"


def imageclef_text(text: str) -> str:
    """
    >>> imageclef_text("T2-weighted MRI: 3.5 cm")
    'tnumberweighted mri numbernumber cm'
    """
    return re.sub(r"\d+", "number", text.lower()).translate(_NO_PUNCTUATION)


def r2gen_words(text: str) -> list[str]:
    """
    >>> r2gen_words("1. Low-lying tube.. 2. No (new) effusion.")
    ['low-lying', 'tube', '.', 'no', 'new', 'effusion', '.']
    """
    text = text.replace("..", ".").replace("..", ".").replace("..", ".").replace("1. ", "")
    for marker in (". 2. ", ". 3. ", ". 4. ", ". 5. ", " 2. ", " 3. ", " 4. ", " 5. "):
        text = text.replace(marker, ". ")
    # A control character stands in for each full stop, and for the unknown word, while marks are deleted.
    text = text.strip().lower().replace(_UNKNOWN, "\x01").replace(". ", " \x00 ").translate(_R2GEN_DELETED)
    return [*text.replace("\x00", ".").replace("\x01", _UNKNOWN).split(), "."] if text else []


def protocol_words(
    protocol: str, references: Sequence[str], predictions: Sequence[str], training: Sequence[str] | None
) -> tuple[Words, Words]:
    if protocol == "r2gen":
        reference_words = [r2gen_words(text)[:_R2GEN_MAX_REFERENCE_WORDS] for text in references]
        if training is not None:
            counts = Counter(word for text in training for word in r2gen_words(text))
            reference_words = [
                [word if counts[word] >= _R2GEN_MIN_COUNT else _UNKNOWN for word in words] for words in reference_words
            ]
        return reference_words, [r2gen_words(text) for text in predictions]
    split = treebank_words if protocol == "coco" else lambda text: imageclef_text(text).split()
    return [split(text) for text in references], [split(text) for text in predictions]
