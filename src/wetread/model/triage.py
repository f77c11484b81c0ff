"""What kind of image this is: radiology or not, a chest film or not, and its modality, region and view."""

from collections.abc import Mapping, Sequence
from typing import Literal

from wetread.calibration import sigmoid
from wetread.domain import Acquisition, Floats, concepts
from wetread.domain.concepts import FACET_NAMES, FACETS, Facet
from wetread.model.manifest import Findings

RADIOLOGY, CHEST_FRONTAL, CHEST_LATERAL = "radiology", "chest_frontal", "chest_lateral"
TRIAGE_LABELS = (RADIOLOGY, CHEST_FRONTAL, CHEST_LATERAL, *FACET_NAMES)

_LEAST_CHEST = 0.5
_SURE = 0.7
_VIEWS_OF = {
    concepts.XRAY: (concepts.AP, concepts.PA, concepts.SAGITTAL),
    **dict.fromkeys(concepts.SLICED, (concepts.AXIAL, concepts.CORONAL, concepts.SAGITTAL)),
}

Impression = Mapping[str, float]
"""The probability of each triage label, for one image or averaged over the frames of a series."""


def impression_of(logits: Floats, labels: Sequence[str]) -> Impression:
    return dict(zip(labels, sigmoid(logits).mean(axis=0).tolist(), strict=True))


def impressions_of(logits: Floats, labels: Sequence[str]) -> list[Impression]:
    """One for each row."""
    return [impression_of(row[None], labels) for row in logits]


def is_radiology(impression: Impression, acquisition: Acquisition, least: float) -> bool:
    # A scanner's own slices can be tiny, cropped or nearly empty, and are still what they claim to be.
    return acquisition.from_scanner or impression[RADIOLOGY] >= least


def chest_view(impression: Impression, acquisition: Acquisition) -> Literal["frontal", "lateral"] | None:
    """Which chest film this is, if the pixels say that it is one and the header does not say otherwise."""
    if acquisition.is_volume or acquisition.is_animal or acquisition.modality not in (concepts.XRAY, None):
        return None
    if max(impression[CHEST_FRONTAL], impression[CHEST_LATERAL]) < _LEAST_CHEST:
        return None
    return "frontal" if impression[CHEST_FRONTAL] >= impression[CHEST_LATERAL] else "lateral"


def likeliest(impression: Impression, facet: Facet, modality: str | None = None) -> tuple[str, float] | None:
    """The likeliest modality, region or view, with its probability. Only some views go with each modality."""
    options = _VIEWS_OF.get(modality or "", ()) if facet == "view" else tuple(FACETS[facet])
    if not options:
        return None
    best = max(options, key=impression.__getitem__)
    return best, impression[best] / max(1.0, sum(impression[option] for option in options))


def kind_of(impression: Impression) -> list[str]:
    """The likeliest modality and region."""
    return [max(FACETS[facet], key=impression.__getitem__) for facet in ("modality", "region")]


def finding_view(impression: Impression, acquisition: Acquisition, scope: Findings) -> str | None:
    """The head that judges this image's findings, or None if they were not learnt on images like it."""
    if scope.for_chest_films:
        return chest_view(impression, acquisition)
    is_foreign = any(impression[kind] >= _SURE and kind not in scope.kinds for kind in kind_of(impression))
    return None if acquisition.is_volume or is_foreign else "frontal"
