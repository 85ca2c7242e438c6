"""A model with a formula, strata or another family than the binomial, on its exact matrix.

A `FormulaQuestion` is what the user asked. Reading its data gives a `FormulaModel`.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from separability.diagnosis.findings import FewestErrors, Findings
from separability.errors import InputError, LeadingWarning, Option
from separability.evidence.certificate import Certificate
from separability.evidence.diagnosis import RegressionClaim
from separability.evidence.formula import RULE, Formula
from separability.evidence.formula.rules import differences, in_rule_1
from separability.evidence.formula.spellings import TRUTHS
from separability.evidence.formula.syntax import written
from separability.families.regression import build_regression
from separability.families.regression.base import Regression
from separability.families.regression.outcome import Classes, TooFewOutcomes, is_positive
from separability.families.regression.ranking import Cox
from separability.families.signed import Problem
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.rows import identical_groups
from separability.questions.diagnose.causes import regression_causes
from separability.questions.diagnose.formula_warnings import (
    formula_warnings,
    marginality_warnings,
    require_one_meaning,
    storage_warnings,
)
from separability.questions.diagnose.summary import INTERCEPT, FewestRows, Summary, distinct
from separability.questions.inputs import as_variables
from separability.support.budget import Budget
from separability.support.text import column_name, counted, did_you_mean, quoted, quoted_list
from separability.tables.column_names import LABEL_NAMES, plain_name
from separability.tables.label_column import find_label
from separability.tables.options import DEFAULTS, ReadOptions
from separability.tables.selection import DROP_ROWS
from separability.tables.source import Source
from separability.tables.variables import Variables, Wanted


@dataclass(frozen=True, eq=False)
class FormulaModel:
    """A `Model` whose signed rows come from a family. An input row may have several, or none."""

    regression: Regression
    classes: Classes | None
    """The two classes that are compared, or None for any other kind of outcome."""
    warnings: tuple[str, ...]

    is_default = False

    @property
    def frame(self) -> Frame:
        return self.regression.frame

    @property
    def can_drop_rows(self) -> bool:
        return self.regression.can_drop_rows

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(enumerate(distinct(self.regression.names), self.regression.absorbed))

    @property
    def terms(self) -> list[int]:
        return [-1] * self.regression.absorbed + self.regression.term_of

    def summary(self) -> Summary:
        regression, frame, classes = self.regression, self.frame, self.classes
        coefficients = [name for name in self.names.values() if name != INTERCEPT]
        is_logistic = regression.name == "binomial" and classes is not None
        return Summary(
            coefficients=dict.fromkeys(coefficients, "undecided"),
            intercept="undecided" if INTERCEPT in self.names.values() else None,
            rows=len(frame.rows),
            columns=len(coefficients),
            family=regression.name,
            formula=frame.formula.text,
            label=frame.formula.label,
            positive=classes.positive if classes else None,
            negative=classes.negative if classes else None,
            notes=(*self._notes(), *frame.table.notes),
            warnings=self.warnings,
            _positive_rows=int(is_positive(frame, classes).sum()) if classes else None,
            _has_chance=is_logistic and not regression.absorbed,
            _line_of=frame.table.line_of,
        )

    def _notes(self) -> list[str]:
        formula, notes = self.frame.formula, []
        if rounding := formula.rounding():
            notes.append(rounding)
        if formula.stratifiers:
            notes.append(f"strata in {quoted_list([v.node.text for v in formula.stratifiers])}")
        if dates := [name for name, kind in (formula.types or {}).items() if kind == "date"]:
            notes.append(f"{quoted_list(dates)} in days since 1970")
        if isinstance(self.regression, Cox) and self.regression.event_code == 2:
            notes.append("2 is an event and 1 is censoring")
        if self.regression.name == "binomial" and not (self.classes or formula.response):
            notes.append(f"{quoted(formula.label)} as proportions")
        if self.regression.absorbed:
            notes.append(counted(self.regression.design.absorbed, "fixed effect"))
        if not formula.intercept:
            notes.append("no intercept")
        return notes

    def problem(self) -> Problem:
        regression = self.regression
        return Problem.of_rows(regression.signed, regression.equalities, regression.absorbed)

    def term_name(self, column: int) -> str:
        return self.regression.term_name(column)

    def separated_rows(self, strict: Indices) -> list[int]:
        return self.frame.source_rows(self.regression.observations(strict))

    def causes(self, findings: Findings) -> tuple[str, ...]:
        return regression_causes(self.regression, findings.separation.rows)

    def comparisons(self, strict: Indices) -> list[str]:
        return self.regression.comparisons(strict)

    def identical_rows(self, findings: Findings) -> list[list[int]]:
        is_complete = findings.separation.name == "complete"
        if self.regression.name != "binomial" or self.classes is None or is_complete:
            return []
        labels = is_positive(self.frame, self.classes).astype(int)
        groups = identical_groups(self.regression.points, labels, Budget())
        return [self.frame.source_rows(np.array(group)) for group in groups]

    def fewest_rows(self, errors: FewestErrors) -> FewestRows:
        owners, compared_with = self.regression.owners, self.regression.compared_with
        rows = tuple(self.frame.source_rows(np.unique(owners[errors.rows])))
        # Removing one input row removes every signed row that it has a part in.
        max_signed_rows = int(np.bincount(np.append(owners, compared_with)).max())
        lower = len(errors.equalities) + math.ceil(errors.min_inequalities / max_signed_rows)
        return FewestRows(lower, len(rows), rows)

    def certificate(self, findings: Findings, budget: Budget) -> Certificate:
        table, claim = self.frame.table, self._claim(findings, budget)
        certificate = Certificate(claim, table.digest(), table.record, tuple(self.classes or ()))
        return certificate.with_maps([self._stored_formula()])

    def _stored_formula(self) -> Formula:
        """The formula under the earliest rule that gives this model."""
        frame, has_intercept = self.frame, self.regression.has_intercept
        if frame.rule.differences or any(differences(frame.formula, frame.levels, has_intercept)):
            return frame.formula
        return in_rule_1(frame.formula) or frame.formula

    def numbers_in_certificate(self, signed_rows: Indices) -> list[int]:
        return signed_rows.tolist()

    def _claim(self, findings: Findings, budget: Budget) -> RegressionClaim:
        separation = findings.separation
        weights = separation.multipliers(budget)
        equalities = set(self.regression.equalities.tolist())
        # To keep the certificate small, the commonest weight of an inequality is stored only once.
        counts = Counter(weight for i, weight in weights.items() if i not in equalities)
        usual = max(counts, key=counts.__getitem__, default=1)
        return RegressionClaim(
            family=self.regression.name,
            verdict=separation.name,
            names=tuple(self.regression.names),
            separated_rows=tuple(self.separated_rows(separation.rows)),
            separator=separation.vector,
            balance={i: w for i, w in weights.items() if w != usual or i in equalities},
            usual_weight=usual,
            estimates=findings.estimates.evidence(budget) if findings.estimates else None,
            column_sets=tuple(each.evidence(budget) for each in findings.column_sets),
        )


@dataclass(frozen=True)
class FormulaQuestion:
    """The data and the model that a user asks about, before anything is read.

    Without a `formula`, the outcome is the table's label, and the terms are all other columns.
    """

    data: Any
    formula: str | None
    family: str = "binomial"
    strata: str | None = None
    intercept: bool = True
    options: ReadOptions = DEFAULTS
    positive: Any = None
    negative: Any = None
    is_from_model: bool = False
    """Whether the formula is that of a statsmodels model, whose own matrix will confirm it."""

    def __post_init__(self) -> None:
        if self.formula is not None and self.options.label is not None:
            raise InputError(f"the formula names the outcome; leave out {Option('label')}")
        if self.options.labels is not None:
            raise InputError(
                f"a model's outcome is one of the table's columns; leave out {Option('labels')}"
            )

    def with_outcome(self, y: Any) -> Self:
        """The question with the values `y` joined to its data as the outcome, unless y is None."""
        if y is None:
            return self
        if self.formula is not None:
            names = Formula(self.formula, {}).names()
            return replace(self, data=with_column(self.data, y, names[0] if names else "y"))
        name = distinct([*map(str, getattr(self.data, "columns", ())), "y"])[-1]
        options = replace(self.options, label=name)
        return replace(self, data=with_column(self.data, y, name), options=options)

    def read(self) -> FormulaModel:
        """Read the data, and build the model's signed rows."""
        formula, table = self._read_columns()
        positions = table.record.features()
        columns = {column_name(table.header, j): j for j in positions}
        if len(columns) < len(positions):
            raise InputError(
                "two columns have one name, which a formula cannot tell apart; rename one"
            )
        if unread := [name for name in formula.names() if name not in columns]:
            raise InputError(f"the model needs the column {quoted(unread[0])}, which is left out")
        types = {name: table.types[j] for name, j in columns.items() if j in table.types}
        frame = Frame(replace(formula, columns=columns, types=types or None), table)
        require_one_meaning(frame)
        regression, classes = self._build(frame)
        for offset in frame.formula.offsets_and_clusters:
            if not offset.is_factor:
                regression.frame.numbers(offset.node)  # refuses one that is no finite number
        warnings = [*table.warnings, *formula_warnings(frame, self.family)]
        if self.formula is not None and not self.is_from_model:
            warnings += storage_warnings(frame, self.data)
            warnings += marginality_warnings(regression.frame, regression.has_intercept)
        warnings.sort(key=lambda text: not isinstance(text, LeadingWarning))
        return FormulaModel(regression, classes, tuple(warnings))

    def _build(self, frame: Frame) -> tuple[Regression, Classes | None]:
        """Build the model. If leaving out incomplete rows may be why that fails, say so."""
        try:
            return build_regression(frame, self.family, self.positive, self.negative)
        except TooFewOutcomes as error:
            table = frame.table
            if not table.record.drop_rows:
                raise
            incomplete = [column_name(table.header, j) for j in sorted(table.incomplete)]
            raise InputError(
                f"{error.problem} after {DROP_ROWS} left out "
                f"{counted(table.source.count - table.count, 'row')}, for missing cells in "
                f"{quoted_list(incomplete)}",
                remedies=["fill those cells in", "leave such a column out of the formula"],
            ) from None

    def _read_columns(self) -> tuple[Formula, Variables]:
        """The formula, written out if none was given, and the columns that it needs."""
        formula = Formula(self.formula or "", {}, self.strata, self.intercept, RULE)
        notes = []

        def choose(source: Source) -> Wanted:
            nonlocal formula
            if self.formula is None:
                outcome, note = self._find_outcome(source)
                notes.append(note)
                formula = replace(formula, text=f"{written(outcome)} ~ .")
            formula = _with_named_columns(formula, source.header)
            wanted = _wanted_columns(formula, source.header, self.options)
            return wanted._replace(as_in_r=self.formula is not None)

        table = as_variables(self.data, choose, replace(self.options, label=None))
        return formula, replace(table, notes=(*table.notes, *filter(None, notes)))

    def _find_outcome(self, source: Source) -> tuple[str, str | None]:
        """The name of the label column, found as `verify` finds it, and a note if it is a guess."""
        if source.label_source is not None and not _names_a_feature(self.options.label, source):
            raise InputError(
                "its labels are stored apart from its features, but this model needs the outcome "
                "as a column",
                remedies=["save both as one table, such as CSV", "pass them as X and y in Python"],
            )
        strata = [] if self.strata is None else [_find(self.strata, source.header)]
        without_strata = replace(self.options, drop=[*self.options.drop, *strata])
        position, note = find_label(source, without_strata)
        name = column_name(source.header, position)
        # The guess looks for a column of classes, which in a model of counts is likely a predictor.
        if note and self.family == "poisson" and plain_name(name) not in LABEL_NAMES:
            raise InputError(
                f"name the outcome with {Option('label')}, or give the model with "
                f"{Option('formula')}"
            )
        return name, note


