from dataclasses import replace

import msgspec
import pytest
from makers import picture
from PIL import Image

from wetread.calibration import Seen
from wetread.datasets import Case, CaseImage, Collection
from wetread.datasets.leaks import overlap_with, training_folds
from wetread.datasets.splits import save_splits
from wetread.system.progress import Progress

QUIET = Progress(quiet=True)


def case(name, patient, path, split="train"):
    return Case(id=name, group=patient, images=(CaseImage(path),), split=split)


def ids(cases):
    return [case.id for case in cases]


@pytest.fixture
def made(tmp_path):
    return lambda seed: picture(tmp_path / f"{seed}.png", seed)


def test_resized_and_re_encoded_films_are_recognised_and_other_films_are_not(films, tmp_path):
    seen = training_folds([case(f"a{n}", f"p{n}", film) for n, film in enumerate(films[:6])], Seen(), QUIET).seen
    copies = []
    for number, film in enumerate(films):
        brighter = Image.open(film).convert("L").point(lambda level: 255 * (level / 255) ** 0.8)
        brighter.resize((200, 240)).save(tmp_path / f"{number}.jpg", quality=70)
        copies.append(case(str(number), f"other-{number}", tmp_path / f"{number}.jpg"))
    overlap = overlap_with(seen, copies, QUIET)
    assert (overlap.fitted, overlap.unseen) == (copies[:6], copies[6:])


def test_a_patient_is_recognised_by_a_study_in_another_split(made):
    seen = training_folds([case("a", "p", made(1)), case("b", "q", made(2), "valid")], Seen(), QUIET).seen
    cases = [case("new", "x", made(3)), case("calibrated", "y", made(2)), case("unseen", "z", made(4))]
    overlap = overlap_with(seen, cases, QUIET, others=[case("old", "x", made(1))])
    assert list(map(ids, (overlap.fitted, overlap.calibrated, overlap.unseen))) == [["new"], ["calibrated"], ["unseen"]]


def test_only_public_patient_numbers_are_recorded(made):
    cases = [case("a", "nih:12", made(1)), case("b", "0012345", made(2))]
    seen = msgspec.json.decode(msgspec.json.encode(training_folds(cases, Seen(), QUIET).seen), type=Seen)
    later = [case("c", "nih:12", made(3)), case("d", "0012345", made(4))]
    assert ids(overlap_with(seen, later, QUIET).fitted) == ["c"]
    assert len(seen.fitted.patients) == 8


def test_the_splits_file_names_private_patients_but_not_unrelated_cases_with_the_same_id(made, tmp_path):
    cases = [case("a", "=12", made(1)), case("1", "1", made(2))]
    save_splits([Collection(layout="", cases=cases)], first := tmp_path / "first.csv")
    save_splits([], second := tmp_path / "second.csv", inherited=[first])
    later = [case("b", "=12", made(3)), case("1", "1", made(4))]
    seen = training_folds(cases, Seen(), QUIET).seen
    assert ids(overlap_with(seen, later, QUIET, splits=[second]).fitted) == ["b"]
    assert second.stat().st_mode & 0o077 == 0


def test_no_patient_or_picture_is_in_two_folds(made):
    cases = [
        case("test", "p", made(1), "test"),
        case("same patient", "p", made(2)),
        case("same picture", "q", made(1), "valid"),
        case("valid", "r", made(3), "valid"),
        case("copy of valid", "s", made(3)),
        case("fit", "t", made(4)),
    ]
    folds = training_folds(cases, Seen(), QUIET)
    assert (ids(folds.fit), ids(folds.validation)) == (["fit"], ["valid"])


def test_what_the_starting_model_was_fitted_on_cannot_validate_and_stays_recorded(made):
    old, new = case("old", "p", made(1)), case("new", "q", made(2), "valid")
    inherited = training_folds([old], Seen(), QUIET).seen
    folds = training_folds([replace(old, split="valid"), new], inherited, QUIET)
    assert (folds.validation, folds.seen.fitted) == ([new], inherited.fitted)
