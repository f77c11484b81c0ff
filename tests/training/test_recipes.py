import csv
import json
import tomllib

import numpy as np
import pytest
import transformers
from makers import picture, reported_shapes, shape_picture
from PIL import Image

import wetread
from wetread.imaging.prepare import prepare
from wetread.training import run
from wetread.training.recipe import BUILT_IN, load_recipe

PUBLISHED = "cnn-tagger per-modality knn cnn-knn two-stage show-tell enhance-attend chexnet dual-view hierarchical"


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    return reported_shapes(tmp_path_factory.mktemp("reported"))


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = "[UNK] [CLS] a . the heart appears enlarged unremarkable small left pleural effusion no is demonstrated"
    transformers.set_seed(0)
    transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words.split())}).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=20,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.2,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def shrunk(recipe, tiny_bert, folder):
    """The same parts, small enough to learn shapes in seconds."""
    settings = {"encoder.name": "starter", "writer.width": 32, "writer.layers": 1, "writer.grid": 2}
    settings |= {"writer.epochs": 25, "writer.batch_size": 16, "writer.learning_rate": 1e-2, "writer.stop_after": 0}
    settings |= {f"writer.{key}": tiny_bert for key in ("embeddings", "language_model") if getattr(recipe.writer, key)}
    if recipe.tuning.epochs:
        settings |= {"encoder.name": "shallow", "encoder.size": 64, "encoder.drop_path": 0, "tuning.teachers": []}
        settings |= {"tuning.epochs": 8, "tuning.batch_size": 16, "tuning.learning_rate": 5e-3, "tuning.start_size": 64}
    if recipe.not_radiology:
        settings["not_radiology"] = str(folder / "noise")
        for seed in range(100):
            picture(folder / "noise" / f"{seed}.png", seed)
    return settings


@pytest.mark.parametrize("name", [name for name in BUILT_IN if load_recipe(name).trains == "heads"])
def test_every_recipe_trains_exports_reads_and_has_learnt(name, reported, tiny_bert, tmp_path):
    recipe = load_recipe(name)
    settings = shrunk(recipe, tiny_bert, tmp_path)
    wetread.train(reported, output=tmp_path / "model", recipe=name, settings=settings, quiet=True)
    discs = np.arange(20) % 2 == 0
    paths = [
        shape_picture(tmp_path / f"{n}.png", 1000 + n, disc=disc, stripes=n % 4 < 2) for n, disc in enumerate(discs)
    ]
    model = wetread.load(tmp_path / "model")
    readings = model.read(paths, operating_point="balanced", raw=True)
    assert np.mean([[c.cui for c in reading.concepts] == ["C0000001"] for reading in readings] == discs) >= 0.85
    if not recipe.not_radiology:  # A model that triages for itself reports findings only for chest films.
        said = ["cardiomegaly" in wetread.label(reading.report.findings)[0].positive_findings for reading in readings]
        assert np.mean(said == discs) >= 0.85
    assert model.manifest.gives_back_text == (recipe.writer.kind not in ("grounded", "plain"))
    assert str(tmp_path.parent) not in (tmp_path / "model" / "model.json").read_text()


def test_recipes_are_listed_and_printed_as_toml_that_means_the_same(cli, tmp_path):
    assert set(PUBLISHED.split()) <= {line.split()[0] for line in cli("recipes").out.splitlines()}
    assert tomllib.loads(cli("recipes", "cnn-tagger").out)["tuning"]["learning_rate"] == 1e-4
    (tmp_path / "own.toml").write_text(cli("recipes", "two-stage", "--set", "tuning.epochs=2").out)
    assert load_recipe(tmp_path / "own.toml") == load_recipe("two-stage", {"tuning.epochs": 2})


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("heads.top_concept=20", "did you mean heads.top_concepts"),
        ("epochs=2", "tuning.epochs or writer.epochs"),
        ("tuning.epochs=many", "tuning.epochs"),
        ("encoder.enhancement=sharp", "encoder.enhancement"),
        ("encoder.name=shallow", "no pretrained weights"),
        ("encoder.name=medclip", "on no hub"),
        ("tuning", "key=value"),
    ],
)
def test_a_wrong_setting_is_explained(cli, reported, tmp_path, setting, cause):
    result = cli("train", reported, "-o", tmp_path / "model", "--set", setting)
    assert (result.code, cause in result.err) == (2, True), result.err


