"""What `diagnose` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from separability.diagnosis.estimates import Estimates
from separability.errors import LimitReached
from separability.evidence.certificate import Certificate
from separability.evidence.diagnosis import CoefficientStatus
from separability.points import Indices
from separability.questions.chance import cover_probability
from separability.questions.diagnose import plot, report
from separability.questions.diagnose.leaks import ColumnErrors
from separability.support.answer import Answer, TimeLimit, as_budget
from separability.support.budget import Budget

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class FewestRows:
    """Removing `rows` leaves separable data, and removing fewer than `lower` rows never does."""

    lower: int
    upper: int
    rows: tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Answer):
    """What `diagnose` proved. Rows count the input's rows from 0."""

    REPORT_COLUMNS: ClassVar = ("finding", "name", "row", "line", "value")

    separation: Literal["complete", "quasi-complete", "none", "undecided"] = "undecided"
    """Whether coefficients can fit all of the data perfectly, some of it, or none."""
    separated_rows: tuple[int, ...] = ()
    """The rows in which the fit drives the chance of some other outcome to 0."""
    causes: tuple[str, ...] = ()
    """Why, in words: levels and ranges in which an outcome never occurs."""
    comparisons: tuple[str, ...] = ()
    """What is separated from what, in words, in the families whose rows cannot be dropped."""
    omitted: tuple[str, ...] | None = None
    """The columns that depend on earlier ones, which R leaves out. None after a limit."""
    diverging: Mapping[str, CoefficientStatus] | None = None
    """Without those, each coefficient that is not finite: "+inf", "-inf" or "either"."""
    drop_columns: tuple[str, ...] | None = None
    """Without these and `separated_rows`, a binomial or Poisson fit is finite and of full rank."""
    coefficients: dict[str, CoefficientStatus]
    """Each coefficient's status with no column omitted: also "finite" or "unidentified"."""
    intercept: CoefficientStatus | None
    """The same for the intercept; None if the model has none, or several."""
    separating_columns: tuple[tuple[str, ...], ...] = ()
    """Under complete separation: the columns that separate alone, or else one larger set."""
    column_errors: tuple[ColumnErrors, ...] = ()
    """The screen for leaks, without a formula: each column's own fewest errors."""
    fewest_rows: FewestRows | None = None
    """The fewest misclassified rows. With a formula, only if they were asked for."""
    identical_rows: tuple[tuple[int, ...], ...] = ()
    """The groups of equal rows in which both of two classes occur."""
    reason: str | None = None
    """The limit that left the separation, a coefficient or the columns undecided."""
    rows: int
    """The number of rows that take part."""
    columns: int
    """The number of `coefficients`."""
    family: str = "binomial"
    """As it was asked for, or "conditional" or "cox"."""
    formula: str | None = None
    """The model, unless it is simply the label on all other columns."""
    label: str
    """The outcome."""
    positive: Any = None
    """The positive one of two classes."""
    negative: Any = None
    """The other, or None for all the rest."""
    notes: tuple[str, ...]
    """How the data was read, and what was left out."""
    warnings: tuple[str, ...]
    """What may not have been meant."""
    _classes: str = ""
    _has_chance: bool = True
    _line_of: Callable[[Indices], Indices] | None = None
    _certify: Callable[[Budget], Certificate] | None = None

    @cached_property
    def chance(self) -> Fraction | None:
        """At most this share of all labellings of the rows is separable (Cover's probability).

        None but for two classes without fixed effects.
        """
        size = self.columns + (self.intercept is not None)
        return cover_probability(self.rows, size) if self._has_chance else None

    def certificate(self, time_limit: TimeLimit = None) -> Certificate:
        """Exact evidence, which `check` confirms. Do not change the data before asking for it.

        Raises `LimitReached` if the separation is undecided, or if the time runs out.
        """
        if self._certify is None:
            raise LimitReached(self.reason)
        return self._certify(as_budget(time_limit))

    def lines(self, rows: Sequence[int]) -> list[int] | None:
        """The file's line numbers of these rows, from 1; None if the input has no lines."""
        return None if self._line_of is None else self._line_of(np.array(rows, np.intp)).tolist()

    @property
    def statuses(self) -> dict[str, str]:
        """Each coefficient of the model that R would fit, with "omitted" for the others."""
        own = {INTERCEPT: self.intercept} if self.intercept else {}
        if self.diverging is None or self.omitted is None:
            return {**own, **self.coefficients}
        finite = dict.fromkeys([*own, *self.coefficients], "finite")
        return {**finite, **self.diverging, **dict.fromkeys(self.omitted, "omitted")}

    @property
    def table(self) -> "DataFrame":
        """A row for each coefficient: its `status`, and whether to `drop` its column."""
        from pandas import DataFrame

        drop = set(self.drop_columns or ())
        rows = [(name, status, name in drop) for name, status in self.statuses.items()]
        return DataFrame(rows, columns=["coefficient", "status", "drop"]).set_index("coefficient")

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, but for the name of the file."""

        def listed(items: Sequence[Any] | None) -> list[Any] | None:
            return None if items is None else list(items)

        fewest = self.fewest_rows
        return {
            "separation": self.separation,
            "rows": self.rows,
            "columns": self.columns,
            "positive": None if self.positive is None else str(self.positive),
            "negative": None if self.negative is None else str(self.negative),
            "separated_rows": None if self.separation == "undecided" else list(self.separated_rows),
            "causes": list(self.causes),
            "comparisons": list(self.comparisons),
            "omitted": listed(self.omitted),
            "diverging": None if self.diverging is None else dict(self.diverging),
            "drop_columns": listed(self.drop_columns),
            "coefficients": dict(self.coefficients),
            "intercept": self.intercept,
            "fewest_rows": fewest and asdict(fewest) | {"rows": list(fewest.rows)},
            "identical_rows": list(map(list, self.identical_rows)),
            "separating_columns": list(map(list, self.separating_columns)),
            "column_errors": list(map(asdict, self.column_errors)),
            "chance": None if self.chance is None else report.chance_text(self.chance),
            "reason": self.reason,
            "family": self.family,
            "formula": self.formula,
            "label": self.label,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def headline(self, subject: str = "The data") -> str:
        """The answer in one sentence."""
        return f"{subject} {report.headline(self)}."

    def facts(self) -> dict[str, str]:
        """What the command prints under the headline: the cause, the coefficients, what to do."""
        return report.facts(self, self._classes)

    def records(self) -> list[dict[str, Any]]:
        """The rows of the command's `--csv` report, one for each finding."""
        return report.records(self)

    def _draw(self, ax: "Axes") -> None:
        plot.draw_coefficients(self, ax)

    def _fill(self, figure: "Figure") -> "Axes":
        if not self.column_errors:
            return super()._fill(figure)
        left, right = figure.subplots(1, 2)
        self._draw(left)
        plot.draw_column_errors(self, right)
        return left

    def _figure_size(self) -> tuple[float, float]:
        shown = min(max(self.columns + 1, len(self.column_errors)), plot.MOST_SHOWN)
        return 11.0 if self.column_errors else 7.0, 1.8 + 0.25 * shown

    def __repr__(self) -> str:
        if self.separation == "undecided":
            return f"<Diagnosis undecided: {self.reason}>"
        separated = f"{len(self.separated_rows):,} of {self.rows:,} rows separated"
        family = f", {self.family}" * (self.family != "binomial")
        return f"<Diagnosis {self.separation}: {separated}{family}>"


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat, so that no coefficient hides another.

    >>> distinct(["a", "a (2)", "a"])
    ['a', 'a (2)', 'a (3)']
    """
    taken: dict[str, None] = {}
    for name in names:
        unique, repeat = name, 1
        while unique in taken:
            unique = f"{name} ({(repeat := repeat + 1)})"
        taken[unique] = None
    return list(taken)


def with_estimates(
    found: Diagnosis, estimates: Estimates, names: Mapping[int, str], can_drop: bool
) -> Diagnosis:
    """Add the findings about the model without its omitted columns, which have these names."""
    statuses = estimates.statuses
    return replace(
        found,
        omitted=tuple(names[j] for j in estimates.omitted),
        diverging={
            name: statuses[j]
            for j, name in names.items()
            if statuses[j] not in ("finite", "unidentified")
        },
        drop_columns=tuple(names[j] for j in estimates.dropped) if can_drop else None,
    )
