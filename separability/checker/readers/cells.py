"""What a cell means: an exact number, a level of a category, or a class."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import repeat
from numbers import Integral
from typing import Any

from separability.errors import InvalidCertificate
from separability.evidence.reading import ClassName, Verbatim
from separability.support import limits

Ratio = tuple[int, int]
"""A numerator and a positive denominator."""
Integers = tuple[Sequence[int], int]
"""Numerators, and their common denominator."""

MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"}
"""In lower case, the texts that mean a missing cell in any column."""
NOT_A_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none"}
"""The texts that mean a missing cell in a column of numbers."""
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－−\u00a0\u202f\u2009’", "0123456789.,+--   '")
_INFINITY = re.compile(r"[-+−]?(?:∞|inf|infinity)", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?:(?P<sign>[-+]?)(?:[$€£¥₹] ?)?|[$€£¥₹] ?(?P<late_sign>[-+]))"
    r"(?P<whole>\d*|[1-9]\d{0,2}(?P<gap>[, '])\d{3}(?:(?P=gap)\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})"
    r"(?:\.(?P<part>\d*))?(?:[eE](?P<power>[-+]?\d+))?(?: ?(?P<unit>[%$€£¥₹]))?",
    re.ASCII,
)
"""A number as spreadsheets show it: with a currency, groups of digits or a per cent sign."""

# These match a whole row whose cells are joined by commas.
_INTEGERS = re.compile(r"[-+0-9,]*")
_FIXED_POINT = re.compile(r"(?:[-+]?+[0-9]++\.?+[0-9]*+,)++")
_SCIENTIFIC = re.compile(r"[-+0-9.eE,]*")
_LONG_EXPONENT = re.compile(r"e[-+]?[0-9]{5}")


def _parse_number(cell: str, decimal: str) -> Ratio | None:
    """The exact value of a number that is written as text, or None if the text is no number."""
    text = cell.strip().translate(_TO_ASCII)
    if decimal == ",":
        text = text.translate(str.maketrans(".,", ",."))
    if text[:1] + text[-1:] == "()":  # accountants write -5 as (5) or as 5-
        text = "-" + text[1:-1]
    elif text[-1:] == "-":
        text = "-" + text[:-1]
    match = _NUMBER.fullmatch(text)
    if match is None:
        return None
    part, power = match["part"] or "", match["power"] or "0"
    digits = re.sub(r"\D", "", match["whole"]) + part
    if not digits:
        return None
    if len(digits) > limits.DIGITS or Decimal(power).copy_abs() > limits.EXPONENT:
        raise InvalidCertificate(f"the number {cell[:40]!r} is beyond the limits on input")
    shift = int(Decimal(power)) - len(part)
    if match["unit"] == "%":
        shift -= 2
    sign = match["sign"] or match["late_sign"] or ""
    return Decimal(f"{sign}{digits}e{shift}").as_integer_ratio()


def is_number(cell: Any) -> bool:
    """Whether a cell is of a numeric type, NumPy's included."""
    return hasattr(cell, "as_integer_ratio") or isinstance(cell, Integral) or _is_boolean(cell)


def _is_boolean(cell: Any) -> bool:
    return type(cell).__name__ == "bool"


def is_absent(cell: Any) -> bool:
    """Whether a cell is None, NaN, masked, or one of the missing values of pandas."""
    if isinstance(cell, Decimal):
        return cell.is_nan()
    if cell is None or type(cell).__name__ in ("NAType", "MaskedConstant"):
        return True
    return not getattr(cell, "ndim", 0) and bool(cell != cell)


def text(cell: Any) -> str:
    """A cell as a string. Bytes are decoded as UTF-8."""
    return cell.decode("utf-8", "replace") if isinstance(cell, bytes) else str(cell)


def number(cell: Any, decimal: str = ".") -> Ratio | None:
    """The exact value of a cell, or None unless it is a finite number."""
    if isinstance(cell, Decimal):
        return _parse_number(str(cell), ".")
    if not is_number(cell):
        return None if is_absent(cell) else _parse_number(text(cell), decimal)
    if isinstance(cell, Integral) or _is_boolean(cell):
        return int(cell), 1
    try:
        top, bottom = cell.as_integer_ratio()
    except (OverflowError, ValueError):
        return None
    return int(top), int(bottom)


def spelled(value: Ratio) -> str:
    """A ratio as the text `p` or `p/q`. Unlike `int`, `Decimal` prints any number of digits."""
    return str(Decimal(value[0])) + (f"/{Decimal(value[1])}" if value[1] > 1 else "")


def level(cell: Any) -> str:
    """The level of a category that a cell holds, or "" if the cell is missing."""
    if isinstance(cell, Verbatim):
        return str(cell)
    if is_absent(cell):
        return ""
    if is_number(cell) and (value := number(cell)):
        return spelled(value)
    name = unicodedata.normalize("NFC", text(cell).strip())
    return "" if name.lower() in MISSING else name


def given_class(cell: Any) -> str | None:
    """The class of a label that was given in memory, or None if the label is missing."""
    if is_number(cell):
        return spelled(value) if (value := number(cell)) else None
    return None if is_absent(cell) else text(cell)


