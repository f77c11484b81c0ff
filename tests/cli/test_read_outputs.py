"""`read` loses no file of the user's, and names the cause when it cannot write."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest
from makers import dicom, noise, shape_picture

from wetread.storage.locks import only_writer

BUNDLE = Path(__file__).parents[1] / "released" / "bundles" / "plain"


@pytest.fixture
def read(cli):
    return lambda *arguments: cli("read", "--model", BUNDLE, *arguments)


def shape(path):
    return shape_picture(path, 1000, disc=True, stripes=False)


def test_a_shell_pattern_after_the_output_option_replaces_no_image(read, tmp_path):
    for name in "ab":
        dicom(noise(), tmp_path / f"{name}.dcm")
    before = (tmp_path / "a.dcm").read_bytes()
    assert read("-o", tmp_path / "a.dcm", tmp_path / "b.dcm").code == 2
    assert (tmp_path / "a.dcm").read_bytes() == before


@pytest.mark.parametrize("name", ["text", "jsonl", "csv", "html"])
def test_a_rerun_into_the_input_folder_gives_the_same_even_on_another_machine(read, tmp_path, monkeypatch, name):
    folder = shape(tmp_path / "films" / "a.png").parent
    outputs = []
    for cache in ("here", "here", "there"):
        monkeypatch.setenv("WETREAD_CACHE", str(tmp_path / cache))
        assert read(folder, "--format", name, "-o", folder / "out").code == 0
        outputs.append((folder / "out").read_text())
    assert len(set(outputs)) == 1


def test_parquet_takes_names_that_are_not_utf8(read, tmp_path):
    image, output = shape(tmp_path / os.fsdecode(b"caf\xe9.png")), tmp_path / os.fsdecode(b"r\xe9sultat")
    assert read(image, "--format", "parquet", "-o", output).code == 0
    with output.open("rb") as file:
        assert pyarrow.parquet.read_table(file)["id"].to_pylist() == ["caf\\udce9"]


def test_a_second_run_and_a_loop_of_links_are_named(read, cli, tmp_path):
    images = [shape(tmp_path / f"{number}.png") for number in range(20)]
    with only_writer(tmp_path / "out", tmp_path / ".out.lock"):
        assert "another run is writing" in read(*images, "-o", tmp_path / "out").err
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    assert "form a loop" in read(*images, "-o", tmp_path / "loop").err
    assert "form a loop" in cli("index", images[0], "-o", tmp_path / "loop").err


def test_a_full_disk_under_standard_output_is_one_line(tmp_path):
    command = [sys.executable, "-m", "wetread", "read", shape(tmp_path / "a.png"), "--model", BUNDLE]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1) and "No space left" in result.stderr


def test_a_folder_is_read_in_natural_order(read, tmp_path):
    for number in (10, 2, 1):
        shape(tmp_path / f"test_{number}.png")
    lines = read(tmp_path, "--format", "imageclef-concepts").out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["ID", "test_1", "test_2", "test_10"]
