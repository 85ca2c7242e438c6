"""The result for two classes, and its margin."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

from separability.errors import for_caller
from separability.evidence.certificate import Certificate
from separability.evidence.classes import MarginClaim, TwoClassClaim, margin_ends, margin_text
from separability.evidence.codec import encode
from separability.evidence.geometry import HullPoints, Hyperplane
from separability.families.two_class import TwoClass
from separability.questions.verify import report, rounding
from separability.questions.verify.base import VerdictName, Verified
from separability.questions.verify.question import Question
from separability.solver import Bracket, Inseparable, Separable
from separability.solver.prove.proofs import Plane
from separability.solver.simple_planes import simple_separator
from separability.support.answer import Answer, TimeLimit, as_budget
from separability.support.budget import Budget
from separability.tables.table import TwoClasses

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from separability.questions.verify.plot import Scene


@dataclass(frozen=True, eq=False, repr=False)
class Result(Verified):
    """Whether a hyperplane has every row of two classes strictly on its own side."""

    _split: TwoClasses
    _bracket: Bracket | None = None
    _is_one_of_many: bool = False
    """Among hundreds of comparisons, short numbers are not worth their search."""

    @classmethod
    def _decide(cls, question: Question, split: TwoClasses, engine: str, budget: Budget) -> Self:
        family = TwoClass(question.points, split.signs, question.intercept)
        verdict = family.decide(engine, budget)
        cautions = rounding.of_verdict(question, family, verdict, budget)
        return cls(question, verdict, split, _cautions=cautions)

    @property
    def positive(self) -> Any:
        """The label on which the hyperplane is positive."""
        return self._split.labels[0]

    @property
    def negative(self) -> Any:
        """The other label, or None for all the rest."""
        return self._split.labels[1]

    @property
    def hyperplane(self) -> Hyperplane | None:
        """An exact separator, if there is one. With the margin, it is the margin's."""
        if self._bracket is not None:
            return self._bracket.hyperplane
        if not isinstance(self._verdict, Separable):
            return None
        return (self._question.is_small and self.short_hyperplane) or self._verdict.hyperplane

    @cached_property
    def short_hyperplane(self) -> Hyperplane | None:
        """A separator in small whole numbers or a few digits, if one is found and proved.

        It is sought on first use, for up to 100 features and 2 million numbers.
        """
        if not isinstance(self._verdict, Separable) or self.network or self._is_one_of_many:
            return None
        points, signs, bracket = self._question.points, self._split.signs, self._bracket
        plane = self._verdict.plane if bracket is None else Plane.from_exact(bracket.hyperplane)
        short = simple_separator(points, signs, plane, self.intercept)
        if short is None or bracket is not None or not self._has_few_whole_numbers():
            return short
        # The widest separator leaves the most room for rounding, and here it is quick to find.
        return self.with_margin().short_hyperplane or short

    @property
    def margin(self) -> "Margin | None":
        """The maximum margin, where the data is separable and it was asked for."""
        bracket = self._bracket
        return None if bracket is None else Margin(bracket.lower, bracket.upper, self)

    def with_margin(self, time_limit: TimeLimit = None) -> Self:
        """The same result with the maximum margin, if the data is separable."""
        if not isinstance(self._verdict, Separable):
            return self
        bracket = self._family.bracket(self._verdict, as_budget(time_limit))
        cautions = rounding.with_margin(self._question, bracket, self._cautions)
        return replace(self, _bracket=bracket, _cautions=cautions)

    def headline(self, subject: str = "The data") -> str:
        """The verdict as a sentence. Rows are named by a file's lines."""
        return report.headline(subject, self._question, self._verdict, self._witnesses)

    def facts(self) -> dict[str, str]:
        """What the command prints under the headline, each fact under its name."""
        facts = report.margin_facts(self._question, self._bracket)
        facts["Boundary"] = report.equation(self._question, self.short_hyperplane)
        if facts["Boundary"] and self._bracket and self.short_hyperplane != self.hyperplane:
            facts["Boundary"] += " (short, but not the widest)"
        return facts | report.context(self._question, self._split.describe(), self.chance)

    def __repr__(self) -> str:
        facts = f"{self.rows:,} x {self.columns:,}"
        facts += f", degree {self.degree}" * (self.degree is not None)
        facts += ", through the origin" * (not self.intercept)
        if self._bracket is not None:
            facts += f", margin {margin_text(self._bracket.lower, self._bracket.upper)}"
        if self.overlap_rows:
            facts += f", already on {len(self.overlap_rows):,} rows"
        return f"<Result {self.verdict}: {self.reason or facts}>"

    @property
    def _classes(self) -> TwoClasses:
        return self._split

    @property
    def _family(self) -> TwoClass:
        return TwoClass(self._question.points, self._split.signs, self.intercept)

    @property
    def _witnesses(self) -> list[int]:
        if isinstance(self._verdict, Inseparable):
            return self._verdict.rows.tolist()
        return [] if self._bracket is None else sorted(self._bracket.hull_points.rows)

    def _has_few_whole_numbers(self) -> bool:
        points = self._question.points
        if not self._question.is_small or points.sparse:
            return False
        return not (points.floats(slice(None)) % 1).any()

    def _claim(self, budget: Budget) -> TwoClassClaim:
        self._require_answer()
        if isinstance(self._verdict, Inseparable):
            overlap = self._in_source(self._verdict.overlap(budget))
            return TwoClassClaim(overlap, None, self.intercept)
        if (bracket := self._bracket) is None:
            assert isinstance(self._verdict, Separable)
            separator = self.short_hyperplane or self._verdict.hyperplane
            return TwoClassClaim(separator, None, self.intercept)
        margin = MarginClaim(bracket.lower, bracket.upper, self._in_source(bracket.hull_points))
        return TwoClassClaim(bracket.hyperplane, margin, self.intercept)

    def _in_source(self, points: HullPoints) -> HullPoints:
        return replace(points, rows=self._source_rows(points.rows))

    def _summary(self) -> dict[str, Any]:
        fields = super()._summary()
        fields["positive"] = str(self.positive)
        fields["negative"] = None if self._split.negative is None else str(self.negative)
        if self._bracket is not None:
            lower, upper = margin_ends(self._bracket.lower, self._bracket.upper)
            fields["margin"] = {"lower": lower, "upper": upper}
            fields["support_rows"] = list(self._source_rows(self._witnesses))
        return fields

    def _summaries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield "two-class", self._summary()

    def _json(self) -> dict[str, Any]:
        fields, plane = self._summary(), self.short_hyperplane or self.hyperplane
        if self._bracket is not None:
            fields["margin"]["hyperplane"] = encode(self._bracket.hyperplane)
        return fields | {"hyperplane": plane and encode(plane)}

    def _scene(self) -> "Scene":
        from separability.questions.verify.plot import Scene

        self._require_answer()
        verdict, bracket = self._verdict, self._bracket
        overlap = verdict.overlap() if isinstance(verdict, Inseparable) else None
        witnesses = self._witnesses if overlap is None else sorted(overlap.rows)
        return Scene(self._question, self._split, self.hyperplane, bracket, overlap, witnesses)

    def _draw(self, ax: "Axes") -> None:
        self._scene().draw(ax)

    def _fill(self, figure: "Figure") -> "Axes":
        return self._scene().fill(figure)

    def _figure_size(self) -> tuple[float, float]:
        return 11.0 if self._question.maps and self.columns == 2 else 7.0, 5.6


