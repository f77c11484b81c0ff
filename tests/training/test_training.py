import csv
import shutil

import numpy as np
import pytest
import skimage.data
import transformers
from makers import shape_picture, shapes_collection, write_csv
from sklearn.linear_model import LogisticRegression

import wetread
from wetread.calibration import Seen
from wetread.datasets.leaks import training_folds
from wetread.datasets.loading import load_collection
from wetread.domain import CollectionError, UsageError
from wetread.system.progress import Progress
from wetread.training.batches import TuningSet
from wetread.training.examples import Examples, files_of
from wetread.training.linear import fit_head
from wetread.training.targets import Targets, concept_targets, finding_targets

SMALL_TUNING = "[encoder]\nname = '{}'\nsize = 64\npretrained = {}\n[tuning]\nepochs = 3\nbatch_size = 16\n"


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return shapes_collection(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    output = tmp_path_factory.mktemp("trained") / "model"
    wetread.train(shapes, output=output, quiet=True)
    return output


def assert_has_learnt(model, folder):
    truths = [(seed % 2 == 0, seed % 4 < 2) for seed in range(20)]
    paths = [
        shape_picture(folder / f"{n}.png", 1000 + n, disc=disc, stripes=lines) for n, (disc, lines) in enumerate(truths)
    ]
    readings = wetread.read(paths, model=model, operating_point="balanced")
    discs = [[concept.cui for concept in reading.concepts] == ["C0000001"] for reading in readings]
    stripes = [[finding.state for finding in reading.findings] == ["present"] for reading in readings]
    assert np.mean(np.transpose([discs, stripes]) == truths, axis=0).min() >= 0.85


def usable_files(tables):
    collections = [load_collection(table) for table in tables]
    folds = training_folds([case for own in collections for case in own.cases], Seen(), Progress(quiet=True))
    return files_of(collections, [*folds.fit, *folds.validation])


def recipe(folder, encoder, pretrained):
    (path := folder / "recipe.toml").write_text(SMALL_TUNING.format(encoder, pretrained))
    return path


def test_default_training_learns_and_its_bundle_needs_nothing_else(trained, tmp_path):
    assert_has_learnt(shutil.copytree(trained, tmp_path / "elsewhere"), tmp_path)


def test_a_bundle_holds_no_ids_or_paths_and_the_split_lies_beside_it(trained):
    assert not any(mark in file.read_bytes() for file in trained.iterdir() for mark in (b"secret", b"pytest"))
    with trained.with_name("model.splits.csv").open() as file:
        assert {row["split"] for row in csv.DictReader(file)} == {"train", "valid", "test"}


def test_too_few_held_back_cases_never_deny(trained, tmp_path):
    (reading,) = wetread.read(shape_picture(tmp_path / "a.png", 999, disc=True, stripes=False), model=trained)
    assert [finding.state for finding in reading.findings] == ["indeterminate"]


def test_a_second_run_uses_the_cache_and_gives_the_same_bundle(trained, shapes, tmp_path, cli):
    result = cli("train", shapes, "-o", tmp_path / "again")
    assert "Encoding 0 images" in result.err
    assert all(file.read_bytes() == (tmp_path / "again" / file.name).read_bytes() for file in trained.iterdir())


def test_collections_with_different_labels_train_together_with_the_unknown_masked(tmp_path):
    tables = [
        shapes_collection(tmp_path / "a", 60, findings=False),
        shapes_collection(tmp_path / "b", 60, concepts=False, first_seed=60),
    ]
    examples = Examples(usable_files(tables))
    assert np.array_equal(concept_targets(examples, 0.7).weights.any(axis=1), examples.sites == 0)
    assert np.array_equal(finding_targets(examples).weights.any(axis=1), examples.sites == 1)
    assert_has_learnt(wetread.train(*tables, output=tmp_path / "model", quiet=True), tmp_path)


def test_test_cases_and_their_copies_never_reach_training(shapes, tmp_path):
    rows = [(0, "p", "test"), (1, "p", "train"), (0, "q", "train"), (2, "r", "train"), (3, "s", "valid")]
    cells = [(n, shapes.with_name(f"secret-image-{image}.png"), *rest) for n, (image, *rest) in enumerate(rows)]
    table = write_csv(tmp_path / "t.csv", [("id", "path", "patient", "split"), *cells])
    assert [file.case.id for file in usable_files([table])] == ["3", "4"]


@pytest.mark.parametrize("kind", ["starter", "timm", "transformers"])
def test_tuning_learns_with_each_kind_of_encoder(shapes, tmp_path, kind):
    encoder = {"starter": "starter", "timm": "resnet10t", "transformers": tmp_path / "vit"}[kind]
    if kind == "transformers":
        transformers.set_seed(0)
        config = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 64, 128], depths=[1, 1, 1])
        transformers.ResNetModel(config).save_pretrained(encoder)
        transformers.ConvNextImageProcessor().save_pretrained(encoder)
    settings = recipe(tmp_path, encoder, "false" if kind == "timm" else "true")
    model = wetread.train(shapes, output=tmp_path / "model", recipe=settings, quiet=True)
    assert model.manifest.history[-1]["loss"] < model.manifest.history[0]["loss"]
    assert str(tmp_path) not in (tmp_path / "model" / "model.json").read_text()
    assert_has_learnt(model, tmp_path)


