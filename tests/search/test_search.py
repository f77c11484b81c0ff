import json
import shutil
import sqlite3

import numpy as np
import pytest
from makers import CT, MR, write_csv
from sklearn.neighbors import NearestNeighbors

import wetread
from wetread.domain import UsageError

REPORTS = ["Large left pleural effusion.", "No effusion. Old rib fracture.", "The heart is enlarged. Sternotomy wires."]


@pytest.fixture
def folder(films, tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for number, report in enumerate(REPORTS):
        shutil.copy(films[number], folder / f"film{number}.png")
        (folder / f"film{number}.txt").write_text(report)
    shutil.copy(CT, folder / "slice.dcm")
    return folder


def test_indexing_is_incremental_and_follows_changes(folder, tmp_path):
    def index(**options):
        return {key: n for key, n in wetread.index(folder, output=tmp_path / "i", quiet=True, **options).items() if n}

    assert (index(), index()) == ({"added": 4}, {"unchanged": 4})
    (folder / "film0.txt").write_text("Clear lungs.")
    shutil.copy(MR, folder / "new.dcm")
    (folder / "slice.dcm").unlink()
    (folder / "cut.png").write_bytes((folder / "film1.png").read_bytes()[:900])
    assert index(prune=True) == {"added": 2, "unchanged": 2, "failed": 1, "removed": 1}
    found = wetread.load_index(tmp_path / "i")
    assert (found.text("effusion"), found.text("ct"), len(found.text("mri"))) == ([], [], 1)
    assert (tmp_path / "i").stat().st_mode & 0o077 == 0


def test_a_loaded_index_follows_what_is_indexed_meanwhile(folder, tmp_path):
    wetread.index(folder, output=tmp_path / "i", quiet=True)
    index = wetread.load_index(tmp_path / "i")
    assert (index.like(CT)[0].files, index.text("mri")) == ([str(folder / "slice.dcm")], [])
    (folder / "slice.dcm").unlink()
    shutil.copy(MR, folder / "new.dcm")
    wetread.index(folder, output=tmp_path / "i", prune=True, quiet=True)
    assert index.like(MR)[0].files == index.text("mri")[0].files == [str(folder / "new.dcm")]
    assert len(index.like(CT)) == 4 and index.like(CT)[0].score < 0.9


def test_words_find_what_is_there_and_not_what_is_denied(folder, tmp_path, cli):
    cli("index", folder, "-o", tmp_path / "i")

    def found(words):
        return [
            json.loads(line)["id"]
            for line in cli("search", tmp_path / "i", "--text", words, "--format", "jsonl").out.splitlines()
        ]

    assert found("chest x-ray effusion") == ["film0"]
    assert found("cardiomegaly") == found('"wire" OR (NEAR*') == ["film2"]
    assert found("fracture, no effusion") == ["film1"]
    assert found("CT scan")[0].startswith("1.3.6")
    assert REPORTS[1] in cli("search", tmp_path / "i", "--like", folder / "film1.png", "-k", 1).out


def test_the_nearest_cases_are_those_of_scikit_learn(archive):
    with sqlite3.connect(archive / "index.sqlite") as database:
        rows = database.execute("SELECT key, vector FROM vectors JOIN studies USING (number)").fetchall()
    vectors = np.array([np.frombuffer(vector, np.float16) for _, vector in rows], np.float32)
    index = wetread.load_index(archive)
    space = index._current().vectors[1]
    mean, scale = space.mean, space.scale
    distances, _ = NearestNeighbors(metric="cosine").fit((vectors - mean) * scale).kneighbors((vectors - mean) * scale)
    for (key, _), vector, expected in zip(rows, vectors, distances, strict=True):
        hits = index.near(vector, 5)
        assert hits[0].key == key and [hit.score for hit in hits] == pytest.approx(1 - expected, abs=0.01)


def test_a_wrong_folder_or_format_is_explained(folder, tmp_path):
    with pytest.raises(UsageError, match="is not a search index"):
        wetread.index(folder, output=folder)
    wetread.index(write_csv(tmp_path / "t.csv", [("id", "path"), ("a", CT)]), output=tmp_path / "i", quiet=True)
    assert [hit.id for hit in wetread.load_index(tmp_path / "i").like(MR)] == ["a"]
    with sqlite3.connect(tmp_path / "i" / "index.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match="upgrade wetread"):
        wetread.load_index(tmp_path / "i")


def test_a_note_among_many_images_and_a_table_beside_them_lose_no_study_or_report(films, tmp_path):
    (loose := tmp_path / "notes" / "2024").mkdir(parents=True)
    for film in films[:6]:
        shutil.copy(film, loose)
    (loose / "to do.txt").write_text("Sort these.")
    assert wetread.index(tmp_path / "notes", output=tmp_path / "a", quiet=True)["added"] == 6
    write_csv(loose / "cases.csv", [("id", "path", "report"), ("x", films[0].name, "Sternotomy wires.")])
    assert wetread.index(loose, output=tmp_path / "b", quiet=True)["added"] == 6
    assert [hit.id for hit in wetread.load_index(tmp_path / "b").text("sternotomy")] == ["x"]
