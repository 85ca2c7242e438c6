"""Groups of rows that belong together, and the folds in which rows are held out."""

import os
import re
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from separability.errors import InputError, Option, option_name
from separability.features.networks.streams import Purpose, stream
from separability.points import Indices, Points
from separability.points.rows import row_hashes
from separability.support.text import counted, quoted, quoted_list
from separability.support.validation import require_int
from separability.tables.cells.labels import Labels, given_labels, written_labels
from separability.tables.column_names import find_column
from separability.tables.file_source import array_shapes, file_source, read_label_file
from separability.tables.memory_source import memory_labels
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.source import Source
from separability.tables.table import Table

DEFAULT_FOLDS = 5
NEVER_HELD_OUT = -1
_NUMBER = re.compile(r"-?\d+(\.\d*)?")


@dataclass(frozen=True, eq=False)
class Split:
    """The group and the fold of each row. Groups are numbered from 0, as they first appear."""

    groups: Indices
    folds: Indices
    """The fold in which each row is held out, or `NEVER_HELD_OUT`."""
    warnings: tuple[str, ...] = ()

    @property
    def group_count(self) -> int:
        """The number of groups, in which a row by itself counts as one."""
        return int(self.groups.max()) + 1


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

    def read(self, X: Any, table: Table) -> tuple[Indices | None, Indices | int]:
        """The groups and folds of the rows of `table`, which was read from X, for `make_split`."""
        groups = None if self.groups is None else _read("groups", self.groups, X, table).codes
        folds = self.folds
        if not isinstance(folds, int):
            found = _read("folds", folds, X, table)
            folds = np.array([_fold_number(key) for key in found.keys])[found.codes]
            if folds.max() == NEVER_HELD_OUT or folds.min() == folds.max():
                raise InputError(
                    f"{option_name('folds')} gives every row the fold {folds[0]}; give the rows "
                    "to test on a fold from 0 up, and the others another fold or -1"
                )
            if groups is not None and (row := _divided_row(groups, folds)) is not None:
                raise InputError(
                    f"{option_name('folds')} divides the group of row "
                    f"{table.source_rows([row])[0]} (counting from 0); give a group one fold"
                )
        return None if groups is None else groups.astype(np.intp), folds


def _arrays_of(X: Any) -> list[str]:
    """The names of the arrays in X, if it is an archive."""
    return list(array_shapes(X)) if isinstance(X, str | os.PathLike) else []


def _is_array_of(value: Any, X: Any) -> bool:
    return isinstance(value, str) and value in _arrays_of(X)


def _is_column(value: Any, X: Any) -> bool:
    """Whether an option names a column.

    A missing file is known by its ending, or because the columns of X have no names.
    """
    if not isinstance(value, str):
        return isinstance(value, Integral)
    if os.path.isfile(value) or _is_array_of(value, X):
        return False
    is_npy = isinstance(X, str | os.PathLike) and os.fspath(X).endswith(".npy")
    if is_npy or isinstance(X, np.ndarray) or _arrays_of(X):
        return bool(_NUMBER.fullmatch(value))
    return not value.endswith((".npy", ".npz", ".csv", ".tsv", ".txt", ".parquet"))


def _holder(name: str, value: Any, X: Any, data: Source) -> tuple[Source, int]:
    """The source and the column that hold the values of the option `name`."""
    if _is_column(value, X):
        return data, find_column(data, value, Option(name))
    if _is_array_of(value, X):
        return read_label_file(data, X, ReadOptions(label=value), name)[0], 0
    if not isinstance(value, str | os.PathLike):
        if np.ndim(value) != 1:
            raise InputError(f"{option_name(name)} has shape {np.shape(value)}; give a value a row")
        return memory_labels(value), 0
    if not os.path.exists(value) and (arrays := _arrays_of(X)):
        raise InputError(
            f"{option_name(name)}: no file or array is named {quoted(str(value))}; the arrays are "
            f"{quoted_list(arrays)}"
        )
    holder = read_label_file(data, value, DEFAULTS, name)[0]
    if holder.line_of and not holder.header and _starts_with_title(holder, data.count):
        holder = file_source(value, ReadOptions(header=True))[0]
    indexes = {*holder.index_columns, *(j for j, title in enumerate(holder.header) if not title)}
    columns = [j for j in range(holder.record.width) if j not in indexes]
    if len(columns) != 1:
        raise InputError(f"{value} has {len(columns)} columns; save the {name} alone in a file")
    return holder, columns[0]


def _starts_with_title(text: Source, rows: int) -> bool:
    """Whether a text file has a line too many for `rows` rows, or one word above its numbers."""
    coded = text.column(text.record.width - 1).coded()
    found = written_labels(*coded, text.record.decimal, fold_case=False)
    is_word = np.array([not _NUMBER.fullmatch(key) for key in found.keys] + [False])[found.codes]
    return text.count == rows + 1 or np.flatnonzero(is_word).tolist() == [0]


