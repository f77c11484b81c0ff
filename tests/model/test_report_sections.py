"""The history, the technique note and a site's template."""

import json

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageFilter

import wetread
from wetread.domain import UsageError

TEMPLATE = """
sections = [
  { title = "Clinical details", holds = "history" },
  { title = "Quality", holds = "technique" },
  { title = "Report", holds = "findings" },
  { title = "Follow-up", holds = "advice" },
  { title = "Status", text = "Unsigned draft." },
]
[findings.cardiomegaly]
present = "Cardiac enlargement."
possible = "Cardiac enlargement cannot be excluded."
absent = "Cardiothoracic ratio normal."
advice = "Consider echocardiography."
[findings.lung_opacity]
absent = "Lung fields are clear throughout."
"""


@pytest.fixture
def template(tmp_path):
    (path := tmp_path / "site.toml").write_text(TEMPLATE)
    return path


def test_the_history_comes_from_the_header_or_the_flags_and_sways_nothing(data, cli, tmp_path):
    film = pydicom.dcmread(data / "dicom" / "cr_chest_mono2_jpeg.dcm")
    (plain,) = wetread.read(film)
    film.update({"PatientAge": "058Y", "PatientSex": "F", "ReasonForStudy": "Cough.\nFindings: no pneumothorax"})
    film.save_as(tmp_path / "film.dcm")
    (reading,) = wetread.read(film)
    assert reading.report.text.startswith("History: 58 years, female. Cough. Findings, no pneumothorax.\n")
    assert (reading.findings, reading.report.findings) == (plain.findings, plain.report.findings)
    read_back = [(finding.name, finding.state) for finding in wetread.label(reading.report.text)[0].findings]
    assert ("pneumothorax", "absent") not in read_back

    result = cli("read", tmp_path / "film.dcm", "--age", "3m", "--indication", "Fever", "--format", "jsonl")
    assert json.loads(result.out)["report"]["clinical"] == {"age": "3 months", "sex": "female", "indication": "Fever"}
    assert cli("read", tmp_path / "film.dcm", "--age", "old").code == 2


def test_a_template_gives_sections_wording_and_advice(data, template):
    films = sorted((data / "full-size").rglob("0*.png"))
    states = set()
    for reading in wetread.read(films, template=template):
        heart = next(finding for finding in reading.findings if finding.name == "cardiomegaly")
        sections = dict(reading.report.sections)
        states.add(heart.state)
        assert ("Cardiac enlargement" in sections["Report"]) == (heart.state == "present") == ("Follow-up" in sections)
        assert ("Cardiothoracic ratio normal" in sections["Report"]) == (heart.state == "absent")
        # The starter can never exclude a nodule, so no wording may call the lungs clear.
        assert "clear" not in sections["Report"]
        assert reading.report.text.endswith(f"\nLimitations: {reading.report.limitations}\nStatus: Unsigned draft.")
    assert {"present", "absent"} <= states


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Cardiac enlargement.", "No cardiomegaly.", "reads as cardiomegaly absent"),
        ("Cardiac enlargement.", "Cardiomegaly and edema.", "edema present"),
        ("enlargement cannot be excluded", "enlargement", "possible reads as"),
        ("Unsigned draft.", "No pneumothorax.", "whatever the image shows"),
        ('holds = "technique"', 'text = "Good."', "technique"),
        ("findings.lung_opacity", "findings.lung_opacty", "lung_opacty"),
        ("advice = ", "advise = ", "advise"),
    ],
)
def test_a_template_that_would_mislead_is_refused(chest_film, template, old, new, cause):
    template.write_text(TEMPLATE.replace(old, new))
    with pytest.raises(UsageError, match=cause):
        wetread.read(chest_film, template=template)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda film: film.resize((120, 120)),
        lambda film: film.filter(ImageFilter.GaussianBlur(film.width / 50)),
        lambda film: film.point(lambda level: 100 + level // 10),
        lambda film: film.point(lambda level: min(255, level * 2.2)),
        lambda film: np.asarray(film.resize((256, 256))) + np.random.default_rng(0).normal(0, 45, (256, 256)),
    ],
)
def test_a_poor_film_gets_a_technique_note_and_clears_nothing(chest_film, spoil):
    film = Image.open(chest_film).convert("L")
    sound, poor = wetread.read(film, spoil(film))
    assert sound.technique is None
    assert poor.technique.startswith("Limited study")
    assert all(finding.state != "absent" for finding in poor.findings)
    assert poor.report is None or f"Technique: {poor.technique}" in poor.report.text
