"""Reading the options `groups` and `folds`, which `probe` and `sweep` share."""

import os
import re
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from separability.errors import InputError, Option, option_name
from separability.points import Indices
from separability.questions.splits import DEFAULT_FOLDS, NEVER_HELD_OUT, divided_row
from separability.support.answer import Remarks
from separability.support.text import counted, quoted, quoted_list
from separability.support.validation import require_int
from separability.tables.cells.labels import Labels, given_labels, written_labels
from separability.tables.column_names import find_column
from separability.tables.file_source import QUOTE_TEXT, array_shapes, read_label_file
from separability.tables.first_line import PANDAS_HEADER, may_be_pandas_header, shift_warning
from separability.tables.memory_source import memory_labels
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.source import Source
from separability.tables.table import Table
from separability.tables.warnings import spelling_warnings

_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_FILE_ENDINGS = ".npy", ".npz", ".csv", ".tsv", ".txt", ".parquet"
_MAX_FOLD_DIGITS = 18


@dataclass(frozen=True, eq=False)
class Splitting:
    """The options `groups` and `folds`, as the user gave them.

    Each is an array with a value for each row, a file of such values, or the name of a column or of
    an archive's array. `folds` may also be a number.
    """

    groups: Any = None
    folds: Any = DEFAULT_FOLDS

    def __post_init__(self) -> None:
        folds = DEFAULT_FOLDS if self.folds is None else self.folds
        if isinstance(folds, str) and _NUMBER.fullmatch(folds):
            folds = float(folds) if "." in folds else int(folds)
        if isinstance(folds, Integral | float):
            folds = require_int(option_name("folds"), folds, 2)
        object.__setattr__(self, "folds", folds)

    def reading(self, X: Any, options: ReadOptions) -> ReadOptions:
        """The options with which to read X, so that its groups and folds are not features."""
        given = {
            "groups": self.groups,
            "folds": None if isinstance(self.folds, int) else self.folds,
        }
        columns = [Option(name, value) for name, value in given.items() if _is_column(value, X)]
        return replace(options, drop=(*options.drop, *columns)) if columns else options

    def read(self, X: Any, table: Table) -> tuple[Indices | None, Indices | int, Remarks]:
        """The groups and folds of the rows of `table`, which was read from X, and the remarks."""
        groups, folds, remarks = None, self.folds, Remarks([], [])
        if self.groups is not None:
            groups = _read("groups", self.groups, X, table, remarks).codes.astype(np.intp)
        if isinstance(folds, int):
            return groups, folds, remarks
        found = _read("folds", folds, X, table, remarks)
        folds = np.array([_fold_number(key) for key in found.keys])[found.codes]
        if folds.min() == folds.max():
            raise InputError(
                f"{option_name('folds')} gives every row the fold {folds[0]}; give two or more "
                "folds, of which -1 is never held out"
            )
        if groups is not None and (row := divided_row(groups, folds)) is not None:
            raise InputError(
                f"{option_name('folds')} divides the group of row {table.source_rows([row])[0]} "
                "(counting from 0); give all rows of a group the same fold"
            )
        return groups, folds, remarks


def _arrays_of(X: Any) -> list[str]:
    """The names of the arrays in X, if it is an archive."""
    return list(array_shapes(X)) if isinstance(X, str | os.PathLike) else []


def _is_column(value: Any, X: Any) -> bool:
    """Whether an option's value names a column of X, and not a file or an array of an archive."""
    if not isinstance(value, str):
        return isinstance(value, Integral)
    if os.path.isfile(value) or value in (arrays := _arrays_of(X)):
        return False
    # The value may be misspelt. The rest only decides whether a column or a file is said to lack.
    is_npy = isinstance(X, str | os.PathLike) and os.fspath(X).endswith(".npy")
    if is_npy or arrays or isinstance(X, np.ndarray):  # these have no names for their columns
        return bool(_NUMBER.fullmatch(value))
    return not value.endswith(_FILE_ENDINGS)


