"""Whether the first line of a file of labels, groups or folds is a header or a value.

One column often cannot tell: a value that occurs once looks like a name, and the name that pandas
gives an unnamed column, `0`, looks like a value. The number of rows helps, but it misleads if the
file is one value short or long, and every value would then land on the wrong row.
"""

import numpy as np

from separability.support.text import quoted
from separability.tables.cells.numbers import kind
from separability.tables.column_names import LABEL_NAMES, LIKELY_NAMES, plain_name
from separability.tables.source import Source

PANDAS_HEADER = "0"


def _first_value(text: Source) -> tuple[str, bool]:
    """The first cell of the last column, and whether it occurs once where most values recur."""
    column = text.column(text.record.width - 1)
    first, *below = column.sample()
    if first in below:  # the usual case, in which a long file need not be read to its end
        return str(first).strip(), False
    codes = column.coded()[1]
    counts = np.bincount(codes)
    is_lone = counts[codes[0]] == 1 and np.median(np.delete(counts, codes[0])) > 1
    return str(first).strip(), bool(is_lone)


def _is_bare_text(source: Source) -> bool:
    """Whether a source is text without a header, and has enough lines to be judged."""
    return source.record.format == "delimited" and not source.header and source.count > 2


def may_be_pandas_header(source: Source) -> bool:
    """Whether the first line was read as a value, though pandas writes a header just like it."""
    is_one_column = _is_bare_text(source) and source.record.width == 1
    return is_one_column and _first_value(source) == (PANDAS_HEADER, False)


def corrected_guess(text: Source, rows: int, noun: str) -> bool | None:
    """Whether there is a header, if the number of `rows` shows that the reader guessed wrong.

    None leaves the guess as it is. `noun` says what the file holds, such as "groups". Labels are
    treated more strictly where a line is left over, since a verdict rests on each one's row.
    """
    are_labels = noun == "labels"
    if len(text.header) == 1 and text.count and text.count != rows:
        is_name = plain_name(text.header[0]) in {*LABEL_NAMES, *LIKELY_NAMES, noun, noun[:-1]}
        is_above_numbers = all(kind(cell) == "number" for cell in text.column(0).sample())
        # A class such as "other" may have a single row among numbered classes. A group hardly does.
        return None if is_name or (is_above_numbers and not are_labels) else False
    if not _is_bare_text(text):
        return None
    first, is_lone = _first_value(text)
    is_beside_index = text.record.width == 2 and not text.column(0).sample()[0]
    is_left_over = text.count == rows + 1 and (is_lone or not are_labels)
    return True if first == PANDAS_HEADER and (is_beside_index or is_left_over) else None


def lone_value_warnings(text: Source, rows: int) -> list[str]:
    """A warning if the lengths agree only thanks to a first line that is unlike the others."""
    if not _is_bare_text(text) or text.count != rows:
        return []
    first, is_lone = _first_value(text)
    return [shift_warning(text, first)] if is_lone else []


def shift_warning(text: Source, first: str) -> str:
    """Say that the value `first` may be a header, and how the user can settle it."""
    return (
        f"{text.place(0)} ({quoted(first)}) was read as a value, but it may be a header. Then one "
        "value is missing, and the others are on the wrong rows; if it is a value, put a name "
        "above it"
    )
