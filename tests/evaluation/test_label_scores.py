import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import write_csv
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

import wetread
from wetread.domain import TableError
from wetread.evaluation.labels import auc_measure, reliability

cui_sets = st.frozensets(st.sampled_from([f"C0{digit}" for digit in range(6)]), min_size=1)


def run(sets):
    return {str(number): cuis for number, cuis in enumerate(sets)}


def test_the_official_scorers_worked_example():
    result = wetread.score(
        {"a": {"C0040405", "C1", "C2"}, "b": {"C0024485"}},
        {"a": {"c0040405", "C0817096"}, "b": set()},
        manual={"a": {"C0040405"}, "b": {"C0024485"}},
    )
    assert (result["protocol"], result["f1"], result["f1_secondary"]) == ("imageclef", 0.2, pytest.approx(1 / 3))
    assert (result["f1_ct"], result["f1_mri"]) == (0.4, 0)


def test_an_empty_truth_scores_only_with_an_empty_prediction():
    result = wetread.score(run([set(), set(), {"C1"}]), run([set(), {"C1"}, {"C1"}]))
    assert result["f1"] == pytest.approx(2 / 3)
    assert result["f1_secondary"] is None


def test_top_k_takes_its_concepts_from_the_training_set():
    truth, found = run([{"C1", "C2"}, {"C2"}]), run([{"C1"}, {"C3"}])
    assert wetread.score(truth, found, top_k=1)["f1_top_1"] == 0
    assert wetread.score(truth, found, top_k=1, train=run([{"C1"}]))["f1_top_1"] == 1


@given(st.lists(st.tuples(cui_sets, cui_sets), min_size=2, max_size=12))
def test_concept_scores_match_scikit_learn(pairs):
    truth, found = [{"C00", "C01"}, *(pair[0] for pair in pairs)], [set(), *(pair[1] for pair in pairs)]
    result, binariser = wetread.score(run(truth), run(found)), MultiLabelBinarizer().fit(truth + found)
    tables = binariser.transform(truth), binariser.transform(found)
    for suffix, average in (("", "samples"), ("_micro", "micro"), ("_macro", "macro")):
        expected = metrics.precision_recall_fscore_support(*tables, average=average, zero_division=0)[:3]
        assert [result[name + suffix] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(*tables))
    assert result["accuracy_micro"] == pytest.approx(1 - metrics.hamming_loss(*tables))
    assert result["jaccard"] == pytest.approx(metrics.jaccard_score(*tables, average="samples"))


@given(st.integers(0, 999))
def test_resampled_auc_and_reliability_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    scores, counts = random.random(80).round(2), random.integers(0, 4, 80)
    truth = random.random(80) < scores
    assert auc_measure(truth, scores)(counts[None] * 1.0)[0] == pytest.approx(
        metrics.roc_auc_score(truth, scores, sample_weight=counts)
    )
    claimed, seen, _ = zip(*reliability(truth, scores), strict=True)
    assert np.allclose([seen, claimed], calibration_curve(truth, scores, n_bins=10))


def test_a_table_of_probabilities_gets_auc_f1_and_calibration(tmp_path):
    random = np.random.default_rng(0)
    chances = random.random((200, 2)).round(3)
    truth = (random.random((200, 2)) < chances).astype(int)
    files = [
        write_csv(tmp_path / name, [("id", "Edema", "Effusion"), *((number, *row) for number, row in enumerate(table))])
        for name, table in (("truth.csv", truth), ("run.csv", chances))
    ]
    result = wetread.score(*files)
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(truth, chances))
    assert result["finding_f1"] == pytest.approx(metrics.f1_score(truth, chances >= 0.5, average="macro"))
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(truth.ravel(), chances.ravel()))


def test_intervals_and_the_paired_test_agree_with_scipy():
    random = np.random.default_rng(1)
    first, second = random.random(600) < 0.6, random.random(600) < 0.55
    truth, runs = run([{"C1"}] * 600), [run({"C1" if right else "C2"} for right in hits) for hits in (first, second)]
    result = wetread.score(truth, runs[0], against=runs[1])
    interval = stats.bootstrap((first * 1.0,), np.mean, method="percentile", rng=random).confidence_interval
    assert (result["f1_low"], result["f1_high"]) == pytest.approx(interval, abs=0.006)
    assert result["f1_difference"] == pytest.approx(first.mean() - second.mean())
    assert result["f1_p"] == pytest.approx(stats.ttest_rel(first * 1.0, second * 1.0).pvalue, abs=0.04)
    assert wetread.score(truth, runs[0], against=runs[0])["f1_p"] == 1


def test_wrong_ids_are_listed(tmp_path):
    with pytest.raises(TableError, match=r"2 missing ids: a, b; 1 unknown id: z"):
        wetread.score({"a": "x", "b": "x", "c": "x"}, {"c": "x", "z": "x"})
    with pytest.raises(TableError, match="1 doubled id: a"):
        wetread.score({"a": "x"}, write_csv(tmp_path / "t.csv", [("ID", "Caption"), ("a", "x"), ("a", "y")]))


def test_real_imageclef_files_score_fully_against_themselves(data):
    for path in (data / "imageclef-layouts").iterdir():
        result = wetread.score(path, path, metrics="rouge")
        assert result.get("f1", result.get("rouge_1")) == 1


def test_specific_and_rare_concepts_are_scored_apart_from_the_kind_of_image():
    common = {"C0040405", *(f"C9{number}" for number in range(11))}
    stated, suggested = ([{"cui": cui, "probability": 0.5} for cui in cuis] for cuis in (["C0040405", "C1"], ["C2"]))
    predictions = [{"id": "a", "concepts": stated, "suggestions": suggested}, {"id": "b", "cuis": ["C0040405"]}]
    result = wetread.score({"a": {"C0040405", "C1", "C2", "C3"}, "b": {"C0040405"}}, predictions, train=[common])
    assert (result["f1_specific"], result["rare_concept_recall"]) == (0.5, pytest.approx(2 / 3))
