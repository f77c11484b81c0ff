"""Scores of what a reading says beyond each finding's state: priority, flags, qualifiers and measurements."""

from collections.abc import Sequence

import numpy as np

from wetread.calibration.priority import is_acute_case
from wetread.domain import Floats
from wetread.evaluation.finding_table import FindingTable
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.labels import auc_measure
from wetread.evaluation.measures import Mask, Proportion
from wetread.evaluation.scorecard import Scorecard
from wetread.vocabulary import Vocabulary

_NO_CLAIM = Claim(None)


def add_draft_scores(
    card: Scorecard,
    table: FindingTable,
    references: Sequence[Item],
    predictions: Sequence[Item],
    vocabulary: Vocabulary,
) -> None:
    has_priority = any(item.priority for item in predictions)
    if has_priority or table.flagged.any():
        acute = _acute_truth(table, vocabulary)
        _add_flags(card, table, acute == 0, predictions, vocabulary)
        if has_priority:
            _add_priority(card, table, acute, predictions, vocabulary)
    _add_qualifiers(card, references, predictions, vocabulary)


def _acute_truth(table: FindingTable, vocabulary: Vocabulary) -> Floats:
    """Return 1 for each study with an acute finding, 0 for one without, and NaN where the labels do not say."""
    labels = (
        {name: is_true for name, is_true, is_known in zip(table.names, truth, known, strict=True) if is_known}
        for truth, known in zip(table.truth.tolist(), table.known.tolist(), strict=True)
    )
    return np.array([is_acute_case(row, vocabulary) for row in labels], float)


def _any_true(table: FindingTable, names: Sequence[str]) -> Mask:
    return np.asarray(table.truth[:, table.columns(names)].any(axis=1))


def _add_priority(
    card: Scorecard,
    table: FindingTable,
    acute: Floats,
    predictions: Sequence[Item],
    vocabulary: Vocabulary,
) -> None:
    priorities = [item.priority or _NO_CLAIM for item in predictions]
    low, high = (np.array([priority.state == level for priority in priorities]) for level in ("low", "high"))
    is_acute, is_not, known = acute == 1, acute == 0, ~np.isnan(acute)
    card.add_share("priority_sensitivity", is_acute, ~low, "studies with an acute finding that were not low priority")
    card.add_share("priority_specificity", is_not, low, "studies with nothing acute that were low priority")
    card.add_share("priority_npv", low & known, is_not, "low-priority studies that had nothing acute")
    if is_acute.any() and is_not.any():
        scores = np.array([priority.probability or 0 for priority in priorities])
        card.add("priority_auc", auc_measure(is_acute, scores, known), evidence=min(is_acute, is_not, key=np.sum))
    note = "studies with a critical finding that were not low priority"
    card.add_share("priority_critical_sensitivity", _any_true(table, list(vocabulary.critical)), ~low, note)
    urgent_names = [name for name in table.names if vocabulary[name].urgency == "urgent"]
    urgent, is_labelled = _any_true(table, urgent_names), table.known[:, table.columns(urgent_names)].any(axis=1)
    card.add_share("high_priority_sensitivity", urgent, high, "studies with an urgent finding that were high priority")
    card.add_share("high_priority_ppv", high & is_labelled, urgent, "high-priority studies that had an urgent finding")


def _add_flags(
    card: Scorecard, table: FindingTable, not_acute: Mask, predictions: Sequence[Item], vocabulary: Vocabulary
) -> None:
    claims = [item.findings or {} for item in predictions]
    named = [{name for name, claim in row.items() if _is_named(claim)} for row in claims]
    families = [(name, *vocabulary.ancestors(name)) for name in table.names]
    is_named = np.array([[not names.isdisjoint(family) for family in families] for names in named], bool)
    truth = table.truth & table.assessed
    note = "true findings that were present or flagged, or whose broader finding was"
    card.add_share("named_sensitivity", truth, is_named.reshape(truth.shape), note)
    note = "true findings not called present that were flagged"
    card.add_share("flag_sensitivity", truth & ~table.found, table.flagged, note)
    card.add_share("flag_ppv", table.flagged, table.truth, "flags that were true")
    card.add_share("stated_ppv", table.found, table.truth, "findings called present that were true")
    flags = np.array([sum(claim.flagged for claim in row.values()) for row in claims])
    normal = not_acute & ~_any_true(table, [name for name in table.names if vocabulary[name].urgency != "normal"])
    card.add_share("normal_unflagged", normal, flags == 0, "studies without a true finding that had no flag")
    card.plain["flags_per_study"] = float(flags.mean())


def _is_named(claim: Claim) -> bool:
    return claim.state == "present" or claim.flagged


def _add_qualifiers(
    card: Scorecard, references: Sequence[Item], predictions: Sequence[Item], vocabulary: Vocabulary
) -> None:
    named = [
        [
            (name, claim, (reference.findings or {}).get(name, _NO_CLAIM))
            for name, claim in (prediction.findings or {}).items()
            if _is_named(claim)
        ]
        for reference, prediction in zip(references, predictions, strict=True)
    ]
    for qualifier in ("side", "zone", "severity"):
        pairs = [[(getattr(claim, qualifier), getattr(true, qualifier)) for _, claim, true in row] for row in named]
        judged = [[said == true for said, true in row if said and true] for row in pairs]
        if any(judged):
            note = f"of {sum(map(len, judged))} named findings for which both sides give a {qualifier}"
            card.add(f"{qualifier}_accuracy", _share_of(judged), note)
    sides = [[(claim.side, true.side) for _, claim, true in row if claim.side and true.side] for row in named]
    if any(sides):
        wrong = [[true not in (said, "bilateral") for said, true in row] for row in sides]
        card.add(
            "side_wrong",
            _share_of(wrong),
            "stated sides that the finding is not on; one side of a bilateral finding is not wrong",
        )
    has_side = [[bool(claim.side) for name, claim, _ in row if vocabulary[name].side] for row in named]
    if any(map(any, has_side)):
        card.add("side_stated", _share_of(has_side), "of the present or flagged findings that can have a side")


def _share_of(outcomes: Sequence[Sequence[bool]]) -> Proportion:
    return Proportion(list(map(sum, outcomes)), list(map(len, outcomes)))


def add_measurement_scores(
    card: Scorecard,
    table: FindingTable | None,
    references: Sequence[Item],
    predictions: Sequence[Item],
    vocabulary: Vocabulary,
) -> None:
    for name in dict.fromkeys(name for item in predictions for name in item.measurements or ()):
        true, measured = (
            np.array([(item.measurements or {}).get(name) for item in run], float) for run in (references, predictions)
        )
        is_measured = ~np.isnan(measured)
        card.add_share(f"{name}_stated", np.ones_like(is_measured), is_measured, "studies for which it was given")
        if count := int((is_measured & ~np.isnan(true)).sum()):
            card.add_mean(
                f"{name}_error", np.abs(measured - true), f"mean absolute error over {count} studies", is_share=False
            )
        finding = vocabulary.measurements[name].finding if name in vocabulary.measurements else None
        if table and finding in table.names:
            column = table.names.index(finding)
            truth, known = table.truth[:, column], table.known[:, column] & is_measured
            if (truth & known).any() and (~truth & known).any():
                card.add(f"{name}_auc", auc_measure(truth, measured, known), f"for {finding}", truth & known)
