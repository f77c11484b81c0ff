"""The studies that a writer learns from: each one's text, and its images by view."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from wetread.datasets import Case
from wetread.domain import Floats
from wetread.language.sections import split_sections
from wetread.model.writing.report import sentences_of
from wetread.model.writing.wording import as_sentence
from wetread.training.examples import NOT_RADIOLOGY, Examples
from wetread.training.targets import MIN_GROUPS
from wetread.vocabulary import Vocabulary, chest

Key = TypeVar("Key")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Written:
    case: Case
    rows: dict[str, list[int]]
    """By view."""
    is_validation: bool
    sentences: list[str]
    """Of its Findings, or its caption."""
    impression: list[str]

    @property
    def is_report(self) -> bool:
        return bool(self.case.findings)

    def features(self, features: Floats) -> dict[str, Floats]:
        return {view: features[rows].mean(axis=0) for view, rows in self.rows.items()}


def written_cases(
    examples: Examples,
    is_lateral: NDArray[np.bool_],
    vocabulary: Vocabulary | None = None,
    *,
    from_labels: bool = False,
) -> list[Written]:
    """With `from_labels`, each case's text is a short caption made from its findings."""
    rows: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, file in enumerate(examples.rows):
        if file.site != NOT_RADIOLOGY:
            rows[file.case.key]["lateral" if is_lateral[row] else "frontal"].append(row)
    written = []
    for views in rows.values():
        first = next(iter(views.values()))[0]
        case = examples.rows[first].case
        body, impression = (label_caption(case, vocabulary or chest()), []) if from_labels else _sections(case)
        if body:
            written.append(Written(case, dict(sorted(views.items())), examples.is_validation[first], body, impression))
    return written


def label_caption(case: Case, vocabulary: Vocabulary) -> list[str]:
    found = [name for name, is_found in case.findings.items() if is_found]
    narrowest = [name for name in found if set(found).isdisjoint(vocabulary.children.get(name, ()))]
    return [as_sentence(vocabulary.text_of(name)) for name in narrowest] or ["No finding."] * bool(case.findings)


def _sections(case: Case) -> tuple[list[str], list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for section in split_sections(case.text):
        found[section.name] += [case.text[start:end] for start, end in section.sentences]
    return found["findings"] or found["body"] or found["impression"], sentences_of(case.impression) or found[
        "impression"
    ]


def common(keys_by_case: Iterable[tuple[Written, Iterable[Key]]]) -> list[Key]:
    """What five patients or more have, the commonest first. Nothing rarer may enter a bundle."""
    patients: dict[Key, set[str]] = defaultdict(set)
    for written, keys in keys_by_case:
        for key in keys:
            patients[key].add(written.case.group)
    kept = [key for key, groups in patients.items() if len(groups) >= MIN_GROUPS]
    return sorted(kept, key=lambda key: (-len(patients[key]), str(key)))


def sample(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items[:: len(items) // (most + 1) + 1]
