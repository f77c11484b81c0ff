from pathlib import Path

import numpy as np
import pytest
import torch
from makers import shapes_collection
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import wetread
from wetread.datasets import Case
from wetread.domain import Acquisition
from wetread.training.adapting import _placements, adapt
from wetread.training.examples import Examples, File
from wetread.training.linear import fit_head
from wetread.training.recipe import HeadRecipe
from wetread.training.targets import Targets

ROWS = 300


def adapted(features, truth, old_scores, *, is_new=False, patient=str):
    cases = [Case(id=str(n), group=patient(n), images=(), split="train") for n in range(ROWS)]
    examples = Examples([File(case, 0, Path(), "", Acquisition()) for case in cases])
    targets = Targets(["a"], np.float32(truth[:, None]), np.ones((ROWS, 1), np.float32))
    return adapt(
        np.float32(features),
        targets,
        np.float32(old_scores[:, None]),
        is_new=np.array([is_new]),
        examples=examples,
        unbiased=np.ones(ROWS, bool),
        recipe=HeadRecipe(),
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_old_head_stays_when_the_features_add_only_noise(seed):
    random = np.random.default_rng(seed)
    truth = random.random(ROWS) < 0.3
    correction = adapted(random.normal(size=(ROWS, 200)), truth, truth + random.normal(size=ROWS))
    assert not correction.head.weight.any() and not correction.head.bias.any() and not correction.scores.any()


def test_a_head_that_is_clearly_better_is_taken_and_leaves_the_scores_centred():
    random = np.random.default_rng(0)
    truth = random.random(ROWS) < 0.3
    features, old = random.normal(size=(ROWS, 10)) + truth[:, None], truth + random.normal(size=ROWS)
    correction = adapted(features, truth, old)
    assert roc_auc_score(truth, old + correction.scores[:, 0]) > roc_auc_score(truth, old) + 0.1
    assert correction.head(np.float32(features)).mean() == pytest.approx(0, abs=1e-3)


def test_many_films_of_a_few_patients_do_not_replace_a_head():
    random = np.random.default_rng(0)
    truth = np.arange(ROWS) < 100
    features, old = random.normal(size=(ROWS, 10)) + truth[:, None], truth + random.normal(size=ROWS)
    assert not adapted(features, truth, old, patient=lambda n: str(n // 10 if n < 100 else n)).head.weight.any()


def test_the_scores_that_calibrate_a_new_head_owe_nothing_to_their_own_labels():
    random = np.random.default_rng(0)
    truth, features = random.random(ROWS) < 0.5, random.normal(size=(ROWS, 500))
    correction = adapted(features, truth, np.zeros(ROWS), is_new=True)
    assert roc_auc_score(truth, correction.head(np.float32(features))) > 0.9
    assert roc_auc_score(truth, correction.scores) < 0.6


def test_placements_average_to_scikit_learns_auc():
    random = np.random.default_rng(0)
    truth = random.random(100) < 0.3
    scores = truth + random.normal(size=100)
    placements = _placements(scores, truth)
    assert [placements[truth].mean(), placements[~truth].mean()] == pytest.approx([roc_auc_score(truth, scores)] * 2)


def test_exclusive_classes_match_scikit_learns_softmax():
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 4)).astype(np.float32)
    classes = (features[:, :3] + random.normal(size=(400, 3))).argmax(axis=1)
    targets = Targets(list("abc"), np.eye(3, dtype=np.float32)[classes], np.ones((400, 3), np.float32))
    logits = fit_head(features, targets, 1e-4, exclusive=[[0, 1, 2]])(features)
    oracle = LogisticRegression(C=1e6).fit(features, classes).predict_proba(features)
    assert torch.tensor(logits).softmax(dim=1).numpy() == pytest.approx(oracle, abs=0.01)


def test_tuning_leaves_the_callers_denormals_and_random_numbers_alone(tmp_path):
    settings = {"encoder.name": "shallow", "encoder.size": 32, "tuning.epochs": 1, "writer.kind": "plain"}
    state = torch.get_rng_state()
    wetread.train(shapes_collection(tmp_path / "data", 24), output=tmp_path / "model", settings=settings, quiet=True)
    assert (torch.tensor(1e-30) * 1e-10).item() > 0
    assert torch.equal(torch.get_rng_state(), state)
