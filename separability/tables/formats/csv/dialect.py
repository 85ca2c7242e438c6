"""Whether a file's numbers have a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

from separability.errors import InputError
from separability.support.text import quoted
from separability.tables.cells.numbers import plain_number
from separability.tables.formats.csv.header import Line

_EITHER_WAY = re.compile(r"[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*")


def find_decimal(lines: Iterable[Line], separator: str, warnings: list[str]) -> str:
    """The decimal mark that most numbers show. `1,234` and `1.234` show neither."""
    votes = {".": 0, ",": 0}
    doubtful: dict[str, tuple[int, str]] = {}
    marked, bare, ungrouped = set(), set(), False
    for number, cells in lines:
        for j, cell in enumerate(cells):
            if not isinstance(cell, str):
                continue
            if "." not in cell and "," not in cell:
                if (digits := cell.strip(" +-")).isdigit():
                    bare.add(j)
                    ungrouped |= len(digits) > 3
                continue
            readings = [mark for mark in votes if plain_number(cell, mark)]
            if len(readings) == 1:
                votes[readings[0]] += 1
            elif readings and _EITHER_WAY.fullmatch(cell):
                doubtful.setdefault("." if "." in cell else ",", (number, cell))
                marked.add(j)
        if max(votes.values()) > 50:
            break
    if any(votes.values()) or not doubtful:
        return "," if votes[","] > votes["."] else "."
    number, cell = doubtful.get(",") or doubtful["."]
    question = f"line {number} has {quoted(cell)}, whose mark may be decimal or set off thousands"
    remedy = "--decimal . or --decimal , says which is the decimal mark"
    if "," in doubtful:
        if separator != "," or "." in doubtful:
            raise InputError(f"{question}; {remedy}")
        warnings.append(f"{question}; it was read as thousands, and {remedy}")
    elif separator == ";" and not ungrouped:
        if marked & bare:
            raise InputError(f"{question}; {remedy}")
        warnings.append(f"{question}; it was read as decimal, and {remedy}")
    return "."
