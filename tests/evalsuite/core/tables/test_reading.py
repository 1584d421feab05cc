import io
import json
import uuid
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalsuite.core.errors import InputError
from evalsuite.core.tables import limits, read_table

CLEAN = 'prompt,system,score\n001,NA,4\n002,"Zoë, “the” €-model",5\n003,None,3\n'
ROWS = [["001", "NA", "4"], ["002", "Zoë, “the” €-model", "5"], ["003", "None", "3"]]
RECORDS = [{"prompt": p, "system": s, "score": int(n)} for p, s, n in ROWS]
SEMICOLONS = "prompt;system;score\n001;NA;4\n002;Zoë, “the” €-model;5\n003;None;3\n"


@pytest.fixture
def read(tmp_path):
    def read(contents, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_table(path, **options)

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


SAVED_FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "Excel's Unicode text": SEMICOLONS.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "spaces after commas": CLEAN.replace(",", ", ").replace(",  ", ", "),
    "title": "Ratings, March;;\n;;\n" + SEMICOLONS,
    "comments": "# Exported on Monday\n\n" + CLEAN,
    "group names": "About,,Values\n" + CLEAN,
    "empty rows": CLEAN.replace("\n002", "\n\n,,\n  \n002") + ",,\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "Markdown block": f"```csv\n{CLEAN}```\n",
    "total": CLEAN + "Total,,12\n",
    "files joined": CLEAN.replace("\n003", "\nprompt,system,score\n003"),
    "header spaces": CLEAN.replace("prompt,", " prompt\xa0,"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    table = read(SAVED_FORMS[form])

    assert table.columns == ["prompt", "system", "score"]
    assert table.cells.to_numpy().tolist() == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_far_into_a_file_is_decoded(read, encoding):
    table = read(("system,score\n" + "plain,1\n" * 40_000 + "Renée,2\n").encode(encoding))

    assert table.cells["system"].iloc[-1] == "Renée"
    assert any("read as windows-1252" in note for note in table.notes) == (encoding == "cp1252")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        "\n".join(map(json.dumps, RECORDS)),
        "\n\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"version": 2, "ratings": RECORDS}),
        pd.DataFrame(RECORDS).to_json(),
        pd.DataFrame(RECORDS).to_json(orient="split"),
        json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    ],
)
def test_json_in_its_usual_shapes(read, text):
    assert read(text, "t.json").cells.to_numpy().tolist() == ROWS


def test_json_lines_keep_times_long_ids_and_late_keys(read):
    lines = ['{"id": 12345678901234567891, "day": "2020-01-02"}', '{"id": 2, "day": "2020-01-03"}']
    table = read("\n".join(lines), "t.jsonl")
    later = read('{"a": 1}\n\n{"a": "x", "b": {"c": [{"d": true}], "e": [1, 2]}}', "t.jsonl")

    assert table.cells.to_numpy().tolist()[0] == ["12345678901234567891", "2020-01-02"]
    assert later.cells.loc[3].to_dict() == {"a": "x", "b.c.0.d": "true", "b.e": "[1, 2]"}


def test_typed_tables_give_the_cells_that_a_csv_would(read):
    frame = pd.DataFrame(
        {"id": [1.0, 12345678901.0, None], "ok": [True, False, None], "any": ["a", 2, 0.5]}
    )
    file = io.BytesIO()
    frame[["id", "ok"]].to_parquet(file)

    assert read_table(frame).cells.to_numpy().tolist() == [
        ["1", "true", "a"],
        ["12345678901", "false", "2"],
        ["", "", "0.5"],
    ]
    assert read(file.getvalue(), "t.parquet").cells["id"].tolist() == ["1", "12345678901"]


