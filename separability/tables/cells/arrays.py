"""NumPy arrays of numbers: making them from other containers without loss, and testing them."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError, Option
from separability.support import limits
from separability.support.text import counted

EXACT_INTEGERS = 2**53
"""A double holds every integer up to this size exactly."""

_PLAIN_ROW_TYPES = {list, tuple, np.ndarray, int, float, bool, str}


def library(value: Any) -> str:
    """The package that defines a value's type."""
    return type(value).__module__.partition(".")[0]


def exact_array(data: Any, name: str) -> NDArray[Any]:
    """Convert any container to an array of exactly its values. Masked ones become NaN or None.

    `name` is what a refusal calls the data, such as "X".
    """
    if hasattr(data, "dask") and hasattr(data, "compute"):
        data = data.compute()
    if hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, np.ndarray):
        return _unmasked(data)
    if hasattr(data, "detach"):
        return _from_tensor(data, name)
    if hasattr(data, "__array__"):
        return _converted(data, name)
    if isinstance(data, str | bytes | Mapping | set) or not hasattr(data, "__len__"):
        is_iterator = isinstance(data, Iterable) and iter(data) is data
        kind = "an iterator" if is_iterator else f"of type {type(data).__name__}"
        raise InputError(f"{name} is {kind}; give an array, a list or a DataFrame")
    return _from_rows(data, name)


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    """Return a plain array or memory map, of a standard type and with masked entries missing."""
    if hasattr(values, "mask") and np.ma.is_masked(values):
        if values.dtype.kind == "f":
            return np.asarray(np.ma.filled(values, np.nan))
        return np.array(values.tolist(), object)
    is_user_defined = values.dtype.isbuiltin == 2
    if is_user_defined and library(values.dtype.type(0)) == "ml_dtypes":
        return values.astype(np.float32)  # bfloat16 and narrower types, as JAX holds them
    return values if isinstance(values, np.memmap) else np.asarray(values)


def _from_tensor(tensor: Any, name: str) -> NDArray[Any]:
    """Convert a PyTorch tensor. A 32-bit float holds every bfloat16 and 8-bit float exactly."""
    try:
        tensor = tensor.detach()
        tensor = tensor.cpu() if hasattr(tensor, "cpu") else tensor
        if "sparse" in str(getattr(tensor, "layout", "")):
            tensor = tensor.to_dense()
        if "bfloat16" in str(tensor.dtype) or "float8" in str(tensor.dtype):
            tensor = tensor.float()
        return np.asarray(tensor.numpy() if hasattr(tensor, "numpy") else tensor)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"{name} cannot be made a NumPy array: {error}") from None


def _may_be_rounded(values: NDArray[Any]) -> bool:
    """Whether some floats are so large that they may be integers which a conversion has rounded.

    NumPy converts integers to floats when it puts them beside floats or missing values.
    """
    return values.dtype.kind == "f" and bool((np.abs(values, dtype=float) >= EXACT_INTEGERS).any())


def _converted(data: Any, name: str) -> NDArray[Any]:
    """Convert a container through its `__array__`, which may round numbers or drop a mask."""
    try:
        values = np.asanyarray(data)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be made a NumPy array: {error}") from None
    mask = getattr(data, "mask", None)
    if isinstance(mask, np.ndarray) and mask.shape == values.shape and mask.dtype == bool:
        values = np.ma.masked_array(values, mask)
    declared = getattr(data, "dtype", None)
    kept_its_type = isinstance(declared, np.dtype) and declared == values.dtype
    if not kept_its_type and _may_be_rounded(values):
        for method in ("to_pylist", "to_list", "tolist"):
            if hasattr(data, method):
                return np.array(getattr(data, method)(), object)
        raise InputError(
            f"{name} is of type {type(data).__name__}, whose conversion to floats may round its "
            "numbers past 2^53; give a NumPy array, a list or a pandas DataFrame"
        )
    return _unmasked(values)


def _from_rows(rows: Sequence[Any], name: str) -> NDArray[Any]:
    """Convert a sequence of rows, whose cells or rows may themselves be arrays or tensors."""
    first = next(iter(rows), None)
    if isinstance(first, list | tuple) and any(hasattr(cell, "detach") for cell in first):
        rows = [[_plain(cell, name) for cell in row] for row in rows]
    if not _PLAIN_ROW_TYPES.issuperset(map(type, rows)):
        rows = [_plain(row, name) for row in rows]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a masked entry becomes NaN, which is missing too
            values = np.array(rows)
    except (ValueError, TypeError, RuntimeError, np.ma.MaskError):
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
        row = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
        if row is None:
            raise InputError(f"{name} is nested too deeply; give one number a cell") from None
        raise InputError(
            f"row {row} of {name} has {counted(lengths[row], 'value')} but row 0 has "
            f"{lengths[0]}; give every row the same length"
        ) from None
    is_text = values.dtype.kind in "US"  # NumPy has then turned any numbers into text too
    return np.array(rows, object) if is_text or _may_be_rounded(values) else values


def _plain(row: Any, name: str) -> Any:
    """Convert a row or a cell of another library to an array or a Python number."""
    is_container = any(hasattr(row, method) for method in ("__array__", "detach", "toarray"))
    if not is_container or isinstance(row, np.generic):
        return row
    values = exact_array(row, f"a row of {name}")
    return values if values.ndim else values.item()


def is_native(dtype: Any) -> bool:
    """Whether this is a NumPy type of booleans, integers or floats, of at most 64 bits."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8


def are_exact_doubles(integers: NDArray[Any]) -> bool:
    """Whether these integers are all so small that doubles hold them exactly."""
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0))) <= EXACT_INTEGERS


def surely_finite(values: NDArray[Any]) -> bool:
    """A quick test that all entries are finite. False means only that they must be examined.

    A sum of squares is finite only if every entry is, and BLAS computes it in one pass.
    """
    if values.dtype.kind != "f":
        return True
    if values.dtype.char not in "fd" or not (values.flags.forc and values.dtype.isnative):
        return False
    flat = values.ravel("K")
    return bool(np.vdot(flat, flat) < np.inf)


def binary_rounding(dtype: np.dtype[Any]) -> float:
    """The relative rounding error of a float type; 0 for other types."""
    significant_bits = {2: 11, 4: 24}.get(dtype.itemsize, 53)
    return 2.0**-significant_bits if dtype.kind == "f" else 0.0


def widened_rounding(data: Any) -> float:
    """The relative rounding error of a float type that `exact_array` widens to 32 bits; else 0."""
    name = str(getattr(data, "dtype", ""))
    significant_bits = {"bfloat16": 8, "float8_e4m3": 4, "float8_e5m2": 3}
    return next((2.0**-bits for kind, bits in significant_bits.items() if kind in name), 0.0)


def check_dense(rows: int, columns: int) -> None:
    """Refuse to build a dense table with more cells than the limit."""
    if rows * columns > limits.DENSE_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are more than the limit of "
            f"{limits.DENSE_CELLS:,} cells in memory; leave columns out with {Option('drop')}, "
            "or save the numbers as .npy or Parquet, which are streamed"
        )
