"""Scores of findings, classes and drafts, against scikit-learn, SciPy and counts made by hand."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import write_csv
from scipy.stats import binomtest
from sklearn import metrics

import wetread
from wetread.domain import WetreadError
from wetread.evaluation.labels import average_precision_measure, roc_curve
from wetread.evaluation.measures import Proportion
from wetread.evaluation.scorecard import Scorecard
from wetread.vocabulary import chest

NEGATIVE = dict.fromkeys([*chest().benchmark, "pneumothorax"], 0)


def reading(name, priority=None, measurements=(), **findings):
    entries = [{"name": key, **({"state": v} if isinstance(v, str) else v)} for key, v in findings.items()]
    level = priority and {"level": priority, "probability": {"low": 0.1, "routine": 0.5, "high": 0.9}[priority]}
    return {"id": name, "findings": entries, "priority": level, "measurements": list(measurements)}


@given(st.integers(0, 999))
def test_average_precision_and_the_roc_curve_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    scores, counts = random.random(80).round(1), random.integers(0, 4, 80)
    truth, known = random.random(80) < scores, random.random(80) < 0.9
    expected = metrics.average_precision_score(truth[known], scores[known], sample_weight=counts[known])
    assert average_precision_measure(truth, scores, known)(counts[None] * 1.0)[0] == pytest.approx(expected)
    assert np.allclose(
        np.transpose(roc_curve(truth, scores)), metrics.roc_curve(truth, scores, drop_intermediate=False)[:2]
    )


def test_denying_every_pneumothorax_shows_in_every_headline_score():
    truth = pd.DataFrame([NEGATIVE | {"pneumothorax": int(n < 35), "edema": n % 2} for n in range(100)])
    result = wetread.score(truth, truth.assign(pneumothorax=0))
    assert (result["finding_f1"], result["sensitivity"], result["min_sensitivity"]) == (0.5, 0.5, 0)
    assert (result["benchmark_finding_f1"], result["benchmark_sensitivity"]) == (1, 1)
    texts = wetread.score(["Pneumothorax. Edema."] * 3, ["No pneumothorax. Edema."] * 3)
    assert (texts["clinical_f1"], texts["benchmark_clinical_f1"]) == (0.5, 1)


def test_each_findings_rates_and_the_mean_specificity_over_findings_without_positives():
    truth = pd.DataFrame({"edema": [1, 1, 1, 1, 0, 0, 0, 0, 0, None], "fracture": 0})
    states = ["present", "present", "indeterminate", "absent", "present", "indeterminate", *["absent"] * 4]
    result = wetread.score(truth, pd.DataFrame({"edema": states, "fracture": "absent"}))
    edema, fracture = result.findings
    expected = {"cases": 4, "negatives": 5, "sensitivity": 3 / 4, "specificity": 3 / 5, "npv": 3 / 4, "ppv": 2 / 3}
    expected |= {"present_sensitivity": 2 / 4, "present_specificity": 4 / 5}
    assert {key: edema[key] for key in expected} == pytest.approx(expected)
    assert (fracture["sensitivity"], result["specificity"]) == (None, pytest.approx(0.8))
    assert not any(isinstance(value, dict | list) for value in result.values())


@pytest.mark.parametrize("hits", [0, 9, 10])
def test_a_proportion_gets_the_exact_interval(hits):
    result = wetread.score(pd.DataFrame({"edema": [1] * 10}), pd.DataFrame({"edema": np.arange(10) < hits}))
    assert (result["sensitivity_low"], result["sensitivity_high"]) == pytest.approx(
        binomtest(hits, 10).proportion_ci(), abs=1e-5
    )


def test_a_perfect_score_is_not_certain():
    truth = pd.DataFrame({"edema": [1] * 10 + [0] * 30, "fracture": [1] * 10 + [0] * 30})
    result = wetread.score(truth, truth * 0.8 + 0.1)
    assert [result[f"{key}_low"] for key in ("auc", "sensitivity", "finding_f1")] == pytest.approx(
        [0.69] * 3, abs=0.005
    )


def test_copies_of_each_patients_film_do_not_narrow_the_intervals():
    random = np.random.default_rng(0)
    truth = pd.DataFrame({"patient": range(60), "edema": random.integers(0, 2, 60)})
    run = pd.DataFrame({"edema": (truth.edema * 0.3 + random.random(60) * 0.7)})
    once = wetread.score(truth, run)
    copied = wetread.score(*(pd.concat([table] * 20, ignore_index=True) for table in (truth, run)))
    assert (copied["items"], copied["patients"]) == (1200, 60)
    for key in ("auc_low", "auc_high", "sensitivity_low", "specificity_high", "finding_f1_low"):
        assert copied[key] == pytest.approx(once[key], abs=0.005)


def test_intervals_of_clustered_proportions_cover_the_truth():
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        patients = np.repeat(np.arange(25), random.geometric(0.3, 25))
        hits = random.random(len(patients)) < random.beta(1.7, 0.3, 25)[patients]
        flat = Scorecard(len(hits), patients.tolist(), {"rate": Proportion(hits, np.ones(len(hits)))}).flat()
        covered.append(flat["rate_low"] <= 0.85 <= flat["rate_high"])
    assert np.mean(covered) >= 0.92


def test_a_finding_that_the_system_never_assesses_is_named_and_has_no_auc():
    truth = pd.DataFrame({"edema": [1, 0, 1, 0], "fracture": [1, 1, 0, 0]})
    result = wetread.score(truth, pd.DataFrame({"edema": [0.9, 0.2, 0.8, 0.1]}))
    assert (result["auc"], result["finding_f1"]) == (1, 0.5)
    assert result["not_assessed_note"].startswith("fracture")


def test_exclusive_classes_get_accuracy_and_a_confusion_matrix(cli, tmp_path):
    classes, random = ["benign", "malignant", "normal"], np.random.default_rng(0)
    (tmp_path / "breast.toml").write_text(f"findings = {classes}\nexclusive = true")
    true = random.integers(0, 3, 90)
    probabilities = (random.dirichlet([1, 1, 1], 90) + 0.2 * np.eye(3)[true]) / 1.2
    for name, table in (("truth", np.eye(3)[true]), ("run", probabilities)):
        pd.DataFrame(table, columns=classes).to_csv(tmp_path / f"{name}.csv", index_label="id")
    files = tmp_path / "truth.csv", tmp_path / "run.csv"
    result, predicted = wetread.score(*files, vocabulary=tmp_path / "breast.toml"), probabilities.argmax(axis=1)
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(true, predicted))
    assert result["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(true, predicted))
    assert pd.DataFrame(result.confusion).T.to_numpy().tolist() == metrics.confusion_matrix(true, predicted).tolist()
    assert "Confusion matrix" in cli("score", *files, "--vocabulary", tmp_path / "breast.toml").out


def test_priority_and_flags_are_scored_apart_from_stated_findings():
    labels = [{"pneumothorax": 1}, {"edema": 1}, {"pleural_effusion": 1}, {}, {}, {"granuloma": 1}]
    truth = pd.DataFrame([NEGATIVE | row for row in labels], index=list("abcdef"))
    flag = {"state": "indeterminate", "flagged": True}
    run = [
        reading("a", "high", pneumothorax="present"),
        reading("b", "routine", edema=flag),
        reading("c", "low", pleural_effusion="absent"),
        reading("d", "low"),
        reading("e", "routine", edema=flag),
        reading("f", "low", granuloma="indeterminate"),
    ]
    result = wetread.score(truth, run)
    expected = {"priority_sensitivity": 2 / 3, "priority_specificity": 2 / 3, "priority_critical_sensitivity": 1}
    expected |= {"flag_ppv": 1 / 2, "flag_sensitivity": 1 / 3, "named_sensitivity": 2 / 4, "normal_unflagged": 1 / 2}
    expected |= {"stated_ppv": 1, "high_priority_ppv": 1, "findings.edema.present_sensitivity": 0}
    assert {key: result[key] for key in expected} == pytest.approx(expected)


def test_sides_are_scored_where_both_give_one():
    truth = wetread.label(["Left effusion.", "Right effusion.", "Right effusion.", "Effusion.", "Bilateral effusions."])
    said = [{"state": "present", "side": side} for side in ("left", "left", None, "right", "left")]
    result = wetread.score(
        truth, [reading(labels.id, pleural_effusion=each) for labels, each in zip(truth, said, strict=True)]
    )
    assert (result["side_accuracy"], result["side_wrong"], result["side_stated"]) == (1 / 3, 1 / 3, 4 / 5)


def test_a_measurement_gets_its_error_and_its_auc():
    truth = pd.DataFrame({"cardiothoracic_ratio": [0.4, 0.6, 0.5], "cardiomegaly": [0, 1, 0]}, index=list("abc"))
    run = [
        reading(
            name,
            measurements=[{"name": "cardiothoracic_ratio", "value": value}] if value else [],
            cardiomegaly="absent",
        )
        for name, value in zip("abc", (0.42, 0.56, None), strict=True)
    ]
    result = wetread.score(truth, run)
    assert [result[f"cardiothoracic_ratio_{key}"] for key in ("error", "stated", "auc")] == pytest.approx(
        [0.03, 2 / 3, 1]
    )


def test_a_finding_from_the_users_phrases_is_scored(tmp_path):
    (tmp_path / "site.toml").write_text('[findings.azygos_lobe]\nphrases = ["azygos lobe", "accessory lobe"]')
    texts = ["Azygos lobe.", "Edema."], ["There is an accessory lobe.", "Clear."]
    assert wetread.score(*texts, phrases=[tmp_path / "site.toml"])["clinical_f1"] == 0.5


def test_runs_may_be_lists_generators_series_and_data_frames():
    truth, texts = pd.Series(["left effusion", "clear lungs"], index=[7, 9]), ["left effusion", float("nan")]
    series = pd.Series(texts, index=[7, 9])[::-1]
    for run in (
        texts,
        iter(texts),
        series,
        series.to_frame("Caption"),
        series.rename_axis("id").reset_index(name="text"),
    ):
        result = wetread.score(truth, run, metrics="rouge")
        assert [(row["id"], row["rouge_1"]) for row in result.cases] == [("7", 1), ("9", 0)]
    assert repr(result).startswith("Scores(2 items, rouge_1=0.500")
    for wrong, message in ((5, "expected a file"), ([1, 2], "item 1 is a int"), (["a"], "1 for 2 references")):
        with pytest.raises(WetreadError, match=message):
            wetread.score(truth, wrong)


def test_several_systems_are_each_tested_against_the_first(cli, tmp_path):
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, 200)
    tables = {"truth": truth, "good": 0.5 * truth + random.random(200) / 2, "<poor>": random.random(200)}
    files = [write_csv(tmp_path / f"{name}.csv", [("id", "edema"), *enumerate(v)]) for name, v in tables.items()]
    outputs = "--html", tmp_path / "page.html", "--cases", tmp_path / "cases.csv"
    good, poor = json.loads(cli("score", *files, "--json", *outputs).out)["systems"]
    assert (good["system"], good["auc"], "auc_p" in good) == ("good.csv", 1, False)
    assert (poor["auc_p"] < 0.01, poor["auc_difference"]) == (True, pytest.approx(poor["auc"] - 1))
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("&lt;poor&gt;.csv, AUC", "1 - specificity", "p = 0.002"))
    assert len(pd.read_csv(tmp_path / "cases.csv")) == 400
    assert "p = 0.002" in cli("score", *files).out


@pytest.mark.parametrize("option", ["--html", "--cases"])
def test_score_never_writes_over_an_input(cli, tmp_path, option):
    table = write_csv(tmp_path / "truth.csv", [("id", "edema"), ("a", 1)])
    assert cli("score", table, table, option, table).code == 2
    assert table.read_text().startswith("id,edema")


def test_a_submission_follows_a_folders_natural_order(cli, tmp_path):
    (tmp_path / "images").mkdir()
    for number in (2, 10):
        (tmp_path / "images" / f"test_{number}.jpg").touch()
    for order, code in (((2, 10), 0), ((10, 2), 1)):
        run = write_csv(tmp_path / "submission.csv", [("ID", "CUIs"), *((f"test_{n}", "C1") for n in order)])
        assert cli("score", tmp_path / "images", run, "--check").code == code


def test_the_auc_of_one_positive_has_a_wide_interval():
    result = wetread.score(
        pd.DataFrame({"edema": np.arange(200) == 190}), pd.DataFrame({"edema": np.arange(200) / 200})
    )
    assert result["findings.edema.auc_low"] < 0.5 < 0.95 < result["findings.edema.auc"]


def test_a_result_survives_pickling_with_its_rows():
    result = wetread.score({"a": {"C1"}}, {"a": {"C1"}}, {"a": {"C2"}})
    copied = pickle.loads(pickle.dumps(result))
    assert (copied, [row["f1"] for row in copied.cases]) == (result, [1, 0])


def test_a_cell_as_r_or_numpy_writes_a_missing_value_is_unknown(tmp_path):
    truth = write_csv(
        tmp_path / "truth.csv", [("id", "cyst"), ("a", "TRUE"), ("b", "NA"), ("c", "nan"), ("d", "FALSE")]
    )
    (cyst,) = wetread.score(truth, pd.DataFrame({"cyst": [1, 1, 1, 0]}, index=list("abcd"))).findings
    assert (cyst["cases"], cyst["negatives"], cyst["f1"]) == (1, 1, 1)
