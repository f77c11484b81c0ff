"""What a draft may say, as properties over many readings."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wetread.domain import Finding
from wetread.domain.findings import CRITICAL, NARROWER
from wetread.model.findings import FindingDecider
from wetread.model.report import write_report

FORBIDDEN = (
    r"\d|xxxx|prior|previous|unchanged|stable|\b(left|right|bilateral|mild|moderate|severe|small|large|clear|normal)\b"
)
seeds, points = st.integers(0, 10**6), st.sampled_from(["cautious", "balanced"])
views = st.sampled_from([(1, 0), (1, 1), (0, 1), (2, 1)])


@pytest.fixture(scope="module")
def decide(starter):
    rules = starter.manifest.findings.rules

    def decide(seed, images, point, **options):
        random = np.random.default_rng(seed)
        level = random.uniform(-12, 2)
        logits = [random.normal(level, 2, (count, len(rules))) for count in images]
        return FindingDecider(rules).decide(*logits, point, **options)

    return decide


@given(seeds, views, points)
def test_every_sentence_is_supported_and_says_what_its_findings_say(decide, seed, images, point):
    findings = {finding.name: finding for finding in decide(seed, images, point)}
    report = write_report(list(findings.values()))
    texts = [sentence.text for sentence in report.sentences]
    assert f"{report.findings} {report.impression}" == " ".join(texts)
    assert len(set(texts)) == len(texts)
    assert not re.search(FORBIDDEN, " ".join(texts), re.IGNORECASE)
    assert {name for sentence in report.sentences for name in sentence.supports} == set(findings)
    for sentence in report.sentences:
        (state,) = {findings[name].state for name in sentence.supports}
        assert bool(re.search(r"\b(no|not|none)\b", sentence.text, re.IGNORECASE)) == (state == "absent")
        assert ("review" in sentence.text) == (state == "indeterminate")
        if state == "present" and any(findings[name].probability < 0.5 for name in sentence.supports):
            assert "possible" in sentence.text.lower()


@given(seeds, views, points)
def test_a_narrower_finding_implies_its_broader_one(decide, seed, images, point):
    findings = {finding.name: finding for finding in decide(seed, images, point)}
    rank = ["absent", "indeterminate", "present"].index
    for broader, narrower in NARROWER.items():
        for name in findings.keys() & narrower:
            assert rank(findings[broader].state) >= rank(findings[name].state)
            assert findings[broader].probability >= findings[name].probability


@given(seeds, views)
def test_the_starter_never_denies_a_pneumothorax_or_a_mass(decide, seed, images):
    assert all(finding.state != "absent" for finding in decide(seed, images, "cautious") if finding.name in CRITICAL)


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
    assert all(f.state != "absent" for f in FindingDecider(rules).decide(frontal, frontal[:0], "cautious"))


def test_a_draft_in_full():
    states = [("cardiomegaly", "present", 0.8), ("edema", "present", 0.4), ("pleural_effusion", "absent", 0.01)]
    states.append(("pneumothorax", "indeterminate", 0.02))
    report = write_report([Finding(name=name, cui=None, state=state, probability=p) for name, state, p in states])
    assert report.findings == (
        "There is cardiomegaly. Possible pulmonary edema or congestion. No pleural effusion. "
        "Indeterminate, for review: pneumothorax."
    )
    assert report.impression.startswith("Main findings: cardiomegaly; possible pulmonary edema or congestion.")
