"""Read a statsmodels model.

Its design matrix is rounded, and rounding can change the answer. So the matrix is built again,
exactly, from the model's formula and data. Only where that fails is the rounded matrix used.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.syntax import written
from separability.points import Floats, Indices, dense
from separability.questions.diagnose.formula_model import FormulaModel, FormulaQuestion
from separability.questions.diagnose.summary import distinct
from separability.tables.options import ReadOptions

_FAMILIES = {
    "Logit": "binomial",
    "Probit": "binomial",
    "ConditionalLogit": "binomial",
    "PHReg": "binomial",
    "Poisson": "poisson",
    "NegativeBinomial": "poisson",
    "NegativeBinomialP": "poisson",
    "MNLogit": "multinomial",
    "OrderedModel": "ordinal",
}
"""The family of each class of model. For Cox's, `Surv()` in the formula overrides the default."""
_GLM_LINKS = {
    "Binomial": ("binomial", {"logit", "probit", "cloglog", "loglog", "cauchy"}),
    "Poisson": ("poisson", {"log"}),
    "NegativeBinomial": ("poisson", {"log"}),
}
"""For each family of `GLM`: the family here, and the links under which separation is the same."""
_TOLERANCE = 1e-6
"""How far scaled entries may differ. It allows for a model of 32-bit floats."""


def is_model(X: Any) -> bool:
    """Whether X comes from statsmodels. This does not import that package."""
    return any(kind.__module__.startswith("statsmodels.") for kind in type(X).__mro__)


def read_model(model: Any) -> FormulaModel:
    """Read a model or its fitted results: from the formula, if that spans what the matrix does."""
    model = getattr(model, "model", model)
    *from_formula, from_matrix = questions(model)
    cause = "its data is not a DataFrame"
    for question in from_formula:
        try:
            if _spans_agree(rebuilt := question.read(), model):
                return rebuilt
            cause = "its columns are not those of the formula"
        except InputError as error:
            cause = str(error)
    rebuilt = from_matrix.read()
    if not isinstance(getattr(model, "formula", None), str):
        return rebuilt
    warning = f"the model's matrix is taken as it was rounded, since the formula failed: {cause}"
    return replace(rebuilt, warnings=(*rebuilt.warnings, warning))


def questions(model: Any) -> Iterator[FormulaQuestion]:
    """The ways to ask about a model: first by its formula and data, and last by its matrix."""
    import pandas as pd

    model = getattr(model, "model", model)
    kind, family = _family(model)
    question = FormulaQuestion(None, None, family, is_from_model=True)
    columns = _outcome(model, kind, family)
    formula, frame = getattr(model, "formula", None), getattr(model.data, "frame", None)
    if isinstance(frame, dict):
        with suppress(ValueError, TypeError):
            frame = pd.DataFrame(frame)
    rows, count = _rows_used(model, frame)
    if len(rows) < count:
        question = replace(question, options=ReadOptions(missing="drop-rows"))
    if isinstance(formula, str) and isinstance(frame, pd.DataFrame) and len(frame) == count:
        left, _, right = map(str.strip, formula.partition("~"))
        is_one_column = left in frame and columns.keys() == {"y"}
        if is_one_column and _is_outcome(frame[left].iloc[rows], columns["y"]):
            yield replace(question, data=frame, formula=formula)
        yield _with_outcome(model, frame, rows, columns, right, question)
    names = [str(name) for name in model.exog_names or ()][: np.shape(model.exog)[-1]]
    matrix = pd.DataFrame(np.asarray(model.exog), rows, distinct(names)).reindex(range(count))
    right = " + ".join(["0", *map(written, matrix.columns)])
    yield _with_outcome(model, matrix, rows, columns, right, question)


def _rows_used(model: Any, frame: Any) -> tuple[Indices, int]:
    """The positions of the rows that the model kept, and the number of rows that it was given."""
    labels, index = model.data.row_labels, getattr(frame, "index", None)
    if labels is not None and getattr(index, "is_unique", False) and labels.isin(index).all():
        return frame.index.get_indexer(labels), len(frame)
    missing = getattr(model.data, "missing_row_idx", [])
    count = len(model.exog) + len(missing)
    return np.setdiff1d(np.arange(count), missing), count


def _is_outcome(column: Any, y: Any) -> bool:
    """Whether a column of the data means the model's outcome y.

    A binary column of words does not, since statsmodels takes its first level for the success.
    """
    import pandas as pd

    if isinstance(y, pd.Categorical):
        return np.array_equal(pd.Categorical(column).remove_unused_categories().codes, y.codes)
    return column.dtype.kind in "iuf" and np.array_equal(column, y)


def _family(model: Any) -> tuple[str, str]:
    """The name of the model's class, and its family."""
    kind = type(model).__name__
    if kind == "GLM":
        glm_family, link = type(model.family).__name__, type(model.family.link).__name__
        family, links = _GLM_LINKS.get(glm_family, ("", set()))
        if link.lower() in links:
            return kind, family
        raise InputError(
            f"separation is not defined here for the {glm_family} family with the {link} link; "
            "give a binomial model, or a Poisson model with the log link"
        )
    if kind not in _FAMILIES or model.exog is None:
        raise InputError(
            f"X is statsmodels' {kind}; give one of GLM, {', '.join(_FAMILIES)}, with regressors"
        )
    if kind == "PHReg" and getattr(model, "entry", None) is not None:
        raise InputError("Cox's model with entry times is not covered; give one without `entry`")
    return kind, _FAMILIES[kind]


