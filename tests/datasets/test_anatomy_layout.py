import pytest
from makers import picture, write_csv

from wetread.datasets.loading import load_collection
from wetread.domain import TableError
from wetread.domain.concepts import AP


def collection(folder, box="5 4 10 20"):
    for name in ("images/a.jpg", "images/b.jpg", "masks/a.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        picture(folder / name, seed=len(name) + ord(name[-5]))
    header = ["id", "patient", "split", "right_lung_box", "left_lung_box", "view", "cardiothoracic_ratio"]
    rows = [["a", "p", "train", "", "", "", "0.5"], ["b", "q", "test", box, "25 4 10 20", "AP Supine", ""]]
    write_csv(folder / "films.csv", [header, *rows, ["c", "r", "train", "", "", "", ""]])
    return load_collection(folder)


def test_masks_and_boxes_are_joined_to_their_films(tmp_path):
    loaded = collection(tmp_path)
    masked, boxed = (case.images[0] for case in loaded.cases)
    assert (masked.path, masked.anatomy.mask) == (tmp_path / "images/a.jpg", tmp_path / "masks/a.png")
    assert loaded.cases[0].attributes["cardiothoracic_ratio"] == "0.5"
    assert boxed.anatomy.lung_boxes[0] == ("right_lung", 0.1, 0.1, 0.2, 0.5)
    assert (boxed.anatomy.mask, boxed.acquisition.view, loaded.cases[1].split) == (None, AP, "test")
    assert [dropped.id for dropped in loaded.dropped] == ["c"]


def test_a_malformed_box_names_its_row(tmp_path):
    with pytest.raises(TableError, match=r"films\.csv.*four numbers"):
        collection(tmp_path, box="5 4 10")
