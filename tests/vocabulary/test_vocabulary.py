"""A user's vocabulary file."""

import msgspec
import pytest

from wetread.domain import UsageError
from wetread.language.labeller import Labeller
from wetread.vocabulary import Vocabulary, chest, load_vocabulary

KNEE = """
region = "Lower Extremity"
[findings."Joint Effusion"]
cui = "c1253936"
aliases = "Effusion"
organ = "Joint"
side = true
[findings.fracture]
urgency = "Urgent"
code = { scheme = "SCT", value = 125605004 }
phrases = ["fracture|fx"]
[findings."Tibial plateau fracture"]
parent = "Fracture"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "knee.toml").write_text(text, encoding=encoding)
        return load_vocabulary(tmp_path / "knee.toml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_write_it(load, encoding):
    knee = load(KNEE, encoding)
    assert knee.cuis == {"joint_effusion": "C1253936", "fracture": None, "tibial_plateau_fracture": None}
    assert (knee.name, knee.region_cui, knee.name_of("EFFUSION")) == ("knee", "C0023216", "joint_effusion")
    assert (knee["fracture"].urgency, knee["fracture"].code.value) == ("urgent", "125605004")
    assert knee.with_parents({"tibial_plateau_fracture": True})["fracture"]
    assert msgspec.json.decode(msgspec.json.encode(knee), type=Vocabulary) == knee


def test_the_labeller_finds_only_the_vocabularys_findings(load):
    found = Labeller(vocabulary=load(KNEE)).label("Left joint effusion. No fx. Edema and cardiomegaly.").findings
    assert [(f.name, f.cui, f.state) for f in found] == [
        ("joint_effusion", "C1253936", "present"),
        ("fracture", None, "absent"),
    ]


def test_classes_take_two_lines(load):
    breast = load('findings = ["Benign", "Malignant", "Normal"]\nexclusive = true')
    assert breast.exclusive == (("benign", "malignant", "normal"),)
    assert breast.findings == Vocabulary.of_labels(["Benign", "Malignant", "Normal"]).findings
    assert not breast.is_acute("normal")


def test_a_file_can_extend_the_chests(load):
    own = load('extends = "chest"\nignore = "skin fold"\n[findings.Effusion]\nurgency = "urgent"\n[findings.bulla]')
    assert list(own.findings) == [*chest().findings, "bulla"]
    assert (own["pleural_effusion"].urgency, own["pleural_effusion"].cui) == ("urgent", "C0032227")
    assert own.ignore == (*chest().ignore, "skin fold") and own.region == "chest"
    assert chest()["pleural_effusion"].urgency == "acute"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("aliases", "alias", "unknown key 'alias' in findings.Joint Effusion. Did you mean 'aliases'"),
        ('"Urgent"', '"stat"', "findings.fracture.urgency.*Use urgent, acute"),
        ('"Fracture"', '"break"', "parent names 'break', which is not among"),
        ('urgency = "Urgent"', 'parent = "tibial plateau fracture"', "its own parent"),
        ("c1253936", "1253936", "not a UMLS CUI"),
        ("side = true", 'side = "left"', "findings.Joint Effusion.side"),
        ('"Effusion"', '"Fracture"', "would mean both"),
        ("Lower Extremity", "knee", "none of: head, neck"),
        ("Tibial plateau fracture", "joint-effusion", "listed twice"),
        ('region = "Lower Extremity"', 'exclusive = ["fracture"]', "two classes or more"),
        ("side = true", "side = ", "line 7"),
        ('organ = "Joint"', "organ = 3", "organ"),
    ],
)
def test_a_mistake_is_named(load, old, new, cause):
    with pytest.raises(UsageError, match=f"knee.toml: .*{cause}"):
        load(KNEE.replace(old, new))
