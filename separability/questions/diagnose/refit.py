"""The reduced model: a statsmodels model without the part that keeps its fit from being finite.

Along a weak separator, the terms of the likelihood that belong to the strict signed rows tend to
their supremum, and the others stay as they are. The reduced model is the one whose likelihood is
made of those others.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from separability.diagnosis.findings import Findings
from separability.diagnosis.separation import find_separation
from separability.errors import InputError, LimitReached
from separability.families.regression.base import Regression
from separability.points import Floats, Indices
from separability.questions.diagnose import statsmodels
from separability.support.budget import Budget

_ROW_ARGUMENTS = ("offset", "exposure", "freq_weights", "var_weights", "status", "strata", "groups")
_SETTINGS = ("family", "loglike_method", "p", "distr", "ties")
_PENALISED = "use a penalised fit, such as Firth's"
_MIN_RESIDUAL = 1e-11
"""A column is taken to depend on earlier ones if they leave less than this share of its length."""


@dataclass(frozen=True, eq=False)
class Refit:
    """The arguments that would make a statsmodels model again.

    The model itself is not kept, since one with a formula cannot always be unpickled.
    """

    kind: type
    outcome: Any
    """A Series, or a DataFrame of successes and failures, with the labels of the model's rows."""
    matrix: Floats
    names: Sequence[str]
    row_arguments: Mapping[str, Any]
    """Offsets, weights and the like, each with a value for every row."""
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, model: Any) -> Self:
        """Take a model, or its fitted results, apart."""
        model = getattr(model, "model", model)
        # A model holds the logarithm of its exposure. This method gives the exposure itself.
        given = vars(model) | model._get_init_kwds()
        return cls(
            type(model),
            _outcome(model),
            np.asarray(model.exog, float),
            list(model.exog_names)[: np.shape(model.exog)[1]],
            {key: np.asarray(given[key]) for key in _ROW_ARGUMENTS if given.get(key) is not None},
            {key: given[key] for key in _SETTINGS if key in given},
        )

    def reduced(self, regression: Regression, findings: Findings) -> Any:
        """What `Diagnosis.reduced_model` returns, given the findings on the whole model."""
        if findings.estimates is None:
            raise LimitReached("; ".join(findings.limits))
        strict, dropped = findings.separation.rows, findings.estimates.dropped
        balanced = np.setdiff1d(np.arange(len(regression.owners)), strict)
        rank = len(regression.names) - len(dropped)
        if not len(balanced):
            raise InputError(
                "every row is separated, so no model is left to fit",
                remedies=["leave out a column that gives the outcome away", _PENALISED],
            )
        # The diagnosis saw only the rows with a weight. Its row i is the model's row `used[i]`.
        weights = [self.row_arguments.get(key, 1) for key in ("freq_weights", "var_weights")]
        used = np.flatnonzero(np.ones(len(self.matrix)) * weights[0] * weights[1])
        gone = np.setdiff1d(_rows_of(regression, strict), _rows_of(regression, balanced))
        rows = np.delete(np.arange(len(self.matrix)), used[gone])
        if self.outcome.ndim == 2:
            rows = rows[self.outcome.iloc[rows].sum(axis=1) > 0]  # No fit takes a row of 0 trials.
        order = _preferred_order(self.matrix[used], regression, list(dropped))
        columns = _independent(_identifying_rows(self.matrix[used], regression, balanced), order)
        if not columns:
            raise InputError(
                "without the separated rows, no column has a coefficient left to estimate",
                remedies=[_PENALISED],
            )
        reduced = self._build(rows, columns)
        _confirm(reduced, regression, len(balanced), rank)
        return reduced

    def _build(self, rows: Indices, columns: Sequence[int]) -> Any:
        """The model on these rows and columns of its matrix."""
        import pandas as pd

        outcome = self.outcome.iloc[rows]
        if outcome.ndim == 1 and outcome.dtype == "category":
            outcome = outcome.cat.remove_unused_categories()
        names = [self.names[j] for j in columns]
        matrix = pd.DataFrame(self.matrix[rows][:, columns], outcome.index, names)
        arguments = {key: values[rows] for key, values in self.row_arguments.items()}
        # A binomial family remembers the numbers of trials, so two models must not share one.
        return self.kind(outcome, matrix, **arguments, **deepcopy(self.settings))


