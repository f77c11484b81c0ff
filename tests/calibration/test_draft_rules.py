"""Priority, flags and qualifiers, fitted on simulated patients and checked on new ones."""

from dataclasses import replace

import numpy as np
import pytest

from wetread.calibration.drafts import DraftCase, DraftRules, fit_draft_rules
from wetread.calibration.flags import FlagRule
from wetread.calibration.priority import PriorityRule
from wetread.domain import Finding
from wetread.domain.reading import Measurement, Reading
from wetread.model.assessment import assess
from wetread.model.writing.redrafting import redraft
from wetread.vocabulary import chest

CHEST = chest()
ACUTE = CHEST.priority_findings


def finding(name, probability, state=None):
    state = state or ("present" if probability >= 0.5 else "indeterminate")
    return Finding(name=name, cui=None, state=state, probability=probability)


def simulated(count, seed, site="", signal=2.5, shift=0.0, side_signal=1.0):
    random, cases = np.random.default_rng(seed), []
    for number in range(count):
        truth = random.random(len(ACUTE)) < 0.07
        probabilities = 1 / (1 + np.exp(-(random.normal(-3.5 + shift, 0.8, len(ACUTE)) + signal * truth)))
        is_left = random.random() < 0.5
        left = 1 / (1 + np.exp(-random.normal(side_signal if is_left else -side_signal, 1.5)))
        side = {"side": {"left" if is_left else "right"}}
        case = DraftCase(
            findings=list(map(finding, ACUTE, probabilities.tolist())),
            truth=dict(zip(ACUTE, truth.tolist(), strict=True)),
            patient=f"{site}{number}",
            site=site,
            qualifiers={name: {"side": {"left": left, "right": 1 - left}} for name in ACUTE},
            true_qualifiers={name: side for name, is_true in zip(ACUTE, truth, strict=True) if is_true},
        )
        cases.append(case)
    return cases


@pytest.fixture(scope="module")
def rules():
    return fit_draft_rules(simulated(500, 0, "subtle") + simulated(1000, 1, "obvious", signal=4), CHEST)


def test_the_rules_hold_on_new_patients_of_the_harder_site(rules):
    cases = simulated(1500, 2)
    results = [assess(case.findings, rules, CHEST, qualifiers=case.qualifiers) for case in cases]
    is_acute = np.array([any(case.truth.values()) for case in cases])
    is_low = np.array([priority.level == "low" for _, priority in results])
    has_flag = np.array([any(f.flagged for f in findings) for findings, _ in results])
    assert is_low[is_acute].mean() <= 0.05 and is_low[~is_acute].mean() > 0.3
    assert 0.12 < has_flag[~is_acute].mean() < 0.3 and not (is_low & has_flag).any()
    right = [
        f.side in case.true_qualifiers[f.name]["side"]
        for case, (findings, _) in zip(cases, results, strict=True)
        for f in findings
        if f.side and case.truth[f.name]
    ]
    assert len(right) > 50 and np.mean(right) > 0.87
    assert "cardiomegaly" not in rules.qualifiers["side"]


def test_a_side_that_is_guessed_is_never_stated(rules):
    assert not fit_draft_rules(simulated(500, 3, side_signal=0), CHEST, rules).qualifiers


def test_one_patients_films_or_one_findings_labels_justify_no_low_priority():
    cases = simulated(400, 4)
    for spoilt in (
        [replace(case, patient="one") for case in cases],
        [replace(case, truth={"cardiomegaly": any(case.truth.values())}) for case in cases],
    ):
        assert fit_draft_rules(spoilt, CHEST).priority.low_below is None


def test_a_few_cases_carry_the_threshold_over_to_new_probabilities_unless_they_refute_it(rules):
    def recalibrated(count, **kind):
        pairs = zip(simulated(count, 5, **kind), simulated(count, 5, shift=-1, **kind), strict=True)
        return [replace(after, previous_findings=before.findings) for before, after in pairs]

    def low_share(cases, fitted):
        return np.mean([fitted.probability(case.findings, CHEST) < fitted.low_below for case in cases])

    kept = fit_draft_rules(recalibrated(30, signal=4), CHEST, rules).priority
    before = low_share(simulated(400, 6), rules.priority)
    assert low_share(simulated(400, 6, shift=-1), kept) == pytest.approx(before, abs=0.07)
    assert fit_draft_rules(recalibrated(50, signal=0), CHEST, rules).priority.low_below is None


CLEAR = [finding(name, 0.001, "absent") for name in ACUTE]
FITTED = DraftRules(priority=PriorityRule(low_below=0.9))


def changed(*findings):
    return list(({f.name: f for f in CLEAR} | {f.name: f for f in findings}).values())


