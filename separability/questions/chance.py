"""How likely separation is by chance alone, and the warning that a data set has few rows."""

from decimal import MIN_EMIN, ROUND_CEILING, Context
from fractions import Fraction

import numpy as np

from separability.points import ArrayPoints, Floats, Points, RoundedPoints, dense
from separability.points.exact import Integers
from separability.support.text import counted

MIN_NOTABLE_CHANCE = 0.01
"""Users are warned if random classes are separable with at least this probability."""
_MAX_RANK_CELLS = 1 << 23
_MAX_RANK_PRODUCTS = 10**10
"""A matrix with more cells, or whose Gram matrix takes more products, is taken as of full rank."""
_MAX_EXACT_CELLS = 300_000
"""The exact rank is computed for at most this many stored numbers."""
_COMPUTED_CELL_COST = 50
"""A number that must first be computed, such as a network's feature, counts as this many."""
_MAX_GRAM_SIDE = 1000


def rank(points: Points, intercept: bool) -> int:
    """The rank of the columns, among which is a column of ones if there is an `intercept`.

    Where the rank is too costly to find, an upper bound on it is returned. Cover's probability
    then remains an upper bound too.

    >>> one_hot = ArrayPoints(np.array([[1, 0], [0, 1], [1, 0], [0, 1]]))
    >>> rank(one_hot, intercept=True), rank(one_hot, intercept=False)
    (2, 2)
    """
    rows, columns = points.shape
    cells = rows * columns
    full = min(rows, columns + intercept)
    if cells > _MAX_RANK_CELLS or cells * full > _MAX_RANK_PRODUCTS:
        return full
    values = np.hstack([dense(points.floats(slice(None))), np.ones((rows, int(intercept)))])
    if np.isfinite(values).all() and _has_full_rank(values):
        return full
    is_stored = isinstance(points, ArrayPoints | RoundedPoints)
    if (
        cells * (1 if is_stored else _COMPUTED_CELL_COST) <= _MAX_EXACT_CELLS
        and not points.irrational
    ):
        ones = np.ones((rows, int(intercept)), object)
        return _exact_rank(np.hstack([points.exact(np.arange(rows)).numerators, ones]))
    # Most dependent columns are one-hot or 0. So find the exact rank of the columns of small whole
    # numbers, whose Gram matrix is exact in doubles, and count every other column as independent.
    values = values[:, values.any(axis=0)]
    is_whole = ((values == values.round()) & (np.abs(values) < 2**14)).all(axis=0)
    whole = values[:, is_whole]
    if not 0 < min(whole.shape) <= _MAX_GRAM_SIDE:
        return min(full, values.shape[1])
    return min(full, _exact_rank(_gram(whole).astype(np.int64)) + int((~is_whole).sum()))


def _gram(values: Floats) -> Floats:
    """The smaller of the two Gram matrices, which has the rank of the values."""
    return values.T @ values if values.shape[0] >= values.shape[1] else values @ values.T


def _has_full_rank(values: Floats) -> bool:
    """Whether doubles show a full rank. If they do not, it may still be full."""
    sizes = np.abs(values).max(axis=0)
    gram = _gram(values / np.where(sizes > 0, sizes, 1))
    try:
        np.linalg.cholesky(gram - 1e-11 * gram.diagonal().max() * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return False
    return True


def _exact_rank(matrix: Integers) -> int:
    from separability.solver.prove.integer_algebra import (
        independent_columns,
        seeded_prime,
        to_flint,
    )

    return len(independent_columns(to_flint(matrix), seeded_prime(0)))


def cover_probability(rows: int, coefficients: int) -> Fraction:
    """The share of all labellings of the rows that are strictly separable (Cover 1965).

    It is exact for rows in general position, and an upper bound for any others. `coefficients` is
    the `rank` of the columns, including the intercept's.

    >>> cover_probability(4, 3), cover_probability(20, 10), cover_probability(3, 7)
    (Fraction(7, 8), Fraction(1, 2), Fraction(1, 1))
    """
    if coefficients >= rows:
        return Fraction(1)
    total, binomial = 0, 1
    for k in range(coefficients):
        total += binomial
        binomial = binomial * (rows - 1 - k) // (k + 1)
    return Fraction(total, 1 << (rows - 1))


def notable_chance(rows: int, coefficients: int, classes: int = 2) -> Fraction | None:
    """Cover's probability for two classes, or None if chance can hardly explain a separation.

    >>> notable_chance(4, 3), notable_chance(100, 3)
    (Fraction(7, 8), None)
    """
    if rows > 2 * coefficients + 4 * rows**0.5:
        return None  # by Hoeffding's inequality, the probability is then below 0.001
    probability = cover_probability(rows, coefficients)
    # Several classes are separable if each one is separable from the rest.
    splits = 1 if classes == 2 else classes
    return probability if float(probability) ** splits >= MIN_NOTABLE_CHANCE else None


def few_rows_warning(
    rows: int, columns: int, rank: int, *, intercept: bool, classes: int = 2, noun: str = "column"
) -> str:
    """The "Few rows" line for separable data, or "" if there are enough rows.

    >>> few_rows_warning(4, 2, 3, intercept=True).split(", ")[-1]
    'two random classes are separable with probability 0.875'
    >>> few_rows_warning(16, 8, 5, intercept=True).split(", ")[1]
    'of which 4 are independent'
    """
    chance = notable_chance(rows, rank, classes)
    if chance is None:
        return ""
    if rank < min(rows, columns + intercept):
        independent = f"{counted(rank - intercept, 'is', 'are')} independent"
        shape = f"{counted(rows, 'row')} and {counted(columns, noun)}, of which {independent}"
        probability = f"at most {chance_text(chance)}"
    else:
        shape = f"{counted(rows, 'row')} in general position and {counted(columns, noun)}"
        probability = chance_text(chance)
    return (
        f"this is no surprise: with {shape}, two random classes are separable with probability "
        f"{probability}"
    )


def copies_warning(distinct: int) -> str:
    """The "Few rows" line for data with only `distinct` different rows, which are independent."""
    return (
        f"this is no surprise: only {distinct:,} of the rows are distinct, and there are enough "
        "independent columns to separate any two classes of those"
    )


def chance_text(probability: Fraction) -> str:
    """Cover's probability to three digits, rounded up because it is an upper bound.

    >>> [chance_text(p) for p in (Fraction(7, 8), Fraction(1), Fraction(3, 1 << 10**7))]
    ['0.875', '1', '3.32e-3010300']
    """
    # Converting integers with millions of digits would take minutes. So keep the numerator's
    # leading 64 bits, rounded up, and use that the denominator is a power of two.
    numerator, denominator = probability.as_integer_ratio()
    dropped_bits = max(numerator.bit_length() - 64, 0)
    leading_bits = -(-numerator >> dropped_bits)
    fine, coarse = (Context(digits, ROUND_CEILING, MIN_EMIN) for digits in (100, 3))
    scale = fine.power(2, dropped_bits + 1 - denominator.bit_length())
    return format(coarse.normalize(fine.multiply(leading_bits, scale)), "g")
