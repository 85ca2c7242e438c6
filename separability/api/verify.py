"""The verdict and the maximum margin."""

import warnings
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from separability.api.decision import Decision, decide_two
from separability.api.inputs import as_table
from separability.api.results import Margin, MulticlassResult, Result
from separability.evidence.network import Network
from separability.solver import Inseparable
from separability.solver.prove.distance import decimal_root
from separability.support.budget import Budget
from separability.tables import Table, TwoClasses

if TYPE_CHECKING:
    from separability.api.several import Decisions


def verify(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    network: Network | None = None,
    margin: bool = False,
    engine: str = "auto",
    time_limit: float | None = None,
) -> Result | MulticlassResult:
    """Decide whether some `a, c` has `y_i (a · x_i + c) > 0` in every row, and prove the answer.

    `X` is an array, a list of rows, a DataFrame or a sparse matrix, and `y` holds any labels. Or
    `X` is the path of a file, and `y` its label column. Every number stands for its exact value.

    - `positive`: this class against all the rest, or against `negative`. By default it is the
      larger of two labels, and more than two classes give a `MulticlassResult`.
    - `network`: decide on its true features instead.
    - `margin`: also bracket the maximum margin, which can cost far more than the verdict.
    - `engine`: the float solver that proposes: `auto`, `active-set`, `highs` or `cvxpy`.
    - `time_limit`: after this many seconds, the verdict is "undecided".

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> verify(square, [0, 0, 0, 1]).verdict
    'separable'
    >>> verify(square, [0, 1, 1, 0])
    <Result inseparable: 4 x 2, already on 4 rows>
    """
    budget, table = Budget(time_limit), as_table(X, y)
    decision = answer(pose(table, positive, negative), network, engine, budget)
    if margin:
        decision = decision.with_margin(budget)
    _warn([*table.warnings, *decision.warnings])
    return Result(decision) if isinstance(decision, Decision) else MulticlassResult(decision)


def max_margin(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    network: Network | None = None,
    engine: str = "auto",
    time_limit: float | None = None,
) -> Margin:
    """Bracket the largest Euclidean distance from a separating hyperplane to its nearest row.

    The offset is free, and the ends are within a relative 1e-9. The arguments are as in `verify`.

    >>> margin = max_margin([[0, 0], [0, 1], [3, 0], [5, 7]], ["a", "a", "b", "b"])
    >>> margin.lower <= 1.5 <= margin.upper
    True
    """
    budget, table = Budget(time_limit), as_table(X, y)
    question = table.two_classes(positive, negative)
    decision = decide_two(question, network, engine, budget).with_margin(budget)
    _warn([*table.warnings, *decision.warnings])
    if decision.bracket is not None:
        return Margin(decision, decision.bracket.lower, decision.bracket.upper)
    upper = Fraction(0) if isinstance(decision.verdict, Inseparable) else _any_gap(decision)
    return Margin(decision, Fraction(0), upper)


def pose(table: Table, positive: Any, negative: Any) -> TwoClasses | Table:
    """The two classes that are meant, or else the whole table of several."""
    if len(table.classes) > 2 and positive is None and negative is None:
        return table
    return table.two_classes(positive, negative)


def answer(
    question: TwoClasses | Table, network: Network | None, engine: str, budget: Budget
) -> "Decision | Decisions":
    """Every verdict on the question, without margins."""
    if isinstance(question, TwoClasses):
        return decide_two(question, network, engine, budget)
    from separability.api.several import decide_several

    return decide_several(question, network, engine, budget)


def _any_gap(decision: Decision) -> Fraction:
    """Half the distance between a row of each class, which bounds the margin without a verdict."""
    signs = decision.question.signs
    ends, common = decision.points.exact(np.array([signs.argmax(), signs.argmin()])).common()
    gap = ends[0] - ends[1]
    return decimal_root(Fraction(gap.dot(gap), 4 * common**2), 3, upward=True)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