def written_class(cell: Any, decimal: str, fold_case: bool) -> str | None:
    """The class of a label in a file, or None if the label is missing.

    Text that spells a number counts as that number, so `1` and `1.0` are one class.
    """
    if is_number(cell) or isinstance(cell, Verbatim):
        return given_class(cell)
    name = level(cell)
    if not name or _INFINITY.fullmatch(name):
        return None
    if value := number(name, decimal):
        return spelled(value)
    return unicodedata.normalize("NFKC", name).casefold() if fold_case else name


def _nearest_double(value: Ratio) -> float:
    try:
        return value[0] / value[1]
    except OverflowError:
        return math.inf if value[0] > 0 else -math.inf


def without_codes(codes: Sequence[str], decimal: str) -> Callable[[Any], Any]:
    """A function that turns a cell into None if it is one of the user's codes for a missing value.

    A code that is a word matches in any letter case. A code that is a number matches every number
    with the same nearest double.
    """
    values = {code: number(code) or number(code, ",") for code in codes}
    words = {code.casefold() for code, value in values.items() if value is None}
    doubles = {_nearest_double(value) for value in values.values() if value}

    def read(cell: Any) -> Any:
        if not codes or is_absent(cell) or is_sequence(cell):
            return cell
        if isinstance(cell, ClassName):
            return None if cell.is_among(codes) else cell
        with suppress(InvalidCertificate):  # a text such as the id 12e456789 is too large a number
            if value := number(cell, decimal):
                return None if _nearest_double(value) in doubles else cell
        word = unicodedata.normalize("NFC", text(cell).strip()).casefold()
        return None if word in words else cell

    return read


def is_sequence(cell: Any) -> bool:
    """Whether a cell is a list, a tuple, an array or a tensor."""
    return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))


def vector(cell: Any) -> Sequence[Any] | None:
    """The entries of a cell that holds a vector, or None if the cell is missing.

    The vector may be a sequence, or text as Python, NumPy, PyTorch, R or Julia print one.
    """
    if is_sequence(cell):
        cell = cell.toarray() if hasattr(cell, "toarray") else cell
        entries = cell.tolist() if hasattr(cell, "tolist") else cell
        return vector(entries[0]) if len(entries) == 1 and is_sequence(entries[0]) else entries
    if not isinstance(cell, str):
        return None if is_absent(cell) else [cell]
    if (inner := cell.strip()).lower() in NOT_A_NUMBER:
        return None
    if re.match(r"[\w.]+\(\[|Float\d\d\[", inner):
        inner = inner[inner.index("[") : inner.rindex("]") + 1]
    inner = inner.removeprefix("c")  # R's c(1, 2)
    while inner[:1] + inner[-1:] in ("[]", "()", "{}"):
        inner = inner[1:-1].strip()
    inner = re.sub(r"(?:np\.\w+|tensor)\(([^,)]*).*?\)", r"\1", inner)
    inner = re.sub("['\"]", "", inner) if inner.startswith(("'", '"')) else inner
    inner = inner.replace("True", "1").replace("False", "0")
    mark = "," if "," in inner else ";" if ";" in inner else None
    return [entry.strip() for entry in inner.removesuffix(mark or "").split(mark)]


def integers(values: Sequence[Any], decimal: str) -> Integers | None:
    """A row's numbers as numerators over one denominator, or None if a number is missing.

    >>> integers(["1.5", "-2"], "."), integers([0.5, "1 000,25"], ","), integers([1, None], ".")
    (([15, -20], 10), ([2, 4001], 4), None)
    """
    types = set(map(type, values))
    if types <= {int}:
        return values, 1
    # Rows of one type have quicker ways. A row that those cannot handle is read cell by cell.
    with suppress(ValueError, ArithmeticError):
        if types == {float}:
            return _scaled_doubles(values)
        if types == {str} and (plain := _parse_plain_row(values, decimal)):
            return plain
    ratios = [number(value, decimal) for value in values]
    for value, ratio in zip(values, ratios, strict=True):
        if ratio or is_absent(value):
            continue
        if (written := text(value).strip()).lower() not in NOT_A_NUMBER:
            raise ValueError(f"{written[:40]!r} is not a finite number")
    return None if None in ratios else _over_common_denominator(list(filter(None, ratios)))


def _over_common_denominator(ratios: Sequence[Ratio]) -> Integers:
    common = math.lcm(*{bottom for _, bottom in ratios})
    return [top * (common // bottom) for top, bottom in ratios], common


def _scaled_doubles(values: Sequence[float]) -> Integers:
    """Doubles as integers over a power of two.

    Every double in the row is a multiple of the last bit of the smallest one, and scaling by a
    power of two is exact.
    """
    if all(map(float.is_integer, values)):
        return list(map(int, values)), 1
    places = 53 - math.frexp(min(filter(None, map(abs, values))))[1]
    return list(map(int, map(math.ldexp, values, repeat(places)))), 1 << places


def _parse_plain_row(values: Sequence[str], decimal: str) -> Integers | None:
    """Parse a row of plain decimal numbers at once. The result is None for any other row."""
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
        return _over_common_denominator([Decimal(value).as_integer_ratio() for value in values])
    return None
