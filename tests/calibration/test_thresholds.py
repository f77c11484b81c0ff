import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binomtest
from sklearn.linear_model import LogisticRegression

from wetread.calibration import (
    Decision,
    FindingRule,
    Sample,
    Scaling,
    ValidationSet,
    calibrated,
    fit_rules,
    fit_scaling,
    sigmoid,
)
from wetread.calibration.binomial import exact_interval, tolerance_rank
from wetread.calibration.thresholds import CRITICAL, ORDINARY, fit_rule_out
from wetread.vocabulary import Vocabulary


@pytest.mark.parametrize(("slope", "intercept"), [(0.2, -3), (1, 0), (2.5, 1)])
def test_scaling_matches_scikit_learn(slope, intercept):
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, 20_000)
    truth = random.random(len(scores)) < sigmoid(slope * scores + intercept)
    ours, theirs = fit_scaling(scores, truth), LogisticRegression(C=1e6).fit(scores[:, None], truth)
    assert (ours.slope, ours.intercept) == pytest.approx((theirs.coef_[0, 0], theirs.intercept_[0]), abs=0.02)


@given(st.integers(30, 3000), st.sampled_from([(0.9, 0.95), (0.95, 0.975)]))
def test_the_tolerance_rank_is_the_last_that_meets_the_clopper_pearson_bound(cases, bound):
    sensitivity, confidence = bound
    rank = tolerance_rank(cases, *bound)

    def lower_bound(misses):
        return beta.ppf(1 - confidence, cases - misses, misses + 1)

    assert rank == 0 or lower_bound(rank - 1) >= sensitivity
    assert lower_bound(rank) < sensitivity


@given(st.integers(1, 400), st.floats(0, 1))
def test_the_exact_interval_matches_scipy(trials, share):
    successes = round(share * trials)
    assert exact_interval(successes, trials) == pytest.approx(binomtest(successes, trials).proportion_ci(), abs=1e-6)


def sample(scores, truth=True, patients=None, sites=0):
    count = len(scores)
    patients = np.arange(count) if patients is None else np.array(patients)
    return Sample(np.array(scores, float), np.broadcast_to(truth, count), patients, np.broadcast_to(sites, count))


@given(st.lists(st.lists(st.floats(0, 1), min_size=5, max_size=80), min_size=1, max_size=3))
def test_a_rule_out_needs_thirty_patients_and_keeps_nine_in_ten_at_every_site(sites):
    numbers = [number for number, scores in enumerate(sites) for _ in scores]
    threshold = fit_rule_out(sample(np.concatenate(sites), sites=numbers), ORDINARY).threshold
    assert (threshold is None) == (len(numbers) < 30)
    assert threshold is None or all(np.mean(np.array(scores) >= threshold) >= 0.9 for scores in sites)


def test_a_critical_finding_needs_seventy_two_patients_without_a_miss():
    too_few = fit_rule_out(sample(np.linspace(0.5, 1, 71)), CRITICAL)
    assert (too_few.threshold, too_few.more_needed) == (None, 1)
    assert fit_rule_out(sample(np.linspace(0.5, 1, 72)), CRITICAL).threshold == 0.5


def test_many_films_of_one_patient_are_one_patient():
    rule_out = fit_rule_out(sample(np.linspace(0.5, 1, 32), patients=[7] * 32), ORDINARY)
    assert (rule_out.threshold, rule_out.patients, rule_out.more_needed) == (None, 1, 29)


def test_the_stated_confidence_holds_when_some_patients_have_many_films():
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        patients = np.repeat(np.arange(60), random.integers(1, 12, 60))
        held.append(fit_rule_out(sample(random.random(60)[patients], patients=patients), ORDINARY).threshold <= 0.1)
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize(
    ("scores", "threshold", "outcome"),
    [
        ([], 0.2, "untested"),
        ([0.5] * 8, 0.2, "kept"),
        ([0.1] + [0.5] * 11, 0.2, "kept"),
        ([0.1] + [0.5] * 7, 0.1, "lowered"),
        ([0.1] * 4 + [0.5] * 4, None, "withdrawn"),
    ],
)
def test_a_few_patients_test_the_previous_threshold(scores, threshold, outcome):
    rule_out = fit_rule_out(sample(scores), ORDINARY, previous=0.2)
    assert (rule_out.threshold, rule_out.outcome, rule_out.missed_before) == (threshold, outcome, scores.count(0.1))


def refitted(positives):
    decision = Decision(scaling=Scaling(2, 1), absent_below=float(calibrated(-2.0, Scaling(2, 1))))
    rule = FindingRule(lateral_weight=0.3, decisions={"frontal": decision, "both": decision})
    scores = np.array([*positives, *np.linspace(-4, 0, 50)])[:, None]
    rows = np.arange(len(scores))
    validation = ValidationSet(
        names=["a"],
        scores={"frontal": scores},
        truth=1.0 * (rows < len(positives))[:, None],
        patients=rows,
        sites=0 * rows,
    )
    rules = fit_rules({"a": rule, "unlabelled": rule}, validation, Vocabulary.of_labels(["a"])).rules
    assert rules["unlabelled"] == rule
    return rules["a"].decisions


def test_a_kept_threshold_rules_out_the_same_scores_under_the_new_scaling():
    frontal = refitted([0, 1, 2])["frontal"]
    assert frontal.scaling != Scaling(2, 1)
    assert frontal.absent_below == pytest.approx(calibrated(-2.0, frontal.scaling))


def test_an_untested_two_view_threshold_goes_with_a_withdrawn_frontal_one():
    assert [decision.absent_below for decision in refitted([-3, -3, -3, 1]).values()] == [None, None]