@pytest.mark.parametrize(
    ("column", "first"),
    [
        (pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()), str(uuid.UUID(int=1))),
        (pa.array([1.5, None]).cast(pa.float16()), "1.5"),
        (pa.array([b"\xffPNG", None]), "\ufffdPNG"),
        (pa.DictionaryArray.from_arrays(pa.array([1, None], pa.int8()), ["unused", "a"]), "a"),
    ],
)
def test_a_column_of_a_rare_type_is_read_as_text(read, column, first):
    typed, file = pa.table({"v": column, "other": ["x", "y"]}), io.BytesIO()
    pq.write_table(typed, file, row_group_size=1)

    for table in (read(file.getvalue(), "t.parquet"), read_table(typed.to_pandas())):
        assert table.cells["v"].tolist() == [first, ""]
        assert sorted(table.distinct("v")[1]) == ["", first]


def test_texts_that_cleaning_makes_equal_are_one(read):
    table = read("n,v\n" + "1,a\n" * 99 + "2,a\0\n3,'=b\n4,=b\n5,\n6\n")

    assert table.distinct("v")[1] == ["a", "=b", ""]


def test_a_named_index_is_a_column():
    assert read_table(pd.DataFrame(RECORDS).set_index("prompt")).cells.to_numpy().tolist() == ROWS


def test_a_workbook_gives_its_one_table_and_its_row_numbers(read):
    rows = [[], [None, "Our ratings"], [None, "prompt", "system", "score"]]
    rows += [[None, *record.values()] for record in RECORDS]

    table = read(workbook(Notes=[["Read me"], ["Please"]], Data=rows), "t.XLSX")

    assert table.cells.to_numpy().tolist() == ROWS
    assert list(table.cells.index) == [4, 5, 6]
    assert "read the sheet 'Data'" in table.notes[0]


def test_merged_cells_and_group_names_in_a_workbook(read):
    rows = [[None, "prompt", None, "A", None, "B"], [None, None, "rater", *["wit", "flow"] * 2]]
    rows += [[None, "p", "ann", 1, 2, 3, 4], [None, None, "bob", 5, 6, 7, 8]]
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(Data=rows))), io.BytesIO()
    for cells in ("B1:B2", "D1:E1", "F1:G1", "B3:B4"):
        book.active.merge_cells(cells)
    book.save(file)

    table = read(file.getvalue(), "t.xlsx")

    assert table.columns == ["prompt", "rater", "A wit", "A flow", "B wit", "B flow"]
    assert table.cells["prompt"].tolist() == ["p", "p"]


@pytest.mark.parametrize("top", ["", "Title\n\n", '"Two\nlines"\n'])
@pytest.mark.parametrize("end", ["", "\n", "\n\n99\n"])
def test_a_longer_file_keeps_every_row_and_its_number(read, top, end):
    rows = [f'{number},"a\n""{number}"""' if number % 7 else "" for number in range(1, 60)]

    table = read(top + "n,text,unused\n" + "\n".join(rows) + end)

    offset = 1 + top.replace("Two\n", "").count("\n")
    expected = {n + offset: [str(n), f'a\n"{n}"', ""] for n in range(1, 60) if n % 7}
    expected |= {61 + offset: ["99", "", ""]} if "99" in end else {}
    assert table.cells.T.to_dict("list") == expected


def test_several_sheets_of_tables_need_a_choice(read):
    data = workbook(Fluency=[["a", "b"], [1, 2]], Meaning=[["a", "b"], [3, 4]])

    with pytest.raises(InputError, match=r"'Fluency', 'Meaning'.*--sheet"):
        read(data, "t.xlsx")
    assert read(data, "t.xlsx", sheet="meaning").cells["a"].tolist() == ["3"]


def test_short_rows_are_padded_and_repeated_names_are_kept_apart(read):
    table = read(",Q1,Q1,Approve\n0,4,5\n")

    assert table.cells.loc[2].to_dict() == {
        "(column 1)": "0",
        "Q1": "4",
        "Q1 (2)": "5",
        "Approve": "",
    }
    with pytest.raises(InputError, match="several columns are called 'q1'"):
        table.get("q1")


