"""Which images a collection's findings are about, and so which ones a model may report them for."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wetread.domain.concepts import CHEST, SAGITTAL
from wetread.model.manifest import Findings
from wetread.model.triage import Impression, chest_view, kind_of
from wetread.training.examples import Examples

_LEAST_CHEST_SHARE = 0.5
_LEAST_KIND_SHARE = 0.01


def finding_scope(examples: Examples, impressions: Sequence[Impression] | None) -> Findings:
    """Without triage to say otherwise, findings are taken to be those of chest films."""
    labelled = [row for row, file in enumerate(examples.rows) if file.case.findings]
    if not impressions or not labelled:
        return Findings()
    acquisitions = [file.acquisition for file in examples.rows]
    chest_films = sum(
        acquisitions[row].region == CHEST or bool(chest_view(impressions[row], acquisitions[row])) for row in labelled
    )
    if chest_films >= _LEAST_CHEST_SHARE * len(labelled):
        return Findings()
    counts = Counter(kind for row in labelled for kind in kind_of(impressions[row]))
    kinds = sorted(kind for kind, count in counts.items() if count >= _LEAST_KIND_SHARE * len(labelled))
    return Findings(for_chest_films=False, kinds=kinds)


def lateral_rows(examples: Examples, impressions: Sequence[Impression] | None, scope: Findings) -> NDArray[np.bool_]:
    """Lateral chest films: by the collection's word where it gives a view, and by triage where it does not."""

    def is_lateral(row: int) -> bool:
        acquisition = examples.rows[row].acquisition
        if acquisition.view or not impressions:
            return acquisition.view == SAGITTAL
        return chest_view(impressions[row], acquisition) == "lateral"

    return np.array([scope.for_chest_films and is_lateral(row) for row in range(len(examples.rows))], bool)
