"""The least hinge loss in floats, by Mehrotra's interior-point method on the normal equations.

For signed rows z with weights c, the loss of a direction b is Σ c max(0, 1 - z·b). The dual problem
gives each row a share t between 0 and 1, and maximises Σ c t subject to Σ c t z = 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack
from scipy.linalg.blas import dsyrk, dtrmm, get_blas_funcs

from separability.points import Floats, Indices, Matrix, dense
from separability.points.rows import lowest
from separability.solver.gram import STRIPE, factorise, pivot_rows, upper_gram
from separability.solver.propose.proposal import RowSpace
from separability.support.budget import Budget

GAPS = (3e-8, 1e-10, 1e-13)
"""A proposal is made when the relative gap between the two problems passes each of these."""
RESERVED_TIME = 0.35
"""When only this fraction of the time is left, the iterate is proposed as it is."""
MAX_STEPS = 150
EXTRA_NEWTON_STEPS = 3
TALL = 4
MIN_ROUGH_COLUMNS = 64
LIGHT_WEIGHT = 0.05
RANK_TOLERANCE = 1e-13
"""A column counts as dependent if its squared relative distance from the others is below this."""
COLLINEAR_PIVOT = 1e-4
MAX_DENSIFIED_ENTRIES = 1 << 21


@dataclass(frozen=True)
class HingeProposal:
    """A direction with nearly the least loss, and shares that nearly balance the rows."""

    direction: Floats
    shares: Floats
    is_early: bool = False
    """Whether this is only a step on the way, offered because time is running out."""


def _gram(rows: Matrix, budget: Budget) -> Floats:
    """The upper triangle of `rows.T @ rows`."""
    return dsyrk(1.0, rows.T) if isinstance(rows, np.ndarray) else upper_gram(rows, budget)


class Whitening:
    """Coordinates in which the columns of some signed rows are well scaled.

    Dense columns become orthonormal, and dependent ones are dropped. Sparse ones are only scaled.
    """

    def __init__(self, values: Matrix, budget: Budget) -> None:
        count, self._width = values.shape
        self._span: RowSpace | None = None
        self._inverse: Floats | None = None
        self._dense = isinstance(values, np.ndarray)
        sizes = np.maximum(dense(values.max(axis=0)), -dense(values.min(axis=0))).ravel()
        self._columns = np.flatnonzero(sizes > 1e-300)
        self._scales = 1 / sizes[self._columns]
        self._values, self.is_collinear = values, False
        width = len(self._columns)
        if width > 2 * count:
            self._span = RowSpace(dense(self.rows(slice(None))))
        elif self._dense or count * width <= MAX_DENSIFIED_ENTRIES:
            self._whiten(budget)

    @property
    def width(self) -> int:
        """The number of new coordinates."""
        return len(self._columns) if self._span is None else self._span.rows.shape[1]

    @property
    def is_whitened(self) -> bool:
        return self._inverse is not None

    def _whiten(self, budget: Budget) -> None:
        count, width = self._values.shape[0], len(self._columns)
        gram = np.zeros((width, width), order="F")
        for first in range(0, count, step := max(STRIPE, (1 << 17) // width)):
            budget.check()
            block = dense(self.rows(slice(first, first + step)))
            dsyrk(1.0, block.T, 1.0, gram, overwrite_c=True)
        lengths = np.sqrt(gram.diagonal())
        gram /= np.outer(lengths, lengths)
        factor, order, rank, _ = lapack.dpstrf(gram, tol=RANK_TOLERANCE)
        self.is_collinear = rank < width or factor[rank - 1, rank - 1] < COLLINEAR_PIVOT
        kept = order[:rank] - 1
        self._columns = self._columns[kept]
        self._scales = self._scales[kept] * np.sqrt(count) / lengths[kept]
        self._inverse = np.triu(lapack.dtrtri(factor[:rank, :rank])[0])

    def rows(self, rows: slice | Indices) -> Matrix:
        """These rows in the new coordinates."""
        if self._span is not None:
            return self._span.rows[rows]
        return self._converted(self._values[rows])

    def weighted_sum(self, weights: Floats) -> Floats:
        """`weights @ rows`, without converting every row. Only if `is_whitened`."""
        return self._converted((weights @ self._values)[None])[0]

    def scores(self, direction: Floats) -> Floats:
        """`rows @ direction`, without converting every row."""
        return self._values @ self.lift(direction)

    def _converted(self, values: Matrix) -> Matrix:
        if isinstance(values, np.ndarray):
            part = values.take(self._columns, axis=1)
            part *= self._scales
        else:
            part = values[:, self._columns].multiply(self._scales).tocsr()
        if self._inverse is None:
            return part
        return dtrmm(1.0, self._inverse, dense(part).T, trans_a=True, overwrite_b=True).T

    def lift(self, direction: Floats) -> Floats:
        """Convert a direction in the new coordinates to one in the original columns."""
        if self._span is not None:
            direction = self._span.lift(direction)
        elif self._inverse is not None:
            direction = self._inverse @ direction
        lifted = np.zeros(self._width)
        lifted[self._columns] = direction * self._scales
        return lifted


def _weighted_gram(rows: Matrix, weights: Floats, budget: Budget) -> Floats:
    """The upper triangle of `rows.T @ diag(weights) @ rows`."""
    roots = np.sqrt(weights)[:, None]
    return _gram(
        rows * roots if isinstance(rows, np.ndarray) else rows.multiply(roots).tocsr(), budget
    )


def _rough_gram(rows: Floats, weights: Floats, single: bool) -> Floats:
    """Nearly `_weighted_gram` of whitened rows, from the heavy rows alone.

    The light rows are all given their mean weight. As the Gram matrix of all rows is a multiple of
    the identity, they then need not be read. With `single`, the product is in single precision.
    """
    count, width = rows.shape
    is_light = weights < LIGHT_WEIGHT * np.partition(weights, count - width)[count - width]
    mean, heavy = weights[is_light].sum() / max(is_light.sum(), 1), np.flatnonzero(~is_light)
    gram = np.zeros((width, width), np.float32 if single else float, order="F")
    add_product = get_blas_funcs("syrk", (gram,))
    for block in np.array_split(heavy, len(heavy) // STRIPE + 1):
        part = rows[block].astype(gram.dtype, copy=False)
        part *= np.sqrt(weights[block, None] - mean, dtype=gram.dtype)
        add_product(1.0, part.T, 1.0, gram, overwrite_c=True)
    gram.flat[:: width + 1] += mean * count
    return gram.astype(float, copy=False)


def _factor(gram: Floats, budget: Budget) -> Floats | None:
    """The Cholesky factor of an upper triangle, after adding a ridge for dependent columns."""
    for ridge in (1e-14, 1e-10, 1e-6):
        factor = gram.copy(order="F")
        factor.flat[:: len(gram) + 1] *= 1 + ridge
        shift = ridge * 1e-6 * gram.diagonal().max()
        if len(gram) > 4 * STRIPE:  # This way is slower, but can be interrupted.
            if factorise(factor, shift, budget):
                return factor
            continue
        factor.flat[:: len(gram) + 1] += shift
        if not lapack.dpotrf(factor, overwrite_a=True, clean=False)[1]:
            return factor
    return None


class InteriorPoint:
    """The iterate of a primal-dual method.

    `primal` holds each row's share t and its complement 1 - t. `dual` holds the row's surplus over
    a score of 1, and its loss. At the optimum their entrywise product is zero.
    """

    def __init__(
        self, rows: Matrix, weights: Floats, start: Floats, whitened: bool = False
    ) -> None:
        self._rows, self._weights, self._direction = rows, weights / weights.sum(), start
        self._slacks = 1 - rows @ start
        self._dual = np.maximum([-self._slacks, self._slacks], 0) + np.abs(self._slacks).mean()
        self._primal = self._dual[::-1] / self._dual.sum(axis=0)
        if not start.any():  # Most shares end at 0, and starting near there saves many steps.
            self._primal[:] = [[0.2], [0.8]]
        self._may_be_rough = whitened and rows.shape[1] >= MIN_ROUGH_COLUMNS

    def proposals(self, budget: Budget) -> Iterator[HingeProposal]:
        """A proposal for each of `GAPS`, or a last one when the steps fail."""
        gaps, reserve = list(GAPS), RESERVED_TIME * budget.remaining
        for _ in range(MAX_STEPS):
            budget.check()
            loss = self._weights @ np.maximum(self._slacks, 0)
            gap = (self._primal * self._dual).sum(axis=0) @ self._weights
            if gap < gaps[0] * loss:
                yield self.proposal()
                if not (gaps := [each for each in gaps if each * loss <= gap]):
                    return
            if budget.remaining < reserve:
                reserve = 0
                yield self._early_proposal(budget)
            if not (loss > 0 and self._step(gap, budget)):
                break
        yield self.proposal()

    def proposal(self) -> HingeProposal:
        """The iterate, in which each share that is on its way to 0 or 1 is set to that."""
        (shares, rest), (surplus, loss) = self._primal, self._dual
        settled = np.where(rest < np.minimum(loss, 1e-3), 1.0, shares)
        return HingeProposal(self._direction, settled * (shares > np.minimum(surplus, 1e-3)))

    def _early_proposal(self, budget: Budget) -> HingeProposal:
        """The iterate, with its shares changed by the least relative amounts that balance them."""
        shares, rows = self._primal[0], self._rows
        if (
            factor := _factor(_weighted_gram(rows, self._weights * shares, budget), budget)
        ) is not None:
            shares = shares * (1 - rows @ lapack.dpotrs(factor, (self._weights * shares) @ rows)[0])
        return HingeProposal(self._direction, shares.clip(0) / max(shares.max(), 1), is_early=True)

    def _step(self, gap: float, budget: Budget) -> bool:
        """Take one predictor-corrector step. False if doubles have run out of digits."""
        rows, weights, primal, dual = self._rows, self._weights, self._primal, self._dual
        ratios = dual / primal
        scaling = 1 / (ratios[0] + ratios[1])
        imbalance = (weights * primal[0]) @ rows
        # A rough matrix disturbs the balance, so it is used only while that is good enough.
        if self._may_be_rough and np.linalg.norm(imbalance) < gap:
            gram = _rough_gram(rows, weights * scaling, single=gap > 1e-3)
        else:
            gram = _weighted_gram(rows, weights * scaling, budget)
        if (factor := _factor(gram, budget)) is None:
            return False

        def newton(targets: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            """The changes that would make the products of primal and dual `targets * primal`."""
            pull = scaling * (self._slacks + targets[0] - targets[1])
            change = lapack.dpotrs(factor, imbalance + (weights * pull) @ rows)[0]
            rates = rows @ change
            primal_change = (pull - scaling * rates) * _PLUS_MINUS
            return change, rates, primal_change, targets - dual - ratios * primal_change

        *_, primal_change, dual_change = newton(np.zeros((2, 1)))
        next_primal = primal + _step_length(primal, primal_change) * primal_change
        next_dual = dual + _step_length(dual, dual_change) * dual_change
        centre = gap / 2 * ((next_primal * next_dual).sum(axis=0) @ weights / gap) ** 3
        targets = (centre - primal_change * dual_change) / primal
        change, rates, primal_change, dual_change = newton(targets)
        if not np.isfinite(dual_change).all():
            return False
        length = _step_length(dual, dual_change)
        self._primal = primal + _step_length(primal, primal_change) * primal_change
        self._dual, self._direction = dual + length * dual_change, self._direction + length * change
        self._slacks -= length * rates
        return True


_PLUS_MINUS = np.array([[1.0], [-1.0]])


def _step_length(positive: Floats, change: Floats) -> float:
    """The longest step, up to 1, that stops just short of making an entry zero."""
    return 0.995 / max(-(change / positive).min(), 0.995)


def independent_rows(space: Whitening, shares: Floats) -> Indices:
    """Rows that span all those with a positive share, and whose shares have most room to change."""
    partial = np.flatnonzero((shares > 0) & (shares < 1))
    rows = space.rows(partial)
    chosen, null_space = _basis(rows, np.minimum(shares, 1 - shares)[partial])
    if not null_space.shape[1] or not len(whole := np.flatnonzero(shares == 1)):
        return partial[chosen]
    others, _ = _basis(space.rows(whole) @ null_space, np.ones(len(whole)))
    return np.append(partial[chosen], whole[others])


def _basis(rows: Matrix, preference: Floats) -> tuple[Indices, Floats]:
    """A basis among these rows, by LU pivoting, and columns that span the rows' null space."""
    count, width = rows.shape
    gram = _gram(rows, Budget()) if count else np.zeros((width, width))
    tolerance = RANK_TOLERANCE * max(gram.diagonal().max(), 1)
    if not gram.diagonal().max() > tolerance:
        return np.arange(0), np.identity(width)
    factor, order, rank, _ = lapack.dpstrf(gram, tol=tolerance, overwrite_a=True)
    rank = min(rank, count)
    kept, null_space = order[:rank] - 1, np.zeros((width, width - rank))
    if rank < width:
        null_space[order[rank:] - 1, np.arange(width - rank)] = 1
        null_space[kept] = -lapack.dtrtrs(factor[:rank, :rank], factor[:rank, rank:])[0]
    if rank == count:
        return np.arange(count), null_space
    return pivot_rows(dense(rows[:, kept]) * preference[:, None]), null_space


