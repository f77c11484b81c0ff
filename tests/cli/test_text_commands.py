import csv
import io
import json
import re
import zipfile

import pytest
from makers import CT, MR, shape_picture, write_csv

import wetread
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import in_validation_set
from wetread.model.bundle import STARTER, load_bundle

REPORTS = [("ID", "Caption"), ("007", "Small left effusion.\nNo pneumothorax."), ("NA", "=Clear lungs.")]


def test_label_in_each_format(cli, tmp_path):
    table = write_csv(tmp_path / "reports.csv", REPORTS)
    first, second = map(json.loads, cli("label", table).out.splitlines())
    assert (first["id"], second["id"]) == ("007", "NA")
    assert (
        first["findings"][0].items()
        >= {
            "name": "pleural_effusion",
            "cui": "C0032227",
            "state": "present",
            "span": [11, 19],
            "text": "effusion",
            "cue": None,
            "side": "left",
            "severity": "mild",
        }.items()
    )
    row, _ = csv.DictReader(io.StringIO(cli("label", table, "--format", "csv").out))
    assert (row["pleural_effusion"], row["pneumothorax"], row["edema"]) == ("present", "absent", "")
    rows = list(csv.DictReader(io.StringIO(cli("label", table, "--format", "chexpert").out)))
    assert (len(rows[0]), rows[0]["Pleural Effusion"], rows[1]["No Finding"]) == (15, "1.0", "1.0")
    assert rows[1]["Reports"].startswith("'=")


def test_score_prints_one_flat_object_that_names_its_protocol(cli, tmp_path):
    table = write_csv(tmp_path / "reports.csv", REPORTS)
    result = json.loads(cli("score", table, table, "--protocol", "coco", "--json").out)
    assert (result["protocol"], result["rouge_l"]) == ("coco", 1)
    assert not any(isinstance(value, dict | list) for value in result.values())
    assert "protocol: imageclef" in cli("score", table, table, "--against", table).out
    assert cli("score", table, table, "--protocol", "mine").code == 2


@pytest.mark.parametrize("kind", ["concepts", "captions"])
@pytest.mark.parametrize("name", ["submission.csv", "run.zip"])
def test_read_writes_a_valid_submission_in_the_listed_order(cli, tmp_path, kind, name):
    ids = write_csv(tmp_path / "ids.csv", [("id", "path"), ("z", CT), ("a", MR), ("lost", "gone.png")])
    cli("read", ids, "--format", f"imageclef-{kind}", "-o", tmp_path / name)
    assert cli("score", ids, tmp_path / name, "--check").out == "The submission is valid.\n"
    assert cli("score", tmp_path / name, tmp_path / name).code == 0


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("\ufeffID,CUIs\na,C1\nb,C1\n", "byte order mark"),
        ("id,cuis\na,C1\nb,C1\n", "the header"),
        ("ID,CUIs\na,C1\n\nb,C1\n", "line 3: a blank line"),
        ("ID,CUIs\na,C1;C1\nb,C1\n", "line 2: a CUI is given twice"),
        ("ID,CUIs\na,C1; C2\nb,C1\n", "not a CUI"),
        (f"ID,CUIs\na,{';'.join(f'C{n}' for n in range(101))}\nb,C1\n", "more than 100"),
        ('ID,Caption\na,"x\ny"\nb,z\n', "line break"),
        ("ID,CUIs\nb,C1\na,C1\n", "official order"),
        ("ID,CUIs\na,C1\na,C1\n", "1 doubled id: a\n1 missing id: b"),
    ],
)
def test_check_names_each_broken_rule(cli, tmp_path, content, problem):
    (tmp_path / "submission.csv").write_text(content)
    result = cli(
        "score", write_csv(tmp_path / "ids.csv", [("ID",), ("a",), ("b",)]), tmp_path / "submission.csv", "--check"
    )
    assert result.code == 1
    assert problem in result.out


