"""The result for more than two classes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from separability.errors import InputError, for_caller
from separability.evidence.classes import ClassesClaim
from separability.evidence.codec import encode
from separability.evidence.geometry import Hyperplane
from separability.families.brackets import PackedBrackets
from separability.families.two_class import TwoClass
from separability.questions.verify import report, rounding
from separability.questions.verify.base import Verified
from separability.questions.verify.question import Question
from separability.questions.verify.result import Result
from separability.solver import Bracket, Separable, Undecided
from separability.support.answer import TimeLimit, as_budget
from separability.support.budget import Budget, LimitReached
from separability.support.text import listing, quoted
from separability.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separability.families.multiclass import ClassComparison, ClassVerdicts

MOST_CLASSES = 1000
MOST_TINY_CLASSES = 200
"""A column with more values than this, and under five rows for each, is rarely a label."""
MOST_IN_MATRIX = 20
"""With more classes, the matrix is not printed and a pair's hyperplane is left out of the JSON."""
_LOOKED_AT = 10
"""So many classes, and so many pairs, are searched for a separation that rests on rounding."""
MOST_CERTIFIED_PAIRS = 45
"""Beyond this, a certificate lists pairs that its scores separate only if all have margins."""


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassResult(Verified):
    """Whether one linear classifier gets all of several classes right, and which are separable."""

    _found: "ClassVerdicts"
    _brackets: Mapping[tuple[int, int | None], Bracket] = field(default_factory=dict)

    @classmethod
    def _decide(cls, question: Question, engine: str, budget: Budget) -> Self:
        from separability.families.multiclass import decide_classes  # two classes start sooner

        table, count = question.table, len(question.table.classes)
        if count > min(max(len(table.codes) // 5, MOST_TINY_CLASSES), MOST_CLASSES):
            raise InputError(
                f"the label {table.label!r} has {count:,} values in {len(table.codes):,} rows, "
                "too many to compare pair by pair; choose another --label, or one class with "
                "--positive"
            )
        points, intercept = question.points, question.intercept
        found = decide_classes(points, table.codes, engine, budget, intercept=intercept)
        cautions: tuple[str, ...] = ()
        for each in found.one_vs_rest[:_LOOKED_AT] + found.pairs[:_LOOKED_AT]:
            if not cautions and isinstance(each.verdict, Separable):
                family = TwoClass(each.points, each.signs, intercept)
                cautions = rounding.of_verdict(question, family, each.verdict, budget)
        return cls(question, found.joint, found, _cautions=cautions)

    @property
    def reason(self) -> str | None:
        """The limit that left any of the questions undecided."""
        return super().reason or (self._found.reason and for_caller(self._found.reason))

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in rising order."""
        return self._question.table.classes

    @property
    def scores(self) -> tuple[Hyperplane, ...] | None:
        """An affine score for each class, highest for each row's own class, if there is one."""
        return self._found.scores

    @cached_property
    def pairs(self) -> Sequence[Result]:
        """A result for the classes (0, 1), (0, 2), ..., (1, 2), ..., with the later as positive."""
        return self._parts(self._found.pairs)

    @cached_property
    def one_vs_rest(self) -> Sequence[Result]:
        """A result for each class against all the others."""
        return self._parts(self._found.one_vs_rest)

    @property
    def identical_rows(self) -> tuple[tuple[int, ...], ...]:
        """Each group of rows that have the same features but not the same label."""
        return tuple(map(self._source_rows, self._found.identical_rows))

    def with_margin(self, time_limit: TimeLimit = None) -> Self:
        """The same result with the maximum margin of each separable comparison."""
        budget, brackets, cautions = as_budget(time_limit), PackedBrackets(), self._cautions
        for comparison in chain(self._found.one_vs_rest, self._found.pairs):
            if self._name(comparison.positive, comparison.negative) != "separable":
                continue
            try:
                budget.check()
            except LimitReached as limit:
                cautions += (f"some comparisons have no margin: {limit}",)
                break
            part = replace(self._part(comparison), _cautions=cautions).with_margin(budget)
            assert part._bracket is not None
            brackets[comparison.positive, comparison.negative] = part._bracket
            cautions = part._cautions
        return replace(self, _brackets=brackets, _cautions=cautions)

    def headline(self, subject: str = "The data") -> str:
        """The verdict as a sentence. Rows are named by a file's lines."""
        question, classes = self._question, len(self.classes)
        return report.headline(subject, question, self._verdict, self._witnesses, classes)

    def facts(self) -> dict[str, str]:
        """What the command prints under the headline and the matrix, each fact under its name."""
        table, found = self._question.table, self._found
        alone = sum(self._name(code, None) == "separable" for code in range(found.classes))
        apart = (
            f"{found.separable_pairs:,} of {len(found.pairs):,} pairs, and {alone:,} of "
            f"{found.classes:,} classes from the rest, are separable"
        )
        if self.reason is not None:
            apart += f"; some comparisons are undecided, since {self.reason}"
        facts = {"Apart": apart, "Repeats": report.repeats(self._question, found.identical_rows)}
        sizes = zip(table.classes, np.bincount(table.codes), strict=True)
        classes = listing([f"{quoted(label)} ({size:,})" for label, size in sizes])
        return facts | report.context(self._question, classes, self.chance)

    def matrix(self) -> list[list[str]]:
        """A row for each class, against each class and then the rest: yes, no, ? or the margin."""
        return self._grid(lambda *key: report.cell(self._name(*key), self._brackets.get(key)))

    def __repr__(self) -> str:
        return (
            f"<MulticlassResult {self.verdict}: {len(self.classes)} classes, "
            f"{self._found.separable_pairs} of {len(self._found.pairs)} pairs separable>"
        )

    @property
    def _classes(self) -> Table:
        return self._question.table

    @property
    def _witnesses(self) -> list[int]:
        return self._found.overlap_rows.tolist()

    def _name(self, positive: int, negative: int | None) -> str:
        """A comparison's verdict, without its evidence."""
        if negative is None:
            return self._found.one_vs_rest[positive].verdict.name
        return self._found.pair_names[positive, negative]

    def _grid(self, cell: Callable[[int, int | None], str]) -> list[list[str]]:
        codes = range(len(self.classes))
        return [
            [*("-" if i == j else cell(max(i, j), min(i, j)) for j in codes), cell(i, None)]
            for i in codes
        ]

    def _parts(self, comparisons: Sequence["ClassComparison"]) -> Sequence[Result]:
        """A tuple; or with many classes, a sequence that makes each result when it is used."""
        from separability.families.multiclass import LazySequence

        parts = LazySequence(len(comparisons), lambda k: self._part(comparisons[k]))
        return parts if len(self.classes) > MOST_IN_MATRIX else tuple(parts)

    def _part(self, comparison: "ClassComparison") -> Result:
        key = comparison.positive, comparison.negative
        split = self._question.table.split(*key)
        question = replace(self._question, table=split.table, points=comparison.points, least=False)
        many = len(self.classes) > MOST_IN_MATRIX
        return Result(question, comparison.verdict, split, self._brackets.get(key), many)

    def _claim(self, budget: Budget) -> ClassesClaim:
        self._require_answer()
        found = self._found
        margins = sum(negative is not None for _, negative in self._brackets)
        implied = self.scores and len(self.pairs) > max(MOST_CERTIFIED_PAIRS, margins)
        return ClassesClaim(
            found.scores or found.conflict(self._question.table.source_rows, budget),
            () if implied else tuple(each._claim(budget) for each in self.pairs),
            tuple(each._claim(budget) for each in self.one_vs_rest),
            self.intercept,
        )

    def _pair_summaries(self) -> Iterator[dict[str, Any]]:
        """Thousands of pairs are common, so only those with rows to list get a `Result`."""
        labels, sizes = list(map(str, self.classes)), list(map(len, self._found.members))
        blank = self._summary() | {"overlap_rows": None}
        for low, high in combinations(range(len(labels)), 2):
            name = self._name(high, low)
            if name == "inseparable" or (high, low) in self._brackets:
                yield self._part(self._found.pair(low, high))._summary()
                continue
            yield blank | {
                "verdict": name,
                "rows": sizes[low] + sizes[high],
                "reason": blank["reason"] if name == Undecided.name else None,
                "positive": labels[high],
                "negative": labels[low],
            }

    def _summaries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield "all-classes", self._summary()
        yield from (("pair", fields) for fields in self._pair_summaries())
        yield from (("one-vs-rest", each._summary()) for each in self.one_vs_rest)

    def _json(self) -> dict[str, Any]:
        few = len(self.classes) <= MOST_IN_MATRIX
        return self._summary() | {
            "hyperplane": None,
            "scores": self.scores and list(map(encode, self.scores)),
            "identical_rows": list(map(list, self.identical_rows)),
            "classes": list(map(str, self.classes)),
            "pairs": [each._json() for each in self.pairs] if few else [*self._pair_summaries()],
            "one_vs_rest": [each._json() if few else each._summary() for each in self.one_vs_rest],
        }

    def _draw(self, ax: "Axes") -> None:
        from separability.questions.verify.plot import draw_matrix

        draw_matrix(ax, self.classes, self._grid(self._name), self.matrix())
        title = f"{self.verdict} by one linear classifier{report.qualifiers(self._question)}"
        ax.set_title(title + "\na number is the margin" * bool(self._brackets))

    def _figure_size(self) -> tuple[float, float]:
        side = min(3.4 + 0.55 * len(self.classes), 14)
        return side + 2, side
