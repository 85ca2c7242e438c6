"""A model of statsmodels as a question: from its formula and data if it can be, else its matrix."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.syntax import written
from separability.points import Floats, Indices, dense
from separability.points.rows import spread_sample
from separability.questions.diagnose.question import ModelQuestion, Posed, pose
from separability.questions.diagnose.result import distinct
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
_GLM_LINKS = {
    "Binomial": ("binomial", {"logit", "probit", "cloglog", "loglog", "cauchy"}),
    "Poisson": ("poisson", {"log"}),
    "NegativeBinomial": ("poisson", {"log"}),
}


def is_model(X: Any) -> bool:
    return any(kind.__module__.startswith("statsmodels.") for kind in type(X).__mro__)


def pose_model(model: Any) -> Posed:
    """The formula's exact columns, if they span what the model's own matrix does."""
    model = getattr(model, "model", model)
    *rebuilt, bare = questions(model)
    cause = "its data is not a DataFrame"
    for question in rebuilt:
        try:
            if _spans_agree(posed := pose(question), model):
                return posed
            cause = "its columns are not those of the formula"
        except InputError as error:
            cause = error.args[0]
    posed = pose(bare)
    if not isinstance(getattr(model, "formula", None), str):
        return posed
    warning = f"the model's matrix is taken as it was rounded, since the formula failed: {cause}"
    return replace(posed, warnings=(*posed.warnings, warning))


def questions(model: Any) -> Iterator[ModelQuestion]:
    """The question from the formula and the data, if it has them; and then from the matrix."""
    import pandas as pd

    model = getattr(model, "model", model)
    kind, family = _family(model)
    question, columns = ModelQuestion(None, None, family), _outcome(model, kind, family)
    formula, frame = getattr(model, "formula", None), getattr(model.data, "frame", None)
    if isinstance(frame, dict):
        with suppress(ValueError, TypeError):
            frame = pd.DataFrame(frame)
    rows, count = _rows_used(model, frame)
    if len(rows) < count:
        question = replace(question, options=ReadOptions(missing="drop-rows"))
    if isinstance(formula, str) and isinstance(frame, pd.DataFrame) and len(frame) == count:
        left, _, right = map(str.strip, formula.partition("~"))
        if left in frame and columns.keys() == {"y"} and _is_same(frame[left].iloc[rows], columns):
            yield replace(question, data=frame, formula=formula)
        yield _with_outcome(model, frame, rows, columns, right, question)
    names = [str(name) for name in model.exog_names or ()][: np.shape(model.exog)[-1]]
    matrix = pd.DataFrame(np.asarray(model.exog), rows, distinct(names)).reindex(range(count))
    right = " + ".join(["0", *map(written, matrix.columns)])
    yield _with_outcome(model, matrix, rows, columns, right, question)


def _rows_used(model: Any, frame: Any) -> tuple[Indices, int]:
    """The positions of the model's rows among those that it was given, and how many those are."""
    labels, index = model.data.row_labels, getattr(frame, "index", None)
    if labels is not None and getattr(index, "is_unique", False) and labels.isin(index).all():
        return frame.index.get_indexer(labels), len(frame)
    missing = getattr(model.data, "missing_row_idx", [])
    return np.setdiff1d(np.arange(count := len(model.exog) + len(missing)), missing), count


def _is_same(column: Any, columns: dict[str, Any]) -> bool:
    """Whether this column is the outcome. Of words, statsmodels takes the first for a success."""
    import pandas as pd

    if isinstance(y := columns["y"], pd.Categorical):
        return np.array_equal(pd.Categorical(column).remove_unused_categories().codes, y.codes)
    return column.dtype.kind in "iuf" and np.array_equal(column, y)


def _family(model: Any) -> tuple[str, str]:
    """The name of the model's class, and its family."""
    kind = type(model).__name__
    if kind == "GLM":
        own, link = type(model.family).__name__, type(model.family.link).__name__
        family, links = _GLM_LINKS.get(own, ("", set()))
        if link.lower() in links:
            return kind, family
        raise InputError(
            f"separation is not defined here for the {own} family with the {link} link; give a "
            "binomial model, or a Poisson model with the log link"
        )
    if kind not in _FAMILIES or model.exog is None:
        raise InputError(
            f"X is statsmodels' {kind}; give one of GLM, {', '.join(_FAMILIES)}, with regressors"
        )
    if kind == "PHReg" and getattr(model, "entry", None) is not None:
        raise InputError("Cox's model with entry times is not covered; give one without `entry`")
    return kind, _FAMILIES[kind]


def _outcome(model: Any, kind: str, family: str) -> dict[str, Any]:
    """The model's own outcome, strata and weights, by their roles."""
    import pandas as pd

    columns = {"y": (y := np.asarray(model.endog))}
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
    question: ModelQuestion,
) -> ModelQuestion:
    """The question about the frame with these columns, which are missing in its other rows."""
    import pandas as pd

    taken = [str(name) for name in frame.columns]
    name = dict(zip(columns, distinct([*taken, *columns])[len(taken) :], strict=True))
    if (first := next(iter(columns))) != "success":
        label = str(np.ravel(model.endog_names)[0])
        if label not in name.values() and not re.search(rf"(?<!\w){re.escape(label)}(?!\w)", right):
            name[first] = label
    placed = pd.DataFrame(columns, rows).reindex(range(len(frame)))
    own = {role: written(text) for role, text in name.items()}
    left = "Surv({time}, {event})" if "time" in own else "cbind({success}, {failure})"
    left = own.get("y") or left.format(**own)
    return replace(
        question,
        data=frame.assign(**{name[role]: placed[role].array for role in columns}),
        formula=f"{left} ~ {right}",
        strata=name.get("stratum"),
        options=replace(question.options, counts=name.get("has_weight")),
    )


def _spans_agree(posed: Posed, model: Any) -> bool:
    """A test in floats that the formula meant to statsmodels what it means here."""
    theirs, design = np.asarray(model.exog, float), posed.model.points
    if posed.model.frame.table.counts is not None:
        theirs = theirs[model.freq_weights * model.var_weights != 0]
    if len(theirs) != design.shape[0]:
        return False
    rows = spread_sample(np.arange(len(theirs)), 500 + 2 * theirs.shape[1])
    pair = [dense(design.floats(rows)), theirs[rows]]
    if not posed.model.has_intercept:
        pair = [np.column_stack([each, np.ones(len(rows))]) for each in pair]
    pair = [each / np.maximum(abs(each).max(axis=0), 1e-300) for each in pair]
    return all(np.isfinite(each).all() for each in pair) and _holds(*pair) and _holds(*pair[::-1])


def _holds(matrix: Floats, other: Floats) -> bool:
    mixture = other @ np.random.default_rng(0).standard_normal(other.shape[1])
    return bool(np.allclose(matrix @ np.linalg.lstsq(matrix, mixture)[0], mixture, 0, 1e-6))
