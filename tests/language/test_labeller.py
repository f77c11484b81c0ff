import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import write_csv
from sklearn.metrics import f1_score

import wetread
from wetread.domain import UsageError, concepts
from wetread.language.chexpert import CHEXPERT_COLUMNS, chexpert_row
from wetread.vocabulary import chest

MARKS = {"present": "+", "absent": "-", "uncertain": "?"}


def findings(text, **options):
    return {finding.name: finding for finding in wetread.label(text, **options)[0].findings}


def states(text, **options):
    return {MARKS[finding.state] + name for name, finding in findings(text, **options).items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No effusion, pneumothorax or consolidation.", "-pleural_effusion -pneumothorax -consolidation"),
        ("No effusion, large pneumothorax, or acute fracture.", "-pleural_effusion -pneumothorax -fracture"),
        ("No change in the effusion.", "+pleural_effusion"),
        ("No significant interval increase in the pneumothorax.", "+pneumothorax"),
        ("No pneumothorax, but a small effusion.", "-pneumothorax +pleural_effusion"),
        ("No pneumothorax, small left effusion.", "-pneumothorax +pleural_effusion"),
        ("No pneumothorax; atelectasis.", "-pneumothorax +atelectasis"),
        ("There is no edema and the heart is enlarged.", "-edema +cardiomegaly"),
        ("No edema, cardiomegaly persists.", "-edema +cardiomegaly"),
        ("Effusion without pneumothorax.", "+pleural_effusion -pneumothorax"),
        ("Effusion is present and pneumothorax is not seen.", "+pleural_effusion -pneumothorax"),
        ("Cardiomegaly, pneumothorax is not seen.", "+cardiomegaly -pneumothorax"),
        ("Effusion and pneumothorax are not seen.", "-pleural_effusion -pneumothorax"),
        ("The effusion has resolved.", "-pleural_effusion"),
        ("The effusion has not resolved.", "+pleural_effusion"),
        ("The effusion has partially resolved.", "+pleural_effusion"),
        ("Resolved pneumothorax.", "-pneumothorax"),
        ("The chest tube was removed and a pneumothorax has developed.", "-support_devices +pneumothorax"),
        ("Small pneumothorax after the chest tube was removed.", "-support_devices +pneumothorax"),
        ("Pneumothorax not seen on the prior film.", "+pneumothorax"),
        ("Atelectasis is not unexpected after surgery.", "+atelectasis"),
        ("Pneumothorax cannot be excluded.", "?pneumothorax"),
        ("Cannot rule out a fracture.", "?fracture"),
        ("Not excluded: a fracture.", "?fracture"),
        ("Atelectasis versus edema.", "?atelectasis ?edema"),
        ("Opacity, which may be atelectasis or pneumonia.", "+lung_opacity ?atelectasis ?pneumonia"),
        ("No opacity to suggest pneumonia.", "-lung_opacity -pneumonia"),
        ("The lungs are clear of effusion.", "-pleural_effusion"),
        ("Heart size is normal.", "-cardiomegaly"),
        ("The heart is not enlarged.", "-cardiomegaly"),
        ("Mild enlargement of the cardiac silhouette.", "+cardiomegaly"),
        ("Normal heart with enlarged hilar nodes.", "-cardiomegaly +hilar_enlargement"),
        ("Pericardial effusion and subcutaneous emphysema with mass effect.", ""),
        ("Possible consolidation.", "?consolidation ?lung_opacity"),
        ("COPD. A nodule. Pulmonary oedema.", "+hyperinflation +nodule +nodule_or_mass +edema"),
        ("No nodule.", "-nodule"),
        ("No nodules or masses.", "-nodule -mass -nodule_or_mass"),
        ("No right effusion. Small left effusion.", "+pleural_effusion"),
        ("Pneumothorax: none. Effusion: No. Fracture: yes.", "-pneumothorax -pleural_effusion +fracture"),
        ("No effusion or\npneumothorax\nOld fracture", "-pleural_effusion -pneumothorax +fracture"),
        ("NO EFFUSION.CARDIOMEGALY.", "-pleural_effusion +cardiomegaly"),
        ("History of pneumonia. Evaluate for pneumothorax.", ""),
        ("INDICATION: Pneumonia. Known mass. FINDINGS: No effusion.", "-pleural_effusion"),
        ("Clinical history: edema\nFindings: Old fracture.\nImpression: No effusion.", "+fracture -pleural_effusion"),
        ("HISTORY\nedema\n\nFINDINGS\nOld fracture.", "+fracture"),
        ("HISTORY: edema.\n\nOld fracture.\n\nIMPRESSION: No effusion.", "+fracture -pleural_effusion"),
        ("Comparison: none. Old fracture.", "+fracture"),
        ("Indication: edema.\nBones: old fracture.", "+fracture"),
    ],
)
def test_scope(text, expected):
    assert states(text) == set(expected.split())


