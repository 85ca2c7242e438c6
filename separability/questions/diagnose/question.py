"""From a formula, a family or strata, and the user's data, to a model's signed rows."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from separability.errors import InputError
from separability.evidence.formula import Formula
from separability.evidence.formula.syntax import written
from separability.evidence.formula.variables import Variable, nearest
from separability.families.regression import FAMILIES, regression
from separability.families.regression.base import Regression
from separability.families.regression.binomial import Classes
from separability.features.formula import Frame
from separability.questions.diagnose.result import distinct
from separability.questions.inputs import as_variables
from separability.support.text import column_name, quoted, quoted_list
from separability.tables.column_names import LABEL_NAMES, plain_name
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.selection import DROP_COLUMNS
from separability.tables.source import Source
from separability.tables.variables import Wanted

_OTHER_MODELS = {
    "cox": "; for that model, write the outcome as Surv(time, event)",
    "conditional": "; for that model, name the matched sets with --strata",
}


@dataclass(frozen=True)
class ModelQuestion:
    """Without a formula, the outcome is the options' label, and the terms are all other columns."""

    data: Any
    formula: str | None
    family: str = "binomial"
    strata: str | None = None
    intercept: bool = True
    options: ReadOptions = DEFAULTS
    positive: Any = None
    negative: Any = None

    def __post_init__(self) -> None:
        for flag in ("formula", "family", "strata"):
            if not isinstance(value := getattr(self, flag), str | None):
                raise InputError(f"--{flag} is of type {type(value).__name__}; give text")
        if self.family not in FAMILIES:
            hint = _OTHER_MODELS.get(self.family) or nearest(self.family, FAMILIES)
            known = quoted_list(FAMILIES)
            raise InputError(f"--family is {quoted(self.family)}, not one of {known}{hint}")
        if self.formula is not None and self.options.label is not None:
            raise InputError("the formula names the outcome; leave out --label")
        if self.options.labels is not None:
            raise InputError("a model's outcome is one of the table's columns; leave out --labels")

    def with_outcome(self, y: Any) -> Self:
        """The same, with `y` as the outcome's name or its values."""
        if y is None:
            return self
        if isinstance(y, str | int):
            return replace(self, options=replace(self.options, label=y))
        if isinstance(self.data, str | os.PathLike):
            raise InputError("X is a file, so y is the name or position of its label column")
        if self.formula is not None:
            name, *_ = *Formula(self.formula, {}).names(), "y"
            return replace(self, data=joined(self.data, y, name))
        *_, name = distinct([*map(str, getattr(self.data, "columns", ())), "y"])
        return replace(self, data=joined(self.data, y, name)).with_outcome(name)


def joined(X: Any, y: Any, name: str) -> Any:
    """A DataFrame of X, with y as its last column."""
    import pandas as pd

    if hasattr(X, "tocsr") or (hasattr(X, "mask") and not hasattr(X, "iloc")):
        raise InputError("a model needs named columns; give X as a DataFrame")
    if not isinstance(X, pd.DataFrame):
        X = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X, dtype=_exact_type(X))
    if np.ndim(y) != 1 or len(y) != len(X):
        raise InputError(f"y needs one value for each of the {len(X):,} rows of X")
    if name in X.columns:
        raise InputError(f"X has the column {quoted(name)}, so the outcome is given twice; omit y")
    if isinstance(y, pd.Series) and not y.index.equals(X.index) and y.index.isin(X.index).all():
        raise InputError("y's index is in another order than X's; pass y.loc[X.index]")
    names = [own if isinstance(own, str) else column_name((), j) for j, own in enumerate(X.columns)]
    values = y.array if isinstance(y, pd.Series) else y
    outcome = pd.Series(values, X.index, _exact_type(values))
    return X.set_axis(names, axis=1).assign(**{name: outcome})


def _exact_type(values: Any) -> Any:
    """pandas would round a list's large integers to doubles."""
    return object if isinstance(values, list | tuple) else None


@dataclass(frozen=True)
class Posed:
    """A model that is ready to be examined."""

    model: Regression
    classes: Classes | None
    warnings: tuple[str, ...]


