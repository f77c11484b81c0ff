"""What can be given as an input, on the command line and in a notebook."""

import io

import numpy as np
import pandas as pd
import pytest
from makers import CT, noise, picture, write_csv
from PIL import Image

import wetread
from wetread.imaging.listing import each_input, find_studies
from wetread.imaging.studies import load_study


def studies(*inputs):
    return [load_study(study, 96) for study in find_studies(each_input(inputs))]


def test_three_channels_first_is_one_colour_image():
    colour = noise(shape=(40, 50, 3))
    ((first,), (last,)) = (study.images for study in studies(np.moveaxis(colour, -1, 0), colour))
    assert not first.acquisition.is_volume
    assert np.array_equal(first.pixels, last.pixels)


@pytest.mark.parametrize(
    "wrong",
    [None, 7, b"bytes", {"a": "b"}, io.BytesIO(b"a"), np.zeros(9), np.zeros((2, 3, 40, 50)), np.zeros((9, 9), complex)],
)
def test_anything_else_is_refused_with_what_is_taken(wrong):
    with pytest.raises(wetread.WetreadError, match="give"):
        studies(wrong)


@pytest.mark.parametrize("container", [iter, np.array, lambda paths: dict(enumerate(paths)).values()])
def test_generators_and_arrays_of_paths_are_opened(tmp_path, container):
    paths = [str(picture(tmp_path / f"{name}.png")) for name in "ab"]
    assert [study.id for study in studies(container(paths))] == ["a", "b"]


def test_a_series_gives_one_study_a_row_under_its_index(tmp_path):
    series = pd.Series([picture(tmp_path / "a.png"), np.nan, noise(), noise(1)], index=["x", "y", 5, 5])
    found = studies(series)
    assert [(study.id, len(study.images)) for study in found] == [("x", 1), ("y", 0), ("5", 1), ("5#2", 1)]
    assert found[1].skipped[0].reason == "no image was given"


def test_a_data_frame_is_grouped_by_its_id_column(tmp_path):
    paths = [str(picture(tmp_path / f"{seed}.png", seed)) for seed in range(3)]
    table = pd.DataFrame({"Study ID": [7, 7, None], "File": paths}, index=list("abc"))
    assert [(study.id, len(study.images)) for study in studies(table)] == [("7", 2), ("c", 1)]
    with pytest.raises(wetread.WetreadError, match="needs a path column; it has Study ID"):
        studies(table[["Study ID"]])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.csv", "name,note\nCafé,it\u2019s\n".encode("cp1252")),
        ("binary.csv", bytes(range(256))),
        ("broken.xlsx", b"not a workbook"),
        ("gap.csv", b"id,path\n1,\n"),
    ],
)
def test_one_bad_table_among_many_inputs_stops_nothing_else(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    listed = write_csv(tmp_path / "list.csv", [("id", "path"), ("b", picture(tmp_path / "b.png"))])
    found = studies(picture(tmp_path / "a.png"), tmp_path / name, listed)
    assert [(len(study.images), len(study.skipped)) for study in found] == [(1, 0), (0, 1), (1, 0)]


def test_preview_returns_the_picture_that_it_writes(tmp_path):
    shown = wetread.preview(CT, str(tmp_path / "a.png"), window="lung")
    assert np.array_equal(shown, Image.open(tmp_path / "a.png"))
    assert np.array_equal(wetread.preview(noise()), noise())
