"""The results of `verify` and `max_margin`. Their rows count the input's rows from 0."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NoReturn, Self

from separability.errors import LimitReached
from separability.evidence.classes import (
    LeastDegreeClaim,
    margin_text,
)
from separability.evidence.geometry import Hyperplane
from separability.evidence.network import Network
from separability.questions.chance import chance_text
from separability.questions.inputs import certify
from separability.questions.verify import decide, records, report
from separability.questions.verify.findings import (
    Findings,
    MulticlassFindings,
    TwoClassFindings,
    lazy_map,
)
from separability.support.answer import Answer, TimeLimit, as_budget
from separability.tables.table import Table, TwoClasses

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from separability.evidence.certificate import Certificate

VerdictName = Literal["separable", "inseparable", "undecided"]


@dataclass(frozen=True, eq=False, repr=False)
class BaseResult(Answer):
    """What the results for two classes and for several classes have in common."""

    REPORT_COLUMNS: ClassVar = records.REPORT_COLUMNS
    _findings: Findings

    @property
    def verdict(self) -> VerdictName:
        """Either "separable" or "inseparable", both of which are proved, or else "undecided"."""
        return self._findings.verdict.name

    @property
    def reason(self) -> str | None:
        """The limit that left the verdict, or a comparison of classes, undecided; else None."""
        return self._findings.reason

    @property
    def rows(self) -> int:
        """The number of rows that took part."""
        return self._findings.question.table.points.shape[0]

    @property
    def columns(self) -> int:
        """The number of features after one-hot encoding, and before a network or polynomial."""
        table = self._findings.question.table
        return table.record.width if self._skips_empty_columns else table.points.shape[1]

    @property
    def intercept(self) -> bool:
        """False if only hyperplanes through the origin were allowed."""
        return self._findings.question.intercept

    @property
    def degree(self) -> int | None:
        """The polynomial's degree. For "auto" it is the least that separates, if one was found."""
        return self._findings.question.degree

    @property
    def network(self) -> Network | None:
        """The network on whose features the question was decided, if there is one."""
        return self._findings.question.network

    @property
    def overlap_rows(self) -> tuple[int, ...]:
        """Rows that alone cannot be separated. It is empty unless the verdict is inseparable."""
        return self._findings.overlap_rows

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data was read, and what was left out."""
        return tuple(self._findings.question.table.notes)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons why the answer may not mean what it seems to."""
        return self._findings.warnings

    @property
    def chance(self) -> str | None:
        """Cover's probability that two random classes of this shape are separable, as a decimal.

        It is None unless the data is separable and chance alone could well explain that.
        """
        chance = self._findings.chance
        return None if chance is None else chance_text(chance)

    @property
    def table(self) -> "pandas.DataFrame":
        """The command's CSV report, with a row for each question that was answered."""
        import pandas

        columns = records.report_columns(self._findings.seeks_hinge_loss)
        counts = ("support_size", "overlap_size", "degree")
        ends = [name for name in columns if name.endswith(("_lower", "_upper"))]
        types = dict.fromkeys(counts, "Int64") | dict.fromkeys(ends, float)
        return pandas.DataFrame(self.records(), columns=columns).astype(types)

    def records(self) -> Iterator[dict[str, Any]]:
        """The rows of `table` as dictionaries, in which the margin's ends are exact decimals."""
        return records.report_rows(self._findings)

    def headline(self, subject: str = "The data") -> str:
        """The verdict as a sentence about `subject`. Rows of a file are named by their lines."""
        return report.headline(self._findings, subject)

    def certificate(self, time_limit: TimeLimit = None) -> "Certificate":
        """Exact evidence, which `check` confirms. Do not change the data before asking for it.

        The weights that prove an overlap are computed by this call. Raises `LimitReached` if
        something is undecided, or if the time runs out.
        """
        found, budget = self._findings, as_budget(time_limit)
        claim, maps = found.claim(budget), found.question.maps
        if found.lower_degree is None:
            return certify(claim, self._compared, maps)
        least = LeastDegreeClaim(claim, found.lower_degree.claim(budget))
        return certify(least, self._compared, maps)

    def to_json(self) -> dict[str, Any]:
        """The object that the command prints with `--json`, without the name of the file."""
        return records.to_json(self._findings)

    def __bool__(self) -> NoReturn:
        raise TypeError('there are three outcomes; test result.verdict == "separable"')

    @property
    def _skips_empty_columns(self) -> bool:
        """Whether the solver saw a LIBSVM file's filled columns, while the caller means all."""
        record = self._findings.question.table.record
        return bool(record.filled) and not record.dropped

    def _on_all_columns(self, hyperplane: Hyperplane) -> Hyperplane:
        """The hyperplane with a weight of 0 for each empty column that the solver did not see."""
        if not self._skips_empty_columns or self.network or (self.degree or 1) > 1:
            return hyperplane
        record = self._findings.question.table.record
        normal = [Fraction(0)] * record.width
        for position, weight in zip(record.filled, hyperplane.normal, strict=True):
            normal[position] = weight
        return Hyperplane(tuple(normal), hyperplane.offset)

    @property
    @abstractmethod
    def _compared(self) -> Table | TwoClasses:
        """The classes that a certificate names."""


