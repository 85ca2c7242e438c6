import inspect
from collections.abc import Sequence
from fractions import Fraction as F
from typing import get_type_hints

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from separability.checker.readers import array_data, file_data
from separability.errors import InputError, Option
from separability.questions.inputs import as_table, as_variables
from separability.tables.options import FLAGS, ReadKeywords, ReadOptions, with_read_options
from separability.tables.variables import Wanted

FRAME = pd.DataFrame(
    {"a": [1.5, -999, 3, 4], "g": [1, 2, 1, 3], "n": [2, 1, 0, 5], "y": ["p", "q", "p", "q"]}
)


def test_read_options_has_a_field_of_the_same_type_for_each_keyword():
    hints = get_type_hints(ReadOptions)
    # Inside, `drop` also holds the columns that other options name, such as that of the groups.
    assert hints["drop"] == Sequence[str | int | Option]
    hints["drop"] = Sequence[str | int]
    assert get_type_hints(ReadKeywords) == {name: hints[name] for name in FLAGS}


def test_a_signature_spells_out_the_keywords():
    parameters = inspect.signature(with_read_options(lambda X, *, label=3, **reading: 0)).parameters
    assert list(parameters) == ["X", *FLAGS]
    assert (parameters["label"].default, parameters["missing"].default) == (3, "error")


def test_keywords_apply_to_data_in_memory(take, content):
    options = {"categorical": "g", "counts": "n", "na_values": -999, "missing": "drop-rows"}
    table = take(FRAME, None, label="y", **options)
    assert content(table) == ([[F(3, 2), 1, 0], [4, 0, 1]], ["p", "q"])
    assert (table.counts.tolist(), table.kept.tolist()) == ([2, 5], [0, 3])
    data = array_data(FRAME, None, table.record)
    assert [row.count for row in data.rows()] == [2, 5]
    assert vars(data.tally()) == {
        "total": 4,
        "classes": {"p": 1, "q": 1},
        "incomplete": 1,
        "zero_count": 1,
    }
    assert take(FRAME, "y", columns=FRAME.columns[1:3], drop=["n"]).columns == ["g"]
    assert take(FRAME, "y", na_values=[-999], missing="drop-columns").columns == ["g", "n"]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ("y", {"label": "y"}, "both as y and"),
        ("y", {"sheet": "one"}, "--sheet is for files"),
        ("y", {"counts": [1, 2, 3, 4]}, "--counts is of type list; give the name"),
        ("y", {"counts": "a"}, "row 0 .*'a' is 1.5, which is no count"),
        ("g", {"counts": "g"}, "--counts names the label"),
        ("y", {"header": "no"}, "header"),
        ("y", {"na_values": -999}, "row 1 .*'a' is missing .*'-999'"),
    ],
)
def test_bad_keywords(y, options, message):
    with pytest.raises(InputError, match=message):
        as_table(FRAME, y, **options)


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="did you mean 'missing'"):
        as_table(FRAME, "y", mising="drop-rows")


def test_codes_match_by_value_and_words_in_any_case(read, content):
    text = "a,b,city,y\n1,2,x,0\n-999.0,2,x,1\n3,Unknown,z,1\n4,5,unknown,1\n6,7,x,-999\n"
    table = read(text, na_values=["-999", "unknown"], missing="drop-rows")
    assert table.columns == ["a", "b", "city=x", "city=(missing)"]
    assert content(table) == ([[1, 2, 1, 0], [4, 5, 0, 1]], ["0", "1"])


@pytest.mark.parametrize("form", [np.float32, np.float64, csr_array])
def test_codes_in_a_matrix(take, form):
    X = form(np.array([[1, 2], [-99.9, 0], [3, 4], [5, 9999]]))
    table = take(X, [0, 1, 1, 0], na_values=[-99.9, 9999], missing="drop-rows")
    assert table.kept.tolist() == [0, 2]


def test_a_row_with_a_count_of_0_may_be_incomplete(read):
    table = read("x,n,y\n1,2,a\n,0,c\n3,1.0,b\n", label="y", counts="n")
    assert (table.classes, table.counts.tolist()) == (("a", "b"), [2, 1])
    assert "1 row with a count of 0 left out (line 3)" in table.notes


def test_variables_without_a_label(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [2**60 + 1, 2, 3, 4],
            "unused": [np.inf] * 4,
            "grade": pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], True),
            "ward": ["w", None, "only here", "e"],
        }
    )
    wanted = Wanted(["x", "ward", "grade"], required=["grade"])
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    for X, grades in (frame, ["low", "mid", "high"]), (path, ["high", "low", "mid"]):
        found = as_variables(X, lambda _: wanted, missing="drop-rows")
        assert found.levels[2][0] == grades
        assert found.ordered == ({2} if X is frame else set())
        assert found.numbers[0].exact(np.arange(3)).fractions() == [[2**60 + 1], [2], [4]]
        data = array_data(X, None, found.record) if X is frame else file_data(X, found.record)
        seen = data.variables()
        assert (seen.numbers, data.digest()) == (found.source_rows(range(3)), found.digest())
        assert seen.columns[0] == [(2**60 + 1, 1), (2, 1), (4, 1)]
        for j, (names, codes) in found.levels.items():
            assert seen.columns[j] == [names[code] for code in codes]
    with pytest.raises(InputError, match="line 4, column 'grade' is missing"):
        as_variables(path, lambda _: wanted)
