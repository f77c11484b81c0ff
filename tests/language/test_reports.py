"""The labeller on reports as hospitals write them."""

import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report_cases import mistakes, read_cases

from wetread.domain import UsageError
from wetread.language.labeller import Labeller, default_labeller
from wetread.vocabulary import Vocabulary, load_vocabulary

CASE_FILES = sorted((Path(__file__).parent / "cases").glob("*.txt"))


def label(text):
    return default_labeller().label(text)


def mention(text, name):
    return next(found for found in label(text).findings if found.name == name)


def states(labeller, text):
    return {found.name: found.state for found in labeller.label(text).findings}


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
def test_made_up_cases(path):
    cases = read_cases(path)
    assert len(cases) > 50
    assert {case.text: wrong for case in cases if (wrong := mistakes(case, label(case.text)))} == {}


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("New small left apical pneumothorax.", "pneumothorax", {"change": "new", "side": "left", "zone": "upper"}),
        ("A nodule, not seen on the prior film.", "nodule", {"change": "new"}),
        ("Interval increase in the right effusion.", "pleural_effusion", {"change": "worse", "side": "right"}),
        ("The effusion has not increased.", "pleural_effusion", {"change": "stable"}),
        ("No growth of the mass.", "mass", {"change": "stable"}),
        ("Slightly improved edema.", "edema", {"change": "better", "severity": None}),
        ("The consolidation has partly resolved.", "consolidation", {"change": "better"}),
        ("The consolidation has resolved.", "consolidation", {"change": "resolved", "state": "absent"}),
        ("Stable cardiomegaly and worsening edema.", "cardiomegaly", {"change": "stable"}),
        ("Stable cardiomegaly and worsening edema.", "edema", {"change": "worse"}),
        ("Effusions, worse on the left.", "pleural_effusion", {"change": None, "side": "bilateral"}),
        ("Increased density at the left base.", "lung_opacity", {"change": None, "zone": "lower"}),
        ("RUL consolidation.", "consolidation", {"side": "right", "zone": "upper"}),
        ("Lingular opacity, likely atelectasis.", "atelectasis", {"side": "left", "zone": "middle"}),
        ("Upper and lower zone fibrosis.", "fibrosis", {"zone": None}),
        ("Left effusion and right basal atelectasis.", "pleural_effusion", {"side": "left", "zone": None}),
        ("Left effusion with cardiomegaly.", "cardiomegaly", {"side": None}),
        ("Bilateral interstitial and alveolar infiltrates.", "infiltration", {"side": "bilateral"}),
        ("A 9mm nodule.", "nodule", {"size_mm": 9}),
        ("The mass measures 3.2 x 4.1 cm.", "mass", {"size_mm": 41}),
        ("A 1,5 cm nodule.", "nodule", {"size_mm": 15}),
        ("The nodule has grown from 5 mm to 8 mm.", "nodule", {"size_mm": 8, "change": "worse"}),
        ("Pneumothorax of 12 mm, previously 20 mm.", "pneumothorax", {"size_mm": 12}),
        ("A nodule 3 cm above the diaphragm.", "nodule", {"size_mm": None}),
        ("ETT 4 cm above the carina. Left PICC.", "support_devices", {"kinds": ("catheter", "tube"), "size_mm": None}),
        ("The drain was removed. A pacemaker remains.", "support_devices", {"kinds": ("implant",)}),
        ("PICC tip in the right atrium.", "support_devices", {"side": None}),
        ("Right effusion.\nAddendum: The effusion is on the left.", "pleural_effusion", {"side": "left"}),
        ("Small atalectasis.", "atelectasis", {"state": "present", "text": "atalectasis"}),
    ],
)
def test_qualifiers(text, name, expected):
    found = mention(text, name)
    assert {key: getattr(found, key) for key in expected} == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The effusion is unchanged.", ["unchanged"]),
        ("Compared with the last film, the lungs are clearer.", ["Compared with", "last film"]),
        ("Increased left effusion.", ["Increased"]),
        ("The pneumothorax has resolved.", ["resolved"]),
        ("No new opacity.", ["new"]),
        ("Increased density at the base. The heart is increased in size. Old rib fracture.", []),
        ("No prior film is available for comparison. Comparison with old films would be helpful.", []),
        ("COMPARISON: Prior film of 2 May.\nFINDINGS: Normal.", []),
    ],
)
def test_comparisons_with_an_earlier_study(text, words):
    assert [text[start:end] for start, end in label(text).comparisons] == words