def test_span_cue_side_and_severity():
    text = "FINDINGS: Moderate left effusion and mild atelectasis on the right. Negative for pneumothorax."
    found = findings(text)
    assert [(f.text, f.cue, f.side, f.severity) for f in found.values()] == [
        ("effusion", None, "left", "moderate"),
        ("atelectasis", None, "right", "mild"),
        ("pneumothorax", "Negative for", None, None),
    ]
    assert findings("Left and right effusions.")["pleural_effusion"].side == "bilateral"
    assert findings("Cardiomegaly. Left lung is clear.")["cardiomegaly"].side is None


NAMED = {
    "effusion": "pleural_effusion",
    **{name: name for name in ("edema", "pneumothorax", "fracture", "atelectasis")},
}


@given(
    st.lists(st.sampled_from(list(NAMED)), min_size=2, unique=True), st.sampled_from(["No", "Without", "Negative for"])
)
def test_a_denial_covers_its_whole_list_and_stops_at_the_full_stop(words, cue):
    text = f"{cue} {', '.join(words[:-1])} or {words[-1]}. Cardiomegaly."
    assert states(text) == {"+cardiomegaly", *(f"-{NAMED[word]}" for word in words)}


PIECES = [
    *NAMED,
    "no",
    "heart",
    "large",
    "İ",
    "Findings:",
    "history:",
    "\n",
    ".",
    ",",
    "and",
    "or",
    "?",
    ":",
    "left",
    "CT",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map(" ".join))
def test_any_text_is_labelled_and_every_span_points_at_its_words(text):
    (labels,) = wetread.label(text)
    assert all(text[slice(*finding.span)] == finding.text for finding in labels.findings)
    spans = [span for section in labels.sections for span in section.sentences]
    assert spans == sorted(spans)


def test_every_finding_can_be_named():
    wording = {
        "enlarged_cardiomediastinum": "wide mediastinum",
        "aortic_change": "tortuous aorta",
        "pleural_other": "fibrothorax",
    }
    wording["nodule_or_mass"] = "nodule"
    assert all(f"+{name}" in states(wording.get(name, name.replace("_", " "))) for name in chest().cuis)


def test_chexpert_columns():
    def row(text):
        values = zip(CHEXPERT_COLUMNS, chexpert_row(wetread.label(text)[0]), strict=True)
        return {column: value for column, value in values if value}

    assert row("No effusion. A catheter.") == {"No Finding": "1.0", "Pleural Effusion": "0.0", "Support Devices": "1.0"}
    assert row("Possible edema. No pneumonia.") == {"Edema": "-1.0", "Pneumonia": "0.0"}
    assert row("") == row("History: cough.") == {}
    assert row("Cardiomegaly.") == {"Cardiomegaly": "1.0"}


def test_captions_link_to_concepts_with_modality_region_and_view():
    film, scan = wetread.label(
        ["PA chest radiograph: pleural effusion, no pneumothorax.", "T2 MRI of a liver abscess."]
    )
    assert film.positive_cuis == {concepts.XRAY, concepts.CHEST, concepts.PA, "C0032227"}
    assert [concept.cui for concept in film.concepts if concept.state == "absent"] == ["C0032326"]
    assert concepts.MRI in scan.positive_cuis
    assert wetread.label("")[0].concepts == ()


def test_a_site_adds_findings_cues_and_its_own_umls_subset(tmp_path):
    (tmp_path / "a.toml").write_text('[cues]\ndenies_after = ["kein"]\n[findings.bulla]\nphrases = ["bulla|bleb"]\n')
    (tmp_path / "MRCONSO.RRF").write_text("C9000001|ENG|P|L1|PF|S1|Y|A1||||SRC|PT|1|Golden sign|0|N||\n")
    files = [
        tmp_path / "a.toml",
        tmp_path / "MRCONSO.RRF",
        write_csv(tmp_path / "t.csv", [("CUI", "Name"), ("C9000002", "bleb")]),
    ]
    text = "Blebs and a golden sign. Kein pneumothorax."
    assert states(text, phrases=files) == {"+bulla", "-pneumothorax"}
    assert {"C9000001", "C9000002"} <= wetread.label(text, phrases=files)[0].positive_cuis
    (tmp_path / "a.toml").write_text('[findings.bulla]\nphrase = ["bulla"]\n')
    with pytest.raises(UsageError, match="phrase"):
        wetread.label(text, phrases=files)


def test_findings_agree_with_open_is_coders_outside_the_test_split(data):
    splits = json.loads((data / "iu-xray" / "annotation.json").read_text())
    wanted = {entry["id"] for entry in splits["train"] + splits["val"]}
    labels = {report.id: report.positive_findings for report in wetread.label(data / "iu-xray" / "indiana_reports.csv")}
    with (data / "iu-xray" / "findings.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["id"] in wanted]
    truth = np.array([[row[name] == "1" for name in chest().benchmark] for row in rows])
    found = np.array([[name in labels[row["id"][3:].split("_")[0]] for name in chest().benchmark] for row in rows])
    assert f1_score(truth, found, average="macro") >= 0.92
