import json
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from separability.errors import InputError
from separability.tables.formats.csv import reader
from separability.tables.pipeline import from_arrays

VALUES = np.random.default_rng(0).integers(-999, 999, (12, 30)) / 10
DECIMALS = [[F(str(x)) for x in row] for row in VALUES.tolist()]
LABELS = ["ham", "spam"] * 6
PRINTED = {
    "list": lambda row: str(row.tolist()),
    "json": lambda row: json.dumps(row.tolist(), separators=(",", ":")),
    "tuple": lambda row: str(tuple(row.tolist())),
    "wrapped lines": str,
    "repr": lambda row: repr(row.astype("f4")),
    "scalars": lambda row: str(list(row)),
    "one row": lambda row: str(row[None]),
    "spaces": lambda row: " ".join(map(str, row)),
    "commas": lambda row: ",".join(map(str, row)),
    "jax": lambda row: f"Array({row.tolist()}, dtype=float32)",
    "tensorflow": lambda row: f"tf.Tensor({row}, shape=(30,), dtype=float32)",
    "r": lambda row: f"c{tuple(row.tolist())}",
    "julia": lambda row: f"Float32{row.tolist()}",
    "strings": lambda row: str(list(map(str, row))),
    "tensors": lambda row: "[" + ", ".join(f"tensor({x}, device='cuda:0')" for x in row) + "]",
    "postgres": lambda row: "{" + ",".join(map(str, row)) + "}",
}


@pytest.mark.parametrize("form", PRINTED)
@pytest.mark.parametrize("layout", [{}, {"sep": "\t"}, {"sep": ";"}, {"header": False}], ids=str)
def test_vectors_as_text(read, content, form, layout):
    frame = pd.DataFrame({"v": list(map(PRINTED[form], VALUES)), "label": LABELS})
    assert content(table := read(frame.to_csv(index=False, **layout))) == (DECIMALS, LABELS)
    assert not table.warnings


def test_vectors_beside_other_columns_in_a_large_file(read, content, monkeypatch):
    monkeypatch.setattr(reader, "BULK_BYTES", 0)
    table = read(
        "a;v;g;w;y\n0,5;[0.1, 1e-400];u;1 2;p\n1,5;[3, 4];v;30 4;q\n2,5;;v;5 6;q\n",
        label="y",
        missing="drop-rows",
    )
    assert table.columns == ["a", "v[0]", "v[1]", "g=u", "g=v", "w[0]", "w[1]"]
    assert content(table)[0] == [
        [0.5, F(1, 10), F(1, 10**400), 1, 0, 1, 2],
        [1.5, 3, 4, 0, 1, 30, 4],
    ]


@pytest.mark.parametrize("cell", [np.ndarray.tolist, np.float32, tuple, list, lambda r: r[None]])
def test_vectors_in_memory(take, content, cell):
    cells = [cell(row) for row in VALUES]
    expected = np.array(cells, float).reshape(VALUES.shape).tolist()
    series = pd.Series(cells)
    for X, y in (
        (series, LABELS),
        (series.to_numpy(), LABELS),
        (series.to_frame("v").assign(y=LABELS), "y"),
    ):
        assert content(take(X, y)) == (expected, LABELS)


def test_large_integers_and_missing_entries_in_vectors(take, content):
    big = 2**60 + 1
    for cells in [np.array([big, 1]), np.array([2, 3])], [[big, 1.0], np.array([2.0, 3.0])]:
        assert content(take(pd.Series(cells), [0, 1]))[0] == [[big, 1], [2, 3]]
    cells = [None, [1, 2], [np.nan, 1], np.ma.array([1, 2], mask=[0, 1]), [-999, 0], [3, 4]]
    table = take(pd.Series(cells), [0, 0, 0, 1, 1, 1], missing="drop-rows", na_values=-999)
    assert table.kept.tolist() == [1, 5]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1 2]", "line 3, column 'v' has 2 values but other rows have 3"),
        ("[]", "line 3, column 'v' has 0 values"),
        ("[1 ... 3]", "line 3, column 'v' was shortened with '...'"),
        ("[1 x 3]", "line 3, column 'v' holds 'x'"),
        ("[1 inf 3]", "line 3, column 'v' holds 'inf'"),
        ("[1 nan 3]", "line 3, column 'v' is missing"),
    ],
)
def test_bad_vectors_are_named(read, cell, message):
    with pytest.raises(InputError, match=message):
        read(f"v,label\n[1 2 3],a\n{cell},b\n[4 5 6],b\n[7 8 9],a\n")


