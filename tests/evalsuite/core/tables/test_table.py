import math

import pandas as pd
import pytest

from evalsuite.core.errors import InputError
from evalsuite.core.tables import is_id_like, read_table


def column(*cells, **options):
    return read_table(pd.DataFrame({"v": cells, "other": "x"}), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4", "4.5", "-1e-3"], [4, 4.5, -0.001]),
        (["4,5", "4,667"], [4.5, 4.667]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234", "1\u00a0234,5"], [1234.5, 1234, 1234.5]),
        (["0,123", " 3 ", "\u22122", "４"], [0.123, 3, -2, 4]),
        (["4.667"], [4.667]),
    ],
)
def test_numbers_are_read_as_their_column_shows(cells, expected):
    assert column(*cells).numbers("v").tolist() == expected


def test_a_number_that_could_be_two_is_refused_until_the_mark_is_given():
    with pytest.raises(InputError, match=r"row 2, column 'v': '1,234' may be 1234 or 1\.234"):
        column("7", "1,234").numbers("v")
    assert column("1,234", decimal="point").numbers("v").tolist() == [1234]
    assert column("1,234", decimal="comma").numbers("v").tolist() == [1.234]


def test_beside_semicolons_the_other_columns_show_the_mark(tmp_path):
    (tmp_path / "t.csv").write_text("score;length\n4,5;1.234\n4,333;980\n")

    assert read_table(tmp_path / "t.csv").numbers("length").tolist() == [1234, 980]


def test_missing_numbers_are_nan_and_words_are_pointed_at():
    assert all(map(math.isnan, column("", "NA", "n/a", "NaN").numbers("v")))
    dirty = column("1", "2", "about 3")
    assert dirty.measures() == ["v"]
    with pytest.raises(InputError, match="row 3, column 'v': 'about 3' is not a number"):
        dirty.numbers("v")


@pytest.mark.parametrize("cell", ["inf", "1e999", "1_000", "0x10"])
def test_only_finite_ordinary_numbers_are_numbers(cell):
    with pytest.raises(InputError, match="is not a number"):
        column(cell).numbers("v")


def test_truths_in_any_spelling():
    assert column("TRUE", "no", "1", "Falsch").truths("v").tolist() == [True, False, True, False]
    with pytest.raises(InputError, match="'maybe' is neither true nor false"):
        column("true", "maybe").truths("v")


def test_columns_are_found_in_any_case_and_without_a_platforms_prefix():
    table = read_table(pd.DataFrame([["a", "b"]], columns=["Worker Id", "INPUT:system"]))

    assert [table.get("worker_id"), table.get("System"), table.get("score")] == [
        "Worker Id",
        "INPUT:system",
        None,
    ]
    with pytest.raises(
        InputError, match=r"no column 'Workr Id' \(--rater\). Did you mean 'Worker Id'"
    ):
        table.column("Workr Id", given_as="--rater")


def test_ids_are_told_from_measures_by_their_words():
    ids = ["", "Unnamed: 0", "index", "story_id", "HITId", "storyid", "ix3", "Item No.", "#"]
    measures = ["valid", "fluid", "idea", "n_words", "grid", "identity", "流暢さ"]

    assert [name for name in ids + measures if is_id_like(name)] == ids


def test_x_is_an_index_only_where_it_numbers_the_rows():
    assert read_table(pd.DataFrame({"X": [1, 2], "y": [3, 3]})).measures() == ["y"]
    assert read_table(pd.DataFrame({"x": [0.5, 2], "y": [3, 3]})).measures() == ["x", "y"]
