"""Exact numbers of any size: conversion, square roots, logarithms and text."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from theory.errors import TheoryError

Number = int | float | Fraction | Decimal

ROOT_BITS = 52
"""The precision of an irrational square root, which is about that of a double."""


def exact(value: Any, name: str) -> Fraction:
    """Convert a number to a `Fraction` without rounding. An error calls the number `name`."""
    if type(value) is Fraction:
        return value
    try:
        if isinstance(value, np.integer | np.bool_):
            value = int(value)
        return Fraction(*value.as_integer_ratio())
    except (AttributeError, ValueError, OverflowError):
        raise TheoryError(f"{name} must be a finite number, not {value!r}") from None


def positive(value: Number, name: str) -> Fraction:
    """Convert a number to a `Fraction`, and raise `TheoryError` unless it is above 0."""
    number = exact(value, name)
    if number <= 0:
        raise TheoryError(f"{name} must be above 0, not {show(number)}")
    return number


def check_level(value: float, name: str) -> None:
    """Refuse a failure probability outside (0, 1)."""
    if not 0 < exact(value, name) < 1:
        raise TheoryError(f"{name} must lie strictly between 0 and 1, not {value}; 0.05 is usual")


def root_bounds(square: Fraction) -> tuple[Fraction, Fraction]:
    """Rationals just below and above the square root; both are the root when it is rational.

    >>> root_bounds(Fraction(9, 4))
    (Fraction(3, 2), Fraction(3, 2))
    """
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    if root * root == square:
        return root, root
    step = Fraction(2) ** (binary_exponent(square) // 2 - ROOT_BITS + 1)
    steps = math.isqrt(math.floor(square / step**2))
    return steps * step, (steps + 1) * step


def binary_exponent(value: Fraction | int) -> int:
    """An integer e with 2^(e-1) < |value| < 2^(e+1)."""
    return value.numerator.bit_length() - value.denominator.bit_length()


def log10(value: Fraction | int) -> float:
    """The decimal logarithm of a positive rational, however far outside the doubles it lies."""
    exponent = binary_exponent(value)
    if abs(exponent) < 1000:
        return math.log10(value)
    return math.log10(value / Fraction(2) ** exponent) + exponent * math.log10(2)


def show(value: Fraction, digits: int = 6) -> str:
    """Format a rational to `digits` significant digits, even where a double would overflow.

    >>> show(Fraction(1, 3)), show(Fraction(-2, 10**400))
    ('0.333333', '-2e-400')
    """
    if value == 0 or abs(binary_exponent(value)) < 1000:
        return f"{float(value):.{digits}g}"
    exponent = math.floor(log10(abs(value)))
    return f"{float(value / Fraction(10) ** exponent):.{digits}g}e{exponent:+d}"
