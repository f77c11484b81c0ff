import csv
import io
import tracemalloc

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import write_csv

from wetread.domain import TableError
from wetread.storage import tables
from wetread.storage.tables import read_table
from wetread.storage.text import json_lines, read_json, read_text, read_toml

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
        CLEAN.encode("cp1252"),
        CLEAN.replace("NA", "id,path\nNA").encode(),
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
        (b"id,path\n\x81\x8d,b\n", "not text in UTF-8, UTF-16 or Windows-1252"),
        (b"id,path\na,b,c\n", "line 2: 3 cells under 2 headings"),
        (b'id,path\na,"b\nc,d\n', "line 2: the quotes"),
        (b"id,path,Path\na,b,c\n", "more than one column is headed path"),
        (b"name,size\n", "no header with the columns id, path. Its headings are: name, size"),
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["", "é", "The patient\u2019s heart.", "Dr Müller: 3 µm “nodule” ±2°", "cœur élargi, Größe"]
)
def test_short_texts_decode_as_they_were_typed(tmp_path, text, encoding):
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(path) == text


def test_utf8_with_many_symbols_is_not_taken_for_windows_1252(tmp_path):
    (path := tmp_path / "a.txt").write_bytes((text := "id,report\n☒,size,1.2.840.1").encode())
    assert read_text(path) == text


def test_a_long_cell_is_read_and_the_hosts_limit_is_left_alone(tmp_path):
    limit = csv.field_size_limit()
    path = write_csv(tmp_path / "t.csv", [("id", "path"), ("a", "x" * (limit + 1))])
    assert len(cells(path)[0][1]) == limit + 1
    assert csv.field_size_limit() == limit


def test_an_unquoted_tsv_cell_may_start_with_a_quote(tmp_path):
    (path := tmp_path / "t.tsv").write_text('id\tpath\na\t"Hazy" base\nb\tc\n')
    assert cells(path) == [("a", '"Hazy" base'), ("b", "c")]


def test_a_workbook_as_excel_keeps_it(tmp_path):
    workbook = openpyxl.Workbook()
    for sheet, row in zip([workbook.active, workbook.create_sheet()], [(7, "a_x000D_\nb"), ("x", "c")], strict=True):
        sheet.append(["id", "path"])
        sheet.append(row)
    workbook.active["A2"].number_format = "000"
    workbook.active["XFD3000"].number_format = "0.00"
    workbook.save(tmp_path / "t.xlsx")
    tracemalloc.start()
    rows = cells(tmp_path / "t.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == [("007", "a\nb"), ("x", "c")]
    assert peak < 20e6


@pytest.mark.parametrize(
    ("read", "start"), [(read_json, ""), (read_toml, "a = "), (lambda path: list(json_lines(path)), '{"a": ')]
)
def test_deep_nesting_is_an_error_with_its_cause(tmp_path, read, start):
    (path := tmp_path / "deep").write_text(start + "[" * 100_000)
    with pytest.raises(TableError, match="nested too deeply"):
        read(path)


@given(rows=st.lists(st.lists(st.text('a=1+,"\r\n\t-@ '), min_size=2, max_size=2), max_size=4))
def test_written_text_stays_in_its_cell_and_is_no_formula(rows):
    tables.write_csv(output := io.StringIO(newline=""), rows)
    back = list(csv.reader(io.StringIO(output.getvalue(), newline="")))
    assert [[cell.removeprefix("'") for cell in row] for row in back] == rows
    assert not any(cell.lstrip().startswith(("=", "+", "@")) for row in back for cell in row)
