"""What `verify` and `max_margin` return. Rows count the input's rows from 0."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from separability.api.decision import Decision
from separability.evidence.certificate import Certificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.two_class import margin_text
from separability.support.budget import Budget

if TYPE_CHECKING:
    from separability.api.several import Decisions

VerdictName = Literal["separable", "inseparable", "undecided"]


class _Answer:
    """What every result has."""

    def __init__(self, decision: "Decision | Decisions") -> None:
        self._answer = decision

    @property
    def verdict(self) -> VerdictName:
        """Proved, unless it is "undecided"."""
        return self._answer.verdict.name

    @property
    def reason(self) -> str | None:
        """The limit that left something undecided."""
        return self._answer.reason

    def certificate(self, time_limit: float | None = None) -> Certificate:
        """Exact evidence, which `check` confirms. Do not change the data before asking for it.

        An overlap's weights are computed only now. Raises `LimitReached` if the verdict is
        undecided, or if the time runs out.
        """
        return self._answer.certificate(Budget(time_limit))

    def __bool__(self) -> NoReturn:
        raise TypeError('there are three outcomes; test result.verdict == "separable"')


class Margin(_Answer):
    """Proved ends of the largest distance from a separating hyperplane to its nearest row.

    Both are 0 for inseparable data. A time limit leaves them valid, but further apart.
    """

    def __init__(self, decision: Decision, lower: Fraction, upper: Fraction) -> None:
        super().__init__(decision)
        self._decision = decision
        self.lower, self.upper = lower, upper

    @property
    def reason(self) -> str | None:
        """The limit that kept the ends from coming within a relative 1e-9 of each other."""
        bracket = self._decision.bracket
        return self._decision.reason if bracket is None else bracket.limit

    @property
    def hyperplane(self) -> Hyperplane | None:
        """No row is nearer to it than `lower`. None unless the data is separable."""
        return self._decision.hyperplane

    @property
    def support_rows(self) -> tuple[int, ...]:
        """The rows that pin the margin down: they alone have no margin above `upper`."""
        return _witnesses(self._decision)

    def __repr__(self) -> str:
        return f"<Margin {margin_text(self.lower, self.upper)}>"


class Result(_Answer):
    """Whether a hyperplane has every row of two classes strictly on its own side.

    `positive` is the label on which the hyperplane is positive. `negative` is the other label, or
    None for all the rest. `columns` counts the data's features, before any network.
    """

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self._decision = decision
        self.rows, self.columns = decision.question.points.shape
        self.positive, self.negative = decision.question.labels

    @property
    def hyperplane(self) -> Hyperplane | None:
        """An exact separator, if there is one."""
        return self._decision.hyperplane

    @property
    def overlap_rows(self) -> tuple[int, ...]:
        """Rows that already cannot be separated; none unless the verdict is inseparable."""
        return _witnesses(self._decision) if self.verdict == "inseparable" else ()

    @property
    def margin(self) -> Margin | None:
        """The maximum margin, where the data is separable and it was asked for."""
        bracket = self._decision.bracket
        return None if bracket is None else Margin(self._decision, bracket.lower, bracket.upper)

    def __repr__(self) -> str:
        facts = f"{self.rows:,} x {self.columns:,}"
        if (bracket := self._decision.bracket) is not None:
            facts += f", margin {margin_text(bracket.lower, bracket.upper)}"
        if self.overlap_rows:
            facts += f", already on {len(self.overlap_rows):,} rows"
        return f"<Result {self.verdict}: {self.reason or facts}>"


class MulticlassResult(_Answer):
    """Whether one linear classifier gets all of several classes right.

    `pairs` holds a `Result` for every two classes, and `one_vs_rest` one for each class.
    """

    def __init__(self, decisions: "Decisions") -> None:
        super().__init__(decisions)
        self._decisions = decisions
        self.rows, self.columns = decisions.table.points.shape
        self.classes: tuple[Any, ...] = decisions.table.classes
        self.pairs = tuple(map(Result, decisions.pairs))
        self.one_vs_rest = tuple(map(Result, decisions.one_vs_rest))

    @property
    def scores(self) -> tuple[Hyperplane, ...] | None:
        """An affine score for each class, highest for each row's own class, if there is one."""
        return self._decisions.scores

    @property
    def overlap_rows(self) -> tuple[int, ...]:
        """Rows that no one classifier gets right; none unless the verdict is inseparable."""
        return tuple(self._decisions.table.source_rows(self._decisions.witnesses))

    def __repr__(self) -> str:
        apart = sum(pair.verdict == "separable" for pair in self.pairs)
        return (
            f"<MulticlassResult {self.verdict}: {len(self.classes)} classes, "
            f"{apart} of {len(self.pairs)} pairs separable>"
        )


def _witnesses(decision: Decision) -> tuple[int, ...]:
    return tuple(decision.table.source_rows(decision.witnesses))
