"""Rationals as text, `p` or `p/q`, however long.

Python refuses to convert integers of more than 4,300 digits (at its strictest, 640). That setting
is global, so long numerals are split here, not allowed there.
"""

import re
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from separability.support.limits import CERTIFICATE_DIGITS

_SHORT = 512
_RATIONAL = re.compile(r"(-?)([0-9]+)(?:/([0-9]+))?")


@lru_cache(maxsize=32)
def _power_of_ten(exponent: int) -> int:
    return 10**exponent


def _cut(digits: int) -> int:
    """Where to split a numeral: a power of two, so that few powers of ten are ever needed."""
    return 1 << ((digits - 1).bit_length() - 1)


def _integer(digits: str) -> int:
    if len(digits) <= _SHORT:
        return int(digits)
    low = _cut(len(digits))
    return _integer(digits[:-low]) * _power_of_ten(low) + _integer(digits[-low:])


def _digits(number: int) -> str:
    at_least = (number.bit_length() - 1) * 3 // 10
    if at_least <= _SHORT:
        return str(number)
    low = _cut(at_least)
    head, tail = divmod(number, _power_of_ten(low))
    return _digits(head) + _digits(tail).zfill(low)


def rational_text(number: Fraction | int | float) -> str:
    """The exact value, as `p` or `p/q`.

    >>> rational_text(-0.75), len(rational_text(10**5000))
    ('-3/4', 5001)
    """
    top, bottom = number.as_integer_ratio()
    text = "-" * (top < 0) + _digits(abs(top))
    return text if bottom == 1 else f"{text}/{_digits(bottom)}"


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
    return Fraction(-_integer(top) if sign else _integer(top), denominator)


def decimal_text(number: Fraction, digits: int, *, up: bool = False) -> str:
    """A decimal of at most this many significant digits, rounded down or up.

    >>> decimal_text(Fraction(2, 3), 4), decimal_text(Fraction(2, 3 * 10**40), 4, up=True)
    ('0.6666', '6.667e-41')
    """
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR, MIN_EMIN, MAX_EMAX, traps=[])
    value = context.normalize(context.divide(*map(Decimal, number.as_integer_ratio())))
    return format(value, "f" if -6 <= value.adjusted() < digits else "e")
