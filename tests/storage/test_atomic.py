import pytest

from wetread.storage.atomic import whole_file, whole_folder


def test_an_interrupted_file_leaves_the_old_one(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_a_private_file_stays_private_when_replaced(tmp_path):
    (path := tmp_path / "out").touch(mode=0o600)
    with whole_file(path) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_interrupted_folder_leaves_the_old_one(tmp_path):
    with whole_folder(tmp_path / "model") as draft:
        (draft / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path / "model") as draft:
        (draft / "a").write_text("half")
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert (tmp_path / "model" / "a").read_text() == "old"
