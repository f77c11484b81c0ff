import dataclasses
import json
import shutil

import numpy as np
import onnx
import pytest

import wetread
from wetread.domain import BundleError, UsageError
from wetread.model.bundle import STARTER, Head, load_bundle, save_bundle


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def test_the_starter_is_small_and_holds_no_paths_or_pickles():
    files = list(STARTER.iterdir())
    assert sum(file.stat().st_size for file in files) <= 25_000_000
    assert {file.suffix for file in files} == {".json", ".onnx", ".safetensors"}
    assert not any(mark in file.read_bytes() for file in files for mark in (b"site-packages", b"ROCO_", b"_IM-"))


@pytest.mark.parametrize("name", ["model.json", "encoder.onnx", "heads.safetensors"])
def test_a_cut_or_missing_file_is_named(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:-100])
    with pytest.raises(BundleError, match=f"damaged: {name}"):
        wetread.load(bundle)
    (bundle / name).unlink()
    with pytest.raises(BundleError, match=f"cannot read {name}"):
        wetread.load(bundle)


def test_a_newer_format_asks_for_an_upgrade(bundle):
    (bundle / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(BundleError, match="upgrade wetread"):
        wetread.load(bundle)


def rebuilt(folder, **changes):
    bundle = load_bundle()
    save_bundle(
        dataclasses.replace(bundle, **{name: getattr(bundle, name) | new for name, new in changes.items()}), folder
    )
    return folder


def test_a_graph_cannot_take_weights_from_another_file(tmp_path, monkeypatch):
    graph = onnx.load_from_string(load_bundle().files["encoder.onnx"])
    onnx.save(graph, tmp_path / "elsewhere.onnx", save_as_external_data=True, location="weights.bin")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BundleError, match="cannot load its encoder"):
        wetread.load(rebuilt(tmp_path / "model", files={"encoder.onnx": (tmp_path / "elsewhere.onnx").read_bytes()}))


def test_a_link_cannot_lead_out_of_a_bundle(tmp_path):
    (rebuilt(tmp_path / "model") / "encoder.onnx").rename(tmp_path / "outside")
    (tmp_path / "model" / "encoder.onnx").symlink_to(tmp_path / "outside")
    with pytest.raises(BundleError, match="not a plain file inside"):
        wetread.load(tmp_path / "model")


@pytest.mark.parametrize("weight", [np.full((1280, 24), np.nan), np.zeros((7, 24))])
def test_heads_that_cannot_be_right_are_an_error_and_never_a_normal_report(tmp_path, chest_film, weight):
    with pytest.raises(BundleError, match="damaged"):
        wetread.read(chest_film, model=rebuilt(tmp_path / "model", heads={"frontal": Head(weight, np.zeros(24))}))


def test_a_bundle_of_format_1_reads_as_it_did(tmp_path, chest_film):
    graph = onnx.load_from_string(load_bundle().files["encoder.onnx"])
    del graph.graph.output[1:]
    path = rebuilt(tmp_path / "old", files={"encoder.onnx": graph.SerializeToString()}) / "model.json"
    manifest = json.loads(path.read_text()) | {"format_version": 1}
    added = {"": "mixture writing gives_back_text", "encoder": "enhancement gamma architecture", "findings": "located"}
    for part, keys in (added | {"vocabulary": "choose thresholds"}).items():
        for key in keys.split():
            del manifest.get(part, manifest)[key]
    path.write_text(json.dumps(manifest))
    assert wetread.read(chest_film, model=path.parent)[0].findings == wetread.read(chest_film)[0].findings
    with pytest.raises(UsageError, match="format 1"):
        wetread.read(chest_film, model=path.parent, explain=True)
