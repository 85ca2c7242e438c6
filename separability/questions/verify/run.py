"""The public functions `verify` and `max_margin`."""

from dataclasses import replace
from fractions import Fraction
from typing import Any, Unpack

from separability.features.networks.options import OPTIONS, NetworkKeywords, with_network_options
from separability.questions.inputs import ReadKeywords, as_table, with_read_options
from separability.questions.verify import decide
from separability.questions.verify.question import (
    Degree,
    NetworkLike,
    Question,
    check_features,
    network_for,
)
from separability.questions.verify.result import Margin, MulticlassResult, Result
from separability.solver import Inseparable
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget
from separability.support.validation import require_bool
from separability.tables.table import Table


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
    hinge_loss: bool = False,
    engine: str = "auto",
    time_limit: TimeLimit = None,
    **keywords: Unpack[Keywords],
) -> Result | MulticlassResult:
    """Decide whether some `a, c` has `y_i (a · x_i + c) > 0` in every row, and prove the answer.

    `X` is an array, a list of rows, a DataFrame or a sparse matrix, and `y` holds any labels. Or
    `X` is the path of a file or the name of a built-in data set, and `y` names its label column.
    Every number stands for its exact value.

    - `positive`: compare this class with all the rest, or with `negative`. By default the larger
      of two labels is positive, and more than two classes give a `MulticlassResult`.
    - `intercept`: if false, `c` is 0 and the hyperplane passes through the origin.
    - `degree`: decide on the monomials up to this degree; `"auto"` finds the least that separates.
    - `network`: decide on the unrounded output of a `Network`, its file, a PyTorch module or a
      fitted `MLPClassifier`.
    - `margin`: also prove bounds on the maximum margin, which can cost far more than the verdict.
    - `hinge_loss`: also prove bounds on the least hinge loss, which says how far from separable
      the data is, from 0 to 1.
    - `engine`: the floating-point solver that proposes the answer which is then proved: `auto`,
      `active-set`, `highs` or `cvxpy`.
    - `time_limit`: after this many seconds, or when this `Budget` ends, the verdict is "undecided".

    The other keywords are the command's flags. `width` or `layers` draws a random network for the
    data, as `random_network` does, and the others say how the data is read.

    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> verify(square, [0, 0, 0, 1]).hyperplane
    <Hyperplane normal (1, 1), offset -1.5>
    >>> verify(square, [0, 1, 1, 0])
    <Result inseparable: 4 x 2, proved on 4 rows>
    >>> verify(square, [0, 1, 1, 0], degree="auto")
    <Result separable: 4 x 2, degree 2>
    """
    budget = as_budget(time_limit)
    result = verdict_only(
        X,
        y,
        budget,
        positive=positive,
        negative=negative,
        intercept=intercept,
        degree=degree,
        network=network,
        hinge_loss=hinge_loss,
        engine=engine,
        **keywords,
    )
    if hinge_loss:
        result = result.with_hinge_loss(budget)
    if margin:
        result = result.with_margin(budget)
    warn_caller(result.warnings)
    return result


def verdict_only(
    X: Any,
    y: Any,
    budget: Budget,
    *,
    intercept: bool,
    degree: Degree,
    hinge_loss: bool,
    engine: str,
    positive: Any = None,
    negative: Any = None,
    network: NetworkLike = None,
    **keywords: Any,
) -> Result | MulticlassResult:
    """The first stage of `verify`: read the data and decide it, without a margin or a hinge loss.

    With `hinge_loss`, features whose loss could not be proved are refused before any work is done.
    """
    table, drawing = _read(X, y, network, degree, keywords)
    compares_all = len(table.classes) > 2 and positive is None and negative is None
    split = None if compares_all else table.two_classes(positive, negative)
    question = _pose(table if split is None else split.table, intercept, network, drawing, budget)
    if require_bool("hinge_loss", hinge_loss):
        decide.require_rational(question)
    if split is None:
        return MulticlassResult(decide.all_classes(question, degree, engine, budget))
    return Result(decide.two_classes(question, split, degree, engine, budget))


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
    """Prove bounds on the largest Euclidean distance from a separator to its nearest row.

    The bounds are within a relative 1e-9. The arguments are as in `verify`, for two classes.

    >>> margin = max_margin([[0, 0], [0, 1], [3, 0], [5, 7]], ["a", "a", "b", "b"])
    >>> margin.lower <= 1.5 <= margin.upper
    True
    """
    budget = as_budget(time_limit)
    table, drawing = _read(X, y, network, degree, dict(keywords))
    split = table.two_classes(positive, negative)
    question = _pose(split.table, intercept, network, drawing, budget)
    found = decide.with_margin(decide.two_classes(question, split, degree, engine, budget), budget)
    warn_caller(found.warnings)
    if found.bracket is not None:
        return Margin(found.bracket.lower, found.bracket.upper, Result(found))
    upper = Fraction(0) if isinstance(found.verdict, Inseparable) else found.family.any_gap()
    return Margin(Fraction(0), upper, Result(found))


def _read(
    X: Any, y: Any, network: object, degree: Degree, keywords: dict[str, Any]
) -> tuple[Table, dict[str, Any]]:
    """Read the table. Also returns the keywords that were given for a random network."""
    given = {name: keywords.pop(name, None) for name in OPTIONS}
    drawing = {name: value for name, value in given.items() if value is not None}
    if not require_bool("standardize", drawing.get("standardize", False)):
        drawing.pop("standardize", None)
    check_features(network, drawing, degree)
    return as_table(X, y, **keywords), drawing


def _pose(
    table: Table, intercept: bool, network: NetworkLike, drawing: dict[str, Any], budget: Budget
) -> Question:
    """The question about the table or, if a network is asked for, about its output."""
    if budget.listener is not None:
        budget.listener("deciding")
    found, (warnings, notes) = network_for(table.points, network, drawing)
    if warnings or notes:
        table = replace(table, warnings=(*table.warnings, *warnings), notes=(*table.notes, *notes))
    question = Question.of(table, require_bool("intercept", intercept))
    if drawing and network is None and "standardize" not in drawing:
        from separability.features.networks.standardize import scale_warning

        question = replace(question, scale_warning=scale_warning(table.points))
    return question if found is None else question.after(found)
