"""The three questions about several classes.

Does one linear classifier get every row right (the *joint* question)? Is each pair of classes
separable? Is each class separable from the rest?
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from separability.evidence.classes import KeslerMultipliers
from separability.evidence.geometry import Hyperplane
from separability.families.kesler import JointSearch
from separability.families.signed import whole_numbers
from separability.families.two_class import TwoClass
from separability.points import ArrayPoints, Floats, Indices, Points, Signs, SubsetPoints
from separability.points.arithmetic import ieee_arithmetic
from separability.points.base import Flags, as_signs
from separability.points.rows import identical_groups, lowest, merge_rows
from separability.solver import Inseparable, Separable, Undecided, Verdict
from separability.solver.prove.proofs import Plane
from separability.solver.reductions import RowSubset
from separability.solver.verdicts import OUT_OF_MEMORY
from separability.support.budget import Budget, LimitReached

T = TypeVar("T")

MAX_FIRST_FIT_STEPS = 40
"""The first fit of the scores stops at rounds of this length, since an overlapping pair may give
the joint verdict sooner.
"""
MAX_FIRST_PAIRS = 200
"""At most this many of the most confused pairs are tested for such an overlap."""
RIVAL_ROWS_PER_COLUMN = 4
"""A small class is first set against about this many other rows for each column."""


class LazySequence(Sequence[T]):
    """A sequence whose items are computed on each access, and not stored."""

    def __init__(self, length: int, getter: Callable[[int], T]) -> None:
        self._places, self._getter = range(length), getter

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self._getter, self._places[index]))
        return self._getter(self._places[index])

    def __add__(self, other: Iterable[T]) -> tuple[T, ...]:
        return (*self, *other)


class _UncopiedRows(SubsetPoints):
    """A subset whose `snapshot` makes no copy, since a copy for each of thousands of pairs would
    take more memory than the data.
    """

    snapshot = Points.snapshot


@dataclass(frozen=True, eq=False)
class ClassComparison:
    """One class against another, or against all the others if `negative` is None.

    `verdict` is about `points` and `signs`, which hold only the `rows` of the classes compared.
    """

    whole: "ClassVerdicts"
    positive: int
    negative: int | None

    @property
    def rows(self) -> Indices:
        if self.negative is None:
            return np.arange(len(self.whole.codes))
        members = self.whole.members
        return np.sort(np.append(members[self.positive], members[self.negative]))

    @property
    def points(self) -> Points:
        points = self.whole.points
        if self.negative is not None:
            return _UncopiedRows(points, self.rows)
        return _UncopiedRows(points) if isinstance(points, ArrayPoints) else points

    @property
    def signs(self) -> Signs:
        return as_signs(self.whole.codes[self.rows] == self.positive)

    @cached_property
    def verdict(self) -> Verdict:
        return self.whole.verdict_of(self.positive, self.negative)

    def overlap_in_all_rows(self) -> Inseparable:
        """This comparison's overlap, with its rows numbered as in the whole data."""
        assert isinstance(self.verdict, Inseparable)
        return Inseparable(self.verdict.proof.renumbered(self.rows))

    def joint_conflict(self) -> Inseparable:
        """This pair's overlap as a proof that no joint classifier exists.

        Each row becomes the constraint that its class must outscore the pair's other class.
        """
        assert isinstance(self.verdict, Inseparable)
        assert self.negative is not None
        rivals = np.where(self.signs > 0, self.negative, self.positive)
        return Inseparable(self.verdict.proof.renumbered(self.rows * self.whole.classes + rivals))


