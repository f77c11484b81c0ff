import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta
from sklearn.linear_model import LogisticRegression

from wetread.calibration import denial_threshold, fit_scaling, sigmoid, tolerance_rank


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


@given(st.lists(st.lists(st.floats(0, 1), min_size=5, max_size=80), min_size=1, max_size=3))
def test_denial_needs_thirty_cases_and_keeps_nine_in_ten_at_every_site(sites):
    threshold = denial_threshold([np.array(cases) for cases in sites], critical=False)
    assert (threshold is None) == (sum(map(len, sites)) < 30)
    assert threshold is None or all(np.mean(np.array(cases) >= threshold) >= 0.9 for cases in sites)


def test_a_critical_finding_needs_seventy_two_cases_without_a_miss():
    assert denial_threshold([np.linspace(0.5, 1, 71)], critical=True) is None
    assert denial_threshold([np.linspace(0.5, 1, 72)], critical=True) == 0.5