def test_every_vector_shortened(read):
    frame = pd.DataFrame(
        {"v": list(np.random.default_rng(0).random((4, 1536))), "label": [0, 1] * 2}
    )
    with pytest.raises(InputError, match=r"line 2, column 'v' was shortened"):
        read(frame.to_csv(index=False))
    frame["v"] = [vector.tolist() for vector in frame["v"]]
    assert read(frame.to_csv(index=False)).points.shape == (4, 1536)


def test_matrices_in_cells_are_refused():
    with pytest.raises(InputError, match=r"row 0 .* more than one dimension"):
        from_arrays(pd.Series([np.eye(2), np.eye(2)]).to_frame("image"), [0, 1])


@pytest.mark.parametrize(
    ("cells", "features"),
    [
        (["[0,10]", "[0,10]", "[0,10]", "(10,20]"], 2),
        (["[0-10)", "[10-20)", "[0-10)", "[0-10)"], 2),
        (["1 234", "2 345", "12 345 678", "3 456"], 1),
        (["(5)", "(7)", "(8)", "9"], 1),
        (["+1 020 555", "+1 020 556", "+1 020 555", "+1 020 555"], 1),
        (["[red]", "[blue]", "[red]", "[red]"], 2),
        (["dose(1)", "dose(2)", "x[1]", "['a', 'b']"], 4),
    ],
)
def test_what_is_no_vector(read, cells, features):
    table = read(pd.DataFrame({"v": cells, "label": [0, 1] * 2}).to_csv(index=False))
    assert (table.record.vectors, table.points.shape[1]) == ({}, features)


@pytest.mark.parametrize("form", ["list", "wrapped lines"])
@pytest.mark.parametrize("header", [True, False])
def test_a_file_of_vectors_alone(read, content, tmp_path, form, header):
    (labels := tmp_path / "labels.txt").write_text("\n".join(LABELS))
    frame = pd.DataFrame({"v": list(map(PRINTED[form], VALUES[:, :3]))})
    table = read(frame.to_csv(index=False, header=header), labels=labels, format="delimited")
    assert content(table) == ([row[:3] for row in DECIMALS], LABELS)


@pytest.mark.parametrize("header", [True, False])
def test_long_vectors_on_hundreds_of_lines(read, header):
    values = np.random.default_rng(0).normal(size=(4, 768)).round(8)
    frame = pd.DataFrame({"v": list(values), "label": [0, 1] * 2})
    table = read(frame.to_csv(index=False, header=header))
    assert np.array_equal(table.points.floats(slice(None)), values)


@pytest.mark.parametrize("cell", [np.array, list])
def test_printed_booleans(read, content, cell):
    frame = pd.DataFrame({"v": list(map(cell, (VALUES > 0).tolist())), "label": LABELS})
    assert content(read(frame.to_csv(index=False)))[0] == (VALUES > 0).tolist()


def test_arrow_tensors_in_a_frame(take, content):
    tensors = pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(VALUES)})
    frame = tensors.to_pandas(types_mapper=pd.ArrowDtype)
    assert content(take(frame, LABELS))[0] == VALUES.tolist()


def test_printed_tensors_of_one_number(read, content):
    table = read("loss,label\ntensor(0.5),tensor(0)\ntensor(-2.),tensor(1)\n")
    assert content(table) == ([[0.5], [-2]], ["tensor(0)", "tensor(1)"])
