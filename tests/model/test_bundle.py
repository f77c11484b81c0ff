import json
import shutil

import pytest

import wetread
from wetread.domain import BundleError
from wetread.model.bundle import STARTER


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
