"""From a column of labels to classes and compact codes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from separability.errors import InputError
from separability.evidence.reading import ClassName, Verbatim
from separability.support.text import quoted, quoted_list
from separability.tables.cells.numbers import (
    INFINITE,
    MISSING,
    NUMBER_TYPES,
    as_text,
    is_absent,
    is_infinite,
    number_key,
    plain_number,
    ratio,
    require_distinct_text,
    tidy,
)

Codes = NDArray[np.signedinteger[Any]]
Coded = tuple[Sequence[Any], Codes]
"""Distinct values, and for each row the index of its value."""

_BLOCK_ROWS = 1 << 16


class NestedCell(InputError):
    """A list or a mapping where one value belongs. `Source.survey` adds its column."""

    def __init__(self, row: int, kind: str) -> None:
        super().__init__(row, kind)
        self.row = row
        self.reason = f"is of type {kind}, not one number or word; give each value its own column"

    @property
    def problem(self) -> str:
        return f"a cell or label in row {self.row} (counting from 0) {self.reason}"


@dataclass(frozen=True, eq=False)
class Labels:
    """The classes in ascending order, and the class of each row."""

    classes: tuple[Any, ...]
    """The user's own values, or a file's own spellings."""
    keys: tuple[str, ...]
    """The classes as a certificate names them."""
    codes: Codes
    """For each row the index of its class, or -1 if its label is missing."""
    merged: tuple[str, ...] = ()
    """The spellings that were joined to a class from which they differ only in letter case."""
    numbered: Sequence[Any] = ()
    """If the source stores each class as a number, the class that each number stands for."""

    def find(self, label: Any) -> int:
        """The index of the class that a user means.

        The label is tried as it is, as text, as a number, as text in any letter case, and last as
        the number under which a `ClassLabel` stores the class.
        """
        if isinstance(label, list | set) or getattr(label, "shape", ()) != ():
            raise InputError(
                f"{quoted(label)} is not one label; choose one of {quoted_list(self.classes)}, or "
                "join classes in y first"
            )
        text = tidy(str(label))
        number = plain_number(text)
        attempts: tuple[tuple[Any, Sequence[Any]], ...] = (
            (label, self.classes),
            (str(label), self.classes),
            (number and number_key(number), self.keys),
            (text.casefold(), [str(name).casefold() for name in self.classes]),
        )
        for wanted, known in attempts:
            if known.count(wanted) == 1:
                return known.index(wanted)
        if (name := class_numbered(label, self.numbered)) in self.classes:
            return self.classes.index(name)
        raise InputError(
            f"no row has the label {quoted(label)}; choose one of {quoted_list(self.classes)}"
        )

    def on(self, rows: NDArray[np.intp]) -> "Labels":
        """The labels of these rows, without the classes that none of them has."""
        codes = self.codes[rows]
        present = np.zeros(len(self.classes) + 1, bool)  # the last stands for a missing label
        present[codes] = True
        order = np.flatnonzero(present[:-1]).tolist()
        renumbered = np.append(np.cumsum(present[:-1]) - 1, -1).astype(codes.dtype)
        return self._reordered(order, renumbered[codes])

    def count_classes(self, rows: NDArray[np.bool_]) -> int:
        """The number of classes that occur in the marked rows."""
        return len(self.on(np.flatnonzero(rows)).classes)

    def by_number(self, numbered: Sequence[Any]) -> "Labels":
        """The labels with their classes in the order of the numbers that the source stores."""
        number = {name: k for k, name in enumerate(numbered)}
        order = sorted(range(len(self.classes)), key=lambda i: number[self.classes[i]])
        renumbered = np.append(np.argsort(order), -1).astype(self.codes.dtype)
        labels = self._reordered(order, renumbered[self.codes])
        return replace(labels, classes=tuple(map(str, labels.classes)), numbered=numbered)

    def _reordered(self, order: Sequence[int], codes: Codes) -> "Labels":
        """The classes at the indices in `order`, with `codes` that already refer to that order."""
        classes = tuple(self.classes[i] for i in order)
        keys = tuple(self.keys[i] for i in order)
        return replace(self, classes=classes, keys=keys, codes=codes)


def class_numbered(label: Any, categories: Sequence[Any]) -> str | None:
    """The name of the `ClassLabel` class that a user means by its number, if there is one."""
    for name in categories:
        if isinstance(name, ClassName) and name.has_number(str(label)):
            return name
    return None


def code_type(count: int) -> np.dtype[Any]:
    """The narrowest signed type for indices below `count`."""
    return np.min_scalar_type(-max(count, 1))


def code_values(values: Sequence[Any]) -> Coded:
    """Find the distinct values, in the order in which they first appear, and index each row."""
    types = set(map(type, values))
    if len(types) > 1 and any(issubclass(kind, np.generic | np.ndarray) for kind in types):
        # NumPy compares its scalars with other numbers after rounding those to its own type.
        values = [_python_number(value) for value in values]
    try:
        index = {value: i for i, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        for row, value in enumerate(values):
            try:
                hash(value)
            except TypeError:
                raise NestedCell(row, type(value).__name__) from None
        raise
    codes = np.fromiter(map(index.__getitem__, values), code_type(len(index)), len(values))
    return list(index), codes


def _python_number(value: Any) -> Any:
    """Convert a NumPy scalar to the equal Python number, and a masked value to None."""
    if not isinstance(value, np.number | np.bool_):
        return None if type(value).__name__ == "MaskedConstant" else value
    if isinstance(value, np.longdouble):
        return Fraction(*ratio(value)) if np.isfinite(value) else float(value)
    return value.item()


def code_array(values: NDArray[Any]) -> Coded:
    """Find an array's distinct values and index each row, without copying a memory map whole."""
    if values.dtype.kind not in "biufUS":
        return code_values(values.tolist())
    if two := _code_two(values):
        return two
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(values), _BLOCK_ROWS)]
    distinct = np.unique(np.concatenate([values[:0], *(np.unique(values[b]) for b in blocks)]))
    codes = np.empty(len(values), code_type(len(distinct)))
    for block in blocks:
        codes[block] = np.searchsorted(distinct, values[block])
    return distinct.tolist(), codes