@dataclass(frozen=True, eq=False, repr=False)
class Result(BaseResult):
    """Whether a hyperplane has every row of two classes strictly on its own side."""

    _findings: TwoClassFindings

    @property
    def positive(self) -> Any:
        """The label of the class on the hyperplane's positive side."""
        return self._findings.split.labels[0]

    @property
    def negative(self) -> Any:
        """The label of the other class, or None if that is all the rest."""
        return self._findings.split.labels[1]

    @cached_property
    def hyperplane(self) -> Hyperplane | None:
        """An exact separator, if there is one. Once the margin is known, this attains it."""
        found = self._findings.hyperplane
        return found and self._on_all_columns(found)

    @cached_property
    def short_hyperplane(self) -> Hyperplane | None:
        """A separator in small whole numbers or short decimals, if one is found and proved.

        It is sought on first use, for data with up to 100 features and 2 million numbers.
        """
        found = self._findings.short_hyperplane
        return found and self._on_all_columns(found)

    @property
    def margin(self) -> "Margin | None":
        """The maximum margin, if it was asked for and the data is separable."""
        bracket = self._findings.bracket
        return None if bracket is None else Margin(bracket.lower, bracket.upper, self)

    def with_margin(self, time_limit: TimeLimit = None) -> Self:
        """A copy of this result that also has the maximum margin, if the data is separable."""
        if self.verdict != "separable":
            return self
        return replace(self, _findings=decide.with_margin(self._findings, as_budget(time_limit)))

    @property
    def hinge_loss(self) -> "HingeLoss | None":
        """The least hinge loss, if it was asked for and the verdict is not undecided."""
        if (hinge := self._findings.hinge) is None:
            return None
        hyperplane = None if hinge.plane is None else self._on_all_columns(hinge.plane.exact)
        wrong_rows = self._findings.input_rows(hinge.wrong_rows.tolist())
        return HingeLoss(hinge.lower, hinge.upper, hyperplane, wrong_rows, hinge.limit)

    def with_hinge_loss(self, time_limit: TimeLimit = None) -> Self:
        """A copy of this result that also has the least hinge loss."""
        found = decide.with_hinge_loss(self._findings, as_budget(time_limit))
        return replace(self, _findings=found)

    def facts(self) -> dict[str, str]:
        """The lines that the command prints under the headline, by their titles."""
        return report.two_class_facts(self._findings)

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {report.two_class_outline(self._findings)}>"

    @property
    def _compared(self) -> TwoClasses:
        return self._findings.split

    def _draw(self, ax: "Axes") -> None:
        from separability.questions.verify.plot import TwoClassPlot

        TwoClassPlot.of(self._findings).draw(ax)

    def _fill(self, figure: "Figure") -> "Axes":
        from separability.questions.verify.plot import TwoClassPlot

        return TwoClassPlot.of(self._findings).fill(figure)

    def _figure_size(self) -> tuple[float, float]:
        from separability.questions.verify.plot import two_class_size

        return two_class_size(self._findings.question)


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassResult(BaseResult):
    """Whether one linear classifier gets all of several classes right, and which are separable."""

    _findings: MulticlassFindings

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in ascending order."""
        return self._findings.question.table.classes

    @cached_property
    def scores(self) -> tuple[Hyperplane, ...] | None:
        """If the verdict is separable, an affine score for each class.

        In every row, the score of the row's own class is strictly the highest.
        """
        found = self._findings.comparisons.scores
        return found and tuple(map(self._on_all_columns, found))

    @cached_property
    def pairs(self) -> Sequence[Result]:
        """A result for the classes (0, 1), (0, 2), ..., (1, 2), ..., with the later as positive."""
        return self._results(self._findings.pairs)

    @cached_property
    def one_vs_rest(self) -> Sequence[Result]:
        """A result for each class against all the others."""
        return self._results(self._findings.one_vs_rest)

    @property
    def identical_rows(self) -> tuple[tuple[int, ...], ...]:
        """Each group of rows that have the same features but not the same label."""
        return tuple(map(self._findings.input_rows, self._findings.comparisons.identical_rows))

    def with_margin(self, time_limit: TimeLimit = None) -> Self:
        """A copy of this result that also has the maximum margin of each separable comparison."""
        found = decide.with_all_margins(self._findings, as_budget(time_limit))
        return replace(self, _findings=found)

    def with_hinge_loss(self, time_limit: TimeLimit = None) -> Self:
        """A copy of this result that also has the least hinge loss of each comparison."""
        found = decide.with_all_hinge_losses(self._findings, as_budget(time_limit))
        return replace(self, _findings=found)

    def facts(self) -> dict[str, str]:
        """The lines that the command prints under the headline and the matrix, by their titles."""
        return report.multiclass_facts(self._findings)

    def matrix(self) -> list[list[str]]:
        """A row for each class, which compares it with each class and then with the rest.

        A cell is "yes" for separable, "no" for inseparable, "?" for undecided, the margin, or
        "loss" followed by the least hinge loss.
        """
        return report.matrix(self._findings)

    def __repr__(self) -> str:
        comparisons = self._findings.comparisons
        return (
            f"<MulticlassResult {self.verdict}: {len(self.classes)} classes, "
            f"{comparisons.separable_pairs} of {len(comparisons.pairs)} pairs separable>"
        )

    @property
    def _compared(self) -> Table:
        return self._findings.question.table

    def _results(self, parts: Sequence[TwoClassFindings]) -> Sequence[Result]:
        if self._findings.has_many_classes:
            return lazy_map(Result, parts)
        return tuple(map(Result, parts))

    def _draw(self, ax: "Axes") -> None:
        from separability.questions.verify.plot import draw_matrix

        draw_matrix(ax, self._findings)

    def _figure_size(self) -> tuple[float, float]:
        from separability.questions.verify.plot import matrix_size

        return matrix_size(len(self.classes))


@dataclass(frozen=True, eq=False, repr=False)
class Margin(Answer):
    """Proved bounds on the largest distance from a separating hyperplane to its nearest row.

    Both bounds are 0 for inseparable data. After a time limit they still hold, but are further
    apart. `float(margin)` is the lower bound.
    """

    lower: Fraction
    """No row is nearer to `hyperplane` than this."""
    upper: Fraction
    """No hyperplane has a larger margin than this."""
    _result: Result

    @property
    def verdict(self) -> VerdictName:
        """Either "separable" or "inseparable", both of which are proved, or else "undecided"."""
        return self._result.verdict

    @property
    def reason(self) -> str | None:
        """The limit that kept the bounds from coming within a relative 1e-9, or else None."""
        bracket = self._result._findings.bracket
        return self._result.reason if bracket is None else bracket.limit

    @property
    def hyperplane(self) -> Hyperplane | None:
        """The separator that attains `lower`, if the data is separable."""
        return self._result.hyperplane

    @property
    def support_rows(self) -> tuple[int, ...]:
        """The rows that prove `upper`: even these rows alone have no larger margin."""
        found = self._result._findings
        return found.input_rows(found.witnesses)

    def certificate(self, time_limit: TimeLimit = None) -> "Certificate":
        """Exact evidence for both bounds, which `check` confirms; see `Result.certificate`."""
        return self._result.certificate(time_limit)

    def to_json(self) -> dict[str, Any]:
        """The object that the command prints with `--json`, without the name of the file."""
        return self._result.to_json()

    def __float__(self) -> float:
        return float(self.lower)

    def __bool__(self) -> NoReturn:
        raise TypeError('there are three outcomes; test margin.verdict == "separable"')

    def __repr__(self) -> str:
        return f"<Margin {margin_text(self.lower, self.upper)}>"

    def _draw(self, ax: "Axes") -> None:
        self._result._draw(ax)


@dataclass(frozen=True, repr=False)
class HingeLoss:
    """Proved bounds on the least mean of `max(0, 1 - y (a · x + c))` that any `a, c` gives.

    Both classes have the same weight in the mean. The loss is 0 exactly for separable data, is at
    most 1, and does not depend on the columns' units. `float(loss)` is the upper bound.
    """

    lower: Fraction
    """No hyperplane has a smaller loss than this."""
    upper: Fraction
    """The loss of `hyperplane` is at most this."""
    hyperplane: Hyperplane | None
    """The `a, c` that attain `upper`. None for separable data, where a separator's multiples do."""
    wrong_rows: tuple[int, ...]
    """The rows that are strictly on the wrong side of `hyperplane`, the furthest first."""
    reason: str | None
    """The limit that kept the bounds from coming within a relative 1e-6, or else None."""

    def __float__(self) -> float:
        return float(self.upper)

    def __repr__(self) -> str:
        return f"<HingeLoss {margin_text(self.lower, self.upper)}>"


def brief_json(result: BaseResult, limit: LimitReached) -> dict[str, Any]:
    """The verdict alone, for when a limit stopped `to_json`."""
    rows, columns = result._findings.question.table.points.shape
    return {
        "verdict": result.verdict,
        "rows": rows,
        "columns": columns,
        "margin": None,
        "hyperplane": None,
        "reason": f"details are left out: {limit}",
    }


def matrix_table(result: MulticlassResult) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of the matrix that the command prints."""
    return report.matrix_table(result._findings)
