import json

import pytest
from makers import shapes_collection

import wetread
from wetread.datasets.loading import load_collection
from wetread.domain import UsageError


def test_cross_validation_scores_each_case_once_beside_a_finished_model(tmp_path, monkeypatch):
    monkeypatch.setenv("WETREAD_KEY", "a key")
    table, output = shapes_collection(tmp_path / "data", 80), tmp_path / "out"
    starter, trained = wetread.compare(
        table, output=output, recipes=["heads"], models=["starter"], folds=2, deidentify=True, quiet=True
    )
    cases = [case for case in load_collection(table).cases if case.split != "test"]
    files = sorted(output.glob("runs/*/fold-balanced.json"))
    read = [reading["id"] for file in files for reading in json.loads(file.read_text())["readings"]]
    assert (len(files), len(read), len(set(read)), trained["items"]) == (2, len(cases), len(cases), len(cases))
    assert not any(b"secret" in file.read_bytes() for file in output.rglob("*") if file.suffix in (".json", ".csv"))
    assert (starter["name"], starter["parameters"], trained["auc"] > 0.9, trained["f1_p"] < 0.01) == (
        "starter",
        None,
        True,
        True,
    )
    page = (output / "results.html").read_text()
    assert f"p = {trained['f1_p']:.3f}" in page
    assert page.count('class="axis"') == page.count("<svg") > 3


def test_what_the_starter_was_trained_on_is_left_out_for_every_model(data, tmp_path):
    cases = load_collection(data / "nih").cases
    chosen = [*[case for case in cases if case.split == "train"][:5], *[c for c in cases if c.split == "test"][:4]]
    rows = [{"path": case.images[0].path, "edema": number % 2} for number, case in enumerate(chosen)]
    (row,) = wetread.compare(rows, output=tmp_path, models={"mine": "starter"}, split="all", quiet=True)
    assert (row["name"], row["items"], row["left_out"]) == ("mine", 4, 5)
    assert "5 of 9 cases" in (tmp_path / "results.md").read_text()


def test_a_users_file_in_the_folder_stops_it_before_any_training(tmp_path):
    (tmp_path / "results.csv").write_text("my own results")
    with pytest.raises(UsageError, match=r"results\.csv exists"):
        wetread.compare(tmp_path / "missing", output=tmp_path)
