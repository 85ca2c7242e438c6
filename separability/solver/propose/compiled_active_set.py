"""The active set, compiled, for many small problems that resemble each other.

It solves the problem of `active_set` with a QR factorisation that is updated at each pivot, and
starts from the support of an earlier problem. The first use compiles for some seconds.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from separability.points import Floats, Indices, Signs

F = TypeVar("F", bound=Callable[..., Any])

DEPENDENT = 1e-13
ZERO_RESIDUAL = 1e-13
LANES = 16
ENTERING = 7
"""Rows tried after each pricing. They take no more pivots than one at a time would."""


def kernel(function: F) -> F:
    """Compile, with a cache where one can be written. Fast math is safe: nothing here is proof."""
    options = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


@kernel
def _zeros(count: int, width: int) -> Floats:
    """A matrix that starts on a cache line, so that no vector load straddles two."""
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
    """(n, d), (n,) -> rows `(unit vector, 0, ..., 1)`, centres, scales, and the columns kept."""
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
    # Zeros before the last column spare every vector loop its slow, scalar end.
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
def _project_out(basis: Floats, count: int, vector: Floats, shares: Floats) -> float:
    """Remove the first `count` basis rows from the vector, note their shares, give its length.

    Four rows are measured and removed together, while they are in the nearest cache.
    """
    for j in range(0, count - 3, 4):
        p, q, r, s = basis[j], basis[j + 1], basis[j + 2], basis[j + 3]
        a = b = c = d = 0.0
        for i in range(len(vector)):
            a += p[i] * vector[i]
            b += q[i] * vector[i]
            c += r[i] * vector[i]
            d += s[i] * vector[i]
        shares[j], shares[j + 1], shares[j + 2], shares[j + 3] = a, b, c, d
        for i in range(len(vector)):
            vector[i] -= a * p[i] + b * q[i] + c * r[i] + d * s[i]
    for j in range(count - count % 4, count):
        p = basis[j]
        shares[j] = a = _dot(p, vector)
        for i in range(len(vector)):
            vector[i] -= a * p[i]
    return math.sqrt(_dot(vector, vector))


@kernel
def _append(
    basis: Floats, triangle: Floats, count: int, row: Floats, least: float, scratch: Floats
) -> bool:
    """Extend the factorisation, `support row j = Σ triangle[j, i] basis[i]`, unless dependent."""
    vector, shares = basis[count], triangle[count]
    for i in range(len(row)):
        vector[i] = row[i]
    length = _project_out(basis, count, vector, shares)
    if length < 0.03:
        length = _project_out(basis, count, vector, scratch)
        for i in range(count):
            shares[i] += scratch[i]
    if not length > least:
        return False
    shares[count] = length
    for i in range(len(row)):
        vector[i] /= length
    return True


@kernel
def _remove(basis: Floats, triangle: Floats, count: int, position: int, turns: Floats) -> None:
    """Drop a support row by Givens rotations. `basis[count - 1]` becomes the freed direction."""
    for j in range(position, count - 1):
        source, target = triangle[j + 1], triangle[j]
        for i in range(position):
            target[i] = source[i]
        carried = source[position]
        for i in range(position, j):
            target[i] = turns[0, i] * carried + turns[1, i] * source[i + 1]
            carried = turns[0, i] * source[i + 1] - turns[1, i] * carried
        target[j] = math.sqrt(carried**2 + source[j + 1] ** 2)
        cosine, sine = carried / target[j], source[j + 1] / target[j]
        turns[0, j], turns[1, j] = cosine, sine
        upper, lower = basis[j], basis[j + 1]
        for i in range(len(upper)):
            upper[i], lower[i] = (
                cosine * upper[i] + sine * lower[i],
                cosine * lower[i] - sine * upper[i],
            )


@kernel
def _least_squares(basis: Floats, triangle: Floats, count: int, solution: Floats) -> None:
    """The weights of the support that come nearest to the last unit vector."""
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
    """Whether the residual separates, the residual, the support and its weights."""
    size = rows.shape[1]
    basis, triangle, turns = _zeros(size, size), _zeros(size, size), _zeros(2, size)
    support, weights, target = np.empty(size, np.intp), np.zeros(size), _zeros(1, size)[0]
    residual, scratch, gains = _zeros(1, size)[0], np.zeros(size), np.empty(len(rows))
    residual[-1] = 1.0
    count = 0
    for index in start:
        if count < size and _append(basis, triangle, count, rows[index], 1e-7, scratch):
            support[count], weights[count] = index, 1.0 / len(start)
            count += 1
    _project_out(basis, count, residual, scratch)
    cleaned, separates = 1.0, False
    for _ in range(20 * size + 100):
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
            _remove(basis, triangle, count, leaving, turns)
            count -= 1
            for j in range(leaving, count):
                support[j], weights[j] = support[j + 1], max(weights[j + 1], 0.0)
            for i in range(size):
                residual[i] += basis[count, -1] * basis[count, i]
        length = math.sqrt(_dot(residual, residual))
        if length < 1e-2 * cleaned or length < 1e-5:
            # What is left after cancellation must be orthogonal to its own precision.
            cleaned = length = _project_out(basis, count, residual, scratch)
        if not length > ZERO_RESIDUAL or count == size:
            break
        _products(rows, len(rows), residual, gains)
        best = gains[_largest(gains)]
        if best < 0.9 * residual[-1]:
            separates = True
            break
        before = count
        for _ in range(ENTERING):
            entering = _largest(gains)
            gains[entering] = -1.0
            if count == size or _dot(rows[entering], residual) < 0.4 * best:
                continue
            least = DEPENDENT if count == before else 1e-3
            if _append(basis, triangle, count, rows[entering], least, scratch):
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
    """(n, d), (n,), distinct rows -> seems separable, the plane (d + 1,), support, weights."""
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
