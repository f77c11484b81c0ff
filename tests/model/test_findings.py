"""Deciding findings, as properties over many readings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wetread.model.deciding import FindingDecider
from wetread.vocabulary import chest

seeds, points = st.integers(0, 10**6), st.sampled_from(["cautious", "balanced"])
views = st.sampled_from([(1, 0), (1, 1), (0, 1), (2, 1)])


@pytest.fixture(scope="module")
def decide(starter):
    rules = starter.manifest.findings.rules

    def decide(seed, images, point, **options):
        random = np.random.default_rng(seed)
        level = random.uniform(-12, 2)
        logits = [random.normal(level, 2, (count, len(rules))) for count in images]
        return FindingDecider(rules, chest()).decide(*logits, point, **options)

    return decide


@given(seeds, views, points)
def test_a_narrower_finding_implies_its_broader_one(decide, seed, images, point):
    findings = {finding.name: finding for finding in decide(seed, images, point)}
    rank = ["absent", "indeterminate", "present"].index
    for broader, narrower in chest().children.items():
        for name in findings.keys() & narrower:
            assert rank(findings[broader].state) >= rank(findings[name].state)
            assert findings[broader].probability >= findings[name].probability


@given(seeds, views)
def test_the_starter_never_denies_a_pneumothorax_or_a_mass(decide, seed, images):
    assert all(
        finding.state != "absent" for finding in decide(seed, images, "cautious") if finding.name in chest().critical
    )


@given(seeds)
def test_a_lateral_alone_or_an_incomplete_study_denies_nothing(decide, seed):
    findings = decide(seed, (0, 1), "cautious") + decide(seed, (1, 1), "cautious", may_deny=False)
    assert all(finding.state != "absent" for finding in findings)


@given(seeds, views)
def test_balanced_decides_every_finding(decide, seed, images):
    assert {finding.state for finding in decide(seed, images, "balanced")} <= {"present", "absent"}


def test_a_clear_film_cannot_hide_a_finding_on_another(starter):
    rules = starter.manifest.findings.rules
    frontal = np.array([[-20.0] * len(rules), [20.0] * len(rules)])
    assert all(f.state != "absent" for f in FindingDecider(rules, chest()).decide(frontal, frontal[:0], "cautious"))