@dataclass(frozen=True, eq=False, repr=False)
class Margin(Answer):
    """Proved ends of the largest distance from a separating hyperplane to its nearest row.

    Both are 0 for inseparable data. A time limit leaves them valid, but further apart.
    `float(margin)` is the lower end.
    """

    lower: Fraction
    """No row is nearer to `hyperplane` than this."""
    upper: Fraction
    """No hyperplane has a larger margin than this."""
    _result: Result

    @classmethod
    def _of(cls, result: Result) -> "Margin":
        """The result's margin; without a separator, what is known of it."""
        if result.margin is not None:
            return result.margin
        upper = Fraction(0) if result.verdict == "inseparable" else result._family.any_gap()
        return cls(Fraction(0), upper, result)

    @property
    def verdict(self) -> VerdictName:
        """One of "separable" and "inseparable", which are proved, or else "undecided"."""
        return self._result.verdict

    @property
    def reason(self) -> str | None:
        """The limit that kept the ends from coming within a relative 1e-9 of each other."""
        bracket = self._result._bracket
        return bracket.limit and for_caller(bracket.limit) if bracket else self._result.reason

    @property
    def hyperplane(self) -> Hyperplane | None:
        """The separator that attains `lower`, if the data is separable."""
        return self._result.hyperplane

    @property
    def support_rows(self) -> tuple[int, ...]:
        """The rows that pin the margin down: they alone have no margin above `upper`."""
        return self._result._source_rows(self._result._witnesses)

    def certificate(self, time_limit: TimeLimit = None) -> Certificate:
        """Exact evidence for both ends, as from `Result.certificate`."""
        return self._result.certificate(time_limit)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, but for the name of the file."""
        return self._result.to_json()

    def __float__(self) -> float:
        return float(self.lower)

    def __bool__(self) -> NoReturn:
        raise TypeError('there are three outcomes; test margin.verdict == "separable"')

    def __repr__(self) -> str:
        return f"<Margin {margin_text(self.lower, self.upper)}>"

    def _draw(self, ax: "Axes") -> None:
        self._result._draw(ax)
