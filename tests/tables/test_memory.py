"""Arrays, lists, DataFrames and sparse matrices."""

import pickle
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from separability.errors import InputError
from separability.questions.inputs import as_table
from separability.tables.pipeline import from_arrays

X = np.array([[0.5, 0.0], [-0.0, 3.0], [2.0, -1.0]])
y = np.array([1, 0, 1])


@pytest.mark.parametrize("values", [X, np.asfortranarray(X), X[:, ::-1], X * 1e300])
def test_float_arrays_are_not_copied(take, values):
    assert np.shares_memory(take(values, y).points.floats(slice(None)), values)


FORMS = {
    "list": X.tolist(),
    "rows": list(X),
    "float32": X.astype(np.float32),
    "float16": X.astype(np.float16),
    "big-endian": X.astype(">f8"),
    "long double": X.astype(np.longdouble),
    "fractions": [[F(x) for x in row] for row in X.tolist()],
    "decimals": [[Decimal(x) for x in row] for row in X.tolist()],
    "masked": np.ma.array(X),
    "frame": pd.DataFrame(X),
    "mixed frame": pd.DataFrame(X).astype({1: "int8"}),
    "nullable frame": pd.DataFrame(X).astype({0: "Float64", 1: "Int64"}),
    "arrow": pa.table({"a": X[:, 0], "b": X[:, 1]}),
    "sparse frame": pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "csr": sparse.csr_array(X),
    "csc matrix": sparse.csc_matrix(X),
    "repeated entries": sparse.csr_array(([0.25, 0.25, 3, -1, 2], [0, 0, 1, 1, 0], [0, 2, 3, 5])),
}


@pytest.mark.parametrize("form", FORMS)
def test_equal_values_give_one_table_and_one_digest(take, content, form):
    table = take(FORMS[form], y.tolist())
    assert content(table) == (X.tolist(), ["1", "0", "1"])
    assert table.digest() == as_table(X, y).digest()
    assert table.points.sparse == (sparse.issparse(FORMS[form]) or form == "sparse frame")


def test_any_change_changes_the_digest():
    nudged = X.copy()
    nudged[0, 0] = np.nextafter(0.5, 1)
    tenth = [[F(1, 10)], [1], [2]]
    pairs = [
        (X, y),
        (nudged, y),
        (X, 1 - y),
        (X[:, ::-1], y),
        (tenth, y),
        (np.array(tenth, float), y),
    ]
    pairs += [(np.array([2**60 + k, 1, 2]), y) for k in (0, 1)]
    assert len({as_table(*pair).digest() for pair in pairs}) == len(pairs)


@pytest.mark.parametrize(
    "values",
    [
        [[2**53 + 1, 0.5], [1, 2]],
        [[2**63 + 1, -1], [1, 2]],
        [[10**5000, F(1, 3)], [Decimal("0.1"), True]],
        np.array([[2**64 - 1, 0], [1, 2]], np.uint64),
        np.array([[np.int64(2**62 + 1), np.float32(0.1)], [np.True_, 2]], object),
    ],
    ids=range(5),
)
def test_numbers_stay_exact(take, content, values):
    plain = [[x.item() if isinstance(x, np.generic) else x for x in row] for row in values]
    assert content(take(values, "ab".partition("b")[:2]))[0] == [list(map(F, row)) for row in plain]


def test_a_frame_with_text_and_its_label(take, content):
    frame = pd.DataFrame(
        {
            "big": [2**60 + 1, 2, 3],
            "city": ["Oslo", None, "Oslo"],
            "grade": pd.Categorical([1, 2, 1]),
            "typed": ["0.1", "2", "3"],
            "ill": [True, False, True],
        }
    )
    table = take(frame, "ill")
    assert table.columns == ["big", "city=Oslo", "city=(missing)", "grade=1", "grade=2", "typed"]
    assert content(table)[0][0] == [2**60 + 1, 1, 0, 1, 0, F(1, 10)]
    assert (table.classes, table.label) == ((False, True), "ill")
    assert pickle.loads(pickle.dumps(table)).digest() == table.digest()


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array([2.5, -1, 2.5]), (-1, 2.5)),
        (np.array([[1], [0], [1]]), (0, 1)),
        (np.array([True, False, True]), (False, True)),
        (np.array(["b", "a", "b"]), ("a", "b")),
        (["yes", "Yes", "yes"], ("Yes", "yes")),
        ([2**70 + 1, 2**70, 2**70 + 1], (2**70, 2**70 + 1)),
        (pd.Series(["b", "NA", "b"], index=[7, 5, 3]), ("NA", "b")),
        (pd.Categorical(["b", "a", "b"], ["c", "b", "a"]), ("a", "b")),
        (pd.DataFrame({"y": [1, 0, 1]}), (0, 1)),
    ],
)
def test_labels_are_the_users_own(take, labels, classes):
    table = take(X, labels)
    assert (table.classes, table.two_classes().signs.tolist()) == (classes, [1, -1, 1])


def test_many_classes(take):
    labels = np.arange(300)[::-1] % 200
    assert take(np.arange(300.0), labels).codes.tolist() == labels.tolist()


def changed(value):
    return np.where(X == 3, value, X)


@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [
        (changed(np.nan), y, r"row 1, column 1 \(counting from 0\) is missing"),
        (changed(-np.inf), y, r"row 1, column 1 \(counting from 0\) is infinite"),
        (sparse.csr_array(changed(np.nan)), y, "row 1, column 1"),
        (np.ma.masked_equal(X, 3), y, "row 1, column 1"),
        (pd.DataFrame(changed(np.nan), columns=["a", "b"]), y, "row 1 .* column 'b' is missing"),
        (pd.DataFrame({"a": pd.array([1, None, 2])}), y, "row 1 .* column 'a' is missing"),
        ([[1], [None], [2]], y, "row 1, column 0"),
        ([[1], ["two"], [3]], y, "'two', among numbers"),
        ([[1], [Decimal("1e999999999")], [3]], y, "exponent beyond the limit"),
        ([[1, 2], [3], [4, 5]], y, "row 1 of X has 1 value but row 0 has 2"),
        ([[1j], [F(1)], [2]], y, "row 0, column 0"),
        (X, y[:2], "3 rows but 2 labels"),
        (X, np.array([1, np.nan, 1]), "label of row 1"),
        (X, np.array([1, np.inf, 1]), "label of row 1"),
        (X, ["a", None, "b"], "label of row 1"),
        (X, [1, "1", 0], "mix types"),
        (X, np.ones(3), "only one class"),
        (X, np.eye(3), "argmax"),
        (X, None, "y is of type NoneType"),
        (X[:0], y[:0], "no rows"),
        ([], [], "no rows"),
        (X[:, :0], y, "no column"),
        (np.zeros((3, 2, 2)), y, "reshape"),
        (X * 1j, y, "not real numbers"),
        ("data.csv", y, "X is of type str"),
        (iter(X), y, "an iterator"),
    ],
)
def test_bad_input(values, labels, message):
    with pytest.raises(InputError, match=message):
        from_arrays(values, labels)


def test_an_array_gets_the_warnings_that_a_list_gets():
    X, y = np.column_stack([np.arange(12), np.arange(12) % 5]), np.arange(12) % 2
    (warning,) = from_arrays(X, y).warnings
    assert "column 1 looks like a row id" in warning
    assert from_arrays(X.tolist(), y.tolist()).warnings == (warning,)
