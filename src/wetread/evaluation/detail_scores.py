"""A clinical score of text that sees side, zone, severity and change, and counts the errors by kind."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wetread.domain.labels import Labels, Mention
from wetread.evaluation.measures import from_sums, ratio
from wetread.evaluation.scorecard import Scorecard
from wetread.vocabulary import Vocabulary

_DETAILS = ("side", "zone", "severity", "change")
ERRORS = (
    *("false_finding", "missed_finding", "denied_finding", "wrong_certainty"),
    *(f"wrong_{detail}" for detail in _DETAILS),
    *("added_detail", "omitted_detail"),
)


class _Report:
    """What a text says of each finding."""

    def __init__(self, labels: Labels, vocabulary: Vocabulary) -> None:
        self.mentions = {mention.name: mention for mention in labels.findings}
        self.positive = labels.positive_findings
        implied = {parent for name in self.positive for parent in vocabulary.ancestors(name)}
        self.specific = self.positive - implied
        """A broader finding that only follows from another earns partial credit, but has no errors of its own."""
        self.facts = {(name, "finding", "") for name in self.positive}
        for name, mention in self.mentions.items():
            if name in self.specific:
                self.facts |= {(name, key, value) for key in _DETAILS if (value := getattr(mention, key))}
                if mention.state == "uncertain":
                    self.facts.add((name, "state", "uncertain"))
            elif mention.change == "resolved":
                self.facts.add((name, "change", "resolved"))


def add_detail_scores(
    card: Scorecard,
    references: Sequence[str],
    predictions: Sequence[str],
    labels: Mapping[str, Labels],
    vocabulary: Vocabulary,
) -> None:
    """Add `detail_f1` and the counts under `errors.KIND`. `labels` has the labeller's reading of each text."""
    reports = {text: _Report(each, vocabulary) for text, each in labels.items()}
    pairs = [(reports[first], reports[second]) for first, second in zip(references, predictions, strict=True)]
    counts = np.array(
        [(2 * len(true.facts & said.facts), len(true.facts) + len(said.facts)) for true, said in pairs], float
    )
    note = "mean over reports, of findings with their certainty, side, zone, severity and change, by wetread's labeller"
    card.add_mean("detail_f1", ratio(counts[:, 0], counts[:, 1], 1), note)
    if counts.any():
        card.add("detail_f1_micro", from_sums(counts, lambda sums: ratio(*sums.T)), evidence=counts[:, 1] > 0)
    errors = [list(_errors(*pair)) for pair in pairs]
    card.add_mean("errors_per_report", list(map(len, errors)), is_share=False)
    totals = Counter(kind for own in errors for kind in own)
    card.plain |= {f"errors.{kind}": totals[kind] for kind in ERRORS}


def _errors(true: _Report, said: _Report) -> Iterator[str]:
    for name in true.specific - said.positive:
        yield "denied_finding" if name in said.mentions else "missed_finding"
    for _ in said.specific - true.positive:
        yield "false_finding"
    for name in (true.specific | said.specific) & true.positive & said.positive:
        yield from _detail_errors(true.mentions[name], said.mentions[name])


def _detail_errors(true: Mention, said: Mention) -> Iterator[str]:
    if true.state != said.state:
        yield "wrong_certainty"
    for detail in _DETAILS:
        expected, given = getattr(true, detail), getattr(said, detail)
        if expected != given:
            yield "omitted_detail" if given is None else "added_detail" if expected is None else f"wrong_{detail}"