def _read(name: str, value: Any, X: Any, table: Table) -> Labels:
    """The values of the option `name` for the rows of `table`, as if they were labels."""
    assert table.source is not None
    holder, position = _holder(name, value, X, table.source)
    if holder.count != table.source.count:
        raise InputError(
            f"there are {counted(table.source.count, 'row')}, but {option_name(name)} has "
            f"{counted(holder.count, 'value')}; give one for each row"
        )
    coded = holder.column(position).coded()
    found = (
        given_labels(*coded)
        if holder.in_memory
        else written_labels(*coded, holder.record.decimal, fold_case=False)
    )
    found = found if table.kept is None else found.on(table.kept)
    if found.codes.min() < 0:
        place = holder.place(table.source_rows([int(found.codes.argmin())])[0])
        raise InputError(f"{option_name(name)} has no value in {place}; give one for each row")
    return found


def _fold_number(key: str) -> int:
    if key != str(NEVER_HELD_OUT) and not (key.isdecimal() and len(key) < 19):
        raise InputError(
            f"{option_name('folds')} holds {quoted(key)}; number the folds from 0, and give -1 to "
            "rows that are never held out"
        )
    return int(key)


def _divided_row(groups: Any, folds: Indices) -> int | None:
    """The first row that is in another fold than the first row of its group, if there is one."""
    _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
    rows = np.flatnonzero(folds != folds[firsts][inverse])
    return int(rows[0]) if len(rows) else None


def _numbered(values: Any) -> Indices:
    """Number the distinct values from 0, in the order in which they first appear."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


def _joined(first: Indices, second: Indices) -> Indices:
    """The finest groups that divide no group of `first` and none of `second`."""
    from scipy.sparse import coo_array, csgraph

    count = len(first)
    links = coo_array((np.ones(count), (first, second + count)), shape=(2 * count, 2 * count))
    return _numbered(csgraph.connected_components(links, directed=False)[1][first])


def effective_count(groups: Indices) -> int:
    """Kish's effective number of groups, which is less than their number if their sizes differ."""
    sizes = np.bincount(groups)
    return len(groups) ** 2 // int(sizes @ sizes)


def group_classes(groups: Indices, codes: Indices, seed: int) -> Indices:
    """The class of each group. If a group has several, that of a random one of its rows."""
    order = stream(seed, Purpose.DATA, 0).permutation(len(codes))
    return codes[order[np.unique(groups[order], return_index=True)[1]]]


def deal(groups: Indices, codes: Indices, count: int, seed: int) -> Indices:
    """Deal the groups to `count` folds, class by class, so that the folds resemble each other."""
    sizes = np.bincount(groups)
    chance = stream(seed, Purpose.DATA).permutation(len(sizes))
    order = np.lexsort((chance, -sizes, group_classes(groups, codes, seed)))
    return (np.argsort(order) % min(count, len(sizes)))[groups]


def make_split(
    points: Points, codes: Indices, groups: Indices | None, folds: Indices | int, seed: int
) -> Split:
    """Join equal rows to the given `groups`, and deal the groups to folds unless these are given.

    `codes` holds each row's class, numbered from 0. Rows are equal if their doubles are.

    >>> from separability.points import ArrayPoints
    >>> rows = ArrayPoints(np.array([[0], [1], [0], [2], [3], [4]]))
    >>> split = make_split(rows, np.array([0, 0, 0, 1, 1, 2]), None, 2, seed=0)
    >>> split.groups.tolist(), split.folds[[0, 2, 5]].tolist()
    ([0, 1, 0, 2, 3, 4], [0, 0, -1])
    """
    joined, warnings = _numbered(row_hashes(points)), []
    if groups is not None:
        groups = _numbered(groups)
        joined = _joined(groups, joined)
        # The first token of every prompt, for example, is often one and the same row.
        if effective_count(joined) < min(DEFAULT_FOLDS, effective_count(groups)):
            joined = groups
            warnings.append("equal rows link most groups, so only the given groups are kept")
    if not isinstance(folds, int):
        if _divided_row(joined, folds) is not None:
            warnings.append("the given folds part equal rows, which can inflate held-out accuracy")
        if len(alone := _confined(folds, codes)) and (folds[alone] != NEVER_HELD_OUT).any():
            warnings.append(
                f"all rows of a class are in fold {folds[alone].max()}, so the classifier that is "
                "tested there has never seen the class, and gets them wrong"
            )
        return Split(joined, folds, tuple(warnings))
    dealt = deal(joined, codes, folds, seed)
    if len(alone := _confined(dealt, codes)):
        kept = np.isin(joined, joined[alone])
        dealt[kept] = NEVER_HELD_OUT
        warnings.append(
            f"held-out accuracy leaves out {counted(int(kept.sum()), 'row')}: a class with too few "
            "distinct rows or groups to be both learnt and tested is only learnt"
        )
    elif effective_count(joined) < DEFAULT_FOLDS <= (largest := np.bincount(joined).max()):
        warnings.append(
            f"{largest:,} of the {len(joined):,} rows are equal or in one group, and are held out "
            "together, so held-out accuracy rests on few cases and may be far too low"
        )
    return Split(joined, dealt, tuple(warnings))


def _confined(folds: Indices, codes: Indices) -> Indices:
    """The rows of the classes that lie in a single fold."""
    firsts = np.unique(codes, return_index=True)[1]
    return np.flatnonzero(~np.isin(codes, codes[folds != folds[firsts][codes]]))
