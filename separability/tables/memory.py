"""Data in memory: arrays, lists, DataFrames and sparse matrices."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.checker.readers.digest import values_digest
from separability.errors import InputError
from separability.evidence.reading import ReadSpec
from separability.points import ArrayPoints
from separability.support.text import counted
from separability.tables.assembly import assemble
from separability.tables.columns import EXACT_INTEGERS, Cells, Column, Distinct, binary_rounding
from separability.tables.labels import code_array, given_labels
from separability.tables.layout import unique_names
from separability.tables.matrix import (
    MatrixSource,
    array_source,
    check_shape,
    is_native,
    surely_finite,
    vector_column,
)
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.source import Source
from separability.tables.table import Table


def from_arrays(X: Any, y: Any, options: ReadOptions = DEFAULTS) -> Table:
    """Label the rows of X. Where X has named columns, y may be the name of one.

    >>> table = from_arrays([[1, "a"], [2.5, "b"]], ["yes", "no"])
    >>> table.columns, table.classes
    (['column 1', 'column 2=a', 'column 2=b'], ('no', 'yes'))
    """
    if options is DEFAULTS and (table := _clean_arrays(X, y)):
        return table
    source = _source(X, options)
    if isinstance(y, str) and source.header:
        options, y = replace(options, label=y), None
    else:
        source.label_source = _label_source(y)
    return assemble(source, options, partial(values_digest, X, y))


def _clean_arrays(X: Any, y: Any) -> Table | None:
    """The table of two NumPy arrays with nothing to report, in a few microseconds and one pass."""
    if not (type(X) is type(y) is np.ndarray and X.ndim == 2 and y.shape == X.shape[:1]):
        return None
    if not (X.size and is_native(X.dtype) and is_native(y.dtype) and surely_finite(X)):
        return None
    values, codes = code_array(y)
    if len(values) != 2 or len((labels := given_labels(values, codes)).classes) != 2:
        return None
    record = ReadSpec("arrays", X.shape[1])
    digest = partial(values_digest, X, y)
    return Table(ArrayPoints(X), labels, record, digest, rounding=binary_rounding(X.dtype))


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _source(X: Any, options: ReadOptions) -> Source:
    if hasattr(X, "tocsr"):
        return _sparse_source(X)
    if hasattr(X, "iloc") and not hasattr(X, "dask"):
        return _frame_source(X.to_frame() if X.ndim == 1 else X, options)
    if _library(X) == "dask" and hasattr(X, "chunks"):
        from separability.tables.cluster import dask_source

        return dask_source(X, options.scheduler)
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        from separability.tables.formats.parquet import arrow_source

        return arrow_source(X)
    values = _as_array(X, "X")
    values = values[:, None] if values.ndim == 1 else values
    check_shape(values.shape, "X")
    return array_source(values, ReadSpec("arrays", values.shape[1]), bool(options.categorical))


def _as_array(data: Any, name: str) -> NDArray[Any]:
    """An array with exactly the values given."""
    if hasattr(data, "mask") and isinstance(data, np.ndarray):
        return np.array(data.tolist(), object) if np.ma.is_masked(data) else np.asarray(data)
    if hasattr(data, "__array__"):
        try:
            return data if isinstance(data, np.memmap) else np.asarray(data)
        except (TypeError, RuntimeError) as error:
            raise InputError(f"{name} cannot be made a NumPy array: {error}") from None
    if isinstance(data, str | bytes | Mapping | set) or not hasattr(data, "__len__"):
        kind = "an iterator" if isinstance(data, Iterable) and iter(data) is data else None
        raise InputError(
            f"{name} is {kind or f'of type {type(data).__name__}'}; give an array, a list or a "
            "DataFrame"
        )
    try:
        values = np.array(data)
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in data]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
        if row is None:
            raise InputError(f"{name} is nested too deeply; give one number a cell") from None
        raise InputError(
            f"row {row} of {name} has {counted(lengths[row], 'value')} but row 0 has "
            f"{lengths[0]}; give every row the same length"
        ) from None
    # NumPy rounds large integers beside floats, and prints numbers beside text.
    rounded = values.dtype.kind == "f" and (np.abs(values, dtype=float) >= EXACT_INTEGERS).any()
    return np.array(data, object) if rounded or values.dtype.kind in "US" else values


def _sparse_source(X: Any) -> Source:
    from scipy.sparse import csr_array

    check_shape(X.shape, "X")
    if not is_native(X.dtype):
        raise InputError(f"the sparse matrix has type {X.dtype}; convert it with .astype(float)")
    values = csr_array(X)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    record = ReadSpec("arrays", X.shape[1])
    return MatrixSource(record, X.shape[0], whole=ArrayPoints(values), dtype=values.dtype)


def _frame_source(frame: Any, options: ReadOptions) -> Source:
    count, width = frame.shape
    record, types = ReadSpec("arrays", width), set(frame.dtypes)
    dtype = types.pop() if len(types) == 1 else None
    if getattr(dtype, "fill_value", None) == 0 and not options.categorical:
        source = _sparse_source(frame.sparse.to_coo())
    elif dtype is not None and is_native(dtype) and dtype.kind == "f":
        source = array_source(frame.to_numpy(), record, bool(options.categorical))
    else:
        source = Source(record, count, [_series_column(series) for _, series in frame.items()])
    source.header = unique_names(frame.columns)
    return source


def _series_column(series: Any) -> Column:
    if is_native(series.dtype) or series.dtype.kind == "c":
        return vector_column(series.to_numpy())
    # Numbers never pass through `factorize`, which rounds some types to doubles.
    if series.dtype == object or series.dtype.kind in "iuf":
        return Cells(series.tolist())
    codes, values = series.factorize(use_na_sentinel=False)
    return Distinct((values.tolist(), codes), text=series.dtype.name == "category" or None)


def _label_source(y: Any) -> Source:
    record = ReadSpec("arrays", 1)
    if hasattr(y, "dask"):
        y = y.compute()
    if hasattr(y, "iloc") and y.shape[1:] in ((), (1,)):
        series = y if y.ndim == 1 else y.iloc[:, 0]
        name = [series.name] if isinstance(series.name, str) else []
        return Source(record, len(series), [_series_column(series)], name)
    if isinstance(y, list | tuple) and not (y and hasattr(y[0], "__len__") and np.ndim(y[0])):
        return Source(record, len(y), [Cells(y)])
    values = _as_array(y, "y")
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise InputError(
            f"y has shape {values.shape}; give one label a row, such as y.argmax(axis=1) for "
            "one-hot labels"
        )
    return Source(record, len(values), [vector_column(values.reshape(-1))])
