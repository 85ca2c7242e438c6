"""Tables too small, or too full of small numbers, for their shape to speak for itself."""

import numpy as np
import pandas as pd
import pytest

import separability as sep
from separability.errors import InputError
from separability.tables.formats import libsvm

BODY = "1,2,0\n3,4,1\n5,7,1\n0,0,0\n"


@pytest.mark.parametrize(
    "text",
    [
        "0,1,a\n1,0,b\n0,0,b\n1,1,b\n",
        "0,1,y\n1,0,n\n0,0,n\n1,1,n\n",
        "ann,0,1\nbob,1,0\ncy,0,0\ndi,1,1\n",
        "1990,2001,a\n1985,1999,b\n1970,2010,b\n1971,2011,b\n",
    ],
)
def test_a_first_row_of_data_is_not_lost_as_a_header(read, text):
    table = read(text, label=-1)
    assert (table.header, table.points.shape[0]) == ((), 4)


@pytest.mark.parametrize(
    ("text", "label", "name"),
    [
        ("2019,2020,sick\n" + BODY, None, "sick"),
        ("2019,2020,2021\n" + BODY, -1, "2021"),
        ("400,450,500\n" + BODY, "500", "500"),
        ("x,1,2\n" + BODY, "2", "2"),
        ("0,1,2\n" + BODY, -1, "2"),
        ("a,1\n1,0\n3,1\n5,1\n0,0\n", "1", "1"),
        ("0,1,group\n0,1,a\n1,0,b\n0,0,b\n1,1,a\n", -1, "group"),
    ],
)
def test_a_short_header_of_numbers_is_found_and_announced(read, text, label, name):
    table = read(text, label=label)
    assert (table.label, table.points.shape[0], len(table.classes)) == (name, 4, 2)
    assert any("--no-header" in warning for warning in table.warnings)


def test_a_cell_that_equals_the_label_flag_makes_no_header(read):
    with pytest.raises(InputError, match="no such column"):
        read("9,7,0\n" + BODY, label="7")
    with pytest.raises(InputError, match="line 1, column 1 is 'oops'"):
        read("oops,3,1\n" + BODY, label="3")


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,0\n2,0\n3,0\n",
        "a,b,y\n0,.5,0\n1,.2,0\n1,.7,0\n0,1,0\n",
        "0,.5,ok\n1,.2,ok\n1,.7,ok\n0,1,ok\n",
    ],
)
def test_one_class_is_reported_and_no_feature_becomes_the_label(read, text):
    with pytest.raises(InputError, match=r"in column \S+, so there is only one class"):
        read(text)


def test_a_constant_last_feature_does_not_hide_the_label(read):
    assert read("0,.5,0\n1,.2,0\n1,.7,0\n0,1,0\n").record.label == 0
    assert read("kind,b,site\nx,.5,here\nz,.2,here\nz,.7,here\nx,1,here\n").label == "kind"


def test_one_word_among_numeric_labels_gets_a_warning(read):
    (warning,) = read("x,label\n1,None\n2,0\n3,1\n0,0\n").warnings
    assert "'None' is a class of its own" in warning


@pytest.mark.parametrize(
    "column",
    [
        np.array([1, 1 + np.finfo(np.longdouble).eps], np.longdouble),
        pd.array([2**62, 2**62 + 1], "Int64"),
        pd.arrays.SparseArray([2**62, 2**62 + 1], fill_value=7),
    ],
)
def test_a_frame_keeps_digits_that_doubles_lack(take, column):
    frame = pd.DataFrame({"a": column})
    take(frame, [0, 1])
    assert sep.verify(frame, [0, 1]).verdict == "separable"


def test_a_nested_cell_is_named():
    with pytest.raises(InputError, match=r"row 1 .*column 'v' has 2 values"):
        sep.verify(pd.DataFrame({"u": [1, 2], "v": [3, [4, 5]]}), [0, 1])


def test_several_positive_labels_are_refused():
    with pytest.raises(InputError, match="is not one label"):
        sep.verify([[0], [1], [2]], [0, 1, 2], positive=np.array([0, 1]))


def test_the_largest_integer_label_does_not_wrap_around(read, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, 0], [2, 1], [3, 2**64 - 1]], np.uint64))
    with pytest.raises(InputError, match=r"labels past 2\^53"):
        read(tmp_path / "a.npy", label=-1)


def test_sparse_entries_that_underflow_still_count(read, tmp_path, monkeypatch):
    monkeypatch.setattr(libsvm, "DENSE_BELOW", 0)
    assert read("0 9:1\n1 9:1\n1 1:1e-400 9:1\n", "two.txt").points.sparse
    found = sep.diagnose(tmp_path / "two.txt")
    assert (found.separated_rows, found.coefficients["column 1"]) == ((2,), "+inf")
    sep.check(found.certificate(), tmp_path / "two.txt")
    assert read("0 1:1e-400 9:1\n1 1:2e-400 9:1\n2 1:3e-400 9:1\n", "three.txt").points.sparse
    result = sep.verify(tmp_path / "three.txt")
    assert result.verdict == "separable"
    sep.check(result.certificate(), tmp_path / "three.txt")