def test_interrupted_tuning_writes_no_bundle_and_resumes_to_the_same_one(shapes, tmp_path, monkeypatch, capsys):
    settings = recipe(tmp_path, "test_resnet", "false")
    whole = wetread.train(shapes, output=tmp_path / "whole", recipe=settings, quiet=True)

    def interrupt_in_second_epoch(_, epoch):
        if epoch == 1:
            raise KeyboardInterrupt
        return 64

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TuningSet, "_size_at", interrupt_in_second_epoch)
        wetread.train(shapes, output=tmp_path / "resumed", recipe=settings, quiet=True)
    assert not (tmp_path / "resumed").exists()
    resumed = wetread.train(shapes, output=tmp_path / "resumed", recipe=settings)
    assert "Resuming after epoch 1" in capsys.readouterr().err
    assert resumed.manifest.checksums == whole.manifest.checksums


@pytest.fixture
def opacities(data, tmp_path):
    films = load_collection(data / "nih").split("train")[:80]
    rows = [(case.images[0].path, int(case.findings["lung_opacity"])) for case in films]
    return write_csv(tmp_path / "t.csv", [("path", "lung_opacity"), *rows])


def test_a_site_model_keeps_the_starters_findings_heat_maps_and_concepts(opacities, starter, chest_film, tmp_path):
    model = wetread.train(opacities, output=tmp_path / "m", quiet=True)
    (before,), (after,) = (each.read(chest_film, explain=True, operating_point="balanced") for each in (starter, model))
    assert (model.finding_names, after.concepts) == (starter.finding_names, before.concepts)
    assert model.manifest.findings.rules["pneumothorax"] == starter.manifest.findings.rules["pneumothorax"]
    assert np.array_equal(*(each.bundles[0].heads["findings"]["locator"].weight for each in (starter, model)))


def test_a_chest_model_with_a_new_encoder_still_declines_photographs(opacities, chest_film, tmp_path):
    model = wetread.train(
        opacities, output=tmp_path / "m", recipe=recipe(tmp_path, "test_resnet", "false"), epochs=0, quiet=True
    )
    film, photograph = model.read(chest_film, skimage.data.camera())
    assert ([finding.name for finding in film.findings], photograph.status) == (["lung_opacity"], "declined")


def test_a_folder_of_other_things_is_not_replaced(shapes):
    with pytest.raises(UsageError, match="also an input"):
        wetread.train(shapes, output=shapes.parent)


def test_too_few_labels_are_explained(tmp_path):
    with pytest.raises(CollectionError, match="nothing to learn"):
        wetread.train(shapes_collection(tmp_path / "few", 4), output=tmp_path / "model", quiet=True)


def test_a_misspelt_key_or_an_unknown_encoder_is_an_error(shapes, tmp_path):
    (tmp_path / "r.toml").write_text("[tuning]\nepocs = 2\n")
    with pytest.raises(UsageError, match=r"epocs.; did you mean tuning\.epochs"):
        wetread.train(shapes, output=tmp_path / "model", recipe=tmp_path / "r.toml")
    with pytest.raises(UsageError, match="cannot load the encoder"):
        wetread.train(shapes, output=tmp_path / "model", encoder="timm/no_such_model", quiet=True)


def test_a_head_matches_scikit_learn_on_its_unmasked_rows():
    random = np.random.default_rng(0)
    features = random.normal(size=(400, 4)).astype(np.float32)
    truth = features[:, :1] + random.normal(size=(400, 1)) > 0
    known = np.arange(400) < 300
    head = fit_head(features, Targets(["a"], truth.astype(np.float32), known[:, None].astype(np.float32)), 1e-4)
    oracle = LogisticRegression(C=1e6).fit(features[known], truth[known, 0])
    assert head(features)[:, 0] == pytest.approx(oracle.decision_function(features), abs=0.02)
