"""What a draft may say, as properties over many readings, whichever writer proposed its sentences."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wetread
from wetread.domain import Finding
from wetread.model.findings import FindingDecider
from wetread.model.manifest import ReportStyle
from wetread.model.writing.consensus import Consensus, grams_of, words_of
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.report import checked, write_report
from wetread.vocabulary import chest

FORBIDDEN = r"\d|xxxx|prior|previous|unchanged|stable|\b(left|right|bilateral\w*|mild\w*|moderate|severe|small|large)\b"
SENTENCES = [
    *("Both lungs appear clear.", "Heart size appears normal.", "The heart and mediastinum appear normal."),
    *("No effusion or pneumothorax is noted.", "No pneumothorax is noted.", "No consolidation is noted."),
    *("Bones are unremarkable.", "The heart appears enlarged.", "Probable atelectasis.", "Possible atelectasis."),
    *("Small left effusion.", "Stable cardiomegaly.", "A 3 cm mass.", "XXXX are normal.", "Mild emphysema."),
    *("No change since the prior study.", "Lungs clear bilaterally.", "No large effusion.", "The chest is normal."),
]
GRAMS = sorted({gram for sentence in SENTENCES for gram in grams_of(words_of(sentence))})
STYLE = ReportStyle(
    sentences=SENTENCES,
    phrases=["enlarged heart", "left effusion", "calcified granuloma"],
    impressions=["Normal chest.", "No active chest disease."],
    places={},
    grams=GRAMS,
    word_cost=0.3,
)
LUNGS = ("lung_opacity", "atelectasis", "edema", "nodule_or_mass", "granuloma", "fibrosis")


@pytest.fixture(scope="module")
def draft(starter):
    rules = starter.manifest.findings.rules
    consensus = Consensus(STYLE, list(rules))

    def draft(seed, point, writer):
        random = np.random.default_rng(seed)
        logits = [random.normal(random.uniform(-12, 1), 2, (count, len(rules))) for count in (1, seed % 2)]
        grounds = Grounds(FindingDecider(rules).decide(*logits, point))
        proposed = {
            "plain": list,
            "grounded": lambda: consensus.choose(random.random(len(GRAMS)), grounds, STYLE.word_cost),
            "neural": lambda: list(checked(" ".join(random.choice(SENTENCES, 12)), grounds)),
        }[writer]()
        return grounds.findings, write_report(grounds, proposed, style=None if writer == "plain" else STYLE)

    return draft


readings = given(st.integers(0, 10**6), st.sampled_from(["cautious", "balanced"]))
writers = pytest.mark.parametrize("writer", ["plain", "grounded", "neural"])


@writers
@readings
def test_the_labeller_reads_back_what_the_findings_say(draft, writer, seed, point):
    findings, report = draft(seed, point, writer)
    for sentence in report.sentences:
        assert sentence.supports and set(sentence.supports) <= findings.keys()
        for said in wetread.label(sentence.text)[0].findings:
            if said.name in ("nodule", "mass") and "nodule or mass" in sentence.text.lower():
                continue  # The labeller takes "a or b" for both.
            assert (said.state == "absent") == (findings[said.name].state == "absent"), sentence.text
            assert said.state != "present" or findings[said.name].state == "present", sentence.text
            assert said.state != "present" or findings[said.name].probability >= 0.5, sentence.text
    mentioned = wetread.label(report.findings)[0].positive_findings
    assert {
        name for name, finding in findings.items() if finding.state != "absent"
    } - chest().stand_ins.keys() <= mentioned


@writers
@readings
def test_nothing_is_borrowed_repeated_or_swept_away(draft, writer, seed, point):
    findings, report = draft(seed, point, writer)
    texts = [sentence.text for sentence in report.sentences]
    assert f"{report.findings} {report.impression}" == " ".join(texts)
    assert len(set(texts)) == len(texts)
    assert not re.search(FORBIDDEN, report.text, re.IGNORECASE)
    assert "clear" not in report.text or all(findings[name].state == "absent" for name in LUNGS)
    assert not re.search("(?i)normal chest|chest is normal", report.text) or all(
        finding.state == "absent" for finding in findings.values()
    )
    for word in ("pneumothorax", "effusion", "cardiomegaly|enlarged heart|heart (size )?appears|heart and", "clear"):
        assert len(re.findall(word, report.findings.lower())) <= 1
    hedged = [
        f for f in findings.values() if f.state == "present" and f.probability < 0.5 and f.name not in chest().children
    ]
    for finding in hedged:
        assert all("possible" in s.text.lower() for s in report.sentences if finding.name in s.supports)


def grounds_of(*states):
    return Grounds([Finding(name=name, cui=None, state=state, probability=p) for name, state, p in states])


def test_a_draft_in_full():
    report = write_report(
        grounds_of(
            ("cardiomegaly", "present", 0.8),
            ("edema", "present", 0.4),
            ("pleural_effusion", "absent", 0.01),
            ("pneumothorax", "indeterminate", 0.02),
        )
    )
    assert report.findings == (
        "There is cardiomegaly. Possible pulmonary edema or congestion. No pleural effusion. "
        "Indeterminate, for review: pneumothorax."
    )
    assert report.impression.startswith("Main findings: cardiomegaly; possible pulmonary edema or congestion.")


def test_the_lungs_are_not_called_clear_by_a_model_that_cannot_see_all_that_they_might_hold():
    assert not list(checked("The lungs are clear.", grounds_of(("lung_opacity", "absent", 0))))
    clear = [(name, "absent", 0) for name in LUNGS]
    assert list(checked("The lungs are clear.", grounds_of(*clear)))
    assert not list(checked("The lungs are clear.", grounds_of(*clear, ("cavity", "present", 0.9))))
