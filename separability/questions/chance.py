"""How likely separation is by chance alone."""

from fractions import Fraction


def cover_probability(rows: int, coefficients: int) -> Fraction:
    """The share of all labellings of the rows that are strictly separable (Cover 1965).

    It is exact for rows in general position, and an upper bound for any others. An intercept
    counts as a coefficient.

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