def _names_a_feature(label: Any, source: Source) -> bool:
    """Whether `label` is a feature's position, in a source that keeps its own labels apart."""
    if source.record.format == "libsvm" and str(label) == "1":  # the label is first on each line
        return False
    return str(label).removeprefix("column ").lstrip("-").isdigit()


def _wanted_columns(formula: Formula, header: Sequence[str], options: ReadOptions) -> Wanted:
    """Which columns to read, which of them as levels, and which must have no missing cell."""

    def find(names: Iterable[str]) -> list[str | int]:
        return [_find(name, header) for name in names]

    named, optional = find(formula.names()), find(sorted(formula.optional_columns))
    if options.missing == "drop-rows":
        required = [column for column in named if column not in optional]
    else:
        essential = [*formula.outcomes, *(v for effect in formula.fixed_effects for v in effect)]
        essential += [*formula.stratifiers, *formula.offsets_and_clusters]
        required = find(name for each in essential for name in each.node.names())
    # A column that is only ever a factor may mix numbers with words, as codes do.
    factors = {
        v.node.value for v in (*formula.variables, *formula.offsets_and_clusters) if v.is_factor
    }
    categorical = find(sorted(formula.factor_columns & factors))
    numeric = find(sorted(formula.numeric_columns))
    return Wanted(None if formula.has_dot else named, categorical, required, numeric, optional)


