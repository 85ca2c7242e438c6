"""What `verify` found, as plain values, and the exact claims that those values support.

Rows are numbered as the solver numbers them: from 0, among the rows that took part. A claim
numbers them as the input does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from separability.errors import LimitReached
from separability.evidence.classes import (
    ClassesClaim,
    HingeLossClaim,
    MarginClaim,
    TwoClassClaim,
)
from separability.evidence.geometry import BalancedShares, HullPoints, Hyperplane
from separability.families.two_class import TwoClass
from separability.points.rows import distinct_rows
from separability.questions.chance import notable_chance, rank
from separability.questions.verify.question import Question
from separability.solver import Bracket, Inseparable, Separable, Undecided, Verdict
from separability.solver.prove.proofs import Plane
from separability.solver.simple_planes import simple_separator
from separability.solver.verdicts import NO_HINGE_LOSS, HingeBracket
from separability.support.budget import Budget
from separability.tables.table import TwoClasses

if TYPE_CHECKING:
    from separability.families.multiclass import ClassComparison, ClassVerdicts

MAX_DETAILED_CLASSES = 20
"""With more classes, the matrix is not printed and the JSON leaves out each pair's hyperplane."""
MAX_REDUNDANT_PAIRS = 45
"""A joint classifier already proves every pair separable. A certificate lists more pairs than this
only if each of them has a margin to add."""

Item = TypeVar("Item")
Made = TypeVar("Made")
Comparison = tuple[int, int | None]
"""The codes of a positive and a negative class. None stands for all the other classes."""


@dataclass(frozen=True, eq=False)
class Findings(ABC):
    """The verdict on a question, for any number of classes."""

    question: Question
    verdict: Verdict
    _: KW_ONLY
    lower_degree: Self | None = None
    """After a search for the least degree, the findings at the degree just below it."""
    rounding_warning: str | None = None
    """Why the separation may be an effect of rounding in the input, if it may."""
    margin_warnings: tuple[str, ...] = ()
    """Why a margin is missing or imprecise."""
    hinge_warnings: tuple[str, ...] = ()
    """Why a hinge loss is missing or imprecise."""
    seeks_hinge_loss: bool = False
    """Whether the least hinge loss was asked for."""

    @property
    @abstractmethod
    def class_count(self) -> int:
        """The number of classes that are compared. "The rest" counts as one."""

    @property
    @abstractmethod
    def witnesses(self) -> list[int]:
        """The rows that overlap, or else those that support the margin, in ascending order."""

    @abstractmethod
    def claim(self, budget: Budget) -> TwoClassClaim | ClassesClaim:
        """The exact evidence. Raises `LimitReached` if something is undecided."""

    @property
    def reason(self) -> str | None:
        """The limit that left something undecided."""
        return self.verdict.reason if isinstance(self.verdict, Undecided) else None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings about the reading, and then those about the answer."""
        is_inseparable = isinstance(self.verdict, Inseparable)
        about_scales = self.question.scale_warning if is_inseparable else None
        about_verdict = filter(None, (about_scales, self.rounding_warning))
        about_limits = (*self.hinge_warnings, *self.margin_warnings)
        return (*self.question.table.warnings, *about_verdict, *about_limits)

    @property
    def overlap_rows(self) -> tuple[int, ...]:
        """The input's numbers of rows that alone cannot be separated."""
        return self.input_rows(self.witnesses) if isinstance(self.verdict, Inseparable) else ()

    @cached_property
    def chance(self) -> Fraction | None:
        """Cover's probability, if the data is separable and chance alone could explain that."""
        if not isinstance(self.verdict, Separable):
            return None
        rows, features = self.question.points.shape
        if notable_chance(rows, features + self.question.intercept, self.class_count) is None:
            return None  # the rank could only lower it
        chance = notable_chance(rows, self.rank, self.class_count)
        # If the distinct rows are linearly independent, any labels would separate them.
        return Fraction(1) if chance is None and self.distinct_count <= self.rank else chance

    @cached_property
    def distinct_count(self) -> int:
        """The number of rows, if repeated ones count once."""
        points = self.question.points
        return len(distinct_rows(points, np.arange(points.shape[0])))

    @cached_property
    def rank(self) -> int:
        """The rank of the features, with the intercept if there is one."""
        return rank(self.question.points, self.question.intercept)

    def input_rows(self, rows: Iterable[int]) -> tuple[int, ...]:
        """The input's numbers for these rows of the solver."""
        return tuple(self.question.table.source_rows(rows))

    def require_decided(self) -> None:
        """Raise `LimitReached` if something is undecided."""
        if self.reason is not None:
            raise LimitReached(self.reason)


