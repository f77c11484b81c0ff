"""Reading the made-up, model-labelled cases in `language/cases/`.

A line is `text => labels`, with `\\n` for a line break. A label is a finding's name or alias after the states that are
right for it: `+` present, `?` uncertain, `-` absent, `0` not mentioned. So `-0edema` is absent or not mentioned.
"""

import re
from pathlib import Path
from typing import NamedTuple

from wetread.vocabulary import chest

MARKS = {"present": "+", "absent": "-", "uncertain": "?"}
SHORT_NAMES = {
    "ptx": "pneumothorax", "device": "support_devices", "aorta": "aortic_change", "heart": "cardiomegaly",
    "degenerative": "degenerative_change", "low_volumes": "low_lung_volumes", "thickening": "pleural_thickening",
    "shift": "mediastinal_shift", "hilum": "hilar_enlargement", "misplaced": "misplaced_tube", "lesion": "lung_lesion",
    "mediastinum": "enlarged_cardiomediastinum",
}  # fmt: skip


class Case(NamedTuple):
    text: str
    expected: list[str]


class Mistake(NamedTuple):
    expected: str
    found: str
    is_opposite: bool
    """Present where it should be absent or unmentioned, or absent where it should be present or uncertain."""


def read_cases(path):
    lines = [line for line in Path(path).read_text(encoding="utf-8").splitlines() if " => " in line]
    parts = (line.rsplit(" => ", 1) for line in lines)
    return [
        Case(text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r"), labels.split())
        for text, labels in parts
    ]


def mistakes(case, labels):
    marks = {mention.name: MARKS[mention.state] for mention in labels.findings}
    wrong = []
    for label in case.expected:
        allowed, short = re.fullmatch(r"([-+?0]+)(\w+)", label).groups()
        name = SHORT_NAMES.get(short) or chest().name_of(short)
        assert name in chest(), label
        if (found := marks.get(name, "0")) not in allowed:
            is_positive = "+" in allowed or "?" in allowed
            wrong.append(Mistake(label, found, found == ("-" if is_positive else "+")))
    return wrong
