"""Stata's `.dta` files.

Dates are the numbers that Stata stores. The values `.` and `.a` to `.z` are missing.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np

from separability.errors import Option
from separability.evidence.reading import ReadSpec, Verbatim
from separability.support.text import quoted, quoted_list
from separability.tables.cells.columns import Distinct
from separability.tables.cells.labels import code_array
from separability.tables.cells.missing import MissingCodes, spelled_codes
from separability.tables.column_names import unique_names
from separability.tables.formats.content import Content, open_content, reading_as
from separability.tables.matrix_source import vector_column
from separability.tables.options import ReadOptions
from separability.tables.source import Source


def _load(data: Content) -> tuple[Any, list[Mapping[int, str]]]:
    """The stored values, and the value labels of each column."""
    from pandas.io.stata import StataReader

    with reading_as("a Stata file"), open_content(data) as file:
        reader: Any = StataReader(file, convert_dates=False, convert_categoricals=False)
        with reader, warnings.catch_warnings(action="ignore"):  # pandas warns about encodings
            frame, sets = reader.read(), reader.value_labels()
            # No public method says which set of labels a column has.
            labels = [sets.get(name, {}) for name in reader._lbllist]
    return frame, [{int(code): text for code, text in each.items()} for each in labels]


def _distinct_labels(labels: Mapping[int, str]) -> Mapping[int, str]:
    """The value labels, each with its code in front if two are the same or one is empty."""
    if len(set(labels.values()) - {""}) == len(labels):
        return labels
    return {code: f"{code} {text}".strip() for code, text in labels.items()}


def _categories(values: Any, labels: Mapping[int, str], missing: MissingCodes) -> Distinct:
    """A column of codes as a column of their value labels."""
    codes, rows = code_array(values)
    names = [None if np.isnan(c) or missing.matches(c) else Verbatim(labels[c]) for c in codes]
    column = Distinct((names, rows), text=True)
    column.categories = [Verbatim(labels[code]) for code in sorted(labels)]
    return column


def _ambiguous_codes(labels: Mapping[int, str], na_values: Sequence[str]) -> Iterator[str]:
    """The user's codes that match one category by its code, and another by its value label."""
    for given in na_values:
        matches = MissingCodes([given]).matches
        by_code = {code for code in labels if matches(code)}
        by_label = {code for code, text in labels.items() if matches(text)}
        if by_code and by_label - by_code:
            yield given


def read(data: Content, options: ReadOptions, of_labels: bool) -> Source:
    """Read a Stata file. A column becomes text only if every value in it has a value label."""
    frame, value_labels = _load(data)
    header, columns, labelled, cautions = unique_names(frame.columns), [], [], []
    missing = MissingCodes(() if of_labels else spelled_codes(options.na_values))
    for j, labels in enumerate(value_labels):
        values = frame.iloc[:, j].to_numpy()
        columns.append(vector_column(values))
        if not labels or values.dtype.kind not in "iuf":
            continue
        present = set(np.unique(values[~np.isnan(values)]).tolist())
        if present and present <= labels.keys():
            labels = _distinct_labels(labels)
            columns[j] = _categories(values, labels, missing)
            labelled.append(j)
            for code in _ambiguous_codes({k: labels[k] for k in present}, missing.codes):
                cautions.append(
                    f"in column {quoted(header[j])}, {code} is the code of one category and the "
                    "value label of another, so both are read as missing; if only one is, give "
                    "the categories value labels that are not numbers"
                )
        elif found := sorted(filterfalse(missing.matches, present & labels.keys())):
            codes = [f"{code:g} = {labels[code]}" for code in found]
            cautions.append(
                f"column {quoted(header[j])} is read as numbers, though some have value labels "
                f"({quoted_list(codes)}); name any that mean missing with {Option('na_values')}"
            )
    record = ReadSpec("stata", len(columns), verbatim=tuple(labelled))
    return Source(record, len(frame), columns, header, notes=["Stata"], warnings=cautions)