@dataclass(frozen=True, eq=False)
class TwoClassFindings(Findings):
    """The verdict on two classes, with the margin once that is known."""

    split: TwoClasses
    bracket: Bracket | None = None
    is_one_of_many: bool = False
    """Whether this is one of hundreds of comparisons, too many to seek a short hyperplane for."""
    hinge: HingeBracket | None = None
    """The least hinge loss, if it was asked for and the verdict is decided."""

    @property
    def class_count(self) -> int:
        return 2

    @property
    def witnesses(self) -> list[int]:
        if isinstance(self.verdict, Inseparable):
            return self.verdict.rows.tolist()
        return [] if self.bracket is None else sorted(self.bracket.hull_points.rows)

    @property
    def family(self) -> TwoClass:
        """The question in the form that the solver takes."""
        return TwoClass(self.question.points, self.split.signs, self.question.intercept)

    @property
    def hyperplane(self) -> Hyperplane | None:
        """The margin's separator if there is one. Otherwise small data gets a short separator."""
        if self.bracket is not None:
            return self.bracket.hyperplane
        if not isinstance(self.verdict, Separable):
            return None
        short = self.short_hyperplane if self.question.is_small else None
        return short or self.verdict.hyperplane

    @cached_property
    def short_hyperplane(self) -> Hyperplane | None:
        """A separator whose numbers have few digits, if one is found by rounding a known one."""
        question, verdict = self.question, self.verdict
        if not isinstance(verdict, Separable) or question.network or self.is_one_of_many:
            return None

        def rounded_from(plane: Plane) -> Hyperplane | None:
            return simple_separator(question.points, self.split.signs, plane, question.intercept)

        if self.bracket is not None:
            return rounded_from(Plane.from_exact(self.bracket.hyperplane))
        short = rounded_from(verdict.plane)
        if short is None or not _is_small_and_whole(question):
            return short
        # The separator of maximum margin leaves the most room for rounding, and is quick to find.
        widest = self.family.bracket(verdict, Budget()).hyperplane
        return rounded_from(Plane.from_exact(widest)) or short

    def claim(self, budget: Budget) -> TwoClassClaim:
        self.require_decided()
        verdict, bracket, intercept = self.verdict, self.bracket, self.question.intercept
        if isinstance(verdict, Inseparable):
            overlap = self._on_input_rows(verdict.overlap(budget))
            return TwoClassClaim(overlap, None, intercept, self._hinge_claim(budget))
        if bracket is None:
            assert isinstance(verdict, Separable)
            return TwoClassClaim(self.short_hyperplane or verdict.hyperplane, None, intercept)
        margin = MarginClaim(bracket.lower, bracket.upper, self._on_input_rows(bracket.hull_points))
        return TwoClassClaim(bracket.hyperplane, margin, intercept)

    def _hinge_claim(self, budget: Budget) -> HingeLossClaim | None:
        if (hinge := self.hinge) is None:
            return None
        assert hinge.plane is not None
        assert hinge.shares is not None
        found = hinge.shares(budget)
        rows = self.input_rows(found.whole_rows), self.input_rows(found.rows)
        balance = BalancedShares(*rows, found.shares)
        return HingeLossClaim(hinge.lower, hinge.upper, hinge.plane.exact, balance)

    def _on_input_rows(self, points: HullPoints) -> HullPoints:
        return replace(points, rows=self.input_rows(points.rows))


