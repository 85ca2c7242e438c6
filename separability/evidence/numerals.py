"""Rationals as text, `p` or `p/q`, however long.

Python refuses to convert between text and an integer of more than 4,300 digits, or of more than 640
at its strictest setting. That setting is global, so this module leaves it alone, and converts a
long numeral in short pieces. Reducing a fraction takes quadratic time, so a long fraction is
kept as it is written.
"""

import re
from dataclasses import dataclass
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import cast

from separability.support.limits import CERTIFICATE_DIGITS

_MAX_PIECE_DIGITS = 512
"""The longest numeral that is converted at once. Python allows this under any setting."""
_MAX_PIECE_BITS = 8 * _MAX_PIECE_DIGITS
"""The longest integer that is made a `Decimal` at once, which takes quadratic time."""
_MAX_REDUCED_CHARACTERS = 4000
"""A longer fraction would take more time to reduce than to read."""
_ONE_PIECE = 10**_MAX_PIECE_DIGITS
_RATIONAL = re.compile(r"(-?)([0-9]+)(?:/([0-9]+))?")
_UNROUNDED = Context(MAX_PREC, Emax=MAX_EMAX)


@Rational.register
@dataclass
class _Unreduced:
    """A way to make a `Fraction` without reducing it, since it copies a `Rational`'s two parts.

    Arithmetic and comparisons of order are still right on such a fraction.
    """

    numerator: int
    denominator: int


def unreduced(numerator: int, denominator: int) -> Fraction:
    """The fraction with exactly these parts. The denominator must be positive."""
    return Fraction(cast(Rational, _Unreduced(numerator, denominator)))


@lru_cache(maxsize=32)
def _power_of_five(exponent: int) -> int:
    return 5**exponent


@lru_cache(maxsize=32)
def _power_of_two(exponent: int) -> Decimal:
    return _UNROUNDED.power(2, exponent)


def _low_part_length(length: int) -> int:
    """Where to split a long number: at a power of two, so that the cached powers are reused."""
    return 1 << ((length - 1).bit_length() - 1)


def _parse_integer(digits: str) -> int:
    if len(digits) <= _MAX_PIECE_DIGITS:
        return int(digits)
    length = _low_part_length(len(digits))
    high, low = _parse_integer(digits[:-length]), _parse_integer(digits[-length:])
    return (high * _power_of_five(length) << length) + low  # high * 10**length + low


def _as_decimal(number: int) -> Decimal:
    if (bits := number.bit_length()) <= _MAX_PIECE_BITS:
        return Decimal(number)
    length = _low_part_length(bits)
    high = number >> length
    low = number - (high << length)
    return _UNROUNDED.fma(_as_decimal(high), _power_of_two(length), _as_decimal(low))


@lru_cache(maxsize=64)
def _parse_denominator(digits: str) -> int:
    """A long denominator. The weights of one overlap have only a few between them."""
    return _parse_integer(digits)


@lru_cache(maxsize=64)
def _denominator_text(number: int) -> str:
    """The inverse of `_parse_denominator`."""
    return str(_as_decimal(number))


def rational_text(number: Fraction | int | float) -> str:
    """The exact value of a number, as `p` or `p/q`.

    >>> rational_text(-0.75), len(rational_text(10**5000))
    ('-3/4', 5001)
    """
    top, bottom = number.as_integer_ratio()
    if abs(top) < _ONE_PIECE and bottom < _ONE_PIECE:
        return str(top) if bottom == 1 else f"{top}/{bottom}"
    return (
        str(_as_decimal(top)) if bottom == 1 else f"{_as_decimal(top)}/{_denominator_text(bottom)}"
    )


def parse_rational(text: object) -> Fraction:
    """The inverse of `rational_text`. Raises `ValueError`, saying what is wrong.

    >>> parse_rational("-6/8")
    Fraction(-3, 4)
    """
    top, bottom = parse_ratio(text)
    if top and len(cast(str, text)) > _MAX_REDUCED_CHARACTERS:
        return unreduced(top, bottom)
    return Fraction(top, bottom)


def parse_ratio(text: object) -> tuple[int, int]:
    """The numerator and the positive denominator of `p` or `p/q`, as they are written."""
    match = _RATIONAL.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f'expected a string such as "3" or "-1/2", found {text!r:.40}')
    sign, top, bottom = match.groups("1")
    if len(match[0]) <= _MAX_PIECE_DIGITS and (denominator := int(bottom)):  # the usual case
        return int(sign + top), denominator
    if max(len(top), len(bottom)) > CERTIFICATE_DIGITS:
        raise ValueError(f"a number has more than {CERTIFICATE_DIGITS:,} digits, the limit")
    if not (denominator := _parse_denominator(bottom)):
        raise ValueError("a denominator is 0")
    return -_parse_integer(top) if sign else _parse_integer(top), denominator


def decimal_text(number: Fraction, digits: int, *, up: bool = False) -> str:
    """A decimal of at most this many significant digits, rounded down or up.

    >>> decimal_text(Fraction(2, 3), 4), decimal_text(Fraction(2, 3 * 10**40), 4, up=True)
    ('0.6666', '6.667e-41')
    """
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR, MIN_EMIN, MAX_EMAX, traps=[])
    value = context.normalize(context.divide(*map(_as_decimal, number.as_integer_ratio())))
    return format(value, "f" if -6 <= value.adjusted() < digits else "e")