@pytest.mark.parametrize(
    ("findings", "rules", "options", "level"),
    [
        (CLEAR, FITTED, {}, "low"),
        (changed(finding("emphysema", 0.9)), FITTED, {}, "low"),
        (CLEAR, DraftRules(), {}, "routine"),
        (CLEAR, FITTED.without_low(), {}, "routine"),
        (CLEAR, FITTED, {"limited": True}, "routine"),
        (CLEAR[1:], FITTED, {}, "routine"),
        (changed(finding("fracture", 0.6)), FITTED, {}, "routine"),
        (changed(finding("pneumothorax", 0.2)), FITTED, {}, "routine"),
        (changed(finding("pneumothorax", 0.6)), FITTED, {"limited": True}, "high"),
    ],
)
def test_priority(findings, rules, options, level):
    assert assess(findings, rules, CHEST, **options)[1].level == level


def test_flags_go_to_the_three_that_stand_furthest_above_their_usual_probability():
    usual = {"lung_opacity": 0.2, "atelectasis": 0.02, "pleural_effusion": 0.03, "pneumothorax": 0.05, "fracture": 0.04}
    rules = DraftRules(flags={name: FlagRule(usual=value, flag_from=0.1) for name, value in usual.items()})
    findings, _ = assess([finding(name, 0.25) for name in (*usual, "pneumonia", "hernia")], rules, CHEST)
    assert [f.name for f in findings if f.flagged] == ["atelectasis", "pleural_effusion", "pneumothorax"]


@pytest.mark.parametrize(
    ("state", "value", "expected"),
    [
        ("absent", 0.45, ("absent", False)),
        ("absent", 0.52, ("indeterminate", False)),
        ("absent", 0.6, ("indeterminate", True)),
        ("present", 0.45, ("indeterminate", True)),
        ("present", 0.6, ("present", False)),
    ],
)
def test_a_finding_that_the_ratio_contradicts_is_left_open(state, value, expected):
    ratio = Measurement(name="cardiothoracic_ratio", value=value, file="")
    (heart,), _ = assess([finding("cardiomegaly", 0.01, state)], FITTED, CHEST, measurements=[ratio])
    assert (heart.state, heart.flagged) == expected


def test_a_child_gets_no_finding_of_old_age():
    findings, _ = assess([finding("aortic_change", 0.9), finding("pneumonia", 0.9)], FITTED, CHEST, child=True)
    assert [f.state for f in findings] == ["indeterminate", "present"]


def test_a_draft_follows_a_persons_verdicts():
    findings, priority = assess(changed(finding("cardiomegaly", 0.8), finding("edema", 0.2)), FITTED, CHEST)
    reading = Reading(id="", files=(), status="read", findings=findings, priority=priority)
    report = redraft(reading, {"cardiomegaly": False, "edema": False, "mass": True}, CHEST, sides={"mass": "left"})
    assert report.findings == (
        "Left mass. No opacity, atelectasis or edema. No pleural effusion or pneumothorax. Normal heart size."
    )
    assert (report.impression, dict(report.sections)["Priority"]) == ("Left mass.", "high")


@pytest.mark.parametrize(("true_side", "is_stated"), [("left", True), ("bilateral", True), ("right", False)])
def test_a_side_is_right_if_the_finding_is_on_it_and_only_named_findings_count(true_side, is_stated):
    def case(number, state, probability, side):
        return DraftCase(
            findings=[Finding(name="pleural_effusion", cui=None, state=state, probability=probability)],
            truth={"pleural_effusion": True},
            patient=str(number),
            qualifiers={name: {"side": {"left": 0.9, "right": 0.1}} for name in ("pleural_effusion", "fracture")},
            true_qualifiers={"pleural_effusion": {"side": {side}}},
        )

    named = [case(number, "present", 0.8, true_side) for number in range(30)]
    missed = [case(number, "absent", 0.01, "right") for number in range(30, 60)]
    sided = fit_draft_rules(named + missed, CHEST).qualifiers.get("side", {})
    assert ("pleural_effusion" in sided) == is_stated
    assert "fracture" not in sided  # No case had one.


def test_frontal_films_alone_get_a_threshold_of_their_own():
    pairs = zip(simulated(400, 7), simulated(400, 7, shift=1), strict=True)
    cases = [replace(both, frontal_findings=frontal.findings) for both, frontal in pairs]
    fitted = fit_draft_rules(cases, CHEST)

    def low_count(rules):
        return sum(assess(case.frontal_findings, rules, CHEST)[1].level == "low" for case in cases)

    assert low_count(fitted.without_lateral()) > 2 * low_count(fitted)
    assert low_count(fitted.without_lateral().without_low()) == low_count(fitted.without_low().without_lateral()) == 0
