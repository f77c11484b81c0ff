"""`eval`, `calibrate` and `score` on a collection, with the starter and real films."""

import json
import shutil

import pandas as pd
import pytest
from makers import chest_dicom, write_csv
from PIL import Image
from sklearn.metrics import roc_auc_score

import wetread
from wetread.datasets import Case, Collection
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import cross_validation_folds, in_validation_set
from wetread.domain import CollectionError, UsageError
from wetread.evaluation.subgroups import subgroups
from wetread.model.bundle import load_bundle, save_bundle


@pytest.fixture(scope="module")
def indiana(data):
    return load_collection(data / "iu-xray")


@pytest.fixture(scope="module")
def export(indiana, tmp_path_factory):
    """24 unseen studies as DICOM files, with a spreadsheet of reports. Eight have cardiomegaly."""
    folder, cases = tmp_path_factory.mktemp("export"), indiana.split("test")
    large = [case for case in cases if case.findings.get("cardiomegaly")][:8]
    normal = [case for case in cases if not any(case.findings.values())][:16]
    rows = [("Accession #", "Report Text", "Ward")]
    for number, case in enumerate([*large, *normal]):
        header = {"AccessionNumber": f"SECRET{number}", "PatientID": f"secret-{number // 2}"}
        header |= {"PatientSex": "FM"[number // 2 % 2], "StationName": f"secret-room-{number % 2}"}
        chest_dicom(case.images[0].path, folder / "images" / f"{number}.dcm", **header)
        heart = "Cardiomegaly." if case in large else "Normal heart size."
        rows.append((f"SECRET{number}", f"FINDINGS: {heart} Secretly clear lungs.", f"<secret ward {number % 3}>"))
    write_csv(folder / "reports.csv", rows)
    return folder


@pytest.fixture(scope="module")
def audit(export, tmp_path_factory):
    page = tmp_path_factory.mktemp("audit") / "page.html"
    by = ["sex", "Ward", "StationName"]
    return wetread.evaluate(export, split="all", by=by, html=page, metrics="clinical", quiet=True), page.read_text()


def test_an_audit_scores_every_case_and_says_whose_truth_it_is(audit):
    result, page = audit
    cases = pd.DataFrame(result.cases)
    assert (result["items"], result["patients"], result["left_out"], result["truth"]) == (24, 12, 0, "labeller")
    expected = roc_auc_score(cases.cardiomegaly_truth, cases.cardiomegaly_probability.fillna(0))
    assert result["findings.cardiomegaly.auc"] == pytest.approx(expected)
    assert result["findings.cardiomegaly.patients"] == 4
    assert all(part in page for part in ("labeller read in their reports", "ROC curves", "1 - specificity", "By sex"))


def test_subgroups_come_from_columns_and_headers(audit):
    result, page = audit
    sizes = {column: [each["items"] for each in groups.values()] for column, groups in result.groups.items()}
    assert sizes == {"sex": [12, 12], "Ward": [8, 8, 8], "StationName": [12, 12]}
    assert result["by.sex.F.findings.cardiomegaly.cases"] == 4
    assert "&lt;secret ward 0&gt;" in page


def test_no_best_case_scored_zero(audit):
    best = audit[1].partition("Best cases")[2].partition("Worst cases")[0]
    assert "<article>" in best
    assert ">0.000</span>" not in best


def test_ages_are_banded_and_a_wrong_column_lists_the_right_ones():
    cases = [Case(id=str(n), group="", images=(), age=n or None, attributes={"dose": str(n)}) for n in range(0, 100, 5)]
    assert list(subgroups(cases, "Patient Age")) == [
        "under 18",
        "18 to 39",
        "40 to 64",
        "65 to 79",
        "80 and over",
        "unknown",
    ]
    assert list(subgroups(cases, "dose")) == ["0 to 20", "25 to 45", "50 to 70", "75 to 95"]
    with pytest.raises(UsageError, match="The cases have: dose"):
        subgroups(cases, "ward")


def test_deidentified_results_hold_no_id_text_or_image(cli, export, tmp_path, monkeypatch):
    monkeypatch.setenv("WETREAD_KEY", "a key")
    files = "--html", tmp_path / "page.html", "--cases", tmp_path / "cases.csv"
    result = cli("eval", export, "--split", "all", "--by", "sex,ward", "--deidentify", "--metrics", "clinical", *files)
    written = result.out + files[1].read_text() + files[3].read_text()
    assert (result.code, "secret" in written.lower(), "data:image" in written) == (0, False, False)
    assert "Truth: " in result.out
    assert pd.read_csv(files[3]).id.nunique() == 24


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_scoring_what_read_wrote_against_the_collection_equals_eval(cli, export, audit, tmp_path, form):
    cli("read", export / "images", "--format", form, "-o", tmp_path / f"run.{form}")
    result = json.loads(cli("score", export, tmp_path / f"run.{form}", "--json", "--metrics", "clinical").out)
    keys = "items", "truth", "auc", "auc_low", "specificity", "finding_f1", "clinical_f1", "priority_sensitivity"
    assert [result.get(key) for key in keys] == [audit[0].get(key) for key in keys]


def test_the_starters_training_cases_are_left_out_in_any_layout(indiana, tmp_path):
    fitted = [case for case in indiana.split("train") if not in_validation_set(case)][:4]
    rows = []
    for number, case in enumerate([*fitted, *indiana.split("valid")[:2], *indiana.split("test")[:3]]):
        Image.open(case.images[0].path).resize((300, 340)).save(tmp_path / f"{number}.png")
        rows.append({"path": tmp_path / f"{number}.png", "edema": number % 2})
    table = pd.DataFrame(rows)
    result = wetread.evaluate(table, split="all", quiet=True)
    assert (result["items"], result["left_out"]) == (3, 6)
    assert "trained on 4" in wetread.evaluate(table, split="all", include_seen=True, quiet=True)["seen_note"]
    with pytest.raises(CollectionError, match="all 4 cases"):
        wetread.evaluate(table[:4], split="all", quiet=True)
    with pytest.raises(CollectionError, match="trained on all"):
        wetread.calibrate(table[:4].assign(split="train"), output=tmp_path / "model", quiet=True)


def test_labels_that_the_model_does_not_know_are_refused(export):
    rows = [{"path": export / "images" / f"{number}.dcm", "scaphoid": number} for number in (0, 1)]
    with pytest.raises(CollectionError, match=r"none of the labelled findings \(scaphoid\)"):
        wetread.evaluate(rows, split="all", quiet=True)


def test_an_ensembles_page_describes_every_member(export, tmp_path):
    page = tmp_path / "page.html"
    wetread.evaluate(export, model=["starter", "starter"], split="all", html=page, metrics="rouge", quiet=True)
    assert "Member 2" in page.read_text()


@pytest.fixture
def other_model(tmp_path):
    """The starter with other weights in one head."""
    bundle = load_bundle()
    heads = next(heads for heads in bundle.heads.values() if "frontal" in heads)
    heads["frontal"] = heads["frontal"]._replace(bias=heads["frontal"].bias + 0.01)
    save_bundle(bundle, tmp_path / "mine")
    return tmp_path / "mine"


def test_calibrate_never_replaces_another_model(cli, export, other_model):
    before = load_bundle(other_model).manifest
    refused = cli("calibrate", export, "--model", "starter", "-o", other_model)
    assert (refused.code, "another model" in refused.err) == (2, True)
    assert load_bundle(other_model).manifest == before

    result = cli("calibrate", export, "-o", other_model)
    after = load_bundle(other_model).manifest
    assert after.checksums["heads.safetensors"] == before.checksums["heads.safetensors"]
    assert after.findings.rules["cardiomegaly"] != before.findings.rules["cardiomegaly"]

    # With a handful of patients, the threshold is tested and not thrown away.
    line = next(line for line in result.out.splitlines() if line.startswith("cardiomegaly"))
    assert "tested and" in line and 26 <= int(line.split()[-1]) < 30
    for name in ("cardiomegaly", "pleural_effusion"):
        assert after.findings.rules[name].decisions["frontal"].absent_below is not None


def test_eval_leaves_out_what_calibrate_used_even_without_the_splits_file(export, tmp_path):
    used = wetread.calibrate(export, output=tmp_path / "site", quiet=True).manifest.calibrated_on.validation
    assert (tmp_path / "site.splits.csv").stat().st_mode & 0o077 == 0
    assert b"secret" not in b"".join(path.read_bytes() for path in (tmp_path / "site").iterdir()).lower()
    result = wetread.evaluate(
        export,
        model=shutil.move(tmp_path / "site", tmp_path / "moved"),
        split="all",
        include_seen=True,
        metrics="rouge",
        quiet=True,
    )
    assert f"set on {used} of" in result["seen_note"]


def test_each_patient_is_tested_in_exactly_one_fold():
    cases = [Case(id=str(n), group=f"p{n // 2}", images=(), split="test" if n < 20 else "train") for n in range(200)]
    folds = cross_validation_folds(Collection(layout="", cases=cases), 3, with_test=False)
    assert sorted(int(case.id) for fold in folds for case in fold.split("test")) == list(range(20, 200))
    for fold in folds:
        train, valid, test = ({case.group for case in fold.split(name)} for name in ("train", "valid", "test"))
        assert valid and len(train) + len(valid) + len(test) == len(train | valid | test) == 90
