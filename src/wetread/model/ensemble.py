"""Pooling the opinions of several bundles."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from wetread.calibration import logit
from wetread.domain import Finding, Floats, OperatingPoint, State
from wetread.model.concepts import NO_CONCEPT, ConceptChooser, rounded
from wetread.model.expert import Expert, Series
from wetread.model.findings import consistent
from wetread.model.manifest import Vocabulary


class ConceptPool:
    """Each concept gets the mean probability of the bundles that know it."""

    def __init__(self, experts: Sequence[Expert]) -> None:
        self._experts = experts
        vocabularies = [expert.manifest.vocabulary.names for expert in experts]
        names = {cui: name for known in vocabularies for cui, name in known.items()}
        if not all(NO_CONCEPT in known for known in vocabularies):
            names.pop(NO_CONCEPT, None)
        self.chooser = ConceptChooser(Vocabulary(names=names)) if experts[1:] else experts[0].chooser
        places = {cui: place for place, cui in enumerate(names)}
        self._columns = [np.array([places.get(cui, len(places)) for cui in known], np.intp) for known in vocabularies]
        self._voters = np.bincount(np.concatenate(self._columns), minlength=len(places) + 1).clip(1)

    def logits(self, series: Series) -> Floats:
        if len(self._experts) == 1:
            return self._experts[0].concept_logits(series)
        total = np.zeros((len(series.images), len(self._voters)))
        for expert, columns in zip(self._experts, self._columns, strict=True):
            total[:, columns] += expert.chooser.probabilities(expert.concept_logits(series))
        return logit(total / self._voters)[:, :-1]


def pooled_findings(opinions: Sequence[Sequence[Finding]], operating_point: OperatingPoint) -> tuple[Finding, ...]:
    """Half of the bundles make a finding present. A cautious denial takes all, which keeps each one's guarantee."""
    if len(opinions) == 1:
        return tuple(opinions[0])
    by_name = defaultdict(list)
    for finding in (finding for findings in opinions for finding in findings):
        by_name[finding.name].append(finding)
    pooled = {}
    for name, findings in by_name.items():
        states = [finding.state for finding in findings]
        is_denied = operating_point == "balanced" or set(states) == {"absent"}
        state: State = (
            "present" if 2 * states.count("present") >= len(states) else "absent" if is_denied else "indeterminate"
        )
        pooled[name] = replace(findings[0], state=state, probability=rounded(fmean(f.probability for f in findings)))
    return consistent(pooled, operating_point)
