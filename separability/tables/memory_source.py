"""Data in memory as a Source: arrays, lists, DataFrames and sparse matrices."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, option_name
from separability.evidence.reading import ReadSpec
from separability.tables.cells.arrays import (
    exact_array,
    is_native,
    library,
    widened_rounding,
)
from separability.tables.cells.columns import Cells, Column, Distinct, Native
from separability.tables.column_names import unique_names, with_stored_index
from separability.tables.matrix_source import (
    MatrixSource,
    array_source,
    check_shape,
    sparse_source,
    vector_column,
)
from separability.tables.options import DEFAULTS, FILE_OPTIONS, ReadOptions
from separability.tables.source import Source

_LABELS_RECORD = ReadSpec("arrays", 1)


def memory_source(X: Any, options: ReadOptions) -> Source:
    """Make a source of any container. Libraries are recognised without importing them."""
    if options is not DEFAULTS:
        for name in ("labels", *FILE_OPTIONS):
            if getattr(options, name) is not None:
                raise InputError(f"{option_name(name)} is for files, and X is in memory; omit it")
    if type(X) is np.ndarray and is_native(X.dtype):
        return _array_source(X, options)
    if library(X) == "dask" and hasattr(X, "chunks") and not hasattr(X._meta, "mask"):
        from separability.tables.formats.cluster import dask_source

        return dask_source(X.map_blocks(_as_declared, X.dtype, meta=X._meta), options.scheduler)
    if hasattr(X, "dask") and hasattr(X, "compute"):
        X = X.compute()
    if hasattr(X, "tocsr"):
        return sparse_source(X, ReadSpec("arrays", X.shape[-1]))
    if hasattr(X, "iloc"):
        return _frame_source(X.to_frame() if X.ndim == 1 else X, options)
    if library(X) in ("pyarrow", "polars") and _holds_lists(X):
        import pyarrow

        X = X.to_frame() if hasattr(X, "to_frame") else pyarrow.table([X], [""])
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        from separability.tables.formats.arrow_columns import arrow_source

        return with_stored_index(arrow_source(X))
    source = _array_source(exact_array(X, "X"), options)
    if isinstance(source, MatrixSource):
        source.precision = widened_rounding(X)
    return source


def _array_source(values: NDArray[Any], options: ReadOptions) -> Source:
    values = values[:, None] if values.ndim == 1 else values
    check_shape(values.shape, "X")
    return array_source(values, ReadSpec("arrays", values.shape[1]), bool(options.categorical))


def _holds_lists(array: Any) -> bool:
    """Whether an Arrow or Polars array holds lists.

    These must be read through Arrow, since one null makes their conversion to NumPy use floats.
    """
    return "list" in str(getattr(array, "type", None) or getattr(array, "dtype", "")).lower()


def _as_declared(chunk: Any, dtype: np.dtype[Any]) -> Any:
    """Refuse a chunk whose type is not that of its Dask array, which Dask does not check."""
    if np.ma.is_masked(chunk) or not np.can_cast(chunk.dtype, dtype, "equiv"):
        what = "masked values" if np.ma.is_masked(chunk) else f"values of type {chunk.dtype}"
        raise InputError(f"a chunk of X holds {what}, which X does not declare; pass X.compute()")
    return chunk


def _frame_source(frame: Any, options: ReadOptions) -> Source:
    """Make a source of a pandas DataFrame: one matrix if it is sparse or of one float type."""
    count, width = frame.shape
    record, types = ReadSpec("arrays", width), set(frame.dtypes)
    dtype = types.pop() if len(types) == 1 else None
    if getattr(dtype, "fill_value", None) == 0 and not options.categorical:
        source = sparse_source(frame.sparse.to_coo(), record)
    elif dtype is not None and is_native(dtype) and dtype.kind == "f":
        source = array_source(frame.to_numpy(), record, bool(options.categorical))
    else:
        source = Source(record, count, [_series_column(series) for _, series in frame.items()])
    source.header = unique_names(frame.columns)
    return with_stored_index(source)


def _series_column(series: Any) -> Column:
    """Make a column of a pandas Series. A Categorical is always text, and keeps its order."""
    if is_native(series.dtype) or series.dtype.kind == "c":
        return vector_column(series.to_numpy())
    # Numbers never pass through `factorize`, which rounds some types to doubles.
    is_nested = re.search("list|struct<|map<|tensor", str(series.dtype))  # in Arrow's types
    if series.dtype == object or series.dtype.kind in "iuf" or is_nested:
        return Cells(series.tolist())
    codes, values = series.factorize(use_na_sentinel=False)
    column = Distinct((values.tolist(), codes), text=series.dtype.name == "category" or None)
    if column.text:
        column.categories, column.ordered = series.dtype.categories.tolist(), series.dtype.ordered
    return column


def _is_nested(value: Any) -> bool:
    """Whether an item of a list is itself a list or an array."""
    is_array = hasattr(value, "shape") and not isinstance(value, np.generic)
    return is_array or isinstance(value, list | tuple)


def memory_labels(y: Any) -> Source:
    """Make a source of one column from the labels that were passed as y."""
    record = _LABELS_RECORD
    if type(y) is np.ndarray and y.ndim == 1 and is_native(y.dtype):
        return Source(record, len(y), [Native(y)])
    if hasattr(y, "dask"):
        y = y.compute()
    if hasattr(y, "iloc") and y.shape[1:] in ((), (1,)):
        series = y if y.ndim == 1 else y.iloc[:, 0]
        name = [series.name] if isinstance(series.name, str) else []
        return Source(record, len(series), [_series_column(series)], name)
    if isinstance(y, list | tuple) and not (y and _is_nested(y[0])):
        return Source(record, len(y), [Cells(y)])
    values = exact_array(y, "y")
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise InputError(
            f"y has shape {values.shape}; give one label a row. If y is one-hot, that is "
            "y.argmax(axis=1)"
        )
    return Source(record, len(values), [vector_column(values.reshape(-1))])


def index_warnings(X: Any, y: Any) -> list[str]:
    """Warn if pandas labels have the index of X in another order, since they match by position."""
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or hasattr(X, "dask") or hasattr(y, "dask"):
        return []
    rows, labels = X.index, y.index
    if len(rows) != len(labels) or rows.equals(labels) or rows.nlevels != labels.nlevels:
        return []
    if not (rows.isin(labels).all() and labels.isin(rows).all()):
        return []
    return [
        "X and y have the same index in another order, and are matched by position; pass "
        "y.loc[X.index] to match them by the index, or y.to_numpy() if the positions are right"
    ]
