"""The active-set method, compiled with numba, for many small problems that resemble each other.

It solves the least-squares problem of `active_set`, with a QR factorisation of the support that is
updated at each pivot. It can start from the support of an earlier problem. The first use takes some
seconds to compile.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from separability.points import Floats, Indices, Signs

F = TypeVar("F", bound=Callable[..., Any])

MIN_NEW_LENGTH = 1e-13
"""A row nearer than this to the span of the support counts as dependent, and does not enter."""
ZERO_RESIDUAL = 1e-13
LANES = 16
"""Rows are padded to a multiple of this many entries, to suit vector instructions."""
ENTERING_ROWS = 7
"""Up to this many rows enter after each scan of all rows. That saves scans, and takes no more
pivots than entering one at a time.
"""


def kernel(function: F) -> F:
    """Compile a function, with a cache if one can be written. Fast math is safe for a proposal."""
    options = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


@kernel
def _zeros(count: int, width: int) -> Floats:
    """A zero matrix that starts on a cache line, so that no vector load straddles two lines."""
    space = np.zeros(count * width + 8)
    first = -np.intp(space.ctypes.data) // 8 % 8
    return space[first : first + count * width].reshape(count, width)


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _largest(numbers: Floats) -> int:
    place = 0
    for i in range(len(numbers)):
        if numbers[i] > numbers[place]:
            place = i
    return place


@kernel
def _condition(values: Floats, signs: Signs) -> tuple[Floats, Floats, Floats, Indices]:
    """Standardise (n, d) values with (n,) signs. Returns rows, centres, scales and the columns
    kept.

    Each row is a signed row of length 1, then padding zeros, then a 1.
    """
    count, width = values.shape
    centre, spread = np.zeros(width), np.zeros(width)
    for i in range(count):
        for j in range(width):
            centre[j] += values[i, j]
    for j in range(width):
        centre[j] /= count
    for i in range(count):
        for j in range(width):
            spread[j] += (values[i, j] - centre[j]) ** 2
    kept = np.empty(width, np.intp)
    size = 0
    for j in range(width):
        if 1e-26 * count * centre[j] ** 2 + 1e-290 < spread[j] < 1e300:
            kept[size], centre[size], spread[size] = j, centre[j], spread[j]
            size += 1
    unit = 1 / math.sqrt(size + 1)
    for j in range(size):
        spread[j] = unit * math.sqrt(count / spread[j])
    # The padding spares every vectorised loop its slow, scalar remainder.
    rows = _zeros(count, (size + 1) // LANES * LANES + LANES)
    for i in range(count):
        source, target, sign = values[i], rows[i], float(signs[i])
        if size < width:
            for j in range(size):
                target[j] = source[np.uintp(kept[j])]
            source = target
        for j in range(size):
            target[j] = sign * (source[j] - centre[j]) * spread[j]
        target[size] = sign * unit
        # Rows of equal length need a quarter fewer pivots.
        shrink = 1 / math.sqrt(_dot(target, target))
        for j in range(size + 1):
            target[j] *= shrink
        target[-1] = 1.0
    return rows, centre, spread, kept[:size]


@kernel
def _products(matrix: Floats, count: int, vector: Floats, out: Floats) -> None:
    """`out = matrix[:count] @ vector`. Four rows at a time share each load of the vector."""
    for j in range(0, count - 3, 4):
        a = b = c = d = 0.0
        for i in range(len(vector)):
            a += matrix[j, i] * vector[i]
            b += matrix[j + 1, i] * vector[i]
            c += matrix[j + 2, i] * vector[i]
            d += matrix[j + 3, i] * vector[i]
        out[j], out[j + 1], out[j + 2], out[j + 3] = a, b, c, d
    for j in range(count - count % 4, count):
        out[j] = _dot(matrix[j], vector)


@kernel
def _project_out(basis: Floats, count: int, vector: Floats, projections: Floats) -> float:
    """Orthogonalise the vector against the first `count` basis rows, and return its new length.

    The coefficients go to `projections`. Four rows are handled together, while they are in the
    cache.
    """
    for j in range(0, count - 3, 4):
        p, q, r, s = basis[j], basis[j + 1], basis[j + 2], basis[j + 3]
        a = b = c = d = 0.0
        for i in range(len(vector)):
            a += p[i] * vector[i]
            b += q[i] * vector[i]
            c += r[i] * vector[i]
            d += s[i] * vector[i]
        projections[j], projections[j + 1], projections[j + 2], projections[j + 3] = a, b, c, d
        for i in range(len(vector)):
            vector[i] -= a * p[i] + b * q[i] + c * r[i] + d * s[i]
    for j in range(count - count % 4, count):
        p = basis[j]
        projections[j] = a = _dot(p, vector)
        for i in range(len(vector)):
            vector[i] -= a * p[i]
    return math.sqrt(_dot(vector, vector))


@kernel
def _append(
    basis: Floats, triangle: Floats, count: int, row: Floats, min_length: float, scratch: Floats
) -> bool:
    """Add a row to the factorisation, or return False if it is dependent on the support.

    The factorisation is `support row j = Σ triangle[j, i] basis[i]`, with an orthonormal basis.
    """
    vector, projections = basis[count], triangle[count]
    for i in range(len(row)):
        vector[i] = row[i]
    length = _project_out(basis, count, vector, projections)
    # After heavy cancellation, Gram-Schmidt needs a second pass to stay orthogonal.
    if length < 0.03:
        length = _project_out(basis, count, vector, scratch)
        for i in range(count):
            projections[i] += scratch[i]
    if not length > min_length:
        return False
    projections[count] = length
    for i in range(len(row)):
        vector[i] /= length
    return True


@kernel
def _remove(basis: Floats, triangle: Floats, count: int, position: int, rotations: Floats) -> None:
    """Drop a support row by Givens rotations. `basis[count - 1]` becomes the freed direction."""
    for j in range(position, count - 1):
        source, target = triangle[j + 1], triangle[j]
        for i in range(position):
            target[i] = source[i]
        carried = source[position]
        for i in range(position, j):
            target[i] = rotations[0, i] * carried + rotations[1, i] * source[i + 1]
            carried = rotations[0, i] * source[i + 1] - rotations[1, i] * carried
        target[j] = math.sqrt(carried**2 + source[j + 1] ** 2)
        cosine, sine = carried / target[j], source[j + 1] / target[j]
        rotations[0, j], rotations[1, j] = cosine, sine
        upper, lower = basis[j], basis[j + 1]
        for i in range(len(upper)):
            upper[i], lower[i] = (
                cosine * upper[i] + sine * lower[i],
                cosine * lower[i] - sine * upper[i],
            )


@kernel
def _least_squares(basis: Floats, triangle: Floats, count: int, solution: Floats) -> None:
    """Write to `solution` the support's weights whose sum is nearest to the last unit vector."""
    for j in range(count):
        solution[j] = basis[j, -1]
    for j in range(count - 1, -1, -1):
        row = triangle[j]
        weight = solution[j] / row[j]
        solution[j] = weight
        for i in range(j):
            solution[i] -= weight * row[i]


