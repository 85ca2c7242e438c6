"""Decide between complete, quasi-complete and no separation (Albert and Anderson, 1984).

This is facial reduction. The weak separators form a cone {w : z_i · w >= 0}. Where positive weights
balance some rows, the whole cone is orthogonal to those rows. So project them out and ask again,
until the remaining rows are strictly separable or none remains. The rows that are balanced in one
step form a layer, and each layer lowers the dimension.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from separability.diagnosis.blocks import (
    MANY_DIRECTIONS,
    KnownMultipliers,
    balanced_blocks,
    first_block,
    made_positive,
)
from separability.diagnosis.covering import AnySpan
from separability.diagnosis.spans import Span
from separability.evidence.vectors import Vector
from separability.families.signed import (
    FarkasMultipliers,
    Problem,
    Strict,
    signs_along,
    through_origin,
    whole_numbers,
)
from separability.points import Indices
from separability.points.rows import nonzero_rows, spread_sample
from separability.support.budget import Budget

_SLOW_LAYERS = 3
"""If many dimensions are still left after this many layers, try to balance a large block."""


def working_size(problem: Problem) -> int:
    """How many rows to project exactly at a time. The others are only tested."""
    return 1000 + 4 * problem.signed.shape[1]


@dataclass(frozen=True)
class Separation:
    """The separated rows, with the proof that they are separated and that no other row is."""

    problem: Problem
    vector: Vector
    """A weak separator that is positive on `rows`, and zero on all other rows."""
    rows: Indices
    """The separated rows."""
    span: AnySpan
    """The span of the other rows. Every weak separator is orthogonal to it."""
    layers: tuple[FarkasMultipliers | KnownMultipliers, ...] = ()
    """Multipliers whose weighted sums each lie in the span of the layers before them."""

    @property
    def name(self) -> Literal["complete", "quasi-complete", "none"]:
        if not self.layers:
            return "complete"
        return "quasi-complete" if len(self.rows) else "none"

    def multipliers(self, budget: Budget) -> Vector:
        """Farkas multipliers on all the other rows. Only an equality's may be 0 or negative."""
        if not self.layers:
            return {}
        parts = [layer.weights(budget) for layer in self.layers]
        if any(
            isinstance(layer, FarkasMultipliers) and len(part) < len(layer.rows)
            for part, layer in zip(parts, self.layers, strict=True)
        ):
            # The exact weights miss a row that `span` relies on, so start again without such rows.
            return find_separation(self.problem, budget, thin=True).multipliers(budget)
        held = (layer.rows for layer in self.layers)
        covered = np.concatenate([self.rows, self.problem.equalities, *held])
        parts.append(dict.fromkeys(np.setdiff1d(self.problem.all_rows, covered).tolist(), 1))
        # To make a part's sum exactly 0, `cancel` adds weights of any sign. They fall only on rows
        # of that part or of earlier ones, so a multiple of the earlier total makes them positive.
        total = parts[0]
        for part in self.span.cancel(self.problem.signed, parts[1:], budget):
            total = made_positive(part, total, self.problem.equalities)
        return whole_numbers(total)


def find_separation(problem: Problem, budget: Budget, *, thin: bool = False) -> Separation:
    """Find the largest set of rows that a weak separator is strict on. Raises `LimitReached`.

    With `thin`, each layer's exact weights are computed at once, and rows of weight 0 leave it.
    """
    signed, size = problem.signed, working_size(problem)
    outcome = first_block(problem, budget) or problem.separate(budget)
    span: AnySpan = Span(signed.shape[1])
    if isinstance(outcome, Strict):
        return Separation(problem, outcome.vector, problem.all_rows, span)
    layers: list[FarkasMultipliers | KnownMultipliers] = []
    shortcuts = balanced_blocks(problem, budget)
    working = spread_sample(problem.all_rows, size)
    while True:
        if not isinstance(outcome, Strict):
            outcome = outcome.thinned(budget) if thin else outcome
            layers.append(outcome)
            if isinstance(outcome, KnownMultipliers) and outcome.span and len(layers) == 1:
                span = outcome.span
            else:
                span = span.extended(signed, outcome.rows, budget)
            if span.is_everything:
                return Separation(problem, {}, np.arange(0), span, tuple(layers))
            left = span.dimension - len(span.rows)
            budget.check(f"{left:,} directions left")
            is_slow = len(layers) >= _SLOW_LAYERS and left > MANY_DIRECTIONS
            if is_slow and (block := next(shortcuts, None)):
                outcome = block
                continue
        else:
            # The working rows are separable. Test all rows, and add any that fail to them.
            vector = span.lift(outcome.vector)
            side = signs_along(signed, vector, budget)
            missed = np.flatnonzero(side < 0)
            if not len(missed):
                missed = span.outside(signed, np.flatnonzero(side == 0), budget)
            if not len(missed):
                return Separation(problem, vector, np.flatnonzero(side), span, tuple(layers))
            working = np.union1d(working, spread_sample(missed, max(size, len(working))))
        # Decide the working rows again, projected away from the span. If none of them is left
        # outside the span, the zero vector will do.
        outcome = Strict({})
        if len(working):
            projected = span.project(signed, working, budget)
            live = nonzero_rows(projected)
            working = working[live]
            if len(live):
                outcome = through_origin(projected.take(live), working, budget)
