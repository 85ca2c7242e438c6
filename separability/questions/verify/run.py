"""The verdict and the maximum margin."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from separability.families.two_class import TwoClass
from separability.features.networks.options import OPTIONS, NetworkKeywords, with_network_options
from separability.questions.inputs import ReadKeywords, as_table, with_read_options
from separability.questions.verify.degrees import Degree, at_degree, hopeless_rows
from separability.questions.verify.multiclass import MulticlassResult
from separability.questions.verify.question import (
    NetworkLike,
    Question,
    check_features,
    network_for,
)
from separability.questions.verify.result import Margin, Result
from separability.solver import Inseparable
from separability.solver.reductions import RowSubset
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget
from separability.support.validation import require_bool
from separability.tables.table import Table, TwoClasses


class Keywords(ReadKeywords, NetworkKeywords, total=False):
    """How to read the data, and which random network to draw."""


@with_network_options()
@with_read_options
def verify(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    intercept: bool = True,
    degree: Degree = None,
    network: NetworkLike = None,
    margin: bool = False,
    engine: str = "auto",
    time_limit: TimeLimit = None,
    **keywords: Unpack[Keywords],
) -> Result | MulticlassResult:
    """Decide whether some `a, c` has `y_i (a · x_i + c) > 0` in every row, and prove the answer.

    `X` is an array, a list of rows, a DataFrame or a sparse matrix, and `y` holds any labels. Or
    `X` is the path of a file, and `y` its label column. Every number stands for its exact value.

    - `positive`: this class against all the rest, or against `negative`. By default it is the
      larger of two labels, and more than two classes give a `MulticlassResult`.
    - `intercept`: if false, `c` is 0 and the hyperplane passes through the origin.
    - `degree`: decide on the monomials up to this degree; `"auto"` finds the least that separates.
    - `network`: decide on the true features of a `Network`, its file, or an `MLPClassifier`.
    - `margin`: also bracket the maximum margin, which can cost far more than the verdict.
    - `engine`: the float solver that proposes: `auto`, `active-set`, `highs` or `cvxpy`.
    - `time_limit`: after this many seconds, or when this `Budget` ends, the verdict is "undecided".

    The other keywords are the command's flags. `width` or `layers` draws a random network for the
    data, as `random_network` does, and the rest say how the data is read.

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> verify(square, [0, 0, 0, 1]).hyperplane
    <Hyperplane normal (1, 1), offset -1.5>
    >>> verify(square, [0, 1, 1, 0])
    <Result inseparable: 4 x 2, already on 4 rows>
    >>> verify(square, [0, 1, 1, 0], degree="auto")
    <Result separable: 4 x 2, degree 2>
    """
    budget = as_budget(time_limit)
    table, drawing = _read(X, y, network, degree, dict(keywords))
    result: Result | MulticlassResult
    if len(table.classes) > 2 and positive is None and negative is None:
        question = _pose(table, intercept, network, drawing, budget)
        result = _several(question, degree, engine, budget)
    else:
        split = table.two_classes(positive, negative)
        question = _pose(split.table, intercept, network, drawing, budget)
        result = _two(question, split, degree, engine, budget)
    result = result.with_margin(budget) if margin else result
    warn_caller(result.warnings)
    return result


@with_network_options()
@with_read_options
def max_margin(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    intercept: bool = True,
    degree: Degree = None,
    network: NetworkLike = None,
    engine: str = "auto",
    time_limit: TimeLimit = None,
    **keywords: Unpack[Keywords],
) -> Margin:
    """Bracket the largest Euclidean distance from a separating hyperplane to its nearest row.

    The ends are within a relative 1e-9. The arguments are as in `verify`, for two classes.

    >>> margin = max_margin([[0, 0], [0, 1], [3, 0], [5, 7]], ["a", "a", "b", "b"])
    >>> margin.lower <= 1.5 <= margin.upper
    True
    """
    budget = as_budget(time_limit)
    table, drawing = _read(X, y, network, degree, dict(keywords))
    split = table.two_classes(positive, negative)
    question = _pose(split.table, intercept, network, drawing, budget)
    result = _two(question, split, degree, engine, budget).with_margin(budget)
    warn_caller(result.warnings)
    return Margin._of(result)


def _read(
    X: Any, y: Any, network: object, degree: Degree, keywords: dict[str, Any]
) -> tuple[Table, dict[str, Any]]:
    """The table, and the keywords that are for a random network."""
    given = {name: keywords.pop(name, None) for name in OPTIONS}
    drawing = {name: value for name, value in given.items() if value is not None}
    check_features(network, drawing, degree)
    return as_table(X, y, **keywords), drawing


def _pose(
    table: Table, intercept: bool, network: NetworkLike, drawing: dict[str, Any], budget: Budget
) -> Question:
    if budget.listener is not None:
        budget.listener("deciding")
    question = Question.of(table, require_bool("intercept", intercept))
    found = network_for(table.points, network, drawing)
    return question if found is None else question.after(found)


def _two(
    question: Question, split: TwoClasses, degree: Degree, engine: str, budget: Budget
) -> Result:
    def decide(asked: Question) -> Result:
        return Result._decide(asked, split, engine, budget)

    if degree == "auto" and (rows := hopeless_rows(question, split.signs, budget)):
        pair = RowSubset(question.points, split.signs, np.array(rows))
        few = TwoClass(pair.points, pair.signs, question.intercept)
        if isinstance(verdict := few.decide(engine, budget), Inseparable):
            verdict = pair.invert(verdict)
        return Result(replace(question, least=True), verdict, split)
    return at_degree(degree, question, decide)


def _several(question: Question, degree: Degree, engine: str, budget: Budget) -> MulticlassResult:
    def decide(asked: Question) -> MulticlassResult:
        return MulticlassResult._decide(asked, engine, budget)

    if degree == "auto" and hopeless_rows(question, question.table.codes, budget):
        return decide(replace(question, least=True))
    return at_degree(degree, question, decide)
