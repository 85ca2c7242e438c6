"""Containers whose own conversion to NumPy would lose digits or masks."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix

from separability.errors import InputError
from separability.questions.inputs import as_table

BIG = 1_700_000_000_000_000_001
MASKED = np.ma.array([[1, 2], [3, 4], [5, 6]], mask=[[0, 0], [0, 1], [0, 0]])


class Tensor:
    """Refuses what a PyTorch tensor refuses."""

    def __init__(self, values, dtype="torch.bfloat16", requires_grad=True):
        self.values, self.dtype, self.requires_grad = np.float32(values), dtype, requires_grad
        self.shape, self.ndim = self.values.shape, self.values.ndim

    def detach(self):
        return Tensor(self.values, self.dtype, False)

    def float(self):
        return Tensor(self.values, "torch.float32", self.requires_grad)

    def numpy(self):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")
        if self.dtype == "torch.bfloat16":
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self.values

    def __array__(self, *_, **__):
        return self.numpy()

    def __len__(self):
        return len(self.values)

    def tolist(self):
        return self.values.tolist()


class Container:
    def __init__(self, values, **attributes):
        self.values = values
        vars(self).update(attributes)

    def __array__(self, *_, **__):
        return self.values


def test_tensors(take, content):
    rows = [[0.25, -3.5], [2.0**100, 1]]
    tensors = [Tensor(row) for row in rows]
    cells = np.empty(2, object)
    cells[0], cells[1] = tensors
    for X in Tensor(rows), tensors, cells, [[Tensor(x) for x in row] for row in rows]:
        for y in Tensor([0, 1]), [Tensor(0), Tensor(1)]:
            assert content(take(X, y)) == (rows, ["0", "1"])


def test_a_dask_dataframe_keeps_its_integers(take, content):
    frame = dd.from_pandas(pd.DataFrame({"t": [BIG, BIG + 2], "x": 0.5, "y": [0, 1]}), 2)
    for X, y in (frame, "y"), (frame[["t", "x"]], frame["y"]):
        assert content(take(X, y)) == ([[BIG, 0.5], [BIG + 2, 0.5]], ["0", "1"])


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize(
    "wrap",
    [
        list,
        lambda values: [list(row) for row in values],
        lambda values: da.from_array(values, chunks=2),
        lambda values: da.ma.masked_equal(da.from_array(values.data, chunks=2), 4),
        Container,
        lambda values: Container(values.data, mask=values.mask),
    ],
)
def test_masks(take, content, wrap, dtype):
    X = wrap(MASKED.astype(dtype))
    with pytest.raises(InputError, match=r"row 1, column 1 .* is missing"):
        as_table(X, [0, 1, 1])
    assert content(take(X, [0, 1, 1], missing="drop-rows"))[0] == [[1, 2], [5, 6]]


@pytest.mark.parametrize("chunk", [MASKED.astype(float), np.full((3, 2), BIG)])
def test_a_dask_array_that_hides_what_it_holds(chunk):
    X = da.zeros((3, 2)).map_blocks(lambda _: chunk, meta=np.zeros((0, 0)))
    with pytest.raises(InputError, match=r"pass X\.compute\(\)"):
        as_table(X, [0, 1, 1])


def test_numpy_scalars_beside_integers_that_they_round_to(take, content):
    numbers = [np.float64(2**120), 2**120 + 2**61 - 1]
    assert content(take([[x] for x in numbers], [0, 1]))[0] == [[2**120], [numbers[1]]]
    assert len(take([[0], [1]], numbers).classes) == 2


@pytest.mark.parametrize(
    "wrap",
    [
        pa.array,
        lambda v: pa.chunked_array([v]),
        lambda v: pd.array(v, "Int64"),
        lambda v: pd.Index(v, "Int64"),
    ],
)
def test_integers_beside_nulls(take, content, wrap):
    values = wrap([BIG, None, BIG + 2])
    assert content(take(values, [0, 1, 1], missing="drop-rows"))[0] == [[BIG], [BIG + 2]]
    assert take([1, 2, 3], values, missing="drop-rows").classes == (BIG, BIG + 2)


def test_an_arrow_array_of_lists(take, content):
    X = pa.array([[BIG, 1], [2, 3], [None, 4]])
    assert content(take(X, [0, 1, 1], missing="drop-rows"))[0] == [[BIG, 1], [2, 3]]


def test_sparse_rows_in_cells(take, content):
    X = pd.Series([csr_matrix([[0, 1]]), csr_matrix([[2, 3]])])
    assert content(take(X, [0, 1]))[0] == [[0, 1], [2, 3]]


def test_a_masked_label(take):
    assert take([1, 2, 3], [0, np.ma.masked, 1], missing="drop-rows").kept.tolist() == [0, 2]


def test_a_container_that_may_have_rounded():
    values = np.array([[BIG, 0.5], [BIG + 2, 0.5]])
    with pytest.raises(InputError, match=r"may round its numbers past 2\^53"):
        as_table(Container(values), [0, 1])
    assert as_table(Container(values, dtype=values.dtype), [0, 1]).points.shape == (2, 2)


def test_bytes_that_are_not_text_do_not_merge():
    with pytest.raises(InputError, match="not UTF-8"):
        as_table(pd.DataFrame({"g": [b"\xfe", b"\xff"]}), [0, 1])


def test_a_stored_index_is_no_feature(take):
    assert take(pd.DataFrame({"x": [1, 2], "__index_level_0__": [5, 9]}), [0, 1]).columns == ["x"]