def _smoothed_direction(space: Whitening, weights: Floats, size: int, budget: Budget) -> Floats:
    """A rough solution, by Newton's method on a loss whose corner is rounded ever less.

    Only the rows within the rounded corner give curvature. Each step halves their number, down to
    about `size`.
    """
    direction, slacks, width = np.zeros(space.width), np.ones(len(weights)), 1.0

    def shares(slacks: Floats) -> Floats:
        return weights * (slacks / (2 * width) + 0.5).clip(0, 1)

    for step in range(int(np.log2(len(weights) / size)) + EXTRA_NEWTON_STEPS):
        budget.check()
        distances, count = np.abs(slacks), max(len(weights) >> step, size // 2)
        width = max(np.partition(distances, count - 1)[count - 1], 1e-3)
        band = np.flatnonzero(distances <= width)
        stride = len(band) // size + 1
        sample = band[::stride]
        curvatures = weights[sample] * stride / (2 * width)
        gram = _weighted_gram(space.rows(sample), curvatures, budget)
        if (factor := _factor(gram, budget)) is None:
            break
        change = lapack.dpotrs(factor, space.weighted_sum(shares(slacks)))[0]
        rates = space.scores(change)
        # Search along the line for a point where the loss has nearly stopped falling.
        first, low, high, length = shares(slacks) @ rates, 0.0, np.inf, 1.0
        for _ in range(30):
            if abs(descent := shares(slacks - length * rates) @ rates) <= first / 10:
                break
            low, high = (length, high) if descent > 0 else (low, length)
            length = min(2 * length, (low + high) / 2)
        direction, slacks = direction + length * change, slacks - length * rates
    return direction


def hinge_proposals(space: Whitening, weights: Floats, budget: Budget) -> Iterator[HingeProposal]:
    """Ever more accurate proposals, with directions in the whitened coordinates.

    Of tall data, only the rows whose scores are near 1 are solved for. Those that score less are
    merged into their mean, and those that score more are left out (Portnoy and Koenker, 1997). The
    working set grows if a row turns out to be on the other side of 1.
    """
    size, start = int(np.sqrt(len(weights) * space.width)) + 500, np.zeros(space.width)
    if space.is_whitened and TALL * size < len(weights):
        start = _smoothed_direction(space, weights, size, budget)
        slacks, working = 1 - space.scores(start), np.zeros(len(weights), dtype=bool)
        while 2 * size < len(weights):
            working[lowest(np.abs(slacks), size)] = True
            rows, merged = np.flatnonzero(working), weights * ((slacks > 0) & ~working)
            mass = merged.sum() + weights.min() / 1e6
            part = np.vstack([space.rows(rows), space.weighted_sum(merged / mass)])
            for found in InteriorPoint(part, np.append(weights[rows], mass), start).proposals(
                budget
            ):
                now = 1 - space.scores(found.direction)
                crossed = np.flatnonzero(~working & ((now > 0) != (slacks > 0)))
                if np.abs(now[crossed]).max(initial=0) > GAPS[0] and not found.is_early:
                    break
                shares = (merged > 0) * found.shares[-1]
                shares[rows] = found.shares[:-1]
                yield replace(found, shares=shares)
            else:
                return
            working[crossed[lowest(np.abs(slacks[crossed]), size)]] = True
            size *= 2
    everything = InteriorPoint(space.rows(slice(None)), weights, start, space.is_whitened)
    yield from everything.proposals(budget)
