"""Reading from a notebook: what `read` takes, and what its results can do."""

import csv
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas
import pytest
from makers import shape_picture
from PIL import Image

import wetread

BUNDLE = Path(__file__).parents[1] / "released" / "bundles" / "grounded"


@pytest.fixture(scope="module")
def model():
    return wetread.load(BUNDLE)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    return [shape_picture(folder / f"{n}.png", 1000 + n, disc=n % 2 == 0, stripes=n < 2) for n in range(3)]


def test_every_kind_of_collection_gives_the_same_readings(model, paths):
    expected = [reading.findings for reading in wetread.read(*paths, model=model)]
    names = list(map(str, paths))
    for given in (
        iter(paths),
        np.array(names),
        (Image.open(path) for path in paths),
        pandas.Series(names),
        pandas.Series(names).values,
        pandas.DataFrame({"Image Path": names, "note": "x"}),
    ):
        assert [reading.findings for reading in wetread.read(given, model=model)] == expected
    assert [reading.findings for reading in model.read(pandas.Series(names))] == expected


def test_a_series_keeps_its_index_and_its_gaps(model, paths):
    series = pandas.Series([paths[0], np.nan, paths[1], "nowhere.png"], index=[7, 3, 7, 5])
    frame = wetread.read(series, model=model).to_pandas()
    assert list(frame.index) == [7, 3, 7, 5]
    assert list(frame["status"]) == ["read", "failed", "read", "failed"]
    assert list(frame["cardiomegaly"].isna()) == [False, True, False, True]


def test_rows_that_share_an_id_are_one_study(model, paths):
    readings = wetread.read(pandas.DataFrame({"id": ["a", "b", "a"], "path": paths}), model=model)
    assert [(reading.id, len(reading.files)) for reading in readings] == [("a", 2), ("b", 1)]


@pytest.mark.parametrize("given", [3, b"bytes", {"a": "a.png"}, [[1, 2]], pandas.DataFrame({"report": ["x"]}), []])
def test_anything_else_is_refused(model, given):
    with pytest.raises(wetread.WetreadError):
        wetread.read(given, model=model)


def test_the_flat_table_is_the_csv(model, paths, cli, tmp_path):
    (note := tmp_path / "first.txt").write_text("Not an image, and first in the output.")
    readings = wetread.read(note, paths, model=model)
    rows = list(csv.DictReader(io.StringIO(cli("read", note, *paths, "--model", BUNDLE, "--format", "csv").out)))
    assert rows == [
        {key: "" if value is None else str(value) for key, value in row.items()} for row in readings.to_table()
    ]
    assert list(pandas.DataFrame(wetread.table(readings[1:]))["pleural_effusion"]) == [
        reading.finding("Pleural Effusion").probability for reading in readings[1:]
    ]


@pytest.mark.parametrize("name", ["text", "jsonl", "csv", "parquet", "html", "imageclef-captions"])
def test_write_gives_what_the_command_gives(model, paths, cli, tmp_path, name):
    wetread.write(wetread.read(paths, model=model), tmp_path / "python", format=name)
    cli("read", *paths, "--model", BUNDLE, "--format", name, "-o", tmp_path / "command")
    assert (tmp_path / "python").read_bytes() == (tmp_path / "command").read_bytes()


def test_a_reading_is_short_to_print_and_shows_its_image(model, paths):
    (reading,) = readings = wetread.read(
        pandas.Series([np.asarray(Image.open(paths[0]))], ["<b>"]), model=model, explain=True
    )
    assert len(repr(readings)) < 150 and "cardiomegaly" in repr(reading)
    page = reading._repr_html_()
    assert "data:image/jpeg" in page and reading.report.impression in page and "<b>" not in page
    assert wetread.read(paths, model=model)._repr_html_().count("<tr>") == 4
    assert pickle.loads(pickle.dumps(readings)) == readings and "_context" not in json.loads(reading.to_json())
    with pytest.raises(wetread.WetreadError, match=r"it has .*cardiomegaly"):
        reading.finding("zebra")


def test_embeddings_line_up_with_readings(model, paths):
    embeddings = wetread.embed([paths[0], np.nan, paths[1], Image.open(paths[0])], model=model)
    assert np.isnan(embeddings).all(axis=1).tolist() == [False, True, False, False]
    assert np.array_equal(embeddings[0], embeddings[3]) and not np.allclose(embeddings[0], embeddings[2])


def test_every_public_name_exists(model):
    assert all(getattr(wetread, name) for name in wetread.__all__) and isinstance(model, wetread.Model)
