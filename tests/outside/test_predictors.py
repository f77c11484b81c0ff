import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import torchvision
import torchxrayvision as xrv
import transformers
from makers import write_csv
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from torchvision import transforms

import wetread
from wetread.domain import BundleError, UsageError
from wetread.model.reader import Model
from wetread.outside import specs

LABELS = ["Cardiomegaly", "Effusion", "Pneumothorax"]
NAMES = ["cardiomegaly", "pleural_effusion", "pneumothorax"]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
WEIGHT = np.random.default_rng(0).normal(0, 0.02, (3 * 32 * 32, 3)).astype(np.float32)


def toml(path, **keys):
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
    return path


def described(file, kind="onnx", /, **keys):
    usual = {"kind": kind, "file": file.name, "size": 32, "channels": 3, "mean": MEAN, "std": STD, "labels": LABELS}
    return toml(file.with_suffix(".toml"), **usual | keys)


def linear_onnx(path, weight=WEIGHT, **saving):
    nodes = [helper.make_node("Flatten", ["x"], ["flat"]), helper.make_node("MatMul", ["flat", "w"], ["y"])]
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in (("x", [1, 3, 32, 32]), ("y", [1, 3]))
    )
    graph = helper.make_graph(nodes, "linear", [x], [y], [numpy_helper.from_array(weight, "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path, **saving)
    return path


def by_torchvision(film, *resizing):
    steps = transforms.Compose([*resizing, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    return torch.sigmoid(steps(Image.open(film).convert("RGB")).flatten() @ torch.tensor(WEIGHT)).tolist()


def probabilities(reading, names=NAMES):
    return [reading.finding(name).probability for name in names]


@pytest.fixture(scope="module")
def film(films, tmp_path_factory):
    """A large film that is not square."""
    path = tmp_path_factory.mktemp("film") / "film.png"
    Image.open(films[0]).convert("L").resize((1101, 930)).save(path)
    return path


@pytest.mark.parametrize(
    ("keys", "resizing"),
    [
        ({}, [transforms.Resize((32, 32))]),
        (
            {"resize": "crop", "crop_from": 36, "interpolation": "bicubic"},
            [transforms.Resize(36, transforms.InterpolationMode.BICUBIC), transforms.CenterCrop(32)],
        ),
        ({"resize": "pad"}, [transforms.CenterCrop(1101), transforms.Resize((32, 32))]),
    ],
)
def test_an_onnx_model_gets_the_pixels_that_torchvision_would_give_it(film, tmp_path, keys, resizing):
    (reading,) = wetread.read(film, model=described(linear_onnx(tmp_path / "m.onnx"), **keys))
    assert probabilities(reading) == pytest.approx(by_torchvision(film, *resizing), abs=1e-3)
    assert "absent" not in {finding.state for finding in reading.findings} and reading.priority.level != "low"


def test_an_onnx_model_needs_no_torch_and_may_keep_its_weights_beside_it(film, tmp_path):
    model = described(linear_onnx(tmp_path / "m.onnx", save_as_external_data=True, location="weights.bin"))
    script = "import sys, wetread; print(wetread.read(sys.argv[1], model=sys.argv[2])[0].findings[0].probability)"
    script += "; assert not {'torch', 'onnx'} & sys.modules.keys()"
    printed = subprocess.run([sys.executable, "-c", script, film, model], check=True, capture_output=True).stdout
    assert float(printed) == pytest.approx(by_torchvision(film, transforms.Resize((32, 32)))[0], abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("suffix", [".pt", ".pt2"])
def test_torchscript_and_exported_programs_match_pytorch_also_on_another_worker(film, tmp_path, suffix):
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(*WEIGHT.shape, bias=False)).eval()
    network[1].weight.data, example, path = torch.tensor(WEIGHT.T), torch.zeros(1, 3, 32, 32), tmp_path / f"m{suffix}"
    if suffix == ".pt":
        torch.jit.trace(network, example).save(path)
    else:
        torch.export.save(torch.export.export(network, (example,)), path)
    threads, model = torch.get_num_threads(), wetread.load(described(path, "torchscript"))
    (reading,) = Model(*pickle.loads(pickle.dumps(model.bundles))).read(film)
    assert probabilities(reading) == pytest.approx(by_torchvision(film, transforms.Resize((32, 32))), abs=1e-3)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_a_transformers_classifier_matches_its_pipeline_and_has_heat_maps(film, tmp_path, kind, monkeypatch):
    transformers.set_seed(0)
    labels = {"id2label": dict(enumerate(LABELS)), "problem_type": "multi_label_classification"}
    if kind == "vit":
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
        config = transformers.ViTConfig(image_size=64, initializer_range=0.5, **sizes, **labels)
        processor = transformers.ViTImageProcessor(size={"height": 64, "width": 64})
    else:
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], **labels)
        processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 64})
    transformers.AutoModelForImageClassification.from_config(config).save_pretrained(tmp_path / "net")
    processor.save_pretrained(tmp_path / "net")
    monkeypatch.delattr("wetread.model.predictors.outside.ImageModel.class_maps")  # So occlusion cannot stand in.
    (reading,) = wetread.read(film, model=toml(tmp_path / "m.toml", kind="transformers", name="net"), explain=True)
    oracle = {
        each["label"]: each["score"]
        for each in transformers.pipeline("image-classification", str(tmp_path / "net"))(str(film))
    }
    assert probabilities(reading) == pytest.approx([oracle[label] for label in LABELS], abs=1e-3)
    assert all(finding.evidence for finding in reading.findings)


@pytest.mark.parametrize("preset", ["xrv-densenet121", "xrv-resnet50"])
def test_torchxrayvision_matches_its_own_documented_pipeline(film, tmp_path, preset):
    name = specs.read_predictor(specs.PRESETS[preset])[0].name
    is_dense, entry = name.startswith("dense"), xrv.models.model_urls[name]
    image = xrv.datasets.XRayCenterCrop()(xrv.datasets.normalize(np.asarray(Image.open(film)), 255)[None])
    tensor = torch.from_numpy(xrv.datasets.XRayResizer(entry["input_resolution"])(image))[None]
    torch.manual_seed(0)
    network = xrv.models.DenseNet() if is_dense else torchvision.models.resnet50(num_classes=18)
    if not is_dense:
        network.conv1 = torch.nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    # Without batch statistics that fit the image, every output would be 0 or 1 whatever the pixels.
    torch.optim.swa_utils.update_bn([tensor], network.requires_grad_(False))
    torch.save(network if is_dense else network.state_dict(), tmp_path / entry["weights_url"].rpartition("/")[2])

    model = wetread.load(toml(tmp_path / "m.toml", kind="torchxrayvision", name=name, cache_dir="."))
    (reading,) = model.read(film, explain=True)
    with torch.no_grad():
        oracle = xrv.models.get_model(name, cache_dir=str(tmp_path))(tensor)[0]
    assert probabilities(reading, model.finding_names) == pytest.approx(oracle.tolist(), abs=1e-3)
    assert oracle.std() > 0.02 and reading.finding("edema").evidence.extent == (85, 0, 930, 930)


def test_a_function_is_a_model_and_occlusion_finds_what_it_looks_at(film, capsys):
    def upper_left(pixels):
        rows, columns = pixels.shape
        return {"Nodule": pixels[: rows // 6, : columns // 6].std() / 255, "Kerley lines": 0.9, "No Finding": 0.99}

    (reading,) = wetread.read(film, model=upper_left, explain=True)
    assert [finding.name for finding in reading.findings] == ["nodule", "kerley_lines"]
    assert "kept under their own names: Kerley lines." in capsys.readouterr().err
    assert max(reading.finding("nodule").evidence.peak) < 1101 / 5


def test_an_ensemble_with_the_starter_averages_and_denies_nothing_that_the_outside_model_knows(film, starter):
    (own,), (both,) = starter.read(film), wetread.read(film, model=[starter, lambda pixels: {"Edema": 0.1}])
    assert both.finding("edema").probability == pytest.approx((own.finding("edema").probability + 0.1) / 2, abs=1e-3)
    assert both.finding("edema").state != "absent" and len(both.findings) == len(own.findings)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"size": 64}, r"shape \[1, 3, 64, 64\]; its input is .* \[1, 3, 32, 32\]"),
        ({"labels": ["Edema"]}, "has 1 labels, but its outputs have the shapes"),
        ({"labels": ["Effusion", "Pleural effusion", "Edema"]}, "both mean pleural_effusion"),
        ({"output": "probabilities"}, "not probabilities"),
        ({"chanels": 1}, "unknown field `chanels`"),
        ({"file": "other.onnx"}, "does not exist"),
        ({"file": "m.toml"}, "cannot load m.toml"),
    ],
)
def test_a_wrong_description_is_refused_before_any_study_is_read(tmp_path, keys, cause):
    with pytest.raises(UsageError, match=cause):
        wetread.load(described(linear_onnx(tmp_path / "m.onnx"), **keys))


