"""`check` from files to results. In these pictures a disc is cardiomegaly, and stripes are an effusion."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas
import pytest
from makers import dicom, shape_picture, write_csv
from PIL import Image

import wetread

BUNDLE = Path(__file__).parents[1] / "released" / "bundles" / "grounded"
NORMAL = "Heart size is normal. No pleural effusion. Seen by Dr <script>Secret."
STUDIES = {
    "secret-agrees": (True, True, "Cardiomegaly. Pleural effusion."),
    "secret-missed-one": (True, True, "Cardiomegaly. No pleural effusion, Dr Secret says."),
    "secret-missed-both": (True, True, NORMAL),
    "secret-pending": (True, True, "Report to follow."),
}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret-export")
    scratch = tmp_path_factory.mktemp("pictures") / "shape.png"
    for number, (name, (disc, stripes, _)) in enumerate(STUDIES.items()):
        pixels = np.asarray(Image.open(shape_picture(scratch, 1000, disc=disc, stripes=stripes)))
        header = {
            "PatientID": f"secret-{number // 2}",
            "StudyDate": f"2020010{number + 1}",
            "AccessionNumber": name[:16],
        }
        dicom(pixels, folder / "images" / f"secret-{number}.dcm", Modality="OT", **header)
    rows = [(name[:16], text) for name, (*_, text) in STUDIES.items()]
    write_csv(folder / "reports.csv", [("Accession #", "Report Text"), *rows, ("secret-lost", NORMAL)])
    return folder


@pytest.fixture
def check(cli):
    return lambda *arguments: cli("check", "--model", BUNDLE, *arguments)


def lines(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_an_export_is_ranked_with_the_worst_first(check, export):
    result = check(export, "--format", "jsonl")
    assert [(line["id"], line["status"], len(line["disagreements"])) for line in lines(result)] == [
        ("secret-missed-bo", "checked", 2),
        ("secret-missed-on", "checked", 1),
        ("secret-agrees", "checked", 0),
        ("secret-pending", "unchecked", 0),
    ]
    assert result.code == 0 and "1 left out: no image has" in result.err
    text = check(export).out
    assert '"No pleural effusion."' in " ".join(text.split()) and "agrees" not in text and "secret-pending" in text


def test_the_page_has_heat_maps_and_keeps_reports_as_text(check, export):
    page = check(export, "--format", "html", "--top", 1).out
    assert (page.count('class="mark mark-'), "<script>" in page, "&lt;script&gt;Secret" in page) == (2, False, True)


def test_an_output_in_the_export_can_be_written_again_and_replaces_no_input(check, export):
    for _ in range(2):
        assert check(export, "--format", "csv", "-o", export / "check.csv").code == 0
    rows = list(csv.DictReader(io.StringIO((export / "check.csv").read_text())))
    (export / "check.csv").unlink()
    assert [row["missed"] for row in rows[1:]] == ["pleural_effusion", "", ""]
    assert check(export, "-o", export / "reports.csv").code == 2


@pytest.mark.parametrize("name", ["text", "jsonl", "csv", "html"])
def test_deidentified_checks_name_nobody(check, export, monkeypatch, name):
    monkeypatch.setenv("WETREAD_KEY", "a key for tests")
    result = check(export, "--deidentify", "--explain", "--format", name)
    assert wetread.pseudonym("secret-missed-bo") in result.out
    assert "secret" not in (result.out + result.err).lower() and "image/jpeg" not in result.out


def test_drafts_are_matched_to_images_alone(check, export, tmp_path):
    drafts = write_csv(
        tmp_path / "drafts.csv", [("id", "Output"), ("secret-agrees", NORMAL), ("secret-3.dcm", ""), ("x", "")]
    )
    result = check(export / "images", "--reports", drafts, "--column", "report=Output", "--format", "jsonl")
    assert [(line["id"], line["status"]) for line in lines(result)] == [
        ("secret-agrees", "checked"),
        ("secret-3.dcm", "unchecked"),
    ]
    assert "1 left out: the report's id matches no study" in result.err


def test_a_draft_may_compare_only_with_a_study_that_is_there(export):
    text = "Cardiomegaly, unchanged since the prior study. Pleural effusion."
    drafts = pandas.Series(text, ["secret-agrees", "secret-missed-on"])  # The first and second study of one patient.
    checks = wetread.check(export, reports=drafts, model=BUNDLE, quiet=True)
    assert [(check.id, [item.kind for item in check.disagreements]) for check in checks] == [
        ("secret-agrees", ["prior"]),
        ("secret-missed-on", []),
    ]


def test_an_id_that_lost_its_leading_zeros_still_matches(tmp_path):
    shape_picture(tmp_path / "0012.png", 1000, disc=True, stripes=True)
    assert wetread.check(tmp_path, reports={12: NORMAL}, model=BUNDLE, quiet=True)[0].disagreements


def test_a_writers_own_text_is_checked(chest_film):
    (check,) = wetread.check(chest_film, writer=lambda request: "FINDINGS: The effusion is unchanged.", quiet=True)
    assert [item.sentence for item in check.disagreements if item.kind == "prior"] == ["The effusion is unchanged."]


def test_the_models_own_drafts_agree_with_it(check, cli, export, tmp_path):
    for name in ("jsonl", "csv"):
        cli("read", export / "images", "--model", BUNDLE, "--format", name, "-o", tmp_path / f"drafts.{name}")
        checks = lines(check(export, "--reports", tmp_path / f"drafts.{name}", "--format", "jsonl"))
        assert [(line["status"], line["disagreements"]) for line in checks] == [("checked", [])] * 4


def test_an_unreadable_study_is_listed_and_stops_nothing(check, tmp_path):
    shape_picture(tmp_path / "a.png", 1000, disc=True, stripes=True)
    (tmp_path / "b.png").write_text("x")
    table = write_csv(tmp_path / "t.csv", [("id", "path", "report"), ("b", "b.png", NORMAL), ("a", "a.png", NORMAL)])
    result = check(table, "--format", "jsonl")
    assert (result.code, [line["status"] for line in lines(result)]) == (1, ["checked", "failed"])
    frame = pandas.DataFrame({"id": ["a"], "path": [str(tmp_path / "a.png")], "report": [NORMAL]})
    assert json.dumps(wetread.check(frame, model=BUNDLE, quiet=True)[0].to_dict()) == result.out.splitlines()[0]
