"""The rules of the second read, on readings that are written by hand."""

import pytest

from wetread.checking.disagreements import Comparison
from wetread.domain import Finding, Priority, Reading
from wetread.language.labeller import default_labeller
from wetread.vocabulary import chest

NORMAL = "The lungs are clear. No pleural effusion or pneumothorax. Heart size is normal."


def seen(name, probability, state="present", **qualifiers):
    return Finding(name=name, cui=None, state=state, probability=probability, **qualifiers)


def compared(text, *findings, priority=None, **options):
    reading = Reading(id="a", files=(), status="read", findings=findings, priority=priority)
    return Comparison(reading, text, default_labeller().label(text), chest()).result(**options)


def listed(text, *findings, **options):
    return [(item.kind, item.name, item.report) for item in compared(text, *findings, **options)[1]]


def test_a_denied_finding_comes_with_its_words_and_sentence():
    _, (item,) = compared(NORMAL, seen("pleural_effusion", 0.9))
    assert (item.kind, item.report, item.probability) == ("missed", "absent", 0.9)
    assert (NORMAL[slice(*item.span)], item.sentence) == ("pleural effusion", "No pleural effusion or pneumothorax.")


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        ("Small left effusion.", [seen("pleural_effusion", 0.9, side="left")]),
        ("Possible effusion.", [seen("pleural_effusion", 0.9)]),
        ("Possible effusion.", [seen("pleural_effusion", 0.001, "absent")]),
        ("Bilateral effusions.", [seen("pleural_effusion", 0.9, side="left")]),
        ("Right lower lobe pneumonia.", [seen("lung_opacity", 0.9), seen("consolidation", 0.6)]),
        ("Right lower lobe pneumonia.", [seen("lung_opacity", 0.9), seen("pneumonia", 0.01, "absent")]),
        ("Right pneumothorax.", [seen("pneumothorax", 0.05, "indeterminate")]),
        ("HISTORY: Effusion.\nFINDINGS: No effusion.", [seen("pleural_effusion", 0.001, "absent")]),
        (NORMAL, [seen("degenerative_change", 0.4), seen("pneumothorax", 0.02, "indeterminate")]),
    ],
)
def test_what_is_no_disagreement(text, findings):
    assert listed(text, *findings) == []


def test_one_abnormality_under_several_names_is_listed_once():
    nodules = [seen(name, 0.8) for name in ("lung_lesion", "nodule_or_mass", "nodule")]
    assert listed("Heart size is normal.", *nodules) == [("missed", "nodule_or_mass", "unmentioned")]


def test_a_stated_finding_that_the_model_rules_out():
    assert listed("Large effusion.", seen("pleural_effusion", 0.002, "absent")) == [
        ("unsupported", "pleural_effusion", "present")
    ]
    undecided, low = seen("pneumothorax", 0.004, "indeterminate"), Priority(level="low", probability=0.03)
    assert listed("Right pneumothorax.", undecided, priority=low) == [("unsupported", "pneumothorax", "present")]


def test_a_wrong_side():
    _, (item,) = compared("Moderate right pleural effusion.", seen("pleural_effusion", 0.9, side="left"))
    assert (item.kind, item.report_side, item.image_side) == ("wrong_side", "right", "left")


def test_scores_rise_with_confidence_and_urgency():
    def score(name, probability, text=NORMAL):
        return compared(text, seen(name, probability))[0]

    assert 1 >= score("pneumothorax", 0.8) > score("cardiomegaly", 0.8) > score("cardiomegaly", 0.5)
    assert score("cardiomegaly", 0.5) > score("degenerative_change", 0.9) > 0
    assert score("atelectasis", 0.8) > score("atelectasis", 0.8, "Left basal opacity.")
