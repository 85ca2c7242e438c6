"""The findings of `diagnose` as plain values, in the user's own rows and names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np

from separability.evidence.diagnosis import CoefficientStatus
from separability.points import Indices
from separability.questions.chance import cover_probability
from separability.questions.diagnose.leaks import ColumnErrors

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class FewestRows:
    """A proved bracket on the fewest rows that must be removed to make the data separable."""

    lower: int
    """Removing fewer rows than this never makes the data separable."""
    upper: int
    """The number of `rows`. Where it equals `lower`, the minimum is known exactly."""
    rows: tuple[int, ...]
    """The smallest set that was found. Without these rows, the data is separable."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """The values of a `Diagnosis`, from which its sentences, tables and figures are made."""

    separation: Literal["complete", "quasi-complete", "none", "undecided"] = "undecided"
    """Whether the model can predict all rows perfectly, some of them, or none."""
    separated_rows: tuple[int, ...] = ()
    """The rows in which the fit drives the probability of some other outcome to 0."""
    causes: tuple[str, ...] = ()
    """Sentences that name the levels and ranges in which an outcome never occurs."""
    comparisons: tuple[str, ...] = ()
    """Sentences that say what is separated from what. Empty for binomial and Poisson models."""
    omitted: tuple[str, ...] | None = None
    """The columns that are combinations of earlier ones, which R leaves out. None after a limit."""
    diverging: Mapping[str, CoefficientStatus] | None = None
    """The coefficients that are not finite once the `omitted` columns are left out, each with
    its status: "+inf", "-inf" or "either". None after a limit."""
    drop_columns: tuple[str, ...] | None = None
    """Without these columns and the `separated_rows`, a binomial or Poisson fit is finite and of
    full rank. None for the other families, and after a limit."""
    coefficients: dict[str, CoefficientStatus]
    """The status of each coefficient but the intercept, with no column omitted: "finite", "+inf",
    "-inf", "either", "unidentified" or "undecided"."""
    intercept: CoefficientStatus | None
    """The status of the intercept. None if the model has no intercept, or one for each class."""
    separating_columns: tuple[tuple[str, ...], ...] = ()
    """Under complete separation, the columns that separate alone, each as a set of one. If there
    are none, one larger set that separates and from which no column can be dropped."""
    column_errors: tuple[ColumnErrors, ...] = ()
    """The screen for leaks: how few errors each column makes by itself. Empty with a `formula`."""
    fewest_rows: FewestRows | None = None
    """The fewest rows that any hyperplane misclassifies. None under complete separation, and with
    a `formula` unless they were asked for."""
    identical_rows: tuple[tuple[int, ...], ...] = ()
    """The groups of rows that have equal features, but are not all in one of the two classes."""
    reason: str | None = None
    """The limit that left the separation, a coefficient or the columns undecided."""
    rows: int
    """The number of rows that take part."""
    columns: int
    """The number of `coefficients`."""
    family: str = "binomial"
    """One of "binomial", "poisson", "multinomial", "ordinal", "conditional" and "cox"."""
    formula: str | None = None
    """The model's formula. None for a logistic regression of the label on all other columns."""
    label: str
    """The name of the outcome."""
    positive: Any = None
    """The positive class, if two classes are compared."""
    negative: Any = None
    """The negative class, or None if the positive class is compared with all the rest."""
    notes: tuple[str, ...]
    """How the data was read, and what was left out."""
    warnings: tuple[str, ...]
    """What may be a mistake in the data or in the model."""
    _positive_rows: int | None = None
    """The size of the positive class, if two classes are compared."""
    _has_chance: bool = True
    """Whether Cover's probability applies to this model."""
    _distinct_rows: int = 0
    """The number of rows if copies count once, or 0 if they were not counted."""
    _line_of: Callable[[Indices], Indices] | None = None

    @cached_property
    def chance(self) -> Fraction | None:
        """Cover's probability: at most this share of all labellings of the rows is separable.

        It is None unless the model is a logistic regression of two classes without fixed effects.
        """
        if not self._has_chance:
            return None
        if self._has_few_distinct_rows:
            return Fraction(1)
        return cover_probability(self.rows, self._rank)

    @property
    def _has_few_distinct_rows(self) -> bool:
        """Whether the distinct rows are linearly independent, so any labels would separate them."""
        return 0 < self._distinct_rows <= self._rank

    @property
    def _rank(self) -> int:
        """The number of coefficients that are not `omitted`, with the intercept."""
        return self.columns + (self.intercept is not None) - len(self.omitted or ())

    @property
    def statuses(self) -> dict[str, str]:
        """The status of every coefficient as R would fit the model, which may be "omitted"."""
        full_model: dict[str, str] = {INTERCEPT: self.intercept} if self.intercept else {}
        full_model |= self.coefficients
        if self.diverging is None or self.omitted is None:
            return full_model
        finite = dict.fromkeys(full_model, "finite")
        return {**finite, **self.diverging, **dict.fromkeys(self.omitted, "omitted")}

    def lines(self, rows: Sequence[int]) -> list[int] | None:
        """The file's line numbers of these rows, from 1; None if the input has no lines."""
        return None if self._line_of is None else self._line_of(np.array(rows, np.intp)).tolist()


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat, so that no coefficient hides another.

    >>> distinct(["a", "a (2)", "a"])
    ['a', 'a (2)', 'a (3)']
    """
    taken: dict[str, None] = {}
    for name in names:
        unique, repeat = name, 1
        while unique in taken:
            repeat += 1
            unique = f"{name} ({repeat})"
        taken[unique] = None
    return list(taken)
