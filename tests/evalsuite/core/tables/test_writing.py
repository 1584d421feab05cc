import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsuite.core.errors import InputError
from evalsuite.core.tables import WRITE_SUFFIXES, read_table, table_bytes, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "'=already"]
PIECES = [*"=+-@'\",;\t\n #é表😀a1", "NA", "001", "_x000D_", "sep=", "Total", "https://a.example"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
numbers = st.floats(-1e6, 1e6).map(lambda number: round(number, 6))


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
@settings(max_examples=30)
@given(rows=st.lists(st.tuples(texts, numbers, st.booleans()), min_size=1, max_size=6))
def test_what_is_written_reads_back(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    frame = pd.DataFrame(rows, columns=["text", "number", "flag"])

    write_table(frame, path)

    table = read_table(path)
    assert table.cells["text"].tolist() == frame["text"].tolist()
    assert table.numbers("number").tolist() == frame["number"].tolist()
    assert table.truths("flag").tolist() == frame["flag"].tolist()


def test_formulas_are_text_in_a_csv_and_numbers_are_left_alone():
    data = table_bytes(pd.DataFrame({"=name": FORMULAS, "score": -1.5, "ok": False}), ".csv")

    rows = list(csv.reader(io.StringIO(data.decode())))
    assert rows == [
        ["'=name", "score", "ok"],
        *([f"'{text}", "-1.5", "false"] for text in FORMULAS),
    ]


def test_formulas_are_text_in_a_workbook():
    data = table_bytes(pd.DataFrame({"=name": FORMULAS}), ".xlsx")

    cells = openpyxl.load_workbook(io.BytesIO(data)).active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        (text, "s") for text in ["=name", *FORMULAS]
    ]


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_an_empty_table_can_be_written(tmp_path, suffix):
    write_table(pd.DataFrame(columns=["a", "b"]), tmp_path / f"t{suffix}")

    with pytest.raises(InputError, match=r"no rows|is empty"):
        read_table(tmp_path / f"t{suffix}")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "t.xlsx"
    write_table(pd.DataFrame({"text": ["kept"]}), path)

    with pytest.raises(InputError, match="32,767 characters in a cell"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), path)
    with pytest.raises(InputError, match="cannot be written"):
        write_table(pd.DataFrame({"text": ["a"]}), path / "t.csv")
    with pytest.raises(InputError, match=r"one of \.csv"):
        write_table(pd.DataFrame({"text": ["a"]}), tmp_path / "t.doc")
    assert read_table(path).cells["text"].tolist() == ["kept"]
    assert list(tmp_path.iterdir()) == [path]