def test_a_system_called_mean_is_not_a_totals_row(read):
    table = read("system,bleu\na,1\nb,2\nc,2\nmean,3\n")

    assert table.cells["system"].tolist() == ["a", "b", "c", "mean"]


def test_a_tab_separated_file_may_have_no_quoting(read):
    table = read('text\tscore\n"No," she said.\t4\nA 5" nail\t2\n', "t.tsv")

    assert table.cells["text"].tolist() == ['"No," she said.', 'A 5" nail']


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("t.csv", 'a,b\n1,"open\n2,x\n3,y\n', "line 2: a cell starts with a quote"),
        ("t.csv", "a,b\n1,x\n2,one, two\n3,y\n", "row 3: the row has more cells than the header"),
        ("t.csv", "a,b\n1,x\n2,one,two,three,four\n", "row 3: the row has more cells"),
        ("t.csv", " \n", "is empty"),
        ("t.csv", ",,\n,,\n", "is empty"),
        ("t.csv", "a,b\n", "no rows below its header"),
        ("t.csv", workbook(Data=[["a"]]), "not a text file"),
        ("t.xlsx", CLEAN, "not a workbook"),
        ("t.xlsx", workbook(Data=[]), "is empty"),
        ("t.parquet", CLEAN, "not a Parquet file"),
        ("t.xls", CLEAN, "Save it as .xlsx"),
        ("t.jsonl", '{"a": 1}\n{"a": 2}\n{"a": }\n', "line 3: this is not valid JSON"),
        ("t.jsonl", '{"a": 1}\n{"a": 1, "a": 2}\n', "line 2: the key 'a' occurs twice"),
        ("t.jsonl", '{"a": 1}\n[1]\n', "line 2: expected an object"),
        ("t.jsonl", '{"a": "x"}\n{"a": "\\ud83d"}\n', "half of a character"),
        ("t.json", "[]", "no rows"),
        ("t.json", "{}", "no rows"),
        ("t.json", "7", "list of objects"),
        ("t.json", '[{"a":' * 5000, "nested more than 32 deep"),
        ("t.jsonl", '{"a": "x"}\n' + '{"a":' * 200_000, "nested more than 32 deep"),
        ("t.json", '{"a":' * 40 + "1" + "}" * 40, "nested more than 32 deep"),
        ("t.csv", "a,b\n1," + "x" * 1_000_001, "longer than the limit of 1,000,000"),
        ("t.csv", "a," * 20_001 + "\n1\n", "limit of 20,000 columns"),
        ("t.csv", "a," * 10_000 + "\n" * 20_000 + "1", "limit of 100,000,000 cells"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_with_the_place_and_the_cause(read, name, contents, message):
    with pytest.raises(InputError, match=message) as error:
        read(contents, name)
    assert name in str(error.value)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


def test_a_workbook_with_a_cell_in_the_far_corner_is_refused_unopened(read):
    source = zipfile.ZipFile(io.BytesIO(workbook(Data=[["a", "b"], [1, 2]])))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for part in source.namelist():
            archive.writestr(part, source.read(part).replace(b'r="B2"', b'r="XFD1048576"'))

    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        read(file.getvalue(), "t.xlsx")


def test_files_that_unpack_past_the_limit_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    text = "x" * 30_000
    book, parquet = io.BytesIO(), io.BytesIO()
    pd.DataFrame({"n": range(50), "text": text}).to_excel(book, engine="xlsxwriter")
    pq.write_table(pa.table({"text": [text] * 50}), parquet)

    for name, data in [
        ("shared.xlsx", book.getvalue()),
        ("packed.xlsx", workbook(Data=[[n, f"{n}{text}"] for n in range(50)])),
        ("t.parquet", parquet.getvalue()),
    ]:
        with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
            read(data, name)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        read("a\n" * 600_000)
