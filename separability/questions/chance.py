"""How likely separation is by chance alone, and the warning that a data set has few rows."""

from decimal import MIN_EMIN, ROUND_CEILING, Context
from fractions import Fraction

from separability.support.text import counted

MIN_NOTABLE_CHANCE = 0.01
"""Users are warned if random classes are separable with at least this probability."""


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
    rows: int, columns: int, *, intercept: bool = True, classes: int = 2, noun: str = "column"
) -> str:
    """The "Few rows" line for separable data, or "" if there are enough rows.

    >>> few_rows_warning(4, 2).split(", ")[-1]
    'two random classes are separable with probability 0.875'
    """
    chance = notable_chance(rows, columns + intercept, classes)
    if chance is None:
        return ""
    return (
        f"this is no surprise: with {counted(rows, 'row')} in general position and "
        f"{counted(columns, noun)}, two random classes are separable with probability "
        f"{chance_text(chance)}"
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
