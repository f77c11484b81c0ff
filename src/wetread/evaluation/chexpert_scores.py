"""F1 over CheXpert's fourteen labels and its five competition labels, as papers on report generation give it."""

from collections.abc import Mapping, Sequence

import numpy as np

from wetread.domain import Floats
from wetread.domain.labels import Labels
from wetread.evaluation.measures import from_sums, ratio
from wetread.evaluation.scorecard import Scorecard
from wetread.language.chexpert import CHEXPERT_COLUMNS, COMPETITION_COLUMNS, chexpert_row

_POSITIVE_CELLS = {"positive": ("1.0", "-1.0"), "negative": ("1.0",)}
"""By what an uncertain label counts as."""
_NOTE = "by wetread's labeller, not CheXbert, so not comparable with published figures"


def add_chexpert_scores(
    card: Scorecard, references: Sequence[str], predictions: Sequence[str], labels: Mapping[str, Labels]
) -> None:
    """Add keys such as `chexpert_5_micro_f1_uncertain_positive`."""
    rows = {text: chexpert_row(each) for text, each in labels.items()}
    cells = [np.array([rows[text] for text in texts]) for texts in (references, predictions)]
    for policy, positive in _POSITIVE_CELLS.items():
        for names in (CHEXPERT_COLUMNS, COMPETITION_COLUMNS):
            columns = [CHEXPERT_COLUMNS.index(name) for name in names]
            truth, found = (np.isin(side[:, columns], positive).astype(float) for side in cells)
            counts = np.column_stack([2 * truth * found, truth + found])
            for average, value in (("micro", _micro), ("macro", _macro)):
                card.add(f"chexpert_{len(names)}_{average}_f1_uncertain_{policy}", from_sums(counts, value), _NOTE)


def _micro(sums: Floats) -> Floats:
    hits, sizes = np.hsplit(sums, 2)
    return ratio(hits.sum(axis=1), sizes.sum(axis=1), 0)


def _macro(sums: Floats) -> Floats:
    """A label that neither side has scores 0, as in scikit-learn and so in most papers."""
    hits, sizes = np.hsplit(sums, 2)
    return np.asarray(ratio(hits, sizes, 0).mean(axis=1))
