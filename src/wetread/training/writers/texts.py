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
from wetread.model.writing.wording import as_sentence
from wetread.training.examples import NOT_RADIOLOGY, Examples
from wetread.training.targets import MIN_GROUPS
from wetread.vocabulary import Vocabulary

Key = TypeVar("Key")
Item = TypeVar("Item")


@dataclass(frozen=True)
class TextCase:
    """A case with text, and the rows of its images among the examples."""

    case: Case
    rows: dict[str, list[int]]
    """By view."""
    is_validation: bool
    sentences: list[str]
    """Of its Findings section, or its caption."""

    @property
    def is_report(self) -> bool:
        return bool(self.case.findings)

    def features(self, features: Floats) -> dict[str, Floats]:
        return {view: features[rows].mean(axis=0) for view, rows in self.rows.items()}


def text_cases(
    examples: Examples, is_lateral: NDArray[np.bool_], *, from_labels: Vocabulary | None = None
) -> list[TextCase]:
    """Return the cases that have text. With `from_labels`, the text is each case's findings in that vocabulary."""
    rows: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, file in enumerate(examples.rows):
        if file.site != NOT_RADIOLOGY:
            rows[file.case.key]["lateral" if is_lateral[row] else "frontal"].append(row)
    cases = []
    for views in rows.values():
        first = next(iter(views.values()))[0]
        case = examples.rows[first].case
        body = label_caption(case, from_labels) if from_labels else _body(case)
        if body:
            cases.append(TextCase(case, dict(sorted(views.items())), examples.is_validation[first], body))
    return cases


def label_caption(case: Case, vocabulary: Vocabulary) -> list[str]:
    found = [name for name, is_found in case.findings.items() if is_found]
    narrowest = [name for name in found if set(found).isdisjoint(vocabulary.children.get(name, ()))]
    if case.findings and not found:
        return ["No finding."]
    return [as_sentence(vocabulary.text_of(name)) for name in narrowest]


def _body(case: Case) -> list[str]:
    found: dict[str, list[str]] = defaultdict(list)
    for section in split_sections(case.text):
        found[section.name] += [case.text[start:end] for start, end in section.sentences]
    return found["findings"] or found["body"] or found["impression"]


def common(keys_by_case: Iterable[tuple[TextCase, Iterable[Key]]]) -> list[Key]:
    """Return the keys that five patients or more have, the commonest first."""
    patients: dict[Key, set[str]] = defaultdict(set)
    for text_case, keys in keys_by_case:
        for key in keys:
            patients[key].add(text_case.case.group)
    kept = [key for key, groups in patients.items() if len(groups) >= MIN_GROUPS]
    return sorted(kept, key=lambda key: (-len(patients[key]), str(key)))


def sample(items: Sequence[Item], limit: int) -> Sequence[Item]:
    """Return at most `limit` items, evenly spaced."""
    return items[:: len(items) // (limit + 1) + 1]
