"""The numbers of one row as integers over a common denominator."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from typing import Any

from separability.checker.readers import cells
from separability.support import limits

Integers = tuple[Sequence[int], int]

_INTEGERS = re.compile(r"[-+0-9,]*")
_FIXED_POINT = re.compile(r"(?:[-+]?+[0-9]++\.?+[0-9]*+,)++")
_SCIENTIFIC = re.compile(r"[-+0-9.eE,]*")
_LONG_EXPONENT = re.compile(r"e[-+]?[0-9]{5}")


def integers(values: Sequence[Any], decimal: str) -> Integers | None:
    """Numerators and their denominator; None if a number is missing.

    >>> integers(["1.5", "-2"], "."), integers([0.5, "1 000,25"], ","), integers([1, None], ".")
    (([15, -20], 10), ([2, 4001], 4), None)
    """
    types = set(map(type, values))
    if types <= {int}:
        return values, 1
    # Short cuts for rows of one type. Whatever they cannot take is read cell by cell.
    with suppress(ValueError, ArithmeticError):
        if types == {float}:
            return _doubles(values)
        if types == {str} and (plain := _plain_text(values, decimal)):
            return plain
    ratios = [cells.number(value, decimal) for value in values]
    for value, ratio in zip(values, ratios, strict=True):
        if ratio or cells.is_absent(value):
            continue
        if (text := cells.text(value).strip()).lower() not in cells.NOT_A_NUMBER:
            raise ValueError(f"{text[:40]!r} is not a finite number")
    return None if None in ratios else _common(list(filter(None, ratios)))


def _common(ratios: Sequence[cells.Ratio]) -> Integers:
    common = math.lcm(*{bottom for _, bottom in ratios})
    return [top * (common // bottom) for top, bottom in ratios], common


def _doubles(values: Sequence[float]) -> Integers:
    """Every double is a multiple of the smallest one's last bit, and doubling is exact."""
    if all(map(float.is_integer, values)):
        return list(map(int, values)), 1
    places = 53 - math.frexp(min(filter(None, map(abs, values))))[1]
    return list(map(int, map(math.ldexp, values, repeat(places)))), 1 << places


def _plain_text(values: Sequence[str], decimal: str) -> Integers | None:
    joined = ",".join(values) + ","
    if len(joined) > limits.DIGITS and max(map(len, values)) > limits.DIGITS:
        return None
    if _INTEGERS.fullmatch(joined):
        return list(map(int, values)), 1
    if decimal != ".":
        return None
    if _FIXED_POINT.fullmatch(joined):
        parts = [value.partition(".") for value in values]
        places = max([len(part) for _, _, part in parts])
        return [int(whole + part.ljust(places, "0")) for whole, _, part in parts], 10**places
    if _SCIENTIFIC.fullmatch(joined) and not _LONG_EXPONENT.search(joined.lower()):
        return _common([Decimal(value).as_integer_ratio() for value in values])
    return None