@pytest.fixture(scope="module")
def labelled(data, tmp_path_factory):
    """Films whose label is whatever the linear model scores high for, so that it can earn a rule-out."""
    films = sorted((data / "nih").rglob("*.jpg"))[:100]
    scores = np.array([by_torchvision(film, transforms.Resize((32, 32)))[0] for film in films])
    rows = [(film, f"p{n}", "valid", int(scores[n] > np.median(scores))) for n, film in enumerate(films)]
    table = write_csv(tmp_path_factory.mktemp("site") / "t.csv", [("path", "patient", "split", "cardiomegaly"), *rows])
    return table, films[scores.argmin()]


@pytest.mark.parametrize("is_one_file", [True, False])
def test_calibration_lets_an_outside_model_rule_out_and_its_bundle_names_nothing(
    labelled, tmp_path, monkeypatch, is_one_file
):
    table, clear_film = labelled
    model = described(linear_onnx(tmp_path / "secret.onnx", save_as_external_data=not is_one_file))
    wetread.calibrate(table, model=model, output=tmp_path / "site", quiet=True)
    (reading,) = wetread.read(clear_film, model=tmp_path / "site")
    assert [finding.state == "absent" for finding in reading.findings] == [name == "cardiomegaly" for name in NAMES]
    assert "secret" not in (tmp_path / "site" / "model.json").read_text()

    monkeypatch.setenv("WETREAD_CACHE", str(tmp_path / "a stranger's cache"))
    if is_one_file:
        assert wetread.read(clear_film, model=tmp_path / "site")[0].findings == reading.findings
        return
    with pytest.raises(BundleError, match="TOML file as a second --model"):
        wetread.load(tmp_path / "site")
    assert wetread.read(clear_film, model=[tmp_path / "site", model])[0].findings == reading.findings
    linear_onnx(tmp_path / "secret.onnx", -WEIGHT, save_as_external_data=True)
    with pytest.raises(BundleError, match="calibrate it again"):
        wetread.load([tmp_path / "site", model])


def test_every_ready_file_is_valid_and_says_whether_it_was_run(cli):
    listed = cli("models").out.splitlines()
    assert len(listed) == len(specs.PRESETS) and all("run" in line.lower() for line in listed)
    for path in specs.PRESETS.values():
        if "A writer" in path.read_text():
            assert specs.read_writer(path).max_tokens
        else:
            assert specs.read_predictor(path)[0].name in xrv.models.model_urls
