"""Which images a collection's findings are about, and so which ones a model may report them for."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wetread.datasets import Collection
from wetread.domain.concepts import CHEST, SAGITTAL
from wetread.model.bundle import load_bundle
from wetread.model.classifier import chest_view, modality_and_region
from wetread.model.manifest import Findings
from wetread.model.member import Member
from wetread.model.series import ClassScores
from wetread.system.progress import Progress
from wetread.training.examples import Examples, files_of
from wetread.training.features import observe

_MIN_CHEST_SHARE = 0.5
_MIN_KIND_SHARE = 0.01
_SAMPLE = 100


def finding_scope(examples: Examples, class_scores: Sequence[ClassScores]) -> Findings:
    """Chest films if most of the labelled images are; otherwise the modalities and regions that occur."""
    labelled = [row for row, file in enumerate(examples.rows) if file.case.findings]
    acquisitions = [file.acquisition for file in examples.rows]
    chest_films = sum(
        acquisitions[row].region == CHEST or bool(chest_view(class_scores[row], acquisitions[row])) for row in labelled
    )
    if chest_films >= _MIN_CHEST_SHARE * len(labelled):
        return Findings()
    counts = Counter(kind for row in labelled for kind in modality_and_region(class_scores[row]))
    kinds = sorted(kind for kind, count in counts.items() if count >= _MIN_KIND_SHARE * len(labelled))
    return Findings(for_chest_films=False, kinds=kinds)


def is_of_chest_films(collection: Collection) -> bool:
    """Whether a collection's findings are those of chest films, judged by the starter on a sample of its images.

    A collection without findings passes.
    """
    cases = [case for case in collection.cases if case.findings and case.split != "test"]
    files = files_of([collection], cases[:: len(cases) // _SAMPLE + 1])
    if all(file.acquisition.region == CHEST for file in files):
        return True
    observed = observe(files, Member(load_bundle()), Progress(quiet=True))
    return finding_scope(observed.examples, observed.class_scores).for_chest_films


def lateral_rows(examples: Examples, class_scores: Sequence[ClassScores] | None, scope: Findings) -> NDArray[np.bool_]:
    """Lateral chest films: by the collection's word where it gives a view, and by the classifier where it does not."""

    def is_lateral(row: int) -> bool:
        acquisition = examples.rows[row].acquisition
        if acquisition.view or not class_scores:
            return acquisition.view == SAGITTAL
        return chest_view(class_scores[row], acquisition) == "lateral"

    return np.array([scope.for_chest_films and is_lateral(row) for row in range(len(examples.rows))], bool)
