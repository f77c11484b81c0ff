"""From the members' predictions to all that a draft may say: findings, flags, sides, measurements and priority."""

from collections.abc import Sequence

from wetread.domain import OperatingPoint
from wetread.domain.reading import Measurement
from wetread.model.anatomy.survey import REVERSED
from wetread.model.assessment import assess
from wetread.model.ensemble import pooled_findings
from wetread.model.member import StudyPrediction
from wetread.model.predictors.base import study_measurements, study_qualifiers
from wetread.model.writing.grounds import Grounds
from wetread.vocabulary import Vocabulary


def conclude(
    predictions: Sequence[StudyPrediction], operating_point: OperatingPoint, *, limited: bool, child: bool = False
) -> tuple[Grounds, tuple[Measurement, ...]]:
    """Calibrate and decide. The first member's vocabulary, flags and qualifiers count.

    Args:
        predictions: One for each member that has findings for the study.
        operating_point: Which thresholds decide.
        limited: Whether the study has a technique note, so that nothing may be ruled out.
        child: Whether the patient is a child.
    """
    if not predictions:
        return Grounds((), Vocabulary()), ()
    lead = predictions[0]
    vocabulary, rules = lead.member.vocabulary, lead.member.manifest.findings.drafts
    if "lateral" not in lead.films:
        rules = rules.without_lateral()
    by_member = [prediction.decide(operating_point, may_deny=not limited) for prediction in predictions]
    measurements = next(filter(None, (study_measurements(each.predictions) for each in predictions)), ())
    if child:
        measurements = ()  # Their normal ranges are adults'.
    qualifiers = study_qualifiers(lead.predictions)
    if any(REVERSED in series.limitations for films in lead.films.values() for series in films):
        # A mirrored film and a heart on the right look alike, so either side could be the wrong one.
        qualifiers = {name: {key: own[key] for key in own if key != "side"} for name, own in qualifiers.items()}
    findings, priority = assess(
        pooled_findings(by_member, operating_point, vocabulary),
        # The threshold for a low priority holds only for the probabilities that it was measured on.
        rules if len(predictions) == 1 else rules.without_low(),
        vocabulary,
        qualifiers=qualifiers,
        measurements=measurements,
        operating_point=operating_point,
        limited=limited,
        child=child,
    )
    never_absent = {name for each in predictions for name in each.member.manifest.findings.never_absent}
    grounds = Grounds(
        findings,
        vocabulary,
        priority=priority,
        measurements=measurements,
        never_absent=never_absent,
        operating_point=operating_point,
    )
    return grounds, measurements
