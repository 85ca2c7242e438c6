"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.support import limits
from separability.support.text import quoted, quoted_list

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null"})
"""In any letter case, these are missing cells."""
NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none"}
"""In a column of numbers these are missing too. In a column of text they are categories."""
INFINITE = re.compile(r"[+\-−]?(inf|infinity|∞)", re.IGNORECASE)
NUMBER_TYPES = (int, float, Fraction, Decimal, np.integer, np.floating, np.bool_)

PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_SHORT_CHARACTERS = 500
"""`int` reads a text of this length under any of Python's settings."""
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－−\u00a0\u202f\u2009’", "0123456789.,+--   '")


def _formatted_number(mark: str, groups: str) -> re.Pattern[str]:
    """The pattern of a number that may have grouped digits, a currency or a percent sign.

    `mark` is the decimal mark, and `groups` is the other mark, which may separate thousands.
    """
    whole = (
        rf"[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{groups} '])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*"
        rf"|[1-9][0-9]?(?:[{groups}][0-9]{{2}})+[{groups}][0-9]{{3}}"  # lakhs and crores
    )
    return re.compile(
        rf"(?P<before>[+-]?(?:[$€£¥₹] ?)?|[$€£¥₹] ?[+-])(?P<whole>{whole})"
        rf"(?:[{mark}](?P<part>[0-9]*))?(?P<exponent>[eE][+-]?[0-9]+)?(?: ?(?P<unit>[%$€£¥₹]))?"
    )


_FORMATTED = {".": _formatted_number(".", ","), ",": _formatted_number(",", ".")}


def tidy(cell: str) -> str:
    """Strip the spaces around a text, and normalise its accents to Unicode's composed form."""
    return unicodedata.normalize("NFC", cell.strip())


def plain_number(cell: str, decimal: str = ".") -> str | None:
    """Respell the number in a cell so that `float` and `Decimal` can read it; None if it has none.

    >>> [plain_number(cell, ",") for cell in ("1.234,5", "(7)", "12,5 %", "1.5")]
    ['1234.5', '-7.', '0.125', None]
    """
    text = cell.strip()
    if decimal == "." and PLAIN.fullmatch(text):
        return text
    text = text.translate(_TO_ASCII)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    found = _FORMATTED[decimal].fullmatch(text)
    if not found or not (found["whole"] or found["part"]):
        return None
    whole, part = re.sub("[^0-9]", "", found["whole"]), found["part"] or ""
    if found["unit"] == "%":
        whole = whole.zfill(3)
        whole, part = whole[:-2], whole[-2:] + part
    sign = "-" if "-" in found["before"] else ""
    return f"{sign}{whole}.{part}{found['exponent'] or ''}"


def beyond_limits(number: str) -> str | None:
    """If a plain number is too long or too large, say so as the end of a sentence."""
    if len(number) > limits.DIGITS:
        return f"has more than the limit of {limits.DIGITS:,} digits; round it"
    exponent = number.lower().partition("e")[2].lstrip("+-0")
    if len(exponent) > 9 or int(exponent or 0) > limits.EXPONENT:
        return f"has an exponent beyond the limit of ±{limits.EXPONENT:,}; change the units"
    return None


def ratio(number: Any) -> tuple[int, int]:
    """The numerator and denominator of a finite number, or of a plain number's text."""
    if isinstance(number, str | Decimal):
        if reason := beyond_limits(str(number)):
            raise InputError(f"{quoted(number)} {reason}")
        return Decimal(number).as_integer_ratio()
    if isinstance(number, np.integer | np.bool_):
        return int(number), 1
    numerator, denominator = number.as_integer_ratio()
    return int(numerator), int(denominator)


def unreduced_ratio(number: Any) -> tuple[int, int]:
    """Like `ratio`, but a short decimal stays over its power of ten, which is far quicker.

    >>> unreduced_ratio("-.50"), unreduced_ratio("0.5e1")
    ((-50, 100), (5, 1))
    """
    if type(number) is str and len(number) < _SHORT_CHARACTERS:
        whole, _, part = number.partition(".")
        if part.isdecimal():
            return int(whole + part), 10 ** len(part)
    return ratio(number)


