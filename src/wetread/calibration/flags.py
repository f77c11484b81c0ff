"""Each acute finding's usual probability, and the probability from which it is worth a second look."""

from collections import Counter
from collections.abc import Container, Sequence

import numpy as np
from msgspec import Struct

from wetread.calibration.rules import Probability
from wetread.calibration.studies import DraftCase
from wetread.domain import Floats
from wetread.vocabulary import Vocabulary

_FLAGGED_NORMALS = 0.2
"""The share of normal studies that may have a flag, at the site whose normal studies look most normal."""
_MIN_NORMAL_PATIENTS, _MIN_SITE_PATIENTS = 20, 100
_MIN_PROBABILITY = 0.03
_URGENT_SHARE = 2.0
"""How many times more false flags an urgent finding may raise than another."""


class FlagRule(Struct, frozen=True, kw_only=True):
    """When an indeterminate finding is flagged. The defaults serve a model that was never fitted for flags."""

    usual: Probability = 0.05
    """Its median probability on normal studies."""
    flag_from: Probability = 0.15


def can_flag(name: str, assessed: Container[str], vocabulary: Vocabulary) -> bool:
    """Whether a finding is ever flagged: it is acute, and no other flag would cover it."""
    covering = (*vocabulary.ancestors(name), vocabulary.stand_ins.get(name))
    return vocabulary.is_acute(name) and not any(
        other in assessed and vocabulary.is_acute(other) for other in covering if other
    )


def fit_flags(cases: Sequence[DraftCase], vocabulary: Vocabulary) -> dict[str, FlagRule]:
    """Set thresholds at which four normal studies in five have no flag. Return none if there are too few of those.

    Every finding is cut at the same rank among normal studies, except that urgent ones are cut lower. Of several
    sites, the share is met at one: at a site of very ill patients, most films that are labelled normal are not.
    """
    normal = [
        case for case in cases if case.truth and case.findings and not any(map(vocabulary.is_acute, case.true_findings))
    ]
    normal = list({case.patient: case for case in normal}.values())
    rows = [{finding.name: finding.probability for finding in case.findings} for case in normal]
    counts = Counter(name for row in rows for name in row)
    names = [name for name in counts if counts[name] >= _MIN_NORMAL_PATIENTS and can_flag(name, counts, vocabulary)]
    if not names:
        return {}
    table = np.array([[row.get(name, np.nan) for name in names] for row in rows])
    shares = [_URGENT_SHARE if vocabulary[name].urgency == "urgent" else 1.0 for name in names]

    def thresholds(rate: float) -> Floats:
        cuts = [np.nanquantile(column, 1 - rate * share) for column, share in zip(table.T, shares, strict=True)]
        return np.maximum(np.nextafter(cuts, 1), _MIN_PROBABILITY)

    sites = np.array([case.site for case in normal])
    groups = [sites == site for site, count in Counter(sites).items() if count >= _MIN_SITE_PATIENTS]

    def flagged_share(cuts: Floats) -> float:
        has_flag = np.asarray((table >= cuts).any(axis=1))
        return float(min([has_flag.mean(), *(has_flag[group].mean() for group in groups)]))

    candidates = (thresholds(rate) for rate in np.linspace(_FLAGGED_NORMALS, 0, 81))
    chosen = next(cuts for cuts in candidates if flagged_share(cuts) <= _FLAGGED_NORMALS)
    return {
        name: FlagRule(usual=float(usual), flag_from=float(cut))
        for name, usual, cut in zip(names, np.nanmedian(table, axis=0), chosen, strict=True)
    }
