import shutil
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from makers import picture, write_csv

from wetread.datasets import Case, Collection
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import complete_splits
from wetread.datasets.summary import summarise


def splits_of(groups, split=None):
    cases = [Case(id=str(number), group=group, images=(), split=split) for number, group in enumerate(groups)]
    complete_splits(collection := Collection(layout="", cases=cases))
    return {(case.group, case.split) for case in collection.cases}


@given(st.lists(st.text(max_size=3)), st.lists(st.text(max_size=3)))
def test_a_patient_has_one_split_and_keeps_it_as_the_collection_grows(first, later):
    grown = splits_of(later + first)
    assert len(grown) == len({*first, *later})
    assert splits_of(first) <= grown


def test_missing_splits_take_a_tenth_each():
    counts = Counter(split for _, split in splits_of(map(str, range(5000)), "train"))
    assert 440 < counts["valid"] < 560
    assert 440 < counts["test"] < 560


def test_shared_patients_and_pictures_are_reported(tmp_path):
    for seed, name in enumerate("abcd"):
        picture(tmp_path / f"{name}.png", seed)
    shutil.copy(tmp_path / "c.png", tmp_path / "e.png")
    rows = [
        ("a", 1, "train"),
        ("b", 1, "test"),
        ("c", 2, "train"),
        ("d", 3, "valid"),
        ("e", 4, "valid"),
        ("f", 5, "test"),
    ]
    table = [("id", "path", "patient", "split"), *((name, f"{name}.png", *rest) for name, *rest in rows)]
    summary = summarise(load_collection(write_csv(tmp_path / "t.csv", table)))
    assert [(leak["kind"], leak["ids"]) for leak in summary["leaks"]] == [
        ("group", ["a", "b"]),
        ("picture", ["c", "e"]),
    ]
    assert summary["dropped"] == [{"id": "f", "reason": "no image file"}]