@dataclass(eq=False)
class ClassVerdicts:
    """The answers to all three questions. In each pair, the class with the larger code is positive.

    If the fitted scores separate a pair, nothing is stored for it: its hyperplane is the difference
    of the two scores.
    """

    points: Points
    codes: Indices
    """The class of each row, counted from 0."""
    intercept: bool
    joint: Verdict
    """The verdict on one classifier for all classes, in the form of `JointSearch.settle`."""
    decided: dict[tuple[int, int | None], Verdict] = field(default_factory=dict)
    """The comparisons that were decided one by one, by (positive class, negative class)."""
    fitted: tuple[Floats, Floats] | None = None
    """The `planes` and `leads` of the first `JointSearch` fit. They can settle many pairs even
    where they do not classify every row.
    """
    limit: str | None = None
    """The limit that was reached before all comparisons were decided, if one was."""
    identical_rows: list[list[int]] = field(default_factory=list)
    """The groups of exactly equal rows that have more than one label."""

    @cached_property
    def members(self) -> list[Indices]:
        """The rows of each class."""
        return np.split(
            np.argsort(self.codes, kind="stable"), np.bincount(self.codes).cumsum()[:-1]
        )

    @property
    def classes(self) -> int:
        return len(self.members)

    def pair(self, first: int, second: int) -> ClassComparison:
        return ClassComparison(self, max(first, second), min(first, second))

    @cached_property
    def pairs(self) -> LazySequence[ClassComparison]:
        """Every pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
        low, high = np.triu_indices(self.classes, 1)
        return LazySequence(len(low), partial(self._pair_at, low, high))

    def _pair_at(self, low: Indices, high: Indices, index: int) -> ClassComparison:
        return self.pair(int(low[index]), int(high[index]))

    @property
    def one_vs_rest(self) -> LazySequence[ClassComparison]:
        return LazySequence(self.classes, partial(ClassComparison, self, negative=None))

    def apart(self) -> Flags:
        """For each pair of classes, as a matrix, whether the fitted scores separate them."""
        if isinstance(self.joint, Separable) or self.fitted is None:
            return np.full((self.classes,) * 2, isinstance(self.joint, Separable))
        leads = self.fitted[1]
        # With an intercept the offset can be moved, so the two leads only need a positive sum.
        return leads > -leads.T if self.intercept else (leads > 0) & (leads.T > 0)

    @cached_property
    def pair_names(self) -> NDArray[np.object_]:
        """A symmetric matrix with the name of each pair's verdict. Its diagonal has no meaning."""
        names = np.array([Undecided.name, Separable.name], object)[self.apart().astype(np.int8)]
        for (positive, negative), verdict in self.decided.items():
            if negative is not None and not isinstance(verdict, Undecided):
                names[positive, negative] = names[negative, positive] = verdict.name
        return names

    @property
    def separable_pairs(self) -> int:
        return int(np.triu(self.pair_names == Separable.name, 1).sum())

    @property
    def reason(self) -> str | None:
        """The limit that left any of the questions undecided."""
        verdicts = (self.joint, *self.decided.values())
        return next((v.reason for v in verdicts if isinstance(v, Undecided)), self.limit)

    def verdict_of(self, positive: int, negative: int | None) -> Verdict:
        """The verdict on one comparison: the stored one, or else one that the scores prove."""
        if (positive, negative) in self.decided:
            return self.decided[positive, negative]
        if negative is None or self.pair_names[positive, negative] != Separable.name:
            return Undecided(str(self.limit))
        if isinstance(self.joint, Separable):
            scores = self.joint.plane.ratio[0].reshape(self.classes, -1)
            return Separable(Plane.from_integers(scores[positive] - scores[negative]))
        assert self.fitted is not None
        planes, leads = self.fitted
        # Move the offset to the middle of the gap between the classes, which need not contain 0.
        # Converting the leads together with the planes gives all of them one denominator.
        ends = [leads[negative, positive], leads[positive, negative]] if self.intercept else [0, 0]
        integers = Plane.from_floats(np.append(planes[[positive, negative]], ends)).ratio[0]
        difference = 2 * np.subtract(*integers[:-2].reshape(2, -1))
        difference[-1] += integers[-2] - integers[-1]
        return Separable(Plane.from_integers(difference))

    @cached_property
    def scores(self) -> tuple[Hyperplane, ...] | None:
        """An affine score for each class. Every row's own class scores strictly highest."""
        if not isinstance(self.joint, Separable):
            return None
        integers, unit = self.joint.plane.ratio
        blocks = [[Fraction(x, unit) for x in row] for row in integers.reshape(self.classes, -1)]
        return tuple(Hyperplane(tuple(block[:-1]), block[-1]) for block in blocks)

    @property
    def overlap_rows(self) -> Indices:
        """Rows that no linear classifier gets all right; empty unless that is the verdict."""
        constraints = self.joint.rows if isinstance(self.joint, Inseparable) else self.codes[:0]
        return np.unique(constraints // self.classes)

    def conflict(
        self, source_rows: Callable[[Iterable[int]], list[int]], budget: Budget
    ) -> KeslerMultipliers:
        """The exact multipliers that rule out a joint classifier. `source_rows` renumbers their
        rows for the certificate. May raise `LimitReached`.
        """
        assert isinstance(self.joint, Inseparable)
        overlap = self.joint.overlap(budget)
        weights = whole_numbers(dict(zip(overlap.rows, overlap.weights, strict=True)))
        rows, rivals = zip(
            *(divmod(constraint, self.classes) for constraint in weights), strict=True
        )
        return KeslerMultipliers(
            tuple(source_rows(rows)), rivals, tuple(map(Fraction, weights.values()))
        )


class _ClassSearch:
    """Fills in a `ClassVerdicts`. The joint verdict comes first, so that a time limit is more
    likely to cost only the other comparisons.
    """

    def __init__(self, found: ClassVerdicts, engine: str, budget: Budget) -> None:
        self._found, self._engine, self._budget = found, engine, budget
        self._overlapping: dict[int, ClassComparison] = {}

    def run(self, joint_only: bool) -> None:
        found = self._found
        search = JointSearch(found.points, found.codes, found.intercept, self._budget)
        with suppress(LimitReached):
            search.descend(MAX_FIRST_FIT_STEPS)
        found.fitted = search.planes, search.leads
        if not search.separates:
            self._decide_identical_rows()
        order = np.argsort(search.leads.min(axis=1)).tolist()
        for pair in islice(self._unsettled_pairs(), MAX_FIRST_PAIRS):
            if self._overlapping:
                break
            self._decide(pair)
        if self._overlapping:
            found.joint = next(iter(self._overlapping.values())).joint_conflict()
        elif not search.separates and all(
            isinstance(self._against_rest(k), Separable) for k in order
        ):
            found.joint = self._from_one_vs_rest()
        else:
            found.joint = search.settle(self._engine)
        if joint_only:
            return
        for pair in self._unsettled_pairs():
            self._decide(pair)
            if self._overlapping and isinstance(found.joint, Undecided):
                found.joint = pair.joint_conflict()
        for code in order:
            self._against_rest(code)

    def _unsettled_pairs(self) -> Iterator[ClassComparison]:
        """The pairs that have no verdict yet, the most confused first."""
        found = self._found
        assert found.fitted is not None
        high, low = np.nonzero(np.tril(~found.apart(), -1))
        order = np.argsort(found.fitted[1][high, low] + found.fitted[1][low, high])
        for pair in zip(high[order].tolist(), low[order].tolist(), strict=True):
            if pair not in found.decided:
                yield ClassComparison(found, *pair)

    def _decide_identical_rows(self) -> None:
        """Decide, from those two rows alone, each pair of classes that share an identical row."""
        found = self._found
        found.identical_rows = identical_groups(found.points, found.codes, self._budget)
        for group in found.identical_rows:
            other = next(row for row in group if found.codes[row] != found.codes[group[0]])
            pair = found.pair(*found.codes[[group[0], other]].tolist())
            if (pair.positive, pair.negative) not in found.decided:
                self._decide(pair, np.searchsorted(pair.rows, [group[0], other]))

    def _decide(self, question: ClassComparison, equal_rows: Indices | None = None) -> None:
        """Decide one comparison. If `equal_rows` of different classes are known, only they are
        used.
        """
        self._budget.check(f"{len(self._found.decided):,} comparisons of classes are made")
        points, signs = question.points, question.signs
        subset = None if equal_rows is None else RowSubset(points, signs, equal_rows)
        if subset is not None:
            points, signs = subset.points, subset.signs
        hardest = self._hardest_rows(question.positive) if question.negative is None else None
        family = TwoClass(points, signs, self._found.intercept, hardest)
        verdict = family.decide(self._engine, self._budget)
        if isinstance(verdict, Inseparable):
            verdict = verdict if subset is None else subset.invert(verdict)
            if question.negative is not None:
                self._overlapping.setdefault(question.positive, question)
                self._overlapping.setdefault(question.negative, question)
        self._found.decided[question.positive, question.negative] = verdict

    def _hardest_rows(self, code: int) -> Indices | None:
        """A small class and the other rows that score highest for it; None for a large class."""
        found = self._found
        points, members = found.points, found.members[code]
        count = RIVAL_ROWS_PER_COLUMN * points.shape[1] + 50
        if points.sparse or not len(members) <= count < points.shape[0] / 3:
            return None
        assert found.fitted is not None
        normal = (found.fitted[0][code] - found.fitted[0].mean(axis=0))[:-1]
        scores = np.concatenate([points.floats(block) @ normal for block in points.blocks()])
        others = np.flatnonzero(found.codes != code)
        return merge_rows(members, others[lowest(-scores[others], count)])

    def _against_rest(self, code: int) -> Verdict:
        """Decide one class against the rest. An overlap with any one other class settles this."""
        found = self._found
        if (pair := self._overlapping.get(code)) and isinstance(pair.verdict, Inseparable):
            found.decided[code, None] = pair.overlap_in_all_rows()
        elif (code, None) not in found.decided:
            self._decide(found.one_vs_rest[code])
        return found.decided[code, None]

    def _from_one_vs_rest(self) -> Separable:
        """Use as scores the hyperplanes that separate each class from the rest."""
        verdicts = (each.verdict for each in self._found.one_vs_rest)
        blocks = [v.plane.ratio[0] for v in verdicts if isinstance(v, Separable)]
        return Separable(Plane.from_integers(np.concatenate(blocks)))


def decide_classes(
    points: Points,
    codes: Indices,
    engine: str = "auto",
    budget: Budget | None = None,
    *,
    intercept: bool = True,
    joint_only: bool = False,
) -> ClassVerdicts:
    """Decide all three questions, or with `joint_only` just the joint one.

    `codes` gives each row's class, counted from 0, and every class must have a row.
    """
    not_reached = Undecided("")
    found = ClassVerdicts(points, codes.astype(np.intp), intercept, not_reached)
    try:
        with ieee_arithmetic():
            _ClassSearch(found, engine, budget or Budget()).run(joint_only)
    except LimitReached as limit:
        found.limit = str(limit)
    except MemoryError:
        found.limit = OUT_OF_MEMORY
    if found.joint is not_reached:
        found.joint = Undecided(str(found.limit))
    return found
