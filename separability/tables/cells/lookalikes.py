"""Text that is easily taken for numbers, and numbers that are easily taken for text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from separability.support.text import quoted, quoted_list

_PROBE = 100
_BAND = re.compile(r"[0-9]+ ?[-−－]")
_GROUPS = re.compile(r"[0-9]{1,3}( [0-9]{3}){3,}|[0-9]{3}( [0-9]{3}){2}")
QUANTITY = re.compile(
    r"[+-]?[0-9]+(?P<fraction>[.,][0-9.,]+)?\s?(?P<unit>(?:[^\W\d_]|[°/²³]){1,12})"
)


def are_quantities(words: Sequence[Any]) -> bool:
    """Whether distinct words are measurements in one unit, too many or too fine for categories."""
    found = []
    for word in words:
        if not (match := QUANTITY.fullmatch(str(word).strip())):
            return False
        found.append(match)
    fine = len(found) > 2 and any(match["fraction"] for match in found)
    return len({match["unit"] for match in found}) == 1 and (fine or len(found) > 10)


def doubt(cells: Sequence[Any], doubles: NDArray[np.float64]) -> str:
    """Age bands look like numbers with a trailing minus, and short vectors like thousands."""
    present = np.flatnonzero(~np.isnan(doubles)).tolist()
    if not present or not isinstance(top := cells[int(np.nanargmax(np.abs(doubles)))], str):
        return ""
    texts = [str(cells[i]).strip() for i in present[:_PROBE]]
    bands = [text for text in texts if _BAND.fullmatch(text)]
    is_few = len(texts) <= 30 and (top.strip() in bands or 2 * len(bands) >= len(texts))
    if is_few or bands == texts:
        return f"{quoted_list(bands)}, read as negative and not as bands"
    if all(map(_GROUPS.fullmatch, texts)) and len({text.count(" ") for text in texts}) == 1:
        return f"{quoted(top)}, read as one number, since it has no brackets as a vector has"
    return ""
