"""The first search for a verdict: propose in floats on a pool of rows, and prove on all rows.

Tall data needs only a few passes. A sample gives a plane, and each pass either proves that plane or
adds to the pool the rows that are on the wrong side or close to it.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from separability.points import Floats, Indices, Points, Signs, SubsetPoints, dense
from separability.points.rows import floats_of, lowest, merge_rows, sample_rows
from separability.solver.overlaps import prove_weights
from separability.solver.propose.newton import newton
from separability.solver.propose.proposal import Engine, Peeling, Proposal, propose_plane
from separability.solver.prove.overlap import prove_overlap
from separability.solver.prove.proofs import Plane
from separability.solver.prove.residuals import ResidualPoints
from separability.solver.prove.separator import all_wrong_rows, low_rows, wrong_rows
from separability.solver.reductions import RowSubset
from separability.solver.residual_basis import with_residuals
from separability.solver.verdicts import Inseparable, Separable
from separability.support.budget import Budget

MAX_PASSES = 40
"""A search in floats gives up after this many passes over the data."""
MIN_PEELING_SIZE = 40
"""With fewer rows or columns than this, peeling does not repay its cost."""
MIN_RESIDUAL_COLUMNS = 32
"""With fewer columns than this, exact arithmetic handles collinear columns as quickly as replacing
them by residuals does.
"""
AMPLE_SUPPORT = 2.5
"""With more rows than this for each column, even random labels nearly always overlap."""


def _validated(proposal: Proposal, shape: tuple[int, int]) -> Proposal:
    """The proposal without its malformed parts, because the proofs rely on well-formed input.

    The direction must be finite. The support must be distinct rows with finite, positive weights.
    """
    direction = proposal.direction
    if direction is not None and not (
        direction.shape == shape[1:] and np.isfinite(direction).all()
    ):
        direction = None
    support, first = np.unique(proposal.support, return_index=True)
    weights = proposal.weights[first]
    valid = (support >= 0) & (support < shape[0]) & (weights > 0) & (weights < np.inf)
    return Proposal(direction, support[valid], weights[valid], proposal.at_vertex)


def _propose(
    engine: Engine,
    values: Floats,
    signs: Signs,
    start: Floats | None,
    budget: Budget,
    if_dependent: Callable[[Indices], None],
) -> Proposal:
    """Run the engine on labelled floats, without the rows that a single column separates.

    Newton's method calls `if_dependent` with the rows on which it finds collinear columns.
    """
    # Peeling needs zeros, so skip it if a sample of eight or so rows has none.
    skip_peeling = min(values.shape) < MIN_PEELING_SIZE or values[:: len(values) // 8].all()
    peeling = None if skip_peeling else Peeling(values, signs)
    rest = np.arange(len(signs)) if peeling is None else peeling.rest
    if engine is newton:
        engine = partial(newton, if_dependent=lambda support: if_dependent(rest[support]))

    def validating_engine(rows: Floats, start: Floats | None, budget: Budget) -> Proposal:
        return _validated(engine(rows, start, budget), (len(rows), rows.shape[1]))

    if peeling is None:
        return propose_plane(validating_engine, values, signs, start, budget)
    if not len(rest):
        return Proposal(peeling.extend(np.zeros(values.shape[1] + 1)))
    proposal = propose_plane(validating_engine, values[rest], signs[rest], start, budget)
    direction = None if proposal.direction is None else peeling.extend(proposal.direction)
    return replace(proposal, direction=direction, support=rest[proposal.support])


class _CollinearColumns(Exception):
    """Raised to interrupt an engine once some columns are found to be collinear up to rounding.

    Its arguments are the rows that were examined, and their `ResidualPoints`.
    """


class FloatSearch:
    """Tries engines in turn, on a pool of rows that grows with each pass.

    The pool is kept when an engine fails, so that the next engine starts from it. `support` holds
    the last proposed support, heaviest row first, as a start for the search in high precision.
    The first pool is a sample, or the ascending `hardest_rows` if the caller can tell them.
    """

    def __init__(
        self, points: Points, signs: Signs, budget: Budget, hardest_rows: Indices | None = None
    ) -> None:
        self._points, self._signs, self._budget = points, signs, budget
        self._may_substitute = (
            points.shape[1] >= MIN_RESIDUAL_COLUMNS and points.original() is points
        )
        count, columns = points.shape
        self._sample: Indices | None = None
        if hardest_rows is None:
            self._batch = max(1000, 3 * columns, math.isqrt(4 * count * columns))
            self._sample = self._pool = sample_rows(signs, self._batch)
        else:
            self._batch, self._pool = len(hardest_rows) // 2, hardest_rows
        self.support = self._pool[:0]

    def decide(self, engines: list[Engine]) -> Separable | Inseparable | None:
        """A proved verdict, or None when no engine's proposals lead to one."""
        for engine in engines:
            try:
                if verdict := self._run(engine):
                    return verdict
                self._look_for_residuals()
            except _CollinearColumns as found:
                return self._with_residuals(engines, *found.args) or self.decide(engines)
        return None

    def _look_for_residuals(self, support: Indices | None = None) -> None:
        """Raise `_CollinearColumns` if the pool has such columns. Only the first call looks.

        `support` lists rows that seem to overlap, by their position in the pool. If they are many,
        they are likely to overlap in the residuals too, so only their residuals are computed.
        """
        if self._may_substitute:
            self._may_substitute = False
            self._budget.check("looking for columns that are dependent but for rounding")
            rows = self._pool
            if support is not None and len(support) > AMPLE_SUPPORT * self._points.shape[1]:
                rows = rows[support]
            if part := with_residuals(SubsetPoints(self._points, rows), self._budget):
                raise _CollinearColumns(rows, part)

    def _with_residuals(
        self, engines: list[Engine], rows: Indices, part: ResidualPoints | None
    ) -> Separable | Inseparable | None:
        """Decide these rows as `part`, in which residuals have replaced the collinear columns.

        While the separator that results gets other rows wrong, add those rows and decide again.
        """
        points, signs, budget = self._points, self._signs, self._budget
        while part and (verdict := FloatSearch(part, signs[rows], budget).decide(engines)):
            if isinstance(verdict, Inseparable):
                return RowSubset(points, signs, rows).invert(verdict)
            plane = part.substitution.original_plane(verdict.plane)
            if len(rows) == len(signs):
                return Separable(plane)
            if not len(wrong := all_wrong_rows(points, signs, plane, budget)):
                return Separable(plane)
            rows = merge_rows(rows, wrong[: len(rows)], sample_rows(signs, len(rows)))
            part = with_residuals(SubsetPoints(points, rows), budget)
        return None

    def _run(self, engine: Engine) -> Separable | Inseparable | None:
        """Alternate an engine's proposals with passes over the data; None if that stalls."""
        points, signs, budget = self._points, self._signs, self._budget
        start = None
        for _ in range(MAX_PASSES):
            pool = self._pool
            budget.check(f"searching among {len(pool):,} of {len(signs):,} rows")
            values = dense(floats_of(points, pool))
            proposal = _propose(
                engine, values, signs[pool], start, budget, self._look_for_residuals
            )
            if len(proposal.support):
                self.support = pool[proposal.support[(-proposal.weights).argsort()]]
            start = proposal.direction
            if start is None or not np.isfinite(start).all():
                return self._prove_overlap(proposal)
            plane, level = Plane.from_floats(start), 0.0
            if len(pool) < len(signs):
                level = self._level(signs[pool] * (values @ start[:-1] + start[-1]))
            low = low_rows(points, signs, plane, level, budget)
            wrong = wrong_rows(points, signs, plane, low, budget)
            if not len(wrong):
                return Separable(plane)
            # If all the wrong rows are in the pool already, this engine can do no better.
            if len(merge_rows(pool, wrong)) == len(pool):
                return None
            near = low.rows[lowest(low.scores, 2 * self._batch)]
            self._pool = merge_rows(pool, near, wrong[: self._batch])
        return None

    def _prove_overlap(self, proposal: Proposal) -> Inseparable | None:
        """Prove the overlap that an engine has proposed on the pool; None if that fails."""
        points, signs, rows = self._points, self._signs, self._pool[proposal.support]
        if proposal.at_vertex:
            proof = prove_overlap(points, signs, rows, proposal.weights, self._budget)
        else:
            if_dependent = partial(self._look_for_residuals, proposal.support)
            proof = prove_weights(points, signs, rows, proposal.weights, self._budget, if_dependent)
        return Inseparable(proof) if proof else None

    def _level(self, scores: Floats) -> float:
        """A score that about one batch of all rows lies below, judging by the pool's scores."""
        if self._sample is None:
            return max(float(np.nan_to_num(np.median(scores))), 0.0)
        sampled = scores[np.searchsorted(self._pool, self._sample)]
        rank = min(len(sampled) * self._batch // len(self._signs), len(sampled) - 1)
        level = float(np.partition(sampled, rank)[rank])
        return level if 0 < level < np.inf else 0.0