def _outcome(model: Any, kind: str, family: str) -> dict[str, Any]:
    """The columns of the model that are no predictors, by role, such as "y" or "stratum"."""
    import pandas as pd

    y = np.asarray(model.endog)
    columns: dict[str, Any] = {"y": y}
    if kind == "PHReg":
        columns = {"time": y, "event": np.asarray(model.status, float)}
    elif family == "binomial" and set(np.unique(y)) != {0, 1}:
        columns = {"success": (y > 0).astype(int), "failure": (y < 1).astype(int)}
    elif kind in ("MNLogit", "OrderedModel"):
        names = getattr(model, "labels", None) if kind == "OrderedModel" else None
        names = list(getattr(model, "_ynames_map", {}).values()) if names is None else list(names)
        columns["y"] = pd.Categorical.from_codes(y.astype(int), list(map(str, names)), ordered=True)
    if (strata := getattr(model, "strata", getattr(model, "groups", None))) is not None:
        columns["stratum"] = np.asarray(strata).astype(object)
    weights = getattr(model, "freq_weights", 1) * getattr(model, "var_weights", 1)
    if not np.all(weights):
        columns["has_weight"] = np.not_equal(weights, 0).astype(int)
    return columns


def _with_outcome(
    model: Any,
    frame: Any,
    rows: Indices,
    columns: dict[str, Any],
    right: str,
    question: FormulaQuestion,
) -> FormulaQuestion:
    """Ask about `frame` with the model's outcome `columns` added, and the formula's `right` side.

    The columns hold values for the given `rows` only. They are missing in the frame's other rows.
    """
    import pandas as pd

    taken = [str(name) for name in frame.columns]
    name = dict(zip(columns, distinct([*taken, *columns])[len(taken) :], strict=True))
    first = next(iter(columns))
    if first != "success":
        # Keep the user's name for the outcome, unless a predictor has that name.
        label = str(np.ravel(model.endog_names)[0])
        if label not in name.values() and not re.search(rf"(?<!\w){re.escape(label)}(?!\w)", right):
            name[first] = label
    placed = pd.DataFrame(columns, rows).reindex(range(len(frame)))
    if "y" in name:
        left = written(name["y"])
    elif "time" in name:
        left = f"Surv({written(name['time'])}, {written(name['event'])})"
    else:
        left = f"cbind({written(name['success'])}, {written(name['failure'])})"
    return replace(
        question,
        data=frame.assign(**{name[role]: placed[role].array for role in columns}),
        formula=f"{left} ~ {right}",
        strata=name.get("stratum"),
        options=replace(question.options, counts=name.get("has_weight")),
    )


def _spans_agree(rebuilt: FormulaModel, model: Any) -> bool:
    """Test in floats, on every row, that our matrix spans what the model's own does."""
    theirs, design = np.asarray(model.exog, float), rebuilt.regression.points
    if rebuilt.regression.frame.table.counts is not None:
        theirs = theirs[model.freq_weights * model.var_weights != 0]
    if len(theirs) != design.shape[0]:
        return False
    ours = dense(design.floats(np.arange(len(theirs))))
    both = np.vstack([ours.T, np.ones(len(ours)), theirs.T]).copy().T  # each column is contiguous
    if not np.isfinite(both).all():
        return False
    # Scale each column by its typical entry and each row by its largest, so no outlier hides a row.
    for column in both.T:
        column /= np.median(abs(column[column != 0])) if column.any() else 1
    both /= abs(both).max(axis=1, keepdims=True)
    ones_at = ours.shape[1]
    if rebuilt.regression.has_intercept:
        ours, theirs = both[:, :ones_at], both[:, ones_at + 1 :]
    else:  # a constant has no effect in this family, so it counts as part of both spans
        ours, theirs = both[:, : ones_at + 1], both[:, ones_at:]
    if not np.isfinite(both).all():
        return False
    return _have_same_columns(ours, theirs) or (_spans(ours, theirs) and _spans(theirs, ours))


def _have_same_columns(matrix: Floats, other: Floats) -> bool:
    """Whether the columns agree up to their order. Most do, and this needs no factorization."""
    if matrix.shape != other.shape:
        return False
    weights = np.random.default_rng(0).random(len(matrix))
    pairs = zip(np.argsort(weights @ matrix), np.argsort(weights @ other), strict=True)
    return all(np.allclose(matrix[:, i], other[:, j], 0, _TOLERANCE) for i, j in pairs)


def _spans(matrix: Floats, other: Floats) -> bool:
    """Whether a random combination of the other's columns lies in the span of the matrix's."""
    mixture = other @ np.random.default_rng(0).standard_normal(other.shape[1])
    return bool(np.allclose(matrix @ np.linalg.lstsq(matrix, mixture)[0], mixture, 0, _TOLERANCE))
