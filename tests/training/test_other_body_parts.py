import json

import numpy as np
import pytest
from makers import shape_picture, write_csv

import wetread

KNEE = """
region = "lower extremity"

[findings.joint_effusion]
cui = "C1253936"
aliases = ["effusion"]
text = "fluid in the joint"
urgency = "urgent"
"""


@pytest.fixture(scope="module")
def knees(tmp_path_factory):
    """Stripes stand for an effusion, and a disc for edema."""
    folder, rows = tmp_path_factory.mktemp("knees"), [("path", "Effusion", "Edema")]
    for seed in range(80):
        disc, stripes = seed % 2 == 0, seed // 2 % 2 == 0
        rows.append((shape_picture(folder / f"{seed}.png", seed, disc=disc, stripes=stripes), int(stripes), int(disc)))
    return write_csv(folder / "labels.csv", rows)


def test_another_body_parts_labels_get_no_chest_word_or_code(knees, tmp_path):
    model = wetread.train(knees, output=tmp_path / "model", quiet=True)
    (reading,) = model.read(shape_picture(tmp_path / "a.png", 999, disc=True, stripes=True))
    assert {(f.name, f.cui, f.state) for f in reading.findings} == {
        ("effusion", None, "present"),
        ("edema", None, "present"),
    }
    said = json.dumps(reading.to_dict()["report"]).lower()
    assert "effusion" in said and not any(word in said for word in ("pleura", "pulmonary", "lung", "pneumothorax"))


def test_a_bundle_carries_the_users_vocabulary(knees, tmp_path):
    (vocabulary := tmp_path / "knee.toml").write_text(KNEE)
    wetread.train(knees, output=tmp_path / "model", vocabulary=vocabulary, quiet=True)
    vocabulary.unlink()
    picture = shape_picture(tmp_path / "a.png", 999, disc=False, stripes=True)
    (reading,) = wetread.read(picture, model=tmp_path / "model")
    assert (reading.finding("joint_effusion").cui, reading.priority.level) == ("C1253936", "high")
    assert "fluid in the joint" in reading.report.impression.lower()


def test_a_folder_per_class_gives_a_softmax_and_exactly_one_class(tmp_path):
    shapes = {"benign": (True, False), "malignant": (True, True), "normal": (False, False)}
    for seed in range(90):
        name = list(shapes)[seed % 3]
        shape_picture(tmp_path / "data" / name / f"{seed}.png", seed, disc=shapes[name][0], stripes=shapes[name][1])
    model = wetread.train(tmp_path / "data", output=tmp_path / "model", quiet=True)
    pictures = [
        shape_picture(tmp_path / f"{name}.png", 999, disc=disc, stripes=stripes)
        for name, (disc, stripes) in shapes.items()
    ]
    for name, reading in zip(shapes, model.read(pictures, operating_point="balanced"), strict=True):
        assert [finding.name for finding in reading.findings if finding.state != "absent"] == [name]
        assert np.sum([finding.probability for finding in reading.findings]) == pytest.approx(1, abs=1e-3)
    # So few cases rule nothing out, and to state "normal" would be to rule out the rest.
    assert model.read(pictures[2])[0].finding("normal").state == "indeterminate"
