"""One bundle's networks and rules. A model is one of these, or an ensemble of several."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wetread.domain import Acquisition, Finding, Floats, Image, OperatingPoint
from wetread.model import bundle as bundles
from wetread.model import triage
from wetread.model.bundle import Bundle
from wetread.model.concept_scorer import concept_logits
from wetread.model.concepts import ConceptChooser
from wetread.model.encoder import Encoder, Sight
from wetread.model.findings import FindingDecider
from wetread.model.neighbours import Neighbours


@dataclass(frozen=True, eq=False)
class Series:
    """One picture, or the chosen frames of one volume or cine."""

    images: Sequence[Image]
    impression: triage.Impression
    sights: Mapping["Expert", Sequence[Sight]]

    @property
    def acquisition(self) -> Acquisition:
        return self.images[0].acquisition

    @property
    def chest_view(self) -> str | None:
        return triage.chest_view(self.impression, self.acquisition)

    def features(self, expert: "Expert") -> Floats:
        return np.array([sight.features for sight in self.sights[expert]])


Films = Mapping[str, Sequence[Series]]
"""The images whose findings an expert can judge, by view."""


class Expert:
    def __init__(self, bundle: Bundle, device: str = "cpu", *, triages: bool = True) -> None:
        self.manifest = manifest = bundle.manifest
        self.heads = bundle.heads
        self.encoder = Encoder(bundle.files[bundles.ENCODER], manifest.encoder, device)
        own = manifest.triage.encoder if triages else None
        self._triage_encoder = Encoder(bundle.files[bundles.TRIAGE_ENCODER], own, device) if own else None
        self.detail = max(self.encoder.detail, (self._triage_encoder or self.encoder).detail)
        self.neighbours = Neighbours(bundle.files[bundles.NEIGHBOURS]) if manifest.mixture.neighbours else None
        self.chooser = ConceptChooser(manifest.vocabulary)
        shared = () if manifest.triage.encoder else manifest.triage.labels
        self.triage_columns = {label: column for column, label in enumerate(shared)}
        self._decider = FindingDecider(manifest.findings.rules)

    def impression(self, images: Sequence[Image], sights: Sequence[Sight]) -> triage.Impression:
        sights = [self._triage_encoder(image.pixels) for image in images] if self._triage_encoder else sights
        logits = self.heads["triage"](np.array([sight.features for sight in sights]))
        return triage.impression_of(logits, self.manifest.triage.labels)

    def concept_logits(self, series: Series) -> Floats:
        return concept_logits(series.features(self), self.heads, self.manifest.mixture, self.neighbours)

    def films(self, accepted: Sequence[Series]) -> Films:
        films = defaultdict(list)
        for series in accepted if self.manifest.findings.rules else ():
            if view := triage.finding_view(series.impression, series.acquisition, self.manifest.findings):
                films[view].append(series)
        return dict(sorted(films.items()))

    def finding_logits(self, films: Films, view: str) -> Floats:
        logits = [self.heads[view](film.sights[self][0].features[None])[0] for film in films.get(view, ())]
        return np.reshape(logits, (-1, len(self._decider.rules)))

    def findings(self, films: Films, operating_point: OperatingPoint, *, may_deny: bool) -> tuple[Finding, ...]:
        if not films:
            return ()
        frontal, lateral = (self.finding_logits(films, view) for view in ("frontal", "lateral"))
        return self._decider.decide(frontal, lateral, operating_point, may_deny=may_deny)