def test_enhancement_is_stored_so_that_reading_and_preview_match_training(cli, reported, tmp_path):
    model = wetread.train(reported, output=tmp_path / "m", settings={"encoder.enhancement": "clahe"}, quiet=True)
    assert (model.manifest.encoder.enhancement, model.members[0].classifier.encoder.info.enhancement) == (
        "clahe",
        "none",
    )
    image = reported.with_name("0.png")
    cli("preview", image, "-o", tmp_path / "seen.png", "--model", tmp_path / "m")
    assert np.array_equal(Image.open(tmp_path / "seen.png"), prepare(np.asarray(Image.open(image)), 224, "clahe"))


def test_an_autoencoder_learns_without_labels_and_lends_its_encoder_to_another_bundle(reported, tmp_path):
    small = {"encoder.size": 64, "tuning.epochs": 2, "tuning.batch_size": 16, "tuning.learning_rate": 3e-3}
    first = wetread.train(reported, output=tmp_path / "a", encoder="autoencoder", settings=small, quiet=True).manifest
    assert (
        list(first.history[0]) == ["loss", "validation_pixels"] and first.history[1]["loss"] < first.history[0]["loss"]
    )
    frozen = wetread.train(reported, output=tmp_path / "b", encoder=str(tmp_path / "a"), quiet=True).manifest
    assert (frozen.checksums["encoder.onnx"], frozen.inherited) == (first.checksums["encoder.onnx"], first.data)
    tuned = wetread.train(reported, output=tmp_path / "c", encoder=str(tmp_path / "a"), settings=small, quiet=True)
    assert tuned.manifest.validation["concept_f1"] > 0.9


def test_compare_scores_a_sweep_resumes_and_outlives_a_failure(cli, reported, tmp_path, monkeypatch):
    command = ["compare", reported, "-o", tmp_path, "--seeds", 2, "--sweep"]
    result = cli(*command, "encoder.name=starter,medclip")
    with (tmp_path / "results.csv").open() as file:
        good, failed = csv.DictReader(file)
    assert (result.code, good["seeds"], "on no hub" in failed["error"]) == (1, "2", True)
    assert float(good["f1_low"]) > 0.7 and 4e6 < int(good["parameters"]) < 5e6
    assert (tmp_path / "results.html").read_text().count("<svg") > 3

    trained, train = [], run.train
    monkeypatch.setattr(run, "train", lambda *arguments: trained.append(arguments[2].seed) or train(*arguments))
    (tmp_path / "runs" / "heads-starter-1" / "trained.json").unlink()
    assert cli(*command, "encoder.name=starter").code == 0
    assert trained == [1]
    cli(*command, "encoder.name=starter", "--set", "heads.balance=1")
    assert trained == [1, 0, 1]
    assert (
        json.loads((tmp_path / "runs" / "heads-starter-1" / "model" / "model.json").read_text())["recipe"]["seed"] == 1
    )


def test_an_ensemble_has_every_members_labels_and_of_one_bundle_twice_is_that_bundle(reported, chest_film, tmp_path):
    (alone,), (twice,) = (wetread.read(chest_film, model=members) for members in ("starter", ["starter"] * 2))
    assert (twice.findings, twice.concepts, twice.report) == (alone.findings, alone.concepts, alone.report)
    wetread.train(reported, output=tmp_path / "shapes", quiet=True)
    (mixed,) = wetread.read(reported.with_name("0.png"), model=[tmp_path / "shapes", "starter"], explain=True)
    assert mixed.concepts[0].cui == "C0000001" and len(mixed.concepts) > 1 and mixed.findings[0].evidence
