"""Both kinds of writer against a real vision-language model."""

import json
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import requests
from huggingface_hub import snapshot_download
from servers import wait_for

import wetread

NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTION = 'prompt = "What kind of image is this? Answer in a few words."\nmax_tokens = 40\nimage_size = 512\n'


@pytest.fixture(scope="module")
def weights():
    return snapshot_download(NAME, ignore_patterns=["onnx/*"])


def assert_it_saw_a_radiograph(chest_film, writer):
    (reading,) = wetread.read(chest_film, writer=writer, raw=True)
    assert (reading.writer_note, reading.report.checked) == (None, False)
    assert "x-ray" in reading.report.findings.lower().replace("x ray", "x-ray")


def test_in_this_process(weights, chest_film, tmp_path):
    keys = f'kind = "transformers"\nname = "{weights}"\n{QUESTION}processor = {{ do_image_splitting = false }}\n'
    (writer := tmp_path / "w.toml").write_text(keys)
    assert_it_saw_a_radiograph(chest_film, writer)


def test_behind_transformers_serve(weights, chest_film, tmp_path, monkeypatch):
    # Unless its processor is told otherwise, the model cuts each image into seventeen.
    (model := tmp_path / "model").mkdir()
    for file in Path(weights).iterdir():
        (model / file.name).symlink_to(file)
    settings = json.loads((config := model / "preprocessor_config.json").read_text())
    config.unlink()
    config.write_text(json.dumps(settings | {"do_image_splitting": False}))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    command = ["serve", str(model), "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    server = subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", *command])

    def is_up():
        assert server.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok

    try:
        wait_for(is_up, 240)
        keys = f'kind = "openai"\nurl = "http://127.0.0.1:{port}/v1"\nmodel = "{model}"\n{QUESTION}'
        (writer := tmp_path / "w.toml").write_text(keys)
        assert_it_saw_a_radiograph(chest_film, writer)
    finally:
        server.kill()
        server.wait()
