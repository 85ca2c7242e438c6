"""Pieces of messages: users' values, counts, lists, column names and very large numbers."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

LISTED = 12
"""How many items a sentence lists before it says how many more there are."""
_MAX_COMPARED_CHARACTERS = 100  # the time to compare two names is quadratic in their length
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    r"""Escape control characters, except the line feed, so that a terminal shows them as text.

    >>> print(plain("\x1b[31mred"))
    \x1b[31mred
    """
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def quoted(value: Any) -> str:
    """A value for a message: cut to 40 characters and, if it is a string, quoted and escaped.

    >>> quoted("a\\x1b[0m"), quoted(1.5)
    ("'a\\\\x1b[0m'", '1.5')
    """
    text = str(value)
    short = text if len(text) <= 40 else f"{text[:37]}..."
    return repr(short) if isinstance(value, str) else short


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Sequence[object], most: int = LISTED) -> str:
    """Items joined by commas and "and". Beyond the first `most`, they are only counted.

    >>> listing([2, 5, 9]), listing(range(1, 100), most=3)
    ('2, 5 and 9', '1, 2, 3 and 96 more')
    """
    if len(items) == most + 1:  # the last item takes no more room than "1 more" would
        most += 1
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Rows or lines by their numbers.

    >>> numbered("row", [4]), numbered("line", [2, 5])
    ('row 4', 'lines 2 and 5')
    """
    return f"{noun}s {listing(numbers)}" if len(numbers) > 1 else f"{noun} {listing(numbers)}"


def quoted_list(values: Sequence[Any], most: int = 8) -> str:
    """The first `most` values, each quoted, and how many more there are."""
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A question that offers the known name nearest to a misspelt one, or None if none is near.

    >>> did_you_mean("Widht", ["depth", "width"]), did_you_mean("colour", ["depth", "width"])
    ("did you mean 'width'?", None)
    """
    from difflib import get_close_matches

    spellings = {each.casefold(): each for each in known}
    nearest = get_close_matches(name.casefold()[:_MAX_COMPARED_CHARACTERS], spellings, n=1)
    return f"did you mean {quoted(spellings[nearest[0]])}?" if nearest else None


def column_name(header: Sequence[str], position: int) -> str:
    """A column's name in the header, or a name such as "column 3" if it has none."""
    return (header[position] if header else "") or f"column {position + 1}"


def column_phrase(header: Sequence[str], *positions: int, most: int = 8) -> str:
    """Columns as a sentence names them, such as "column 'age'" or "columns 3, 4"."""
    names = [(header[j] if header else "") or j + 1 for j in positions]
    noun = "columns" if len(names) > 1 else "column"
    return f"{noun} {quoted_list(names, most)}"


def power_text(log10: float | None) -> str:
    """A width, given by its logarithm: a whole number below 10^9, and a power of ten above.

    >>> [power_text(x) for x in (math.log10(44), 4.52557, 133.62, 1139287.4, 3e160, None)]
    ['44', '33,541', '10^133.6', '10^1,139,287', '10^(3e+160)', 'none']
    """
    if log10 is not None and log10 < 9:
        return f"{math.ceil(10**log10 * (1 - 1e-13)):,}"
    return size_text(log10)


def size_text(log10: float | None) -> str:
    """A positive number of any size, such as a margin or a probability, given by its logarithm.

    >>> [size_text(x) for x in (-0.3268, -4.5, -566.54, 3.2)]
    ['0.471', '3.16e-05', '10^-566.5', '1,585']
    """
    if log10 is None:
        return "none"
    if abs(log10) < 9:
        return f"{10**log10:,.0f}" if log10 > 2.5 else f"{10**log10:.3g}"
    if abs(log10) < 1e12:
        decimals = 1 if abs(log10) < 1000 else 0
        return f"10^{log10:,.{decimals}f}"
    return f"10^({log10:.3g})"


def success_text(eta: float) -> str:
    """The probability 1 - η, never rounded to 1.

    >>> success_text(0.05), success_text(1e-30)
    ('0.95', '1 - 1e-30')
    """
    return f"{1 - eta:.12g}" if eta >= 1e-4 else f"1 - {eta:g}"
