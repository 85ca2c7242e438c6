"""A model with a formula, strata or another family than the binomial, on its exact matrix."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separability.diagnosis.findings import FewestErrors, Findings
from separability.evidence.certificate import Certificate
from separability.evidence.diagnosis import RegressionClaim
from separability.families.regression.base import Regression
from separability.families.regression.outcome import Classes, is_positive
from separability.families.signed import Problem
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.rows import identical_groups
from separability.questions.diagnose.causes import regression_causes
from separability.questions.diagnose.summary import INTERCEPT, FewestRows, Summary, distinct
from separability.support.budget import Budget
from separability.support.text import counted, quoted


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
        if formula.strata:
            notes.append(f"strata in {quoted(formula.strata)}")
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
        return certificate.with_maps([self.frame.formula])

    def _claim(self, findings: Findings, budget: Budget) -> RegressionClaim:
        separation, errors = findings.separation, findings.fewest_errors
        weights = separation.multipliers(budget)
        equalities = set(self.regression.equalities.tolist())
        # To keep the certificate small, the commonest weight of an inequality is stored only once.
        counts = Counter(weight for i, weight in weights.items() if i not in equalities)
        usual = max(counts, key=counts.__getitem__, default=1)
        removal = None
        if errors is not None and errors.removal is not None:
            removal = errors.removal.evidence(errors.inequalities.tolist(), budget)
        return RegressionClaim(
            family=self.regression.name,
            verdict=separation.name,
            names=tuple(self.regression.names),
            separated_rows=tuple(self.separated_rows(separation.rows)),
            separator=separation.vector,
            balance={i: w for i, w in weights.items() if w != usual or i in equalities},
            usual_weight=usual,
            estimates=findings.estimates.evidence(budget) if findings.estimates else None,
            removal=removal,
            column_sets=tuple(each.evidence(budget) for each in findings.column_sets),
        )
