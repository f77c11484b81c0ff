"""An index never merges two studies, loses one, or hides why it cannot be written."""

import json
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from makers import dicom, noise, shape_picture, write_csv

import wetread
from wetread.search.index import IndexFolder
from wetread.storage.locks import only_writer

RELEASED = Path(__file__).parents[1] / "released"
MODEL = RELEASED / "bundles" / "plain"


@pytest.fixture
def index(tmp_path):
    def run(*inputs, **options):
        tally = wetread.index(*inputs, **{"output": tmp_path / "index", "model": MODEL, "quiet": True} | options)
        return {outcome: count for outcome, count in tally.items() if count}

    return run


def shape(path, seed=0):
    return shape_picture(path, seed, disc=seed % 2 == 0, stripes=False)


def stored(tmp_path):
    return {study.id: study.files for _, study in IndexFolder(tmp_path / "index").stored()}


def test_three_patients_beside_a_log_are_three_studies(tmp_path, index):
    for number in range(3):
        dicom(
            noise(number), tmp_path / "export" / "day" / f"{number}.dcm", PatientID=f"p{number}", StudyInstanceUID="1.2"
        )
    (tmp_path / "export" / "day" / "export-log.txt").write_text("Exported three studies.")
    index(tmp_path / "export")
    assert [len(files) for files in stored(tmp_path).values()] == [1, 1, 1]
    assert [hit.report for hit in wetread.load_index(tmp_path / "index").text("ct")] == [None] * 3


def test_two_ids_that_share_their_first_image_are_two_entries(tmp_path, index):
    a, b, c = (shape(tmp_path / f"{name}.png", seed) for seed, name in enumerate("abc"))
    first, second = [("one", a), ("one", b)], [("two", a), ("two", c)]
    table = tmp_path / "cases.csv"
    assert index(write_csv(table, [("id", "path"), *first])) == {"added": 1}
    assert index(write_csv(table, [("id", "path"), *second])) == {"added": 1}
    assert index(write_csv(table, [("id", "path"), *second, *first]), prune=True) == {"unchanged": 2}
    assert index(table, output=tmp_path / "other") == {"added": 2}
    assert stored(tmp_path) == {"one": [str(a), str(b)], "two": [str(a), str(c)]}


def test_overlapping_inputs_are_indexed_once(tmp_path, index):
    shape(tmp_path / "archive" / "sub" / "a.png").with_suffix(".txt").write_text("Clear.")
    assert index(tmp_path / "archive", tmp_path / "archive" / "sub", tmp_path / "archive" / "sub" / "a.png") == {
        "added": 1
    }


@pytest.mark.parametrize("fault", ["missing", "empty", "damaged", "table"])
def test_nothing_is_pruned_for_an_input_that_failed(tmp_path, index, fault):
    kept, deleted = shape(tmp_path / "a" / "kept.png"), shape(tmp_path / "a" / "deleted.png", 2)
    dicom(noise(), far := tmp_path / "b" / "far.dcm")
    inputs = [tmp_path / "a", tmp_path / "b"]
    if fault == "table":
        inputs = [tmp_path / "a", write_csv(tmp_path / "cases.csv", [("id", "path"), ("kept", kept), ("far", far)])]
    index(*inputs)
    deleted.unlink()
    if fault == "damaged":
        far.write_bytes(b"nonsense")
    else:
        shutil.rmtree(far.parent)
    if fault == "empty":
        far.parent.mkdir()
    assert index(*inputs, prune=True) == {"unchanged": 1, "failed": 1, "removed": 1}
    assert sorted(stored(tmp_path).values()) == [[str(kept)], [str(far)]]


def test_a_stray_table_stops_nothing(tmp_path, index):
    shape(tmp_path / "archive" / "a.png")
    (tmp_path / "archive" / "rota.csv").write_bytes("name,day\nRené\u2019s,Monday\n".encode("cp1252"))
    (tmp_path / "archive" / "broken.csv").write_bytes(bytes(range(256)) * 4)
    (tmp_path / "archive" / "broken.xlsx").write_bytes(b"PK")
    assert index(tmp_path / "archive") == {"added": 1}


def test_another_model_is_refused_and_a_loaded_one_is_taken(tmp_path, index):
    image = shape(tmp_path / "a.png")
    assert index(image, model=wetread.load(MODEL)) == {"added": 1}
    assert index(image) == index(image, model=None) == {"unchanged": 1}
    with pytest.raises(wetread.WetreadError, match="made with another model"):
        index(image, model=RELEASED / "bundles" / "grounded")


def test_a_model_that_cannot_be_copied_is_refused(tmp_path, index):
    for model in ([MODEL, MODEL], wetread.load(MODEL, writer=lambda request: "")):
        with pytest.raises(wetread.WetreadError, match="a copy of one bundle"):
            index(shape(tmp_path / "a.png"), model=model)


def test_a_second_run_and_a_full_disk_are_named(tmp_path, index, monkeypatch):
    index(shape(tmp_path / "a.png"))
    with (
        only_writer(tmp_path / "index", tmp_path / "index" / ".lock"),
        pytest.raises(wetread.WetreadError, match="another run is writing"),
    ):
        index(tmp_path / "a.png")
    connect = sqlite3.connect

    def on_a_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", on_a_full_disk)
    with pytest.raises(wetread.WetreadError, match="disk is full"):
        index(*(shape(tmp_path / f"{seed}.png", seed) for seed in range(8)))


@pytest.fixture
def released(tmp_path):
    shutil.copytree(RELEASED / "index", tmp_path / "released")
    shutil.copytree(MODEL, tmp_path / "released" / "model")
    return tmp_path / "released"


def test_an_index_of_the_first_release_gives_the_same_results(released, tmp_path):
    index = wetread.load_index(released)
    for query, expected in json.loads((released / "results.json").read_text()).items():
        hits = index.like(shape(tmp_path / "query.png", 1000)) if query == "like" else index.text(query)
        assert [[hit.id, hit.score, hit.report] for hit in hits] == [
            [name, pytest.approx(score, abs=2e-3), report] for name, score, report in expected
        ]
        assert all(index.thumbnail(hit.key).startswith(b"\xff\xd8") for hit in hits)
    assert wetread.index(tmp_path / "query.png", output=released, model=MODEL, quiet=True)["added"] == 1
    assert len(index) == 9


def test_an_index_on_a_read_only_disk_is_searched_without_writing(released, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    before = sorted(released.iterdir())
    index = wetread.load_index(released)
    assert len(index.text("effusion")) == 4 and sorted(released.iterdir()) == before
