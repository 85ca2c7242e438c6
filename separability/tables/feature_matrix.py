"""Columns as Points: numbers stay as they are, and text gives a 0/1 feature for each level."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from separability.evidence.reading import ReadSpec
from separability.points import (
    ArrayPoints,
    ExactRows,
    Indices,
    Matrix,
    Points,
    RoundedPoints,
    dense,
)
from separability.points.exact import over_common_denominator
from separability.tables.cells.arrays import check_dense
from separability.tables.cells.columns import Numbers
from separability.tables.cells.labels import Coded
from separability.tables.cells.numbers import unreduced_ratio

SPARSE_CELLS = 1 << 21
"""One-hot features that would make a dense table larger than this may be kept sparse."""
_MIN_SPARSE_WIDTH = 300
_STRIPE_ROWS = 4096


class _ExactColumns:
    """Gives the exact values of some rows and features, when it is called.

    Most features are exactly their doubles. The others, such as decimals, are read again from their
    columns.
    """

    def __init__(self, values: Matrix, parts: Mapping[int, Numbers], kept: Indices | None) -> None:
        """`parts` are the columns whose doubles are rounded, keyed by their first feature."""
        self.values, self.kept = values, kept
        self.readers = {first: part.exact for first, part in parts.items() if part.exact}
        self.is_vector = {first: part.values.ndim > 1 for first, part in parts.items()}
        self.first_of = {
            first + k: first for first, part in parts.items() for k in range(_length(part.values))
        }

    def __call__(self, rows: Indices, columns: Indices | None) -> ExactRows:
        features = list(range(self.values.shape[1])) if columns is None else columns.tolist()
        numerators = np.empty((len(rows), len(features)), object)
        denominators = [1] * len(features)
        if doubles := [k for k, j in enumerate(features) if j not in self.first_of]:
            part = ExactRows.from_floats(
                dense(self.values[rows][:, [features[k] for k in doubles]])
            )
            numerators[:, doubles] = part.numerators
            for k, denominator in zip(doubles, part.denominators, strict=True):
                denominators[k] = denominator
        source_rows = rows if self.kept is None else self.kept[rows]
        vectors = cache(lambda first: list(self.readers[first](source_rows)))
        remembered = lru_cache(maxsize=4096, typed=True)(unreduced_ratio)
        for k, j in enumerate(features):
            if (first := self.first_of.get(j)) is None:
                continue
            if self.is_vector[first]:
                cells = [vector[j - first] for vector in vectors(first)]
            else:
                cells = list(self.readers[j](source_rows))
            # Pixels and counts repeat a few numbers many times. For others, the cache only costs.
            convert = remembered if len(set(cells[:1000])) <= 300 else unreduced_ratio
            tops, bottom = over_common_denominator(list(map(convert, cells)))
            factor = math.gcd(bottom, *tops)
            numerators[:, k] = tops if factor == 1 else [top // factor for top in tops]
            denominators[k] = bottom // factor
        return ExactRows(numerators, denominators)


def _length(values: Any) -> int:
    """The number of features that a column of numbers or of vectors gives."""
    return int(values.shape[1]) if values.ndim > 1 else 1


def feature_count(record: ReadSpec) -> int:
    """The number of features that a record's columns give."""
    return sum(features_of(record, j) for j in record.features())


def features_of(record: ReadSpec, position: int) -> int:
    """The number of features that one column gives."""
    if position in record.levels:
        return len(record.coded_levels(position))
    return record.vectors.get(position, 1)


def encode(
    parts: Mapping[int, Numbers | Coded], record: ReadSpec, count: int, kept: Indices | None = None
) -> Points:
    """Encode the feature columns of `record`, whose numbers or levels are in `parts`.

    The columns have `count` rows, of which only the `kept` are used, or all if that is None.
    """
    rows = slice(None) if kept is None else kept
    count = count if kept is None else len(kept)
    numeric = {}  # the values of each numeric column, by the index of its first feature
    rounded = {}  # those among them whose doubles are not exact
    hot = []  # for each text column, the feature that is 1 in each row, or -1 if none is
    width = 0
    for j in record.features():
        part = parts[j]
        if isinstance(part, Numbers):
            numeric[width] = part.values[rows]
            if part.exact:
                rounded[width] = part
            width += _length(part.values)
        else:
            feature = {level: width + k for k, level in enumerate(record.coded_levels(j))}
            levels, codes = part
            hot.append(np.array([feature.get(level, -1) for level in levels])[codes[rows]])
            width += len(feature)
    stored = sum(map(_length, numeric.values())) + len(hot)  # nonzeros in a row, at most
    # Dense tables are solved faster, unless they are mostly zeros and wide, or very large.
    is_wide = count * width > SPARSE_CELLS and width > max(8 * stored, _MIN_SPARSE_WIDTH)
    is_very_large = count * width > 32 * SPARSE_CELLS and width > 4 * stored
    sparse = is_wide or is_very_large
    check_dense(count, stored if sparse else width)
    if not (hot or rounded) and len(numeric) == 1 and numeric[0].ndim > 1:
        return ArrayPoints(numeric[0])  # a single column of vectors needs no copy
    build_matrix = _sparse if sparse else _dense
    values = build_matrix(numeric, hot, (count, width))
    if not rounded:
        return ArrayPoints(values)
    return RoundedPoints(values, _ExactColumns(values, rounded, kept))


def _shared_matrix(columns: Sequence[Any], shape: tuple[int, int]) -> Matrix | None:
    """Return the matrix of doubles of which these columns are views, if there is one.

    The bulk CSV reader builds such a matrix, and using it saves a copy.
    """
    if len(columns) == 1 and columns[0].shape == shape and columns[0].dtype == np.float64:
        return columns[0]
    whole = columns[0].base if len(columns) == shape[1] > 0 else None
    if not isinstance(whole, np.ndarray) or whole.shape != shape or whole.dtype != np.float64:
        return None
    pairs = zip(columns, whole.T, strict=True)
    return whole if all(a.__array_interface__ == b.__array_interface__ for a, b in pairs) else None


def _dense(numeric: Mapping[int, Any], hot: Sequence[Indices], shape: tuple[int, int]) -> Matrix:
    if not hot and (whole := _shared_matrix(list(numeric.values()), shape)) is not None:
        return whole
    values = np.zeros(shape)
    # A stripe of rows stays in the cache while all its columns are written.
    for start in range(0, shape[0], _STRIPE_ROWS):
        stripe = values[start : start + _STRIPE_ROWS]
        for j, column in numeric.items():
            place = slice(j, j + column.shape[1]) if column.ndim > 1 else j
            stripe[:, place] = column[start : start + _STRIPE_ROWS]
    for features in hot:
        rows = np.flatnonzero(features >= 0)
        values[rows, features[rows]] = 1
    return values


def _sparse(numeric: Mapping[int, Any], hot: Sequence[Indices], shape: tuple[int, int]) -> Matrix:
    from scipy.sparse import csr_array

    count = shape[0]
    numeric = {
        first + k: column
        for first, values in numeric.items()
        for k, column in enumerate(values.reshape(count, -1).T)
    }
    columns = np.concatenate([*(np.full(count, j) for j in numeric), *hot])
    entries = np.concatenate([*numeric.values(), np.ones(count * len(hot))], dtype=np.float64)
    rows = np.tile(np.arange(count), len(numeric) + len(hot))
    stored = columns >= 0
    return csr_array((entries[stored], (rows[stored], columns[stored])), shape)