def _outcome(model: Any) -> Any:
    """The outcome in the form that the model's class takes."""
    import pandas as pd

    y, labels, names = np.asarray(model.endog), model.data.row_labels, model.endog_names
    if np.shape(model.data.endog)[1:] == (2,) and hasattr(model, "n_trials"):
        return pd.DataFrame(model.data.endog, labels, names)
    classes = getattr(model, "labels", list(getattr(model, "_ynames_map", {}).values()))
    values = pd.Categorical.from_codes(y, classes, ordered=True) if len(classes) else y
    return pd.Series(values, labels, name=str(np.ravel(names)[0]))


def _rows_of(regression: Regression, signed_rows: Indices) -> Indices:
    """The rows of the data that have a part in these signed rows."""
    rows = regression.owners[signed_rows]
    if len(regression.compared_with):
        return np.append(rows, regression.compared_with[signed_rows])
    return rows


def _identifying_rows(matrix: Floats, regression: Regression, signed_rows: Indices) -> Floats:
    """Rows whose span says which coefficients these signed rows identify.

    They are the matrix's rows behind the signed rows, with two exceptions. A model that ranks rows
    sees only their differences. An ordinal model's thresholds absorb a constant, so there the first
    row is subtracted from all.
    """
    if len(regression.compared_with):
        owners, others = regression.owners[signed_rows], regression.compared_with[signed_rows]
        return np.asarray(matrix[owners] - matrix[others])
    values = matrix[np.unique(regression.owners[signed_rows])]
    return values if regression.has_intercept else values - values[0]


def _preferred_order(matrix: Floats, regression: Regression, dropped: Sequence[int]) -> list[int]:
    """The matrix's columns, with those first that the diagnosis keeps.

    The diagnosis has its own names and order, so columns are recognised by their values. Of equal
    columns only the first is kept anyway.
    """
    to_drop = np.zeros(matrix.shape[1], bool)
    if regression.can_drop_rows:
        mixture = np.random.default_rng(0).standard_normal(len(matrix))
        ours = np.asarray(mixture @ regression.points.floats(slice(None)))[regression.absorbed :]
        kept = np.delete(ours, np.array(dropped, int) - regression.absorbed)
        to_drop = ~np.isclose((mixture @ matrix)[:, None], kept, rtol=1e-9, atol=0).any(axis=1)
    return list(np.argsort(to_drop, kind="stable").tolist())


def _independent(values: Floats, order: Sequence[int]) -> list[int]:
    """The columns that, in floats, are no combination of those before them in this order."""
    values = values / np.maximum(abs(values).max(axis=0), 1e-300)
    # This triangle has the same dependencies among its columns, and at most as many rows.
    triangle = np.asarray(np.linalg.qr(values, "r"))
    basis, chosen = np.zeros((0, len(triangle))), []
    for j in order:
        rest = triangle[:, j]
        for _ in range(2):  # One pass of Gram and Schmidt's method loses orthogonality.
            rest = rest - basis @ rest @ basis
        if (length := np.linalg.norm(rest)) > _MIN_RESIDUAL * np.linalg.norm(triangle[:, j]):
            basis = np.vstack([basis, rest / length])
            chosen.append(j)
    return sorted(chosen)


def _confirm(reduced: Any, whole: Regression, signed_rows: int, rank: int) -> None:
    """Prove that the reduced model has no separation and full rank, and that it lacks nothing.

    `signed_rows` is the number of the whole model's balanced signed rows, and `rank` is their rank.
    The reduced model must match both.
    """
    model = statsmodels.read_model(reduced)
    separation = find_separation(model.problem(), Budget())
    has_same_rows = len(model.regression.owners) == signed_rows
    if not whole.can_drop_rows and (len(separation.rows) or not has_same_rows):
        raise InputError(
            "some rows are separated from only some of the outcomes or rows that they are compared "
            f"with, so dropping rows leaves no {type(reduced).__name__} with a finite fit",
            remedies=["merge rare levels", "leave out a term that diverges", _PENALISED],
        )
    if len(separation.rows) or not separation.span.is_everything or len(model.names) != rank:
        raise InputError(
            "a column of the model's matrix is a combination of others but for rounding, so no fit "
            "in doubles has full rank",
            remedies=["leave that column out", "centre the columns that vary little"],
        )
