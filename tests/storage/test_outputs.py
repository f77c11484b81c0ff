import pytest

from wetread.domain import UsageError
from wetread.storage.outputs import check_output, check_output_folder, output_file


def write(path, text, command="read"):
    with output_file(path, command) as draft:
        draft.write_text(text)


def test_a_command_replaces_its_own_output_again_and_again(tmp_path):
    for text in ("ID,CUIs\na,C1\n", "two", "three"):
        write(tmp_path / "out.csv", text)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "three")]


@pytest.mark.parametrize("content", ["ID,CUIs\na,C1\n", "id,path,findings\n", '{"id": "a", "report": "x"}\n', "Notes."])
def test_a_users_file_is_never_replaced(tmp_path, content):
    (path := tmp_path / "mine").write_text(content)
    for command in ("read", "label", "eval", "splits", "preview"):
        with pytest.raises(UsageError, match="did not write it"):
            write(path, "new", command)
    assert path.read_text() == content


def test_an_edited_output_and_another_commands_output_are_kept(tmp_path):
    write(path := tmp_path / "out.csv", "id,status,reason,cuis,\n")
    with pytest.raises(UsageError, match="did not write it"):
        write(path, "new", "label")
    path.write_text("id,status,reason,cuis,\nmy corrections\n")
    with pytest.raises(UsageError, match="edited"):
        write(path, "new")


def test_an_output_from_another_machine_and_an_empty_file_are_replaced(tmp_path):
    (tmp_path / "a").write_text('{"id": "x", "files": ["x.png"], "status": "read"}\n')
    (tmp_path / "b").touch()
    for name in "ab":
        write(tmp_path / name, "new")
        assert (tmp_path / name).read_text() == "new"


def test_an_own_output_is_kept_when_it_is_an_input_by_any_name(tmp_path):
    write(path := tmp_path / "out", "old")
    (tmp_path / "link").symlink_to(path)
    with pytest.raises(UsageError, match="also an input"):
        check_output(path, "read", [tmp_path / "missing", tmp_path / "link"])


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(UsageError), output_file(path := tmp_path / "out", "read") as draft:
        draft.write_text("ours")
        path.write_text("theirs")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "theirs")]


def test_a_loop_of_links_is_named(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(UsageError, match="form a loop"):
        write(tmp_path / "loop", "new")


def test_a_folder_is_replaced_only_if_it_is_empty_or_the_commands_own(tmp_path):
    (folder := tmp_path / "model").mkdir()
    check_output_folder(folder, "a model", lambda _: False)
    (folder / "file").touch()
    check_output_folder(folder, "a model", lambda _: True, [tmp_path])
    with pytest.raises(UsageError, match="other than a model"):
        check_output_folder(folder, "a model", lambda _: False)
    with pytest.raises(UsageError, match="also an input"):
        check_output_folder(folder, "a model", lambda _: True, [folder / "file"])