def _with_named_columns(formula: Formula, header: Sequence[str]) -> Formula:
    """The formula with provisional `columns`, so that it can be expanded before they are read.

    Their positions do not matter yet, and are all 0. Names such as T come first, because a column
    of that name hides the constant TRUE. Then come the columns that the formula names, and last ""
    as a placeholder for the further columns that a "." may stand for.
    """
    formula = replace(formula, columns={name: 0 for name in header if name in TRUTHS})
    return replace(formula, columns=dict.fromkeys([*formula.columns, *formula.names(), ""], 0))


def _find(name: str, header: Sequence[str]) -> str | int:
    """The column that a formula names: its exact name, or the position in "column 3"."""
    if name in header:
        return name
    if (unnamed := re.fullmatch(r"column ([0-9]{1,9})", name)) is not None:
        return int(unnamed[1])
    if header:
        hint = did_you_mean(name, header) or f"there are {quoted_list(header)}"
    else:
        hint = "the table has no header, so write `column 1` and so on"
    raise InputError(f"there is no column {quoted(name)}; {hint}")


def with_column(X: Any, y: Any, name: str) -> Any:
    """A DataFrame of X, with the values y as a last column of this name."""
    import pandas as pd

    is_sparse, is_masked = hasattr(X, "tocsr"), hasattr(X, "mask") and not hasattr(X, "iloc")
    if is_sparse or is_masked:
        raise InputError("a model needs named columns; give X as a DataFrame")
    if not isinstance(X, pd.DataFrame):
        X = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X, dtype=_exact_dtype(X))
    if np.ndim(y) != 1 or len(y) != len(X):
        raise InputError(f"y needs one value for each of the {len(X):,} rows of X")
    if name in X.columns:
        raise InputError(f"X has the column {quoted(name)}, so the outcome is given twice; omit y")
    if isinstance(y, pd.Series) and not y.index.equals(X.index) and y.index.isin(X.index).all():
        raise InputError("y's index is in another order than X's; pass y.loc[X.index]")
    names = [old if isinstance(old, str) else column_name((), j) for j, old in enumerate(X.columns)]
    values = y.array if isinstance(y, pd.Series) else y
    outcome = pd.Series(values, X.index, _exact_dtype(values))
    return X.set_axis(names, axis=1).assign(**{name: outcome})


def _exact_dtype(values: Any) -> Any:
    """`object` for a list, since pandas would round its large integers to doubles."""
    return object if isinstance(values, list | tuple) else None
