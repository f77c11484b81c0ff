import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from makers import shape_picture

import wetread
from wetread.domain import BundleError
from wetread.model.bundle import STARTER, load_bundle, save_bundle
from wetread.model.part import Head


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def test_the_starter_is_small_and_holds_no_paths_or_pickles():
    files = list(STARTER.iterdir())
    assert sum(file.stat().st_size for file in files) <= 40_000_000
    assert {file.suffix for file in files} == {".json", ".msgpack", ".onnx", ".safetensors"}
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
    broken = {**load_bundle().heads["findings"], "frontal": Head(weight, np.zeros(24))}
    with pytest.raises(BundleError, match="damaged"):
        wetread.read(chest_film, model=rebuilt(tmp_path / "model", heads={"findings": broken}))


RELEASED = Path(__file__).parents[1] / "released" / "bundles"


@pytest.mark.parametrize("name", ["plain", "grounded", "neural", "neighbours"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_bundle_of_format_2_reads_as_it_did_when_it_was_written(tmp_path, name, saved_again):
    folder = RELEASED / name
    if saved_again:
        save_bundle(load_bundle(folder, trainable=True), folder := tmp_path / "again")
        assert {file.name for file in (RELEASED / name).iterdir()} <= {file.name for file in folder.iterdir()}
    pictures = [shape_picture(tmp_path / f"{n}.png", 1000 + n, disc=n % 2 == 0, stripes=n < 2) for n in range(4)]
    readings = wetread.read(pictures, model=folder, explain=True, raw=True)
    for reading, old in zip(readings, json.loads((RELEASED / "readings.json").read_text())[name], strict=True):
        assert {each.cui: each.probability for each in reading.concepts} == pytest.approx(old["concepts"], abs=2e-4)
        assert [finding.name for finding in reading.findings] == list(old["findings"])
        for finding in reading.findings:
            state, probability = old["findings"][finding.name]
            assert (finding.state, finding.probability) == (state, pytest.approx(probability, abs=2e-4))
            assert list(finding.evidence.peak) == old["peaks"][finding.name]
        if old["raw"]:
            assert reading.report.findings == old["raw"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"part": "os.system"}, "Invalid value 'os.system'"),
        ({"id": "../outside"}, "matching regex"),
        ({"id": "other"}, "names an encoder that is not listed"),
    ],
)
def test_a_manifest_can_name_only_built_in_parts_and_its_own_files(bundle, change, cause):
    manifest = json.loads((bundle / "model.json").read_text())
    manifest["parts"][0] |= change
    (bundle / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match=cause):
        wetread.load(bundle)