@kernel
def _pivot(rows: Floats, start: Indices) -> tuple[bool, Floats, Indices, Floats]:
    """Run the method. Returns whether the residual separates, the residual, the support and its
    weights.
    """
    size = rows.shape[1]
    basis, triangle, rotations = _zeros(size, size), _zeros(size, size), _zeros(2, size)
    support, weights, target = np.empty(size, np.intp), np.zeros(size), _zeros(1, size)[0]
    residual, scratch, gains = _zeros(1, size)[0], np.zeros(size), np.empty(len(rows))
    residual[-1] = 1.0
    count = 0
    for index in start:
        if count < size and _append(basis, triangle, count, rows[index], 1e-7, scratch):
            support[count], weights[count] = index, 1.0 / len(start)
            count += 1
    _project_out(basis, count, residual, scratch)
    clean_length, separates = 1.0, False
    for _ in range(20 * size + 100):
        # Move towards the least-squares weights, and drop each row whose weight reaches 0.
        while True:
            _least_squares(basis, triangle, count, target)
            step, leaving = 1.0, -1
            for j in range(count):
                if target[j] < 0 and weights[j] <= step * (weights[j] - target[j]):
                    step, leaving = weights[j] / (weights[j] - target[j]), j
            for j in range(count):
                weights[j] += step * (target[j] - weights[j])
            if leaving < 0:
                break
            _remove(basis, triangle, count, leaving, rotations)
            count -= 1
            for j in range(leaving, count):
                support[j], weights[j] = support[j + 1], max(weights[j + 1], 0.0)
            for i in range(size):
                residual[i] += basis[count, -1] * basis[count, i]
        length = math.sqrt(_dot(residual, residual))
        if length < 1e-2 * clean_length or length < 1e-5:
            # The residual has shrunk so far that old rounding errors matter, so orthogonalise it
            # again.
            clean_length = length = _project_out(basis, count, residual, scratch)
        if not length > ZERO_RESIDUAL or count == size:
            break
        _products(rows, len(rows), residual, gains)
        best = gains[_largest(gains)]
        if best < 0.9 * residual[-1]:
            separates = True
            break
        before = count
        for _ in range(ENTERING_ROWS):
            entering = _largest(gains)
            gains[entering] = -1.0
            if count == size or _dot(rows[entering], residual) < 0.4 * best:
                continue
            min_length = MIN_NEW_LENGTH if count == before else 1e-3
            if _append(basis, triangle, count, rows[entering], min_length, scratch):
                support[count], weights[count] = entering, 0.0
                share = _dot(basis[count], residual)
                for i in range(size):
                    residual[i] -= share * basis[count, i]
                count += 1
        if count == before:
            break
    return separates, residual, support[:count], weights[:count]


@kernel
def solve(values: Floats, signs: Signs, start: Indices) -> tuple[bool, Floats, Indices, Floats]:
    """Propose a verdict on (n, d) values with (n,) signs, from a `start` of distinct rows.

    Returns whether the rows seem separable, the plane (d + 1,), the support and its weights.
    """
    rows, centre, scale, kept = _condition(values, signs)
    separates, residual, support, weights = _pivot(rows, start)
    for j in range(len(support)):
        weights[j] *= abs(rows[support[j], len(kept)])  # undo the row's scaling
    plane = np.zeros(values.shape[1] + 1)
    plane[-1] = -residual[len(kept)] / math.sqrt(len(kept) + 1)
    for j in range(len(kept)):
        plane[kept[j]] = -residual[j] * scale[j]
        plane[-1] -= plane[kept[j]] * centre[j]
    return separates and math.isfinite(plane[-1]), plane, support, weights
