"""Rationals as text, `p` or `p/q`, however long.

Python refuses to convert integers of more than 4,300 digits (at its strictest, 640). That setting
is global, so long numerals are split here, not allowed there.
Reducing a fraction takes quadratic time, so a very long one is taken as it is written.
"""

import re
from dataclasses import dataclass
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import cast

from separability.support.limits import CERTIFICATE_DIGITS, SHORT_DIGITS

_SHORT = 512
_RATIONAL = re.compile(r"(-?)([0-9]+)(?:/([0-9]+))?")
_UNROUNDED = Context(MAX_PREC, Emax=MAX_EMAX)


@Rational.register
@dataclass
class _Unreduced:
    """`Fraction` takes these two over as they are. Its arithmetic and order are still right."""

    numerator: int
    denominator: int


@lru_cache(maxsize=32)
def _power_of_five(exponent: int) -> int:
    return 5**exponent


def _cut(digits: int) -> int:
    """Where to split a numeral: a power of two, so that few powers are ever needed."""
    return 1 << ((digits - 1).bit_length() - 1)


def _integer(digits: str) -> int:
    if len(digits) <= _SHORT:
        return int(digits)
    low = _cut(len(digits))
    return (_integer(digits[:-low]) * _power_of_five(low) << low) + _integer(digits[-low:])


@lru_cache(maxsize=32)
def _power_of_two(exponent: int) -> Decimal:
    return _UNROUNDED.power(2, exponent)


def _decimal(number: int) -> Decimal:
    if (bits := number.bit_length()) <= 8 * _SHORT:
        return Decimal(number)
    head = number >> (low := _cut(bits))
    return _UNROUNDED.fma(_decimal(head), _power_of_two(low), _decimal(number - (head << low)))


def rational_text(number: Fraction | int | float) -> str:
    """The exact value, as `p` or `p/q`.

    >>> rational_text(-0.75), len(rational_text(10**5000))
    ('-3/4', 5001)
    """
    top, bottom = map(_decimal, number.as_integer_ratio())
    return str(top) if bottom == 1 else f"{top}/{bottom}"


def parse_rational(text: object) -> Fraction:
    """The inverse of `rational_text`. Raises `ValueError`, saying what is wrong.

    >>> parse_rational("-6/8")
    Fraction(-3, 4)
    """
    match = _RATIONAL.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f'expected a string such as "3" or "-1/2", found {text!r:.40}')
    sign, top, bottom = match.groups("1")
    if max(len(top), len(bottom)) > CERTIFICATE_DIGITS:
        raise ValueError(f"a number has more than {CERTIFICATE_DIGITS:,} digits, the limit")
    if not (denominator := _integer(bottom)):
        raise ValueError("a denominator is 0")
    numerator = -_integer(top) if sign else _integer(top)
    if numerator and len(top) + len(bottom) > SHORT_DIGITS:
        return Fraction(cast(Rational, _Unreduced(numerator, denominator)))
    return Fraction(numerator, denominator)


def decimal_text(number: Fraction, digits: int, *, up: bool = False) -> str:
    """A decimal of at most this many significant digits, rounded down or up.

    >>> decimal_text(Fraction(2, 3), 4), decimal_text(Fraction(2, 3 * 10**40), 4, up=True)
    ('0.6666', '6.667e-41')
    """
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR, MIN_EMIN, MAX_EMAX, traps=[])
    value = context.normalize(context.divide(*map(_decimal, number.as_integer_ratio())))
    return format(value, "f" if -6 <= value.adjusted() < digits else "e")
