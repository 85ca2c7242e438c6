"""Groups of rows that belong together, and the folds in which rows are held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from separability.features.networks.streams import Purpose, stream
from separability.points import Indices, Points
from separability.points.rows import row_hashes
from separability.support.text import counted

DEFAULT_FOLDS = 5
NEVER_HELD_OUT = -1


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

    @property
    def first_rows(self) -> Indices:
        """The first row of each group, in the order of the data."""
        return np.unique(self.groups, return_index=True)[1]


def divided_row(groups: Any, folds: Any) -> int | None:
    """The first row that is in another fold than the first row of its group, if there is one."""
    _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
    rows = np.flatnonzero(folds != folds[firsts][inverse])
    return int(rows[0]) if len(rows) else None


def _numbered(values: Any) -> Indices:
    """Number the distinct values from 0, in the order in which they first appear."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[inverse]


def _joined(first: Indices, second: Indices) -> Indices:
    """Groups in which rows are together if `first` or `second` links them, even through others."""
    from scipy.sparse import coo_array, csgraph

    count = len(first)
    links = coo_array((np.ones(count), (first, second + count)), shape=(2 * count, 2 * count))
    return _numbered(csgraph.connected_components(links, directed=False)[1][first])


def effective_count(groups: Indices) -> int:
    """Kish's effective number of groups, which is less than their number if their sizes differ."""
    sizes = np.bincount(groups)
    return len(groups) ** 2 // int(sizes @ sizes)


def _with_equal_rows(groups: Indices, equal: Indices) -> tuple[Indices, list[str]]:
    """Join the groups that share a row, unless that spoils the folds. Also return any warning.

    `equal` gives equal rows the same number. Many prompts begin with the same token, and joining
    them would leave a few groups, or one that dwarfs the rest. Then only groups that are copies of
    each other as a whole are joined.
    """
    row_keys = np.random.default_rng(0).integers(1 << 63, size=len(equal), dtype=np.uint64)
    group_keys = np.zeros(len(groups), np.uint64)
    np.add.at(group_keys, groups, row_keys[equal])
    joined, copies = _joined(groups, equal), _numbered(group_keys[groups])
    are_few = effective_count(joined) < min(DEFAULT_FOLDS, effective_count(copies))
    if not are_few and _evenness(joined) > _evenness(copies) / 2:
        return joined, []
    return copies, [
        "many groups share a row, such as a first token, but are kept apart so that the folds stay "
        "even; leave out such rows, since they can keep any shuffle from being separable"
    ]


def _evenness(groups: Indices) -> float:
    """1 if the groups are of one size, and less the more their sizes differ."""
    return effective_count(groups) / (int(groups.max()) + 1)


def group_classes(groups: Indices, codes: Indices, seed: int) -> Indices:
    """The class of each group. If a group has several, that of a random one of its rows."""
    order = stream(seed, Purpose.DATA, 0).permutation(len(codes))
    return codes[order[np.unique(groups[order], return_index=True)[1]]]


def deal(groups: Indices, codes: Indices, count: int, seed: int) -> Indices:
    """Deal the groups to `count` folds, class by class, so that the folds resemble each other.

    Within a class the largest groups are dealt first, and groups of one size in a random order.
    """
    sizes = np.bincount(groups)
    tie_break = stream(seed, Purpose.DATA).permutation(len(sizes))
    order = np.lexsort((tie_break, -sizes, group_classes(groups, codes, seed)))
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
    joined = _numbered(row_hashes(points))
    warnings: list[str] = []
    if groups is not None:
        joined, warnings = _with_equal_rows(_numbered(groups), joined)
    if not isinstance(folds, int):
        return Split(joined, folds, (*warnings, *_given_fold_warnings(joined, codes, folds)))
    dealt = deal(joined, codes, folds, seed)
    if len(untestable := _rows_of_one_fold_classes(dealt, codes)):
        only_learnt = np.isin(joined, joined[untestable])
        dealt[only_learnt] = NEVER_HELD_OUT
        warnings.append(
            f"held-out accuracy leaves out {counted(int(only_learnt.sum()), 'row')}, because a "
            "class has too few distinct rows or groups to be both learnt and tested"
        )
    elif effective_count(joined) < DEFAULT_FOLDS <= (largest := np.bincount(joined).max()):
        warnings.append(
            f"{largest:,} of the {len(joined):,} rows are equal or in one group, and are held out "
            "together, so held-out accuracy rests on few cases and may be far too low"
        )
    return Split(joined, dealt, tuple(warnings))


def _given_fold_warnings(groups: Indices, codes: Indices, folds: Indices) -> Iterator[str]:
    """What makes the user's own folds misleading. They are used all the same."""
    if divided_row(groups, folds) is not None:
        yield "equal rows are in different folds, which can inflate held-out accuracy"
    fold = folds[_rows_of_one_fold_classes(folds, codes)].max(initial=NEVER_HELD_OUT)
    if fold != NEVER_HELD_OUT:
        yield (
            f"all rows of a class are in fold {fold}, so the classifier that is tested there has "
            "never seen the class, and gets them wrong"
        )


def _rows_of_one_fold_classes(folds: Indices, codes: Indices) -> Indices:
    """The rows of the classes that lie in a single fold."""
    firsts = np.unique(codes, return_index=True)[1]
    return np.flatnonzero(~np.isin(codes, codes[folds != folds[firsts][codes]]))