def test_the_last_addendum_stands():
    report = "FINDINGS: Right consolidation. Cardiomegaly.\nADDENDUM: There is no opacity."
    assert states(default_labeller(), report) == {"cardiomegaly": "present", "lung_opacity": "absent"}
    assert mention(report + "\nADDENDUM:\nIMPRESSION: Possible consolidation.", "lung_opacity").state == "uncertain"


def test_a_sign_yields_to_the_writers_own_verdict():
    assert mention("The left costophrenic angle is blunted.", "pleural_effusion").state == "uncertain"
    assert mention("The left costophrenic angle is blunted. No effusion.", "pleural_effusion").state == "absent"
    assert not label("Costophrenic blunting from scarring.").findings


def test_unrecognised_sentences_are_counted_once_a_report():
    reports = [
        "HISTORY: Cough.\nFINDINGS: Dextroscoliosis. No effusion. No acute disease.\nIMPRESSION: Dextroscoliosis.",
        "DEXTROSCOLIOSIS\nRaised  hemidiaphragm",
    ]
    assert default_labeller().unrecognised(reports) == [("Dextroscoliosis.", 2), ("Raised hemidiaphragm", 1)]
    assert default_labeller().unrecognised(reports, limit=1) == [("Dextroscoliosis.", 2)]


def test_another_body_part_gets_the_cues_and_no_chest_words(tmp_path):
    knee = Labeller(vocabulary=Vocabulary.of_labels(["Joint effusion", "fracture", "edema"]))
    text = "Nil joint effusion. No displacement of the old fracture. ?Marrow edema. Pneumothorax. Heart enlarged."
    assert states(knee, text) == {"joint_effusion": "absent", "fracture": "present", "edema": "uncertain"}
    assert knee.label("Bibasal RLL fracture.").findings[0].side is None

    (tmp_path / "knee.toml").write_text(
        '[findings.narrowing]\n[[findings.narrowing.descriptions]]\nsubjects = ["joint space"]\n'
        'abnormal = ["narrowed|reduced"]\nnormal = ["preserved"]\n'
    )
    described = Labeller(vocabulary=load_vocabulary(tmp_path / "knee.toml"))
    assert states(described, "The medial joint space is reduced.") == {"narrowing": "present"}
    assert states(described, "Preserved joint spaces.") == {"narrowing": "absent"}


def test_a_sites_phrase_counts_inside_a_longer_built_in_one(tmp_path):
    site = tmp_path / "site.toml"
    site.write_text(
        'ignore = ["skin fold"]\n[cues]\ndenies_after = ["nil"]\n[findings.breast_implant]\nphrases = ["implant"]\n'
        '[findings.kerley]\nphrases = ["kerley"]\n'
    )
    assert states(Labeller([site]), "Kerley B lines. Breast implants. Nil effusion. Skin fold.") == {
        "edema": "present", "kerley": "present", "breast_implant": "present", "pleural_effusion": "absent",
    }  # fmt: skip
    site.write_text('[cues]\ndenies = ["kein"]\n')
    with pytest.raises(UsageError, match="no list 'denies'"):
        Labeller([site])


PIECES = [
    *("effusion", "heart", "enlarged", "CTR", "17/30", "0/0", "no", "not", "resolved", "of", "the", "or", "and", "be"),
    *("exclude", "left", "5 mm", "new", "is", "skin fold", "previous", "in 2019", "tube", "negative", "which", "but"),
    *("(", ")", "[x]", "[ ]", "(-)", "+", "-", "+/-", ":", ";", ",", ".", "?", "\n", "\n- ", "Addendum:", "Findings"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from([" ", ""]))
def test_any_mixture_of_cues_and_marks_gives_spans_inside_the_text(pieces, space):
    text = space.join(pieces)
    labels = label(text)
    assert all(text[slice(*found.span)] == found.text != "" for found in labels.findings)
    assert all(0 <= start < end <= len(text) for start, end in labels.comparisons)
    spans = [span for section in labels.sections for span in section.sentences]
    assert spans == sorted(spans)


@given(st.integers(32, 90), st.sampled_from([str, str.upper]), st.sampled_from(["\n", "\r\n"]))
def test_wrapping_and_capitals_change_nothing(width, case, line_end):
    report = (
        "The heart size is within normal limits. There is no focal air space opacity to suggest a pneumonia. No acute "
        "infiltrate, pleural effusion or free air is seen. Lucency at the left apex may represent a pneumothorax. No "
        "mediastinal shift from the right lung mass. No acute rib fracture or degenerative change."
    )
    wrapped = case(textwrap.fill(report, width)).replace("\n", line_end)
    assert states(default_labeller(), wrapped) == states(default_labeller(), report)