def _is_small_and_whole(question: Question) -> bool:
    """Whether the features are a small dense matrix of whole numbers."""
    if not question.is_small or question.points.sparse:
        return False
    return not (question.points.floats(slice(None)) % 1).any()


@dataclass(frozen=True, eq=False)
class MulticlassFindings(Findings):
    """The verdicts on several classes. `verdict` is about one classifier for all of them."""

    comparisons: "ClassVerdicts"
    brackets: Mapping[Comparison, Bracket] = field(default_factory=dict)
    hinges: Mapping[Comparison, HingeBracket] | None = None
    """The least hinge loss of each inseparable comparison, if it was asked for."""

    @property
    def class_count(self) -> int:
        return len(self.question.table.classes)

    @property
    def has_many_classes(self) -> bool:
        """Whether the comparisons are too many to show, or to keep in memory, one by one."""
        return self.class_count > MAX_DETAILED_CLASSES

    @property
    def witnesses(self) -> list[int]:
        return self.comparisons.overlap_rows.tolist()

    @property
    def reason(self) -> str | None:
        return super().reason or self.comparisons.reason

    @cached_property
    def pairs(self) -> Sequence[TwoClassFindings]:
        """The findings for the classes (0, 1), (0, 2), ..., (1, 2), ..."""
        return self._parts(self.comparisons.pairs)

    @cached_property
    def one_vs_rest(self) -> Sequence[TwoClassFindings]:
        """The findings for each class against all the others."""
        return self._parts(self.comparisons.one_vs_rest)

    def verdict_name(self, positive: int, negative: int | None) -> str:
        """The verdict on one comparison, without the cost of building its evidence."""
        if negative is None:
            return self.comparisons.one_vs_rest[positive].verdict.name
        return self.comparisons.pair_names[positive, negative]

    def part(self, comparison: "ClassComparison") -> TwoClassFindings:
        """The findings for one comparison of two classes."""
        key = comparison.positive, comparison.negative
        split = self.question.table.split(*key)
        question = replace(
            self.question, table=split.table, points=comparison.points, seeks_least_degree=False
        )
        return TwoClassFindings(
            question,
            comparison.verdict,
            split,
            self.brackets.get(key),
            self.has_many_classes,
            self.hinge(*key),
            seeks_hinge_loss=self.seeks_hinge_loss,
        )

    def hinge(self, positive: int, negative: int | None) -> HingeBracket | None:
        """The least hinge loss of one comparison, if it is known."""
        if self.hinges is None:
            return None
        is_separable = self.verdict_name(positive, negative) == "separable"
        return NO_HINGE_LOSS if is_separable else self.hinges.get((positive, negative))

    def _parts(self, comparisons: Sequence["ClassComparison"]) -> Sequence[TwoClassFindings]:
        if self.has_many_classes:
            return lazy_map(self.part, comparisons)
        return tuple(map(self.part, comparisons))

    def claim(self, budget: Budget) -> ClassesClaim:
        self.require_decided()
        scores = self.comparisons.scores
        pairs_with_margin = sum(negative is not None for _, negative in self.brackets)
        omits_pairs = scores and len(self.pairs) > max(MAX_REDUNDANT_PAIRS, pairs_with_margin)
        return ClassesClaim(
            scores or self.comparisons.conflict(self.question.table.source_rows, budget),
            () if omits_pairs else tuple(each.claim(budget) for each in self.pairs),
            tuple(each.claim(budget) for each in self.one_vs_rest),
            self.question.intercept,
        )


def lazy_map(function: Callable[[Item], Made], items: Sequence[Item]) -> Sequence[Made]:
    """The sequence of `function(item)`. Each value is computed when it is used, and is not kept."""
    from separability.families.multiclass import LazySequence  # two classes never need this import

    return LazySequence(len(items), partial(_apply_at, function, items))


def _apply_at(function: Callable[[Item], Made], items: Sequence[Item], index: int) -> Made:
    return function(items[index])
