"""Users' names and values inside messages."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

LISTED = 12
_LONGEST_COMPARED = 100  # comparing two names takes time that is quadratic in their length
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    r"""Spell out control characters, except the line feed.

    >>> print(plain("\x1b[31mred"))
    \x1b[31mred
    """
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def quoted(value: Any) -> str:
    """A value for a message: short, and with control characters spelled out.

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
    """Items as part of a sentence, cut short where they are many.

    >>> listing([2, 5, 9]), listing(range(1, 100), most=3)
    ('2, 5 and 9', '1, 2, 3 and 96 more')
    """
    most += len(items) == most + 1  # the item itself is as short as "1 more"
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Rows or lines by their numbers.

    >>> numbered("row", [4]), numbered("line", [2, 5])
    ('row 4', 'lines 2 and 5')
    """
    return f"{noun}{'s' * (len(numbers) > 1)} {listing(numbers)}"


def quoted_list(values: Sequence[Any], most: int = 8) -> str:
    """The first few of users' values, and how many more there are."""
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A question that offers the known name nearest to a misspelt one, or None if none is near.

    >>> did_you_mean("Widht", ["depth", "width"]), did_you_mean("colour", ["depth", "width"])
    ("did you mean 'width'?", None)
    """
    from difflib import get_close_matches

    spellings = {each.casefold(): each for each in known}
    nearest = get_close_matches(name.casefold()[:_LONGEST_COMPARED], spellings, n=1)
    return f"did you mean {quoted(spellings[nearest[0]])}?" if nearest else None


def column_name(header: Sequence[str], position: int) -> str:
    """The name in the header, or else "column 3"."""
    return (header[position] if header else "") or f"column {position + 1}"


def column_phrase(header: Sequence[str], *positions: int) -> str:
    """Columns inside a sentence: "column 'age'", "columns 3, 4"."""
    names = [(header[j] if header else "") or j + 1 for j in positions]
    return f"column{'s' * (len(names) > 1)} {quoted_list(names)}"


def flag_value(header: Sequence[str], position: int) -> str:
    """How to name this column after a flag, in a form that is safe to paste into a shell."""
    name = header[position] if header else ""
    if name.isidentifier() or (name.isascii() and name.isdecimal()):
        return name
    # A name wins over a position, and pandas names columns 0, 1, 2.
    return f"'column {position + 1}'" if str(position + 1) in header else str(position + 1)


def power_text(log10: float | None) -> str:
    """A width: whole where it can be read, and otherwise as a power of ten.

    >>> [power_text(x) for x in (math.log10(44), 4.52557, 133.62, 1139287.4, 3e160, None)]
    ['44', '33,541', '10^133.6', '10^1,139,287', '10^(3e+160)', 'none']
    """
    if log10 is not None and log10 < 9:
        return f"{math.ceil(10**log10 * (1 - 1e-13)):,}"
    return size_text(log10)


def size_text(log10: float | None) -> str:
    """A ratio, a margin or a probability.

    >>> [size_text(x) for x in (-0.3268, -4.5, -566.54, 3.2)]
    ['0.471', '3.16e-05', '10^-566.5', '1,585']
    """
    if log10 is None:
        return "none"
    if abs(log10) < 9:
        return f"{10**log10:,.0f}" if log10 > 2.5 else f"{10**log10:.3g}"
    if abs(log10) < 1e12:
        return f"10^{log10:,.{int(abs(log10) < 1000)}f}"
    return f"10^({log10:.3g})"


def success_text(eta: float) -> str:
    """The probability 1 - η, never rounded to 1.

    >>> success_text(0.05), success_text(1e-30)
    ('0.95', '1 - 1e-30')
    """
    return f"{1 - eta:.12g}" if eta >= 1e-4 else f"1 - {eta:g}"