def join_coded(parts: Iterable[Coded]) -> Coded:
    """Join consecutive parts of a column, each of which was coded by itself."""
    index: dict[Any, int] = {}
    joined = [np.zeros(0, np.int8)]
    for values, codes in parts:
        renumbered = [index.setdefault(value, len(index)) for value in values]
        joined.append(np.array(renumbered, code_type(len(index)))[codes])
    return list(index), np.concatenate(joined)


def _code_two(values: NDArray[Any]) -> Coded | None:
    """Code an array of exactly two values, the usual labels, without sorting; else return None."""
    if not len(values):
        return None
    first = values[0]
    is_other = values != first
    other = values[is_other.argmax()]
    others = np.count_nonzero(is_other)
    starts_with_nan = first != first
    if not others or starts_with_nan or np.count_nonzero(values == other) != others:
        return None
    if other < first:
        first, other, is_other = other, first, np.logical_not(is_other, out=is_other)
    return [first.item(), other.item()], is_other.view(np.int8)


def given_labels(values: Sequence[Any], codes: Codes) -> Labels:
    """Make classes of labels in memory, whose distinct `values` are taken exactly as they are."""
    if len(values) == 2 and type(values[0]) is type(values[1]) is int and values[0] < values[1]:
        return Labels(tuple(values), (number_key(values[0]), number_key(values[1])), codes)
    require_distinct_text(values)
    keys: list[str | None] = []
    for value in values:
        if is_absent(value) or is_infinite(value):
            keys.append(None)
        else:
            keys.append(number_key(value) if isinstance(value, NUMBER_TYPES) else as_text(value))
    present = [key for key in keys if key is not None]
    if len(set(present)) < len(present):
        raise InputError(f"the labels mix types ({quoted_list(values)}); give them all one type")
    numbers = [value if isinstance(value, NUMBER_TYPES) else None for value in values]
    return _ordered(values, keys, numbers, codes)


def written_labels(values: Sequence[Any], codes: Codes, decimal: str, fold_case: bool) -> Labels:
    """Make classes of labels in a file, where `1` and `1.0` are one and stray spaces do not count.

    With `fold_case`, words that differ only in letter case or character width are one class too.
    """
    require_distinct_text(values)
    names: list[str] = []
    numbers: list[Any] = []
    keys: list[str | None] = []
    for value in values:
        if isinstance(value, Verbatim):
            names.append(str(value))
            keys.append(str(value))
            numbers.append(plain_number(value))
            continue
        name = "" if is_absent(value) else tidy(as_text(value))
        number = value if isinstance(value, NUMBER_TYPES) else plain_number(name, decimal)
        if name.lower() in MISSING or INFINITE.fullmatch(name):
            keys.append(None)
        elif number is not None:
            keys.append(number_key(number))
        else:
            keys.append(normalize("NFKC", name).casefold() if fold_case else name)
        names.append(name)
        numbers.append(number)
    labels = _ordered(names, keys, numbers, codes)
    words = {name for name, key, n in zip(names, keys, numbers, strict=True) if key and n is None}
    merged = tuple(sorted(words - set(labels.classes)))
    return replace(labels, merged=merged)


def class_keys(values: Sequence[Any], decimal: str = ".") -> tuple[str, ...]:
    """The keys of the classes that these cells of a file would give as labels.

    >>> class_keys(["0.5", ".50", "Yes", "yes", "NA"])
    ('1/2', 'yes')
    """
    return written_labels(values, np.zeros(0, np.int8), decimal, fold_case=True).keys


def _ordered(
    names: Sequence[Any], keys: Sequence[str | None], numbers: Sequence[Any], codes: Codes
) -> Labels:
    """Make one class of each key, in numerical order if all are numbers and else in sort order.

    Each distinct cell has a name to show, a key (None if it is missing), and a number or None.
    """
    first: dict[str, int] = {}
    for i, key in enumerate(keys):
        if key is not None:
            first.setdefault(key, i)
    if any(numbers[i] is None for i in first.values()):
        order = sorted(first)
    elif all(type(numbers[i]) in (int, float, bool) for i in first.values()):
        order = sorted(first, key=lambda key: numbers[first[key]])
    else:
        order = sorted(first, key=lambda key: (Fraction(*ratio(numbers[first[key]])), key))
    if order != keys:
        rank: dict[str | None, int] = {key: i for i, key in enumerate(order)}
        codes = np.array([rank.get(key, -1) for key in keys], code_type(len(order)))[codes]
    return Labels(tuple(names[first[key]] for key in order), tuple(order), codes)
