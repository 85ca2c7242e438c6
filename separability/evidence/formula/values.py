"""The rules for single values that a formula fixes: rounding, ties, levels' names, and dates."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any, Literal

DIGITS = 30
"""The significant digits to which logarithms, exponentials, roots and quotients are rounded."""
MAX_EXP_ARGUMENT = 1000
"""The largest absolute value that `exp` accepts."""
ROUNDED = ("log", "log2", "log10", "exp", "sqrt")
TRUTH = {"false": 0, "no": 0, "true": 1, "yes": 1}
"""Words that may stand for numbers, in any letter case."""

StoredType = Literal["boolean", "date", "string"]
UNTYPED = ("delimited", "arff", "libsvm", "stata")
"""The formats whose readers give no Booleans, no dates and no strings that could be numbers."""

_TIME = re.compile(
    r"(?:(?P<date>\d{4}-\d\d-\d\d)|(?P<days>-?\d{1,9}) days?,?)? ?\+?"
    r"(?P<time>\d\d?:\d\d:\d\d(?:\.\d{1,9})?)?(?P<zone>[-+]\d\d:\d\d(?::\d\d)?)?",
    re.ASCII,
)
"""A date, a time of day, both, or a duration, as Python and pandas print them."""
_RATIO = re.compile(r"(-?[0-9]{1,400})(?:/([1-9][0-9]{0,400}))?")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_RESULT = Context(DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)
_ARGUMENT = Context(1100, Emin=MIN_EMIN, Emax=MAX_EMAX)
"""Enough digits to hold every double exactly."""
_GUARDED = Context(3 * DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)
_LOG_OF_2 = _GUARDED.ln(2)


def rounded(function: str, numerator: int, denominator: int) -> tuple[int, int]:
    """Apply one of the `ROUNDED` functions to a fraction, and round to `DIGITS` digits.

    The function "/" rounds the fraction itself. The result is a numerator and a denominator.
    Outside the function's domain, `ValueError` says what the argument must be.

    >>> rounded("sqrt", 9, 4), rounded("/", 1, 3)[0]
    ((3, 2), 333333333333333333333333333333)
    """
    if function == "/":
        if not denominator:
            raise ValueError("a divisor other than 0")
        return _RESULT.divide(Decimal(numerator), Decimal(denominator)).as_integer_ratio()
    argument = _ARGUMENT.divide(Decimal(numerator), Decimal(denominator))
    compute, is_allowed, allowed = {
        "log": (_RESULT.ln, argument > 0, "a positive number"),
        "log2": (_log2, argument > 0, "a positive number"),
        "log10": (_RESULT.log10, argument > 0, "a positive number"),
        "sqrt": (_RESULT.sqrt, argument >= 0, "a number that is not negative"),
        "exp": (
            _RESULT.exp,
            argument.copy_abs() <= MAX_EXP_ARGUMENT,
            f"a number between -{MAX_EXP_ARGUMENT} and {MAX_EXP_ARGUMENT}",
        ),
    }[function]
    if not is_allowed:
        raise ValueError(allowed)
    return compute(argument).as_integer_ratio()


def _log2(argument: Decimal) -> Decimal:
    """The guard digits make the logarithm of a power of 2 come out whole."""
    return _RESULT.divide(_GUARDED.ln(argument), _LOG_OF_2)


def is_close_call(left: int, right: int, denominator: int) -> bool:
    """Whether two fractions over one denominator differ, but round to the same nonzero double.

    >>> numerator, denominator = (0.3).as_integer_ratio()
    >>> is_close_call(10 * numerator, 3 * denominator, 10 * denominator)
    True
    >>> is_close_call(2**60, 2**60 + 1, 1)  # whole numbers are always told apart
    False
    """
    if left != right and (left % denominator or right % denominator):
        with suppress(OverflowError):
            return left / denominator == right / denominator != 0
    return False


def as_levels(given: Sequence[str], levels: Sequence[str]) -> list[str]:
    """The level that each given text means: itself, or else the only level of equal value.

    >>> as_levels(["10", "True", "1/2", "x"], ["0.5", "1", "10.0"])
    ['10.0', '1', '0.5', 'x']
    """
    if (present := set(levels)).issuperset(given):
        return list(given)
    meant: dict[Decimal | str, str | None] = {}
    for level in levels:
        value = _value(level)
        meant[value] = None if value in meant else level
    return [text if text in present else meant.get(_value(text)) or text for text in given]


def _value(level: str) -> Decimal | str:
    (text,) = as_decimals([{"false": "0", "true": "1"}.get(level.lower(), level)])
    return Decimal(text) if _DECIMAL.fullmatch(text) else level


def as_decimals(levels: Sequence[str]) -> list[str]:
    """Rewrite levels such as "1/2" as decimals, if all the levels are such numbers.

    Readers of binary formats name a numeric level by its exact ratio, which no user would write.

    >>> as_decimals(["1/2", "3", ""]), as_decimals(["1/2", "3/x"]), as_decimals(["1/2", "2/4"])
    (['0.5', '3', ''], ['1/2', '3/x'], ['1/2', '2/4'])
    """
    if "/" not in "".join(levels):
        return list(levels)
    names = {"": ""}
    for level in filter(None, levels):
        if (ratio := _RATIO.fullmatch(level)) is None:
            return list(levels)
        numerator, denominator = int(ratio[1]), int(ratio[2] or 1)
        has_finite_decimal = 10 ** denominator.bit_length() % denominator == 0
        if math.gcd(numerator, denominator) > 1 or not has_finite_decimal:
            return list(levels)
        names[level] = level_name(numerator, denominator)
    are_distinct = len(set(names.values())) == len(names)
    return [names[level] for level in levels] if are_distinct else list(levels)


def level_name(numerator: int, denominator: int) -> str:
    """The name of a numeric level: its decimal, or for a double the shortest that rounds to it.

    >>> level_name(6, 2), level_name(1, 10), level_name(*(0.1).as_integer_ratio())
    ('3', '0.1', '0.1')
    """
    exact = _ARGUMENT.divide(Decimal(numerator), Decimal(denominator))
    if numerator % denominator and Decimal(float(exact)) == exact:
        return repr(float(exact))
    return format(_ARGUMENT.normalize(exact), "f")


def level_names(numerators: Iterable[int], denominator: int) -> list[str]:
    """The names of distinct numeric levels. Where two would be the same, both become fractions.

    >>> level_names([1, 2], 10), len(set(level_names([10**2000, 10**2000 + 1], 1)))
    (['0.1', '0.2'], 2)
    """
    names = {numerator: level_name(numerator, denominator) for numerator in numerators}
    uses = Counter(names.values())
    for numerator, name in names.items():
        if uses[name] > 1:
            names[numerator] = "/".join(
                str(Decimal(part)) for part in Fraction(numerator, denominator).as_integer_ratio()
            )
    return list(names.values())


def stored_type(cells: Sequence[Any], file_format: str) -> StoredType | None:
    """The type that all these cells were stored with, if it is one that a formula attends to.

    No cell may be missing, but a workbook's may be empty. Text files have no types, and a
    workbook's dates arrive as text.
    """
    if file_format == "excel":
        cells = [cell for cell in cells if cell != ""]
    kinds = set(map(type, cells))
    if not kinds or file_format in UNTYPED:
        return None
    if all(kind.__name__ in ("bool", "bool_") for kind in kinds):
        return "boolean"
    if all(issubclass(k, datetime.date | datetime.time | datetime.timedelta) for k in kinds):
        return "date"
    if not all(issubclass(kind, str) for kind in kinds):
        return None
    if file_format == "excel":
        times = map(_TIME.fullmatch, cells)
        return "date" if all(each and each["date"] and each["time"] for each in times) else None
    return "string" if file_format in ("arrays", "parquet", "arrow") else None


def exact_level(text: str) -> str:
    """The level of a string that is taken as it is.

    The empty level means a missing cell. So the empty string gets two quotation marks added, and
    to stay distinct from it, so does any string that has only quotation marks.

    >>> exact_level("NA "), exact_level("")
    ('NA ', '""')
    """
    return text if text.strip('"') else f'{text}""'


def days(level: str) -> tuple[int, int]:
    """A printed date or duration as a fraction of days, since 1970. Raises `ValueError`.

    >>> days("1970-01-03"), days("1970-01-01 18:00:00+06:00"), days("-1 days +12:00:00")
    ((2, 1), (1, 2), (-1, 2))
    """
    if not level or (found := _TIME.fullmatch(level)) is None:
        raise ValueError(level)
    whole = int(found["days"] or 0)
    if found["date"]:
        whole = (datetime.date.fromisoformat(found["date"]) - datetime.date(1970, 1, 1)).days
    zone = found["zone"] or "+0"
    shift = _seconds(zone[1:]) * (1 if zone[0] == "-" else -1)
    return (whole + (_seconds(found["time"] or "0") + shift) / 86400).as_integer_ratio()


def _seconds(time: str) -> Fraction:
    parts = zip(time.split(":"), (3600, 60, 1), strict=False)
    return sum((Fraction(part) * unit for part, unit in parts), Fraction(0))
