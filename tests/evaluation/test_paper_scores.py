"""The detail score, CheXpert's scores, RadEval and users' own metrics."""

import csv
import io
import json

import numpy as np
import pytest
from makers import write_csv
from sklearn.metrics import f1_score

import wetread
from wetread.domain import UsageError


@pytest.mark.parametrize(
    ("reference", "draft", "f1", "errors"),
    [
        ("Large right pneumothorax.", "There is a large pneumothorax on the right.", 1, []),
        ("Large right pneumothorax.", "Tiny left pneumothorax.", 1 / 3, ["wrong_side", "wrong_severity"]),
        ("Right pneumothorax.", "No pneumothorax.", 0, ["denied_finding"]),
        ("Right pneumothorax.", "Cardiomegaly.", 0, ["false_finding", "missed_finding"]),
        ("Left effusion.", "Possible effusion.", 1 / 2, ["wrong_certainty", "omitted_detail"]),
        ("Worsening edema.", "Improving edema.", 1 / 2, ["wrong_change"]),
        ("Edema.", "New edema.", 2 / 3, ["added_detail"]),
        ("Right upper lobe nodule.", "Right lower lobe nodule.", 3 / 4, ["wrong_zone"]),
        ("No effusion.", "No pneumothorax.", 1, []),
    ],
)
def test_the_detail_score_and_its_errors(reference, draft, f1, errors):
    result = wetread.score([reference], [draft], metrics="clinical")
    assert result["detail_f1"] == pytest.approx(f1)
    assert {kind: count for kind, count in result.errors.items() if count} == dict.fromkeys(errors, 1)


def test_chexpert_scores_match_scikit_learn_on_the_labellers_table(cli, tmp_path):
    random, tables, files = np.random.default_rng(0), [], []
    findings = "cardiomegaly", "edema", "pleural effusion", "pneumothorax", "consolidation"
    for name in ("truth.csv", "run.csv"):
        texts = [
            " ".join(f"{random.choice(['No', 'No', 'Possible', 'Mild'])} {each}." for each in findings)
            for _ in range(60)
        ]
        files.append(write_csv(tmp_path / name, [("id", "report"), *enumerate(texts)]))
        tables.append(list(csv.DictReader(io.StringIO(cli("label", files[-1], "--format", "chexpert").out))))
    result = wetread.score(*files, metrics="clinical")
    five = ["Atelectasis", "Cardiomegaly", "Consolidation", "Edema", "Pleural Effusion"]
    for columns in (five, list(tables[0][0])[-14:]):
        for policy, positive in (("positive", ("1.0", "-1.0")), ("negative", ("1.0",))):
            sides = [[[row[column] in positive for column in columns] for row in table] for table in tables]
            for average in ("micro", "macro"):
                key = f"chexpert_{len(columns)}_{average}_f1_uncertain_{policy}"
                assert result[key] == pytest.approx(f1_score(*sides, average=average, zero_division=0))
                assert "wetread's labeller" in result[f"{key}_note"]


def test_a_function_is_a_metric_with_an_interval_and_a_paired_test(cli, tmp_path):
    def extra_words(reference, draft):
        return len(draft.split()) - len(reference.split())

    truth, wordy = ["a"] * 30, ["a " * (1 + number % 3) for number in range(30)]
    result = wetread.score(truth, wordy, against=truth, metrics=[extra_words, lambda a, b: {"Same": a == b.strip()}])
    assert result["extra_words_low"] < result["extra_words"] == 1 < result["extra_words_high"]
    assert (result["extra_words_p"] < 0.01, result["same"]) == (True, pytest.approx(1 / 3))
    table = write_csv(tmp_path / "texts.csv", [("id", "report"), ("a", "x")])
    assert json.loads(cli("score", table, table, "--metrics", "operator:eq", "--json").out)["eq"] == 1
    with pytest.raises(UsageError, match="must return a number"):
        wetread.score(truth, truth, metrics=lambda a, b: a)


def test_radeval_runs_in_its_own_process_and_a_failure_is_missing_not_zero(tmp_path, monkeypatch):
    # RadEval's models take gigabytes. This has the interface of its version 2, and the shapes of its answers.
    (tmp_path / "radeval.py").write_text("""
class RadEval:
    def __init__(self, metrics, per_sample, show_progress):
        self.metric, self.per_sample = metrics[0], per_sample
    def __call__(self, refs, hyps):
        print("noise")
        if self.metric == "green":
            raise OSError("no weights")
        if self.per_sample:
            return {"radgraph_simple": [len(h) / len(r) for r, h in zip(refs, hyps)]}
        return {"f1chexbert_5_micro_f1": 0.25}
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = wetread.score(["éééé"] * 2, ["é", "ééé"], metrics="radgraph,chexbert,green")
    assert [row["radgraph_simple"] for row in result.cases] == [0.25, 0.75]
    assert (result["radgraph_simple"], "radgraph_simple_low" in result, result["f1chexbert_5_micro_f1"]) == (
        0.5,
        True,
        0.25,
    )
    assert (result["green"], "no weights" in result["green_note"]) == (None, True)
    monkeypatch.setenv("WETREAD_RADEVAL_PYTHON", str(tmp_path / "nowhere"))
    assert "cannot be run" in wetread.score(["a"], ["a"], metrics="radcliq")["radcliq_note"]


def test_a_figures_caption_is_scored_on_the_organs_and_kinds_that_it_names():
    figures = [{"id": text, "cuis": ["C0040405"], "caption": text} for text in ("CT of the brain", "CT of the knee")]
    assert wetread.score(figures, ["Brain CT", "CT of a limb"], metrics="clinical")["descriptor_f1"] == 0.5
