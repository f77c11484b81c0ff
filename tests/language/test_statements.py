import pytest

from wetread.language.statements import read_statement
from wetread.vocabulary import chest

LUNGS = {"lung_opacity", "atelectasis", "edema", "nodule_or_mass"}


@pytest.mark.parametrize(
    ("sentence", "denied"),
    [
        ("The lungs are clear.", LUNGS),
        ("Lungs clear, without effusion.", {*LUNGS, "pleural_effusion"}),
        ("The lungs are normally inflated.", {"hyperinflation", "low_lung_volumes"}),
        ("Cardiomediastinal contours appear unremarkable.", {"cardiomegaly", "enlarged_cardiomediastinum"}),
        ("Clear pleural spaces.", {"pleural_effusion", "pneumothorax"}),
        ("No acute skeletal findings.", {"fracture"}),
        ("No active chest disease.", {"cardiomegaly", *LUNGS, "pleural_effusion", "pneumothorax"}),
    ],
)
def test_a_normal_organ_denies_its_findings(sentence, denied):
    assert read_statement(sentence, chest()).denies == denied


def test_only_an_acute_all_clear_leaves_room_for_chronic_findings():
    assert "degenerative_change" in read_statement("The chest is normal.", chest()).implies_absent
    assert "degenerative_change" not in read_statement("No acute chest findings.", chest()).implies_absent


@pytest.mark.parametrize(
    "sentence",
    [
        "The trachea is deviated.",
        "The heart is rotated and enlarged.",
        "There is a 2 cm nodule.",
        "Left effusion.",
        "Effusions in both lungs.",
        "Moderate cardiomegaly.",
        "No large pneumothorax.",
        "Cardiomegaly is unchanged.",
        "The effusion has resolved.",
        "XXXX is normal.",
        "There is a pacemaker.",
        "Aortic calcification.",
        "The heart is top normal.",
        "There is lung disease.",
        "The lungs are not clear.",
        "The heart is not normal.",
        "The lungs are clear, with atelectasis.",
        "",
    ],
)
def test_what_no_finding_can_vouch_for_is_refused(sentence):
    assert read_statement(sentence, chest()) is None
