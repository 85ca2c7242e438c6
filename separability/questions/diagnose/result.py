"""What `diagnose` returns."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from separability.errors import InputError, LimitReached
from separability.evidence.certificate import Certificate
from separability.questions.chance import chance_text
from separability.questions.diagnose import plot, report
from separability.questions.diagnose.summary import Summary
from separability.support.answer import Answer, TimeLimit, as_budget
from separability.support.budget import Budget

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Summary, Answer):
    """What `diagnose` proved. Rows are numbered by their position in the input, from 0."""

    REPORT_COLUMNS: ClassVar = ("finding", "name", "row", "line", "value")

    _certify: Callable[[Budget], Certificate] | None = None
    """Computes the certificate on demand. It must pickle, so it is never a closure."""
    _reduce: Callable[[], Any] | None = None
    """Builds the reduced model, if a statsmodels model was diagnosed. It must pickle too."""

    def certificate(self, time_limit: TimeLimit = None) -> Certificate:
        """Exact evidence, which `check` confirms. Do not change the data before asking for it.

        Raises `LimitReached` if the separation is undecided, or if the time runs out.
        """
        if self._certify is None:
            raise LimitReached(self.reason)
        return self._certify(as_budget(time_limit))

    def reduced_model(self) -> Any:
        """The statsmodels model without its separated rows and the columns to drop, ready to fit.

        It has the same class, offsets, exposure and weights, and statsmodels' own names for rows
        and columns. It is made from the design matrix, and proved to have full rank and no
        separation. Do not change the model's data before asking for it.

        Raises `InputError`, with the reason, where there is no such model, and `LimitReached` if a
        limit left the separation or the columns to drop undecided.
        """
        if self.separation == "undecided":
            raise LimitReached(self.reason)
        if self._reduce is None:
            raise InputError(
                "only the diagnosis of a statsmodels model has a reduced model",
                remedies=["diagnose that model", "leave out `separated_rows` and `drop_columns`"],
            )
        return self._reduce()

    @property
    def table(self) -> "DataFrame":
        """A DataFrame of the coefficients, with their `status` and whether to `drop` them."""
        from pandas import DataFrame

        drop = set(self.drop_columns or ())
        rows = [(name, status, name in drop) for name, status in self.statuses.items()]
        return DataFrame(rows, columns=["coefficient", "status", "drop"]).set_index("coefficient")

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, without the name of the file."""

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
            "fewest_rows": {**asdict(fewest), "rows": list(fewest.rows)} if fewest else None,
            "identical_rows": list(map(list, self.identical_rows)),
            "separating_columns": list(map(list, self.separating_columns)),
            "column_errors": list(map(asdict, self.column_errors)),
            "chance": None if self.chance is None else chance_text(self.chance),
            "reason": self.reason,
            "family": self.family,
            "formula": self.formula,
            "label": self.label,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def headline(self, subject: str = "The data") -> str:
        """The answer in one sentence, whose subject names the data."""
        return f"{subject} {report.headline(self)}."

    def facts(self) -> dict[str, str]:
        """What the command prints under the headline: the cause, the coefficients, what to do."""
        return report.facts(self)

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
        shown = min(max(self.columns + 1, len(self.column_errors)), plot.MAX_PLOTTED_COLUMNS)
        return 11.0 if self.column_errors else 7.0, 1.8 + 0.25 * shown

    def __repr__(self) -> str:
        if self.separation == "undecided":
            return f"<Diagnosis undecided: {self.reason}>"
        separated = f"{len(self.separated_rows):,} of {self.rows:,} rows separated"
        family = "" if self.family == "binomial" else f", {self.family}"
        return f"<Diagnosis {self.separation}: {separated}{family}>"