def _find(name: str, value: Any, X: Any, data: Source) -> tuple[Source, int]:
    """The source that holds the values of the option `name`, and the position of their column."""
    if _is_column(value, X):
        return data, find_column(data, value, Option(name))
    if not isinstance(value, str | os.PathLike):
        if np.ndim(value) != 1:
            raise InputError(
                f"{option_name(name)} has shape {np.shape(value)}; give one value for each row"
            )
        return memory_labels(value), 0
    if value in (arrays := _arrays_of(X)):
        return read_label_file(data, X, ReadOptions(label=str(value)), name)[0], 0
    if arrays and not os.path.exists(value):
        raise InputError(
            f"{option_name(name)}: no file or array is named {quoted(str(value))}; the arrays are "
            f"{quoted_list(arrays)}"
        )
    file = read_label_file(data, value, DEFAULTS, name)[0]
    # pandas and R write their row names in a column without a name.
    row_names = {*file.index_columns, *(j for j, title in enumerate(file.header) if not title)}
    columns = [j for j in range(file.record.width) if j not in row_names]
    if len(columns) != 1:
        remedies = [f"save the {name} alone in a file", *([QUOTE_TEXT] if file.line_of else [])]
        raise InputError(f"the {name} in {value} have {len(columns)} columns", remedies=remedies)
    return file, columns[0]


def _read(name: str, value: Any, X: Any, table: Table, remarks: Remarks) -> Labels:
    """The values of the option `name` for the rows of `table`, as labels. It adds to `remarks`."""
    assert table.source is not None
    source, position = _find(name, value, X, table.source)
    if source.count != table.source.count:
        raise _unequal_lengths(name, source, table.source.count)
    coded = source.column(position).coded()
    found = (
        given_labels(*coded)
        if source.in_memory
        else written_labels(*coded, source.record.decimal, table.record.fold_case)
    )
    found = found if table.kept is None else found.on(table.kept)
    if found.codes.min() < 0:
        place = source.place(table.source_rows([int(found.codes.argmin())])[0])
        raise InputError(f"{option_name(name)} has no value in {place}; give one for each row")
    remarks.warnings.extend(spelling_warnings(found, name))
    if source is not table.source:
        remarks.warnings.extend(source.warnings)
        _remark_on_first_line(f"the {name} in {value}", source, found.codes, table.codes, remarks)
    return found


def _remark_on_first_line(
    subject: str, file: Source, groups: Any, labels: Any, remarks: Remarks
) -> None:
    """Say how a first line of `0` was read, and warn if the labels speak for the other reading.

    They do if some group has several labels, and none would with the values moved by one row.
    """
    fits = divided_row(groups, labels) is None
    if may_be_pandas_header(file):
        if not fits and divided_row(groups[1:], labels[:-1]) is None:
            remarks.warnings.append(f"{subject}: {shift_warning(file, PANDAS_HEADER)}")
        elif not fits:
            remarks.notes.append(f"{subject} begin with 0, read as a value and not as a header")
    elif file.line_of and list(file.header) == [PANDAS_HEADER] and not fits:
        if divided_row(groups[:-1], labels[1:]) is None:
            raise InputError(
                f"{subject} have one line more than there are rows. The first (0) may be the "
                "header that pandas writes, but the labels suggest that it is a value",
                remedies=["give one value for each row, below a name"],
            )
        remarks.notes.append(f"{subject} begin with 0, read as the header that pandas writes")


def _unequal_lengths(name: str, source: Source, rows: int) -> InputError:
    problem = (
        f"there are {counted(rows, 'row')}, but {option_name(name)} has "
        f"{counted(source.count, 'value')}"
    )
    remedies = ["give one for each row"]
    if source.line_of and source.header:
        problem += f" below the header {quoted(source.header[-1])}"
    elif source.line_of and source.count > rows:
        remedies.append("remove any line above the values")
    return InputError(problem, remedies=remedies)


def _fold_number(key: str) -> int:
    if key != str(NEVER_HELD_OUT) and not (key.isdecimal() and len(key) <= _MAX_FOLD_DIGITS):
        raise InputError(
            f"{option_name('folds')} holds {quoted(key)}; number the folds from 0, and give -1 to "
            "rows that are never held out"
        )
    return int(key)
