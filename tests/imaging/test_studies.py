import shutil
from pathlib import Path

import numpy as np
import pytest
from makers import CINE, dicom, noise, picture, write_csv

from wetread.domain import TableError
from wetread.imaging.listing import find_studies
from wetread.imaging.studies import load_study


def only_study(*inputs):
    (study,) = find_studies(inputs)
    return load_study(study, 336)


def ct_slice(path, height, pixels=None, **elements):
    geometry = {"ImagePositionPatient": [0, 0, height], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    series = {"StudyInstanceUID": "1.2.3", "SeriesInstanceUID": "1.2.3.1", "InstanceNumber": height * 7 % 30}
    dicom(noise(height) if pixels is None else pixels, path, **(geometry | series | elements))


def test_a_series_is_read_from_slices_spread_by_position_without_scouts_or_duplicates(tmp_path):
    for height in range(30):
        ct_slice(tmp_path / str(height), height)
    shutil.copy(tmp_path / "3", tmp_path / "copy")
    ct_slice(tmp_path / "scout", 99, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], SeriesInstanceUID="1.2.3.2")
    study = only_study(tmp_path)
    assert (study.id, len(study.files)) == ("1.2.3", 32)
    assert [Path(image.source.file).name for image in study.images] == ["5", "10", "15", "20", "25"]
    assert {(Path(file.file).name, file.reason) for file in study.skipped} == {
        ("scout", "a scout view"),
        ("copy", "a duplicate"),
    }


def test_blank_frames_give_way_to_ones_that_show_something():
    frames = np.zeros((30, 40, 50), np.uint8)
    frames[27] = noise()
    assert [image.source.frame for image in only_study(dicom(frames)).images] == [27]


def test_a_cine_says_which_frames_were_read():
    assert [image.source.frame for image in only_study(CINE).images] == [5, 10, 15, 20, 25]


def test_every_radiograph_is_read_even_if_an_anonymiser_gave_them_one_uid(tmp_path):
    for seed in range(7):
        dicom(noise(seed), tmp_path / f"{seed}.dcm", Modality="DX", StudyInstanceUID="1.2", SOPInstanceUID="1.2.3")
    assert len(only_study(tmp_path).images) == 7


def test_patients_who_share_a_study_uid_are_kept_apart():
    datasets = [dicom(noise(), StudyInstanceUID="1.2", PatientID=patient) for patient in "ab"]
    assert [study.id for study in find_studies(datasets)] == ["1.2", "1.2#2"]


def test_ids_are_stems_or_relative_paths_where_stems_collide(tmp_path):
    for name in ("a/x.png", "b/x.png", "b/y.1.jpg", ".hidden/z.png"):
        picture(tmp_path / name)
    assert [study.id for study in find_studies([tmp_path])] == ["a/x.png", "b/x.png", "y.1"]


def test_a_table_groups_pictures_and_per_image_undoes_it(tmp_path):
    paths = [picture(tmp_path / "films" / f"{name}.png") for name in "abc"]
    table = write_csv(
        tmp_path / "t.csv", [("id", "path"), ("007", "films\\a.png"), ("NA", paths[1]), ("007", "films/c.png")]
    )
    assert [(study.id, len(study.sources)) for study in find_studies([table])] == [("007", 2), ("NA", 1)]
    assert [study.id for study in find_studies([table], per_image=True)] == ["a", "b", "c"]


def test_a_table_row_without_a_path_is_named(tmp_path):
    with pytest.raises(TableError, match="line 2"):
        find_studies([write_csv(tmp_path / "t.csv", [("id", "path"), ("a", "")])])


def test_a_link_back_up_the_folder_is_followed_once(tmp_path):
    picture(tmp_path / "a" / "x.png")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert [study.id for study in find_studies([tmp_path])] == ["x"]