@pytest.mark.parametrize("names", [["run.csv"], ["submission.csv", "notes.txt"]])
def test_check_wants_only_submission_csv_in_a_zip(cli, tmp_path, names):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "ID,CUIs\na,C1\n")
    result = cli("score", "--check", tmp_path / "run.zip")
    assert (result.code, "submission.csv" in result.out) == (1, True)


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """Images with free-text reports and no labels: stripes go with an effusion."""
    folder = tmp_path_factory.mktemp("reported")
    for seed in range(400):
        split, stripes = "test" if seed < 40 else "train", seed % 2 == 0
        path = shape_picture(folder / split / f"<b>{seed}.png", seed, disc=seed % 3 == 0, stripes=stripes)
        findings = ("There is an effusion." if stripes else "No effusion.") + " <script>alert(1)</script>"
        path.with_suffix(".txt").write_text(f"History: edema.\nFindings: {findings}")
    return folder


@pytest.fixture(scope="module")
def model(reported, tmp_path_factory):
    output = tmp_path_factory.mktemp("model") / "model"
    wetread.train(reported, output=output, vocabulary="chest", quiet=True)
    return output


def test_reports_alone_are_enough_to_train_and_eval_shows_both_baselines(cli, reported, model):
    assert list(wetread.load(model).manifest.findings.rules) == ["pleural_effusion"]
    result = json.loads(cli("eval", reported, "--model", model, "--operating-point", "balanced", "--json").out)
    assert (result["items"], result["protocol"], result["constant_auc"]) == (40, "coco", 0.5)
    assert result["auc"] > 0.95
    assert result["finding_f1"] > 0.9 > 0.75 > max(result["constant_finding_f1"], result["shuffled_finding_f1"])
    assert result["constant_distinct"] == 1 / 40


def test_the_page_is_self_contained_and_keeps_text_as_text(cli, reported, model, tmp_path):
    assert "Shuffled" in cli("eval", reported, "--model", model, "--html", tmp_path / "page.html").out
    page = (tmp_path / "page.html").read_text()
    assert {source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "&lt;b&gt;" in page


def test_calibrating_on_the_training_data_uses_only_the_validation_set(cli, reported, model, tmp_path):
    assert "was trained on them" in cli("calibrate", reported, "--model", model, "-o", tmp_path / "again").err
    before, after = (wetread.load(folder).manifest for folder in (model, tmp_path / "again"))
    assert after.calibrated_on.validation == before.data[0].validation


def test_calibrating_follows_the_sites_labels_and_keeps_the_weights(cli, data, tmp_path):
    films = [case.images[0].path for case in load_collection(data / "nih").cases if in_validation_set(case)][:100]
    rows = [(film, int(number % 5 > 0), int(number < 10)) for number, film in enumerate(films)]
    table = write_csv(tmp_path / "site.csv", [("path", "cardiomegaly", "edema"), *rows])
    assert cli("calibrate", table, "-o", tmp_path / "site").code == 0

    before, after = load_bundle(STARTER).manifest, load_bundle(tmp_path / "site").manifest
    assert after.checksums["heads.safetensors"] == before.checksums["heads.safetensors"]
    assert after.findings.rules["granuloma"] == before.findings.rules["granuloma"]
    assert after.findings.rules["edema"].decisions["frontal"].cases <= 10
    claims = [finding for reading in wetread.read(films, model=tmp_path / "site") for finding in reading.findings]
    probabilities = [finding.probability for finding in claims if finding.name == "cardiomegaly"]
    assert sum(probabilities) / len(probabilities) == pytest.approx(0.8, abs=0.05)


def test_eval_on_real_figures_beats_both_baselines(cli, data, tmp_path):
    result = json.loads(cli("eval", data / "roco", "--split", "valid", "--json", "--html", tmp_path / "page.html").out)
    assert result["f1"] > max(result["constant_f1"], result["shuffled_f1"]) + 0.25
    assert result["f1_secondary"] > result["f1"]
    assert all(part in (tmp_path / "page.html").read_text() for part in ("Training curves", "Reliability", "Read as"))
