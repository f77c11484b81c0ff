import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import write_csv

from wetread.domain import TableError
from wetread.storage.tables import read_table

COLUMNS = {"id": (), "path": ("file",)}
CLEAN = "id,path\n007,é.png\nNA,b c.png\n"
EXPECTED = [("007", "é.png"), ("NA", "b c.png")]


def cells(path):
    return [(row["id"], row["path"]) for row in read_table(path, COLUMNS)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace("id,path", " ID , File ").replace("7,", "7 , ").encode(),
        CLEAN.replace("\n", "\n\n,\n").encode(),
        f"Films, spring\n\n{CLEAN}".encode(),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (path := tmp_path / "t.csv").write_bytes(content)
    assert cells(path) == EXPECTED


def test_xlsx(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Title"], ["ID", "Path"], *EXPECTED]:
        workbook.active.append(row)
    workbook.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 2: the text is not UTF-8"),
        (b"id,path\na,b,c\n", "line 2: 3 cells under 2 headings"),
        (b'id,path\na,"b\nc,d\n', "line 2: the quotes"),
        (b"id,path,Path\na,b,c\n", "more than one column is headed path"),
        (b"name,size\n", "no header with the columns id, path"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, message):
    (path := tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(TableError, match=message):
        cells(path)


cell = st.text('ab01 ,;"\té\n', min_size=1).map(str.strip).filter(bool)


@given(rows=st.lists(st.tuples(cell, cell), max_size=5), delimiter=st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    path = write_csv(tmp_path_factory.mktemp("t") / "t.csv", [("id", "path"), *rows], delimiter=delimiter)
    assert cells(path) == rows
