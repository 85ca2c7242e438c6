"""Several classes: one linear classifier for all, every pair, and each against the rest."""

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
from separability.points.rows import identical_groups
from separability.solver import Inseparable, Separable, Undecided, Verdict
from separability.solver.prove.proofs import Plane
from separability.solver.reductions import RowSubset
from separability.support.budget import Budget, LimitReached

T = TypeVar("T")

QUICK_STEPS = 40
"""The longest round of the first descent, after which a pair may give the verdict sooner."""
FIRST_PAIRS = 200
"""So many of the most confused pairs are tried for that."""


class LazySequence(Sequence[T]):
    """Items that are made when they are asked for, and not kept."""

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
    """Rows whose overlaps keep no copy of them: thousands of copies would outgrow the data."""

    snapshot = Points.snapshot


@dataclass(frozen=True, eq=False)
class ClassComparison:
    """One class against another, or against the rest where `negative` is None.

    `verdict` is about `points` and `signs`, which are these `rows` of the whole data.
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
    """The three answers. In each pair the positive class is the one with the larger code.

    A pair that the classes' scores separate takes no memory: its plane is their difference.
    """

    points: Points
    codes: Indices
    intercept: bool
    joint: Verdict
    """Its plane holds the scores in turn, and the rows of its overlap are `KeslerRows`' demands."""
    decided: dict[tuple[int, int | None], Verdict] = field(default_factory=dict)
    """The comparisons that have evidence of their own, by (positive, negative)."""
    fitted: tuple[Floats, Floats] | None = None
    """The `planes` and `leads` of the best scores that were found, where they prove no verdict."""
    limit: str | None = None
    """Why the comparisons that nothing settles are undecided."""
    identical_rows: list[list[int]] = field(default_factory=list)
    """Each largest group of exactly equal rows with more than one label."""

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
        """In the order (0, 1), (0, 2), ..., (1, 2), ..."""
        low, high = np.triu_indices(self.classes, 1)
        return LazySequence(len(low), partial(self._pair_at, low, high))

    def _pair_at(self, low: Indices, high: Indices, index: int) -> ClassComparison:
        return self.pair(int(low[index]), int(high[index]))

    @property
    def one_vs_rest(self) -> LazySequence[ClassComparison]:
        return LazySequence(self.classes, partial(ClassComparison, self, negative=None))

    def apart(self) -> Flags:
        """For every two classes, whether the difference of their scores separates them."""
        if isinstance(self.joint, Separable) or self.fitted is None:
            return np.full((self.classes,) * 2, isinstance(self.joint, Separable))
        leads = self.fitted[1]
        return leads > -leads.T if self.intercept else (leads > 0) & (leads.T > 0)

    @cached_property
    def pair_names(self) -> NDArray[np.object_]:
        """The name of the verdict on every two classes; the diagonal means nothing."""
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
        if (positive, negative) in self.decided:
            return self.decided[positive, negative]
        if negative is None or self.pair_names[positive, negative] != Separable.name:
            return Undecided(str(self.limit))
        if isinstance(self.joint, Separable):
            scores = self.joint.plane.ratio[0].reshape(self.classes, -1)
            return Separable(Plane.from_integers(scores[positive] - scores[negative]))
        assert self.fitted is not None
        planes, leads = self.fitted
        # Move the offset to the middle of the gap, which may lie to one side of zero.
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
        """Rows that no one classifier gets right."""
        demands = self.joint.rows if isinstance(self.joint, Inseparable) else self.codes[:0]
        return np.unique(demands // self.classes)

    def conflict(
        self, source_rows: Callable[[Iterable[int]], list[int]], budget: Budget
    ) -> KeslerMultipliers:
        """The exact weights, on rows as the source counts them. Raises `LimitReached`."""
        assert isinstance(self.joint, Inseparable)
        overlap = self.joint.overlap(budget)
        weights = whole_numbers(dict(zip(overlap.rows, overlap.weights, strict=True)))
        rows, rivals = zip(*(divmod(demand, self.classes) for demand in weights), strict=True)
        return KeslerMultipliers(
            tuple(source_rows(rows)), rivals, tuple(map(Fraction, weights.values()))
        )


class _ClassSearch:
    """Fills in the answers: the verdict first, so that a time limit takes only the details."""

    def __init__(self, found: ClassVerdicts, engine: str, budget: Budget) -> None:
        self._found, self._engine, self._budget = found, engine, budget
        self._overlapping: dict[int, ClassComparison] = {}

    def run(self, joint_only: bool) -> None:
        found = self._found
        search = JointSearch(found.points, found.codes, found.intercept, self._budget)
        with suppress(LimitReached):
            search.descend(QUICK_STEPS)
        found.fitted = search.planes, search.leads
        if not search.separates:
            self._identical_rows()
        order = np.argsort(search.leads.min(axis=1)).tolist()
        for pair in islice(self._open_pairs(), FIRST_PAIRS):
            if self._overlapping:
                break
            self._decide(pair)
        if self._overlapping:
            found.joint = next(iter(self._overlapping.values())).joint_conflict()
        elif not search.separates and all(isinstance(self._alone(k), Separable) for k in order):
            found.joint = self._from_one_vs_rest()
        else:
            found.joint = search.settle(self._engine)
        if joint_only:
            return
        for pair in self._open_pairs():
            self._decide(pair)
            if self._overlapping and isinstance(found.joint, Undecided):
                found.joint = pair.joint_conflict()
        for code in order:
            self._alone(code)

    def _open_pairs(self) -> Iterator[ClassComparison]:
        """The pairs that nothing settles yet, from the most confused."""
        found = self._found
        assert found.fitted is not None
        high, low = np.nonzero(np.tril(~found.apart(), -1))
        order = np.argsort(found.fitted[1][high, low] + found.fitted[1][low, high])
        for pair in zip(high[order].tolist(), low[order].tolist(), strict=True):
            if pair not in found.decided:
                yield ClassComparison(found, *pair)

    def _identical_rows(self) -> None:
        found = self._found
        found.identical_rows = identical_groups(found.points, found.codes, self._budget)
        for group in found.identical_rows:
            other = next(row for row in group if found.codes[row] != found.codes[group[0]])
            pair = found.pair(*found.codes[[group[0], other]].tolist())
            if (pair.positive, pair.negative) not in found.decided:
                self._decide(pair, np.searchsorted(pair.rows, [group[0], other]))

    def _decide(self, question: ClassComparison, witnesses: Indices | None = None) -> None:
        """Decide a comparison, on only the `witnesses` among its rows if they hold an overlap."""
        self._budget.check(f"{len(self._found.decided):,} comparisons of classes are made")
        points, signs = question.points, question.signs
        subset = None if witnesses is None else RowSubset(points, signs, witnesses)
        if subset is not None:
            points, signs = subset.points, subset.signs
        verdict = TwoClass(points, signs, self._found.intercept).decide(self._engine, self._budget)
        if isinstance(verdict, Inseparable):
            verdict = verdict if subset is None else subset.invert(verdict)
            if question.negative is not None:
                self._overlapping.setdefault(question.positive, question)
                self._overlapping.setdefault(question.negative, question)
        self._found.decided[question.positive, question.negative] = verdict

    def _alone(self, code: int) -> Verdict:
        """One class against the rest, with which it overlaps if it does with any other class."""
        found = self._found
        if (pair := self._overlapping.get(code)) and isinstance(pair.verdict, Inseparable):
            found.decided[code, None] = pair.overlap_in_all_rows()
        elif (code, None) not in found.decided:
            self._decide(found.one_vs_rest[code])
        return found.decided[code, None]

    def _from_one_vs_rest(self) -> Separable:
        """A plane for every class is a joint classifier."""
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
    """Decide all three questions, or the first. `codes` count from 0, and no class is absent."""
    found = ClassVerdicts(points, codes.astype(np.intp), intercept, Undecided(""))
    try:
        with ieee_arithmetic():
            _ClassSearch(found, engine, budget or Budget()).run(joint_only)
    except LimitReached as limit:
        found.limit = str(limit)
    except MemoryError:
        found.limit = "memory ran out; allow more to go on"
    if found.joint == Undecided(""):
        found.joint = Undecided(str(found.limit))
    return found
