"""Why a logistic regression diverges, or why data is not separable."""

import warnings
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from separability.api.certificates import certify
from separability.api.inputs import as_table
from separability.diagnosis.chance import cover_probability
from separability.diagnosis.findings import Findings, examine
from separability.evidence.certificate import Certificate
from separability.evidence.coefficients import CoefficientStatus
from separability.families.signed import Problem
from separability.support.budget import Budget, LimitReached
from separability.tables import ReadOptions, TwoClasses


@dataclass(frozen=True)
class FewestRows:
    """Removing `rows` leaves separable data, and removing fewer than `lower` rows never does."""

    lower: int
    upper: int
    rows: tuple[int, ...]


class Diagnosis:
    """What `diagnose` proved. Rows count the input's rows from 0.

    - `separation`: "complete", "quasi-complete" or "none"; "undecided" after a limit.
    - `separated_rows`: the most rows that a hyperplane can have strictly on their side while none
      is on the wrong side. A logistic regression predicts them perfectly.
    - `coefficients`, `intercept`: each coefficient's signs over all such hyperplanes: "finite"
      (always 0), "+inf", "-inf" or "either"; or "unidentified" if its column depends on others.
    - `fewest_rows`, `identical_rows`: for inseparable data, what must go; and the groups of equal
      rows that have both labels.
    - `separating_columns`: for separable data, sets of columns that separate and have none to
      spare: the columns that do so alone, or else one larger set.
    - `reason`: the limit that left the separation, a coefficient or the columns undecided.
    """

    def __init__(
        self, question: TwoClasses, intercept: bool, budget: Budget, share: float = 1.0
    ) -> None:
        self._question, self._intercept = question, intercept
        table = question.table
        self.rows, self.columns = table.points.shape
        self.positive, self.negative = question.labels
        self.separation: Literal["complete", "quasi-complete", "none", "undecided"] = "undecided"
        self.separated_rows: tuple[int, ...] = ()
        self.fewest_rows: FewestRows | None = None
        self.identical_rows: tuple[tuple[int, ...], ...] = ()
        self.separating_columns: tuple[tuple[str, ...], ...] = ()
        self.reason: str | None = None
        self._findings: Findings | None = None
        statuses: list[CoefficientStatus] = ["undecided"] * (self.columns + 1)
        try:
            problem = Problem(table.points, question.signs, intercept)
            found = examine(problem, table.sources, budget, share)
        except LimitReached as limit:
            self.reason = str(limit)
        else:
            self._adopt(found)
            statuses = found.coefficients.statuses
        self.coefficients: dict[str, CoefficientStatus] = dict(
            zip(_distinct(table.columns), statuses, strict=False)
        )
        self.intercept: CoefficientStatus | None = statuses[-1] if intercept else None

    def _adopt(self, found: Findings) -> None:
        table, self._findings = self._question.table, found
        self.separation, self.reason = found.separation.name, found.limit
        self.separated_rows = tuple(table.source_rows(found.separation.rows))
        if (removal := found.removal) is not None:
            rows = tuple(table.source_rows(removal.rows))
            self.fewest_rows = FewestRows(removal.search.lower, len(rows), rows)
            self.identical_rows = tuple(tuple(table.source_rows(g)) for g in removal.identical)
        self.separating_columns = tuple(
            tuple(table.source_name(table.sources[group[0]]) for group in each.groups)
            for each in found.column_sets
        )

    @cached_property
    def chance(self) -> Fraction:
        """At most this share of all labellings of the rows is separable (Cover's probability)."""
        return cover_probability(self.rows, self.columns + self._intercept)

    def certificate(self, time_limit: float | None = None) -> Certificate:
        """Exact evidence, which `check` confirms. Do not change the data before asking for it.

        Raises `LimitReached` if the separation is undecided, or if the time runs out.
        """
        if self._findings is None:
            raise LimitReached(self.reason)
        claim = self._findings.claim(self._question.table.source_rows, Budget(time_limit))
        return certify(claim, self._question)

    def __repr__(self) -> str:
        if self._findings is None:
            return f"<Diagnosis undecided: {self.reason}>"
        separated = f"{len(self.separated_rows):,} of {self.rows:,} rows separated"
        return f"<Diagnosis {self.separation}: {separated}>"


def diagnose(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    negative: Any = None,
    intercept: bool = True,
    time_limit: float | None = None,
) -> Diagnosis:
    """Prove complete, quasi-complete or no separation of two classes, and find what causes it.

    The data and the classes are given as in `verify`. A text column is coded against its first
    level. With a `time_limit`, the search for the fewest rows uses the time that is left, not 3 s.

    >>> found = diagnose([[0], [0], [1], [1]], ["ill", "well", "well", "well"])
    >>> found, found.separated_rows
    (<Diagnosis quasi-complete: 2 of 4 rows separated>, (2, 3))
    >>> found.coefficients, found.intercept
    ({'column 1': '+inf'}, 'finite')
    """
    budget, table = Budget(time_limit), as_table(X, y, ReadOptions(reference_levels=True))
    for message in table.warnings:
        warnings.warn(message, stacklevel=2)
    return Diagnosis(table.two_classes(positive, negative), intercept, budget)


def _distinct(names: list[str]) -> list[str]:
    """The names, with a number after each repeat, so that no coefficient hides another.

    >>> _distinct(["a", "a (2)", "a"])
    ['a', 'a (2)', 'a (3)']
    """
    taken: dict[str, None] = {}
    for name in names:
        unique, repeat = name, 1
        while unique in taken:
            unique = f"{name} ({(repeat := repeat + 1)})"
        taken[unique] = None
    return list(taken)