def pose(question: ModelQuestion) -> Posed:
    """Read the columns that the model needs, and build its signed rows."""
    options, formula = question.options, Formula("", {}, question.strata, question.intercept)

    def choose(source: Source) -> Wanted:
        nonlocal formula
        header, text = source.header, question.formula
        text = f"{written(_label(header, options))} ~ ." if text is None else text
        formula = replace(formula, text=text)
        return _wanted(formula, header, options)

    try:
        table = as_variables(question.data, choose, replace(options, label=None))
    except InputError as error:
        # A column that the formula names cannot be dropped.
        if not formula.has_dot:
            error.remedies = tuple(each for each in error.remedies if each != DROP_COLUMNS)
        raise
    positions = table.record.features()
    columns = {column_name(table.header, j): j for j in positions}
    if len(columns) < len(positions):
        raise InputError("two columns have one name, which a formula cannot tell apart; rename one")
    formula = replace(formula, columns=columns)
    if unread := [name for name in formula.names() if name not in columns]:
        raise InputError(f"the model needs the column {quoted(unread[0])}, which is left out")
    frame = Frame(formula, table)
    model, classes = regression(frame, question.family, question.positive, question.negative)
    warnings = [
        f"the missing cells of column {quoted(name)} are taken as a level; to leave out their "
        "rows, as R does, name the column in the formula and pass --missing drop-rows"
        for name, j in columns.items()
        if "" in table.record.levels.get(j, ())
    ]
    return Posed(model, classes, (*table.warnings, *warnings, *_about_ids(frame)))


def _about_ids(frame: Frame) -> list[str]:
    """Text with a level for nearly every row, unless C() asks for a factor."""
    nodes = dict.fromkeys(node for term in frame.formula.terms for node in term)
    sizes = {
        node: len(frame.factor(Variable(node)).levels) for node in filter(frame.is_text, nodes)
    }
    return [
        f"column {quoted(node.value)} is text with {size:,} levels in {len(frame.rows):,} rows, "
        "which can separate almost anything; if it is an id, leave it out, and if it is a date or "
        "a quantity, write it as plain numbers"
        for node, size in sizes.items()
        if size > max(len(frame.rows) / 2, 10)
    ]


def _label(header: Sequence[str], options: ReadOptions) -> str:
    if (label := options.label) is None:
        if len(usual := [name for name in header if plain_name(name) in LABEL_NAMES]) != 1:
            raise InputError("name the outcome with --label, or give the model with --formula")
        return usual[0]
    if label in header or not re.fullmatch(r"-?[0-9]{1,9}", str(label)):
        return str(label)
    if not 0 < abs(position := int(label)) <= len(header) and (header or position < 1):
        raise InputError(f"--label is {label}; give the outcome's name, or its position from 1")
    return column_name(header, position - 1 if position > 0 else len(header) + position)


def _wanted(formula: Formula, header: Sequence[str], options: ReadOptions) -> Wanted:
    def find(name: str) -> str | int:
        if name in header:
            return name
        if (unnamed := re.fullmatch(r"column ([0-9]{1,9})", name)) is not None:
            return int(unnamed[1])
        hint = nearest(name, header) or f"; there are {quoted_list(header)}"
        unnamed_hint = "; the table has no header, so write `column 1` and so on"
        raise InputError(f"there is no column {quoted(name)}{hint if header else unnamed_hint}")

    named = [find(name) for name in formula.names()]
    keys = [*formula.outcomes, *sum(formula.fixed_effects, ()), *filter(None, [formula.stratum])]
    required = [find(name) for variable in keys for name in variable.node.names()]
    if options.missing == "drop-rows":
        required = named
    # A column that is only ever a factor may mix numbers with words, as codes do.
    factors = {v.node.value for v in formula.variables if v.is_factor}
    factors -= {n for v in formula.variables if not v.is_factor for n in v.node.names()}
    factors -= {name for variable in formula.outcomes for name in variable.node.names()}
    return Wanted(None if formula.has_dot else named, list(map(find, sorted(factors))), required)
