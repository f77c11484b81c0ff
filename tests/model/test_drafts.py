"""What a draft may say, as properties over many readings, whichever writer proposed its sentences."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wetread
from wetread.calibration.drafts import DraftRules
from wetread.calibration.priority import PriorityRule
from wetread.calibration.qualifiers import QualifierRule
from wetread.domain import Clinical, Finding
from wetread.domain.reading import Measurement, Priority
from wetread.model.assessment import assess
from wetread.model.deciding import consistent
from wetread.model.writing.checking import check_text
from wetread.model.writing.consensus import Consensus, grams_of, words_of
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.questions import questions_in
from wetread.model.writing.report import write_report
from wetread.model.writing.styles import ReportStyle
from wetread.vocabulary import FindingType, Vocabulary, chest

CHEST = chest()
NAMES = [name for name in CHEST.findings if name not in CHEST.stand_ins]
SELDOM_TAUGHT = {
    *("cavity", "tuberculosis", "hilar_enlargement", "mediastinal_shift", "pneumomediastinum", "free_abdominal_air"),
    "misplaced_tube",
}
SENTENCES = [
    *("Both lungs appear clear.", "Heart size appears normal.", "The heart and mediastinum appear normal."),
    *("No effusion or pneumothorax is noted.", "No pneumothorax is noted.", "No consolidation is noted."),
    *("Bones are unremarkable.", "The heart appears enlarged.", "Probable atelectasis.", "Possible atelectasis."),
    *("Small left effusion.", "Stable cardiomegaly.", "A 3 cm mass.", "XXXX are normal.", "Mild emphysema."),
    *("No change since the prior study.", "Lungs clear bilaterally.", "No large effusion.", "The chest is normal."),
    "No active chest disease.",
]
GRAMS = sorted({gram for sentence in SENTENCES for gram in grams_of(words_of(sentence))})
STYLE = ReportStyle(
    sentences=SENTENCES,
    phrases=["enlarged heart", "left effusion", "calcified granuloma"],
    places={},
    grams=GRAMS,
    word_cost=0.3,
)
RULES = DraftRules(
    priority=PriorityRule(low_below=0.2), qualifiers={"side": dict.fromkeys(NAMES, QualifierRule(state_from=0.8))}
)
LUNGS = ("lung_opacity", "atelectasis", "edema", "nodule_or_mass", "granuloma", "fibrosis")


@pytest.fixture(scope="module")
def draft():
    consensus = Consensus(STYLE, NAMES, CHEST)

    def draft(seed, point, writer):
        random = np.random.default_rng(seed)
        probabilities = 1 / (1 + np.exp(-random.normal(random.uniform(-9, -1), 2, len(NAMES))))
        decided = {}
        for name, p in zip(NAMES, probabilities.tolist(), strict=True):
            state = "present" if p >= 0.3 else "absent" if p < 0.03 or point == "balanced" else "indeterminate"
            decided[name] = Finding(name=name, cui=None, state=state, probability=p)
        sides = {name: {"side": {"right": (p := random.random()), "bilateral": 1 - p}} for name in NAMES}
        ratio = [Measurement(name="cardiothoracic_ratio", value=random.uniform(0.4, 0.6), file="")][: seed % 2]
        known = {"measurements": ratio, "operating_point": point}
        findings, priority = assess(consistent(decided, point, CHEST), RULES, CHEST, qualifiers=sides, **known)
        grounds = Grounds(findings, CHEST, priority=priority, **known)
        proposed = {
            "plain": list,
            "grounded": lambda: consensus.choose(random.random(len(GRAMS)), grounds, STYLE.word_cost),
            "neural": lambda: check_text(" ".join(random.choice(SENTENCES, 12)), grounds).kept,
        }[writer]()
        return grounds, write_report(grounds, proposed, style=None if writer == "plain" else STYLE)

    return draft


readings = given(st.integers(0, 10**6), st.sampled_from(["cautious", "balanced"]))
writers = pytest.mark.parametrize("writer", ["plain", "grounded", "neural"])


def labelled(text):
    return {mention.name: mention for mention in wetread.label(text)[0].findings}


@writers
@readings
def test_the_labeller_reads_back_what_the_findings_say(draft, writer, seed, point):
    grounds, report = draft(seed, point, writer)
    findings = grounds.findings
    for sentence in report.sentences:
        assert sentence.supports and set(sentence.supports) <= findings.keys()
        for name, said in labelled(sentence.text).items():
            if name in ("nodule", "mass") and re.search("nodules? or mass", sentence.text.lower()):
                continue  # The labeller takes "a or b" for both.
            if name == "support_devices" and "misplaced" in sentence.text:
                continue  # A misplaced tube is flagged without its parent.
            if "ratio" in said.text:
                continue  # The labeller judges the number, which is a measurement and not the model's verdict.
            finding = findings[name]
            assert (said.state == "absent") == (finding.state == "absent"), sentence.text
            assert said.state != "present" or (finding.state == "present" and finding.probability >= 0.5), sentence.text
            assert finding.state != "indeterminate" or finding.flagged, sentence.text
    mentioned = {name for name, said in labelled(report.findings).items() if said.state != "absent"}
    named = {name for name in NAMES if findings[name].state == "present" or findings[name].flagged}
    if "low_lung_volumes" in named and "hyperinflation" in named:
        assert not {"low_lung_volumes", "hyperinflation"} <= mentioned
        named -= {"low_lung_volumes", "hyperinflation", "emphysema"}
    assert named <= mentioned


@writers
@readings
def test_nothing_is_borrowed_repeated_or_swept_away(draft, writer, seed, point):
    grounds, report = draft(seed, point, writer)
    findings, text = grounds.findings, f"{report.findings} {report.impression}"
    assert text == " ".join(sentence.text for sentence in report.sentences)
    assert not re.search(r"(?i)xxxx|prior|unchanged|stable|\b(cm|left|mild|small|large)\b", text)
    assert "clear" not in text or all(findings[name].state == "absent" for name in LUNGS)
    assert "chest is normal" not in text or all(finding.state == "absent" for finding in findings.values())
    assert not re.search("No active|No acute|chest is normal", text) or grounds.priority.level == "low"
    for word in ("pneumothora", "effusion", "cardiomegaly|enlarged heart|heart size|heart appears|heart and", "clear"):
        assert len(re.findall(word, report.findings.lower())) <= 1
    assert sum(finding.flagged for finding in findings.values()) == report.findings.count("Check:") <= 3
    if side := findings["pleural_effusion"].side:
        assert f"{side} pleural effusion" in report.findings.lower()


@writers
@readings
def test_the_text_never_contradicts_the_ratio(draft, writer, seed, point):
    grounds, report = draft(seed | 1, point, writer)
    heart = labelled(f"{report.findings} {report.impression}").get("cardiomegaly")
    is_large = round(grounds.values["cardiothoracic_ratio"], 2) > 0.5
    assert heart is None or heart.state != ("absent" if is_large else "present")


def finding(name, state, probability=0.01, **more):
    return Finding(name=name, cui=None, state=state, probability=probability, **more)


def ratio(value):
    return [Measurement(name="cardiothoracic_ratio", value=value, file="")]


def test_a_normal_draft_in_full():
    never_absent = ["pneumothorax", "mass", "fracture"]
    open_names = {*never_absent, "nodule", "nodule_or_mass"}
    findings = [finding(name, "indeterminate" if name in open_names else "absent") for name in NAMES]
    findings = [one for one in findings if one.name not in SELDOM_TAUGHT]
    low = Priority(level="low", probability=0.05)
    report = write_report(Grounds(findings, CHEST, priority=low, measurements=ratio(0.44), never_absent=never_absent))
    assert report.text.splitlines() == [
        "Priority: low",
        "Findings: No opacity, atelectasis or edema. No pleural effusion. "
        "Normal heart size; cardiothoracic ratio 0.44. The mediastinum is not widened.",
        "Impression: No acute finding detected.",
        "Limitations: What is not mentioned is not excluded, "
        "and this model cannot rule out mass, pneumothorax, pneumomediastinum, free abdominal air, "
        "misplaced tube or line, nodule or fracture.",
    ]


def test_an_abnormal_draft_in_full():
    findings = [
        finding("hyperinflation", "present", 0.95),
        finding("atelectasis", "present", 0.4, side="left", zone="lower"),
        finding("pleural_effusion", "indeterminate", 0.2, flagged=True),
        finding("pneumothorax", "present", 0.6, side="right", zone="upper", severity="mild"),
        finding("fracture", "indeterminate", 0.2),
        finding("support_devices", "present", 0.9, kind="clips"),
    ]
    report = write_report(Grounds(findings, CHEST, measurements=ratio(0.47)))
    assert report.findings == (
        "Hyperinflation. Possible left basal atelectasis. Small right apical pneumothorax. "
        "Check: pleural effusion (costophrenic angles). Cardiothoracic ratio 0.47. Surgical clips."
    )
    assert report.impression == (
        "1. Small right apical pneumothorax. 2. Possible left basal atelectasis. 3. Check: pleural effusion."
    )


def test_a_flag_leads_a_chronic_finding_and_a_study_that_is_not_low_is_not_called_normal():
    chronic = finding("aortic_change", "present", 0.9)
    flag = finding("pneumothorax", "indeterminate", 0.1, flagged=True)
    assert write_report(Grounds([chronic, flag], CHEST)).impression == "Check: pneumothorax."
    assert write_report(Grounds([chronic], CHEST)).impression == "An acute finding is not excluded. Tortuous aorta."


@pytest.mark.parametrize(
    ("indication", "answer"),
    [
        ("?pneumothorax", "Pneumothorax cannot be excluded: the model cannot tell."),
        ("Cough. Rule out effusion", "No pleural effusion detected."),
        ("fall, fracture?", "Fracture cannot be excluded: the model does not assess it."),
        ("r/o aortic dissection", "Aortic dissection cannot be excluded: the model does not assess it."),
        ("?emphysema", "2. Emphysema."),
        ("History of pneumothorax. ?cardiomegaly", "Cardiomegaly."),
    ],
)
def test_the_impression_answers_the_question(indication, answer):
    findings = [
        finding("cardiomegaly", "present", 0.9),
        finding("emphysema", "present", 0.9),
        finding("pneumothorax", "indeterminate"),
        finding("pleural_effusion", "absent"),
    ]
    impression = write_report(Grounds(findings, CHEST), clinical=Clinical(indication=indication)).impression
    assert impression.endswith(answer) and "Cardiomegaly." in impression


@pytest.mark.parametrize(
    ("indication", "findings", "others"),
    [
        ("SOB ? PTX", ["pneumothorax"], []),
        ("Pneumonia? Effusion?", ["pneumonia", "pleural_effusion"], []),
        ("fever, cough, evaluate for pneumonia, wheeze", ["pneumonia"], []),
        ("R/O PE vs. pneumonia", ["pneumonia"], ["PE"]),
        ("Please exclude pneumothorax after biopsy of a mass", ["pneumothorax"], []),
        ("Is there an effusion?", ["pleural_effusion"], []),
        ("?tube position", [], ["tube position"]),
        ("Evaluate for acute cardiopulmonary process", [], []),
        ("Known effusion and chest pain", [], []),
        ("???", [], []),
    ],
)
def test_questions_are_told_from_history(indication, findings, others):
    assert questions_in(indication, CHEST) == (findings, others)


def test_the_lungs_are_not_called_clear_by_a_model_that_cannot_see_all_that_they_might_hold():
    def allows(*findings, vocabulary=CHEST):
        return bool(check_text("The lungs are clear.", Grounds(findings, vocabulary)).kept)

    clear, bulla = [finding(name, "absent") for name in LUNGS], finding("bulla", "present", 0.9)
    assert allows(*clear) and not allows(clear[0]) and not allows(*clear, bulla)
    for organ in ("lungs", "bones"):
        extended = CHEST.with_findings(["bulla"])
        extended.findings["bulla"] = FindingType(organ=organ)
        assert allows(*clear, bulla, vocabulary=extended) == (organ == "bones")


def test_another_body_part_gets_no_chest_word():
    knee = Vocabulary.of_labels(["Effusion", "edema", "fracture"])
    findings = [finding("effusion", "present", 0.9), finding("edema", "absent"), finding("fracture", "absent")]
    grounds = Grounds(findings, knee, never_absent=["effusion"])
    report = write_report(grounds, check_text("The lungs are clear. No pulmonary edema.", grounds).kept)
    assert report.text.splitlines() == [
        "Findings: Effusion. No edema or fracture.",
        "Impression: Effusion.",
        "Limitations: What is not mentioned is not excluded, and this model cannot rule out effusion.",
    ]


def test_one_class_of_an_exclusive_group_is_stated_and_normal_is_hedged_until_the_others_are_absent():
    breast = Vocabulary.of_labels(["benign", "malignant", "normal"], exclusive=True)

    def text(**states):
        return write_report(Grounds([finding(name, state, 0.7) for name, state in states.items()], breast)).findings

    assert text(benign="absent", malignant="present", normal="absent") == "Malignant."
    assert text(benign="absent", malignant="absent", normal="present") == "Normal."
    assert text(benign="absent", malignant="indeterminate", normal="present") == "Possibly normal."