def number_key(number: Any) -> str:
    """Spell a number as an integer or a reduced fraction, so that equal numbers get one key.

    >>> number_key("+1.0"), number_key(True), number_key(0.5)
    ('1', '1', '1/2')
    """
    if type(number) is int and abs(number) < 10**18:
        return str(number)
    numerator, denominator = map(Decimal, ratio(number))  # unlike int, it prints at any length
    return f"{numerator}" if denominator == 1 else f"{numerator}/{denominator}"


def is_absent(value: Any) -> bool:
    """Whether a value in memory is None, NaN, or the missing value of pandas."""
    if isinstance(value, Decimal):
        return value.is_nan()
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant"):
        return True
    return not getattr(value, "ndim", 0) and bool(value != value)


def is_infinite(value: Any) -> bool:
    """Whether a number in memory is infinite."""
    if isinstance(value, Decimal):
        return value.is_infinite()
    return isinstance(value, float | np.floating) and bool(np.isinf(value))


def as_text(value: Any) -> str:
    """Any cell as text."""
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)


def require_distinct_text(values: Sequence[Any]) -> None:
    """Refuse distinct bytes that `as_text` would merge, because they are not UTF-8."""
    raw = [value for value in values if isinstance(value, bytes)]
    if len(set(map(as_text, raw))) < len(set(raw)):
        example = next(value for value in raw if "\ufffd" in as_text(value))
        raise InputError(
            f"some values are bytes that are not UTF-8 text, such as {quoted(example)}; decode "
            "them first, in the encoding that they have"
        )


def kind(cell: Any) -> str:
    """Whether a cell looks like a "number", with either decimal mark, a "word" or "nothing"."""
    if not isinstance(cell, str):
        if is_absent(cell):
            return "nothing"
        return "number" if isinstance(cell, NUMBER_TYPES) else kind(as_text(cell))
    text = cell.strip()
    if PLAIN.fullmatch(text):
        return "number"
    if text.lower() in NO_NUMBER:
        return "nothing"
    if plain_number(text) or plain_number(text, ",") or INFINITE.fullmatch(text):
        return "number"
    return "word"


_PROBE_CELLS = 100
_BAND = re.compile(r"[0-9]+ ?[-−－]")
_SPACED_TRIPLES = re.compile(r"[0-9]{1,3}( [0-9]{3}){3,}|[0-9]{3}( [0-9]{3}){2}")
QUANTITY = re.compile(
    r"[+-]?[0-9]+(?P<fraction>[.,][0-9.,]+)?\s?(?P<unit>(?:[^\W\d_]|[°/²³]){1,12})"
)


def are_quantities(words: Sequence[Any]) -> bool:
    """Whether distinct words, such as "1.5 kg", are measurements in one unit and not categories.

    They are taken for measurements if there are more than 10, or at least 3 and one has a fraction.
    """
    found = []
    for word in words:
        if not (match := QUANTITY.fullmatch(str(word).strip())):
            return False
        found.append(match)
    if len({match["unit"] for match in found}) != 1:
        return False
    return len(found) > 10 or (len(found) > 2 and any(match["fraction"] for match in found))


def possible_misreading(cells: Sequence[Any], doubles: NDArray[np.float64]) -> str:
    """Say why cells that were read as these doubles may not be numbers; "" if there is no sign.

    An age band such as "50-" reads as a number with a trailing minus, and a vector such as
    "100 200 300" as one number with spaces between its thousands.
    """
    present = np.flatnonzero(~np.isnan(doubles)).tolist()
    largest = cells[int(np.nanargmax(np.abs(doubles)))] if present else None
    if not isinstance(largest, str):
        return ""
    texts = [str(cells[i]).strip() for i in present[:_PROBE_CELLS]]
    bands = [text for text in texts if _BAND.fullmatch(text)]
    suggests_bands = largest.strip() in bands or 2 * len(bands) >= len(texts)
    if (suggests_bands and len(texts) <= 30) or bands == texts:
        return f"{quoted_list(bands)}, read as negative and not as bands"
    if all(map(_SPACED_TRIPLES.fullmatch, texts)) and len({text.count(" ") for text in texts}) == 1:
        return f"{quoted(largest)}, read as one number, since it has no brackets as a vector has"
    return ""
